package state

import (
	"fmt"
	"iter"
	"slices"
	"time"
	"unsafe"

	"github.com/weirstream/weir/tuple"
)

// MapSpec declares a [Map]. Its Spec goes into the operator's plan.
type MapSpec[V any] struct {
	Spec
	keyColumns []int
	keySchema  *tuple.Schema
	codec      *tuple.Codec[savedEntry[V]]
}

type savedEntry[V any] struct {
	Value V      `weir:"$value"`
	Timer *int64 `weir:"$timer"`
}

// DeclareMap declares a V for each key of the input, which must be hashed by the
// same key columns. V is any type that a [tuple.Codec] takes as a field.
func DeclareMap[V any](name string, input *tuple.Schema, keyColumns ...int) (MapSpec[V], error) {
	spec := MapSpec[V]{Spec: Spec{Name: name, Scope: Keyed, Keys: len(keyColumns)}, keyColumns: keyColumns}
	var keyFields []tuple.Field
	for _, column := range keyColumns {
		keyFields = append(keyFields, input.Field(column))
	}
	var err error
	if spec.keySchema, err = tuple.NewSchema(keyFields...); err != nil {
		return spec, err
	}
	if spec.codec, err = tuple.NewCodec[savedEntry[V]](); err != nil {
		return spec, fmt.Errorf("state %q: %w", name, err)
	}
	spec.Schema, err = tuple.NewSchema(slices.Concat(keyFields, spec.codec.Schema().Fields())...)
	return spec, err
}

// Open returns the map of one instance, with what was saved in it.
func (s MapSpec[V]) Open(store *Store) *Map[V] {
	m := &Map[V]{spec: s, columns: make([]*tuple.Vector, s.Keys), key: tuple.NewBatch(s.keySchema)}
	store.Bind(s.Name, m)
	return m
}

// Map is keyed state: a V, and at most one event-time timer, for each key.
type Map[V any] struct {
	spec   MapSpec[V]
	keys   Keys
	values []V // by id
	timers Timers

	columns []*tuple.Vector
	encoded KeyList
	key     *tuple.Batch
}

// Entry is one key of a [Map]. It is valid until the map gains another key.
type Entry[V any] struct {
	Value *V
	m     *Map[V]
	id    int32
}

// At returns the entry for the key of an input row, adding a zero value if the key is new.
func (m *Map[V]) At(row tuple.Row) Entry[V] {
	for i, column := range m.spec.keyColumns {
		m.columns[i] = row.Batch.Columns[column]
	}
	return m.insert(m.columns, row.Index)
}

func (m *Map[V]) insert(keyColumns []*tuple.Vector, row int) Entry[V] {
	m.encoded.Encode(keyColumns, row, row+1)
	var ids [1]int32
	id := m.keys.Insert(&m.encoded, []int32{0}, ids[:0])[0]
	if int(id) == len(m.values) {
		m.values = append(m.values, *new(V))
	}
	return m.entry(id)
}

func (m *Map[V]) entry(id int32) Entry[V] { return Entry[V]{&m.values[id], m, id} }

// Len returns the number of keys.
func (m *Map[V]) Len() int { return m.keys.Len() }

// All yields every entry.
func (m *Map[V]) All() iter.Seq[Entry[V]] {
	return func(yield func(Entry[V]) bool) {
		for id := range int32(m.keys.Span()) {
			if m.keys.Has(id) && !yield(m.entry(id)) {
				return
			}
		}
	}
}

// Due removes the timers that the watermark has reached and yields their entries
// and times, the earliest first.
func (m *Map[V]) Due(watermark int64) iter.Seq2[Entry[V], time.Time] {
	return func(yield func(Entry[V], time.Time) bool) {
		for {
			id, at, ok := m.timers.Pop(watermark)
			if !ok || !yield(m.entry(id), time.UnixMicro(at).UTC()) {
				return
			}
		}
	}
}

// Key returns the entry's key columns as a row, valid until the next call.
func (e Entry[V]) Key() tuple.Row {
	e.m.key.Reset()
	e.m.keys.List().Decode([]int32{e.id}, e.m.key.Columns)
	e.m.key.Len = 1
	return e.m.key.Row(0)
}

// SetTimer starts the entry's timer, or moves it. See [Map.Due].
func (e Entry[V]) SetTimer(at time.Time) { e.m.timers.Set(e.id, at.UnixMicro()) }

// CancelTimer removes the entry's timer, if it has one.
func (e Entry[V]) CancelTimer() { e.m.timers.Cancel(e.id) }

// Delete removes the entry and its timer.
func (e Entry[V]) Delete() {
	if e.m.keys.Has(e.id) {
		e.CancelTimer()
		e.m.keys.Remove(e.id)
		e.m.values[e.id] = *new(V)
	}
}

// Save implements [Holder].
func (m *Map[V]) Save() iter.Seq2[*tuple.Batch, error] {
	return func(yield func(*tuple.Batch, error) bool) {
		for ids := range m.keys.Blocks() {
			if !yield(m.saveIDs(ids)) {
				return
			}
		}
	}
}

func (m *Map[V]) saveIDs(ids []int32) (*tuple.Batch, error) {
	rows := tuple.NewBatch(m.spec.Schema)
	values := &tuple.Batch{Columns: rows.Columns[m.spec.Keys:]}
	var saved savedEntry[V]
	for _, id := range ids {
		saved = savedEntry[V]{Value: m.values[id]}
		if at, ok := m.timers.Get(id); ok {
			saved.Timer = new(at)
		}
		if err := m.spec.codec.Append(values, &saved); err != nil {
			return nil, err
		}
	}
	m.keys.List().Decode(ids, rows.Columns[:m.spec.Keys])
	rows.Len = len(ids)
	return rows, nil
}

// Load implements [Holder].
func (m *Map[V]) Load(rows *tuple.Batch) error {
	values := &tuple.Batch{Columns: rows.Columns[m.spec.Keys:]}
	for i := range rows.Len {
		var saved savedEntry[V]
		if err := m.spec.codec.Decode(values.Row(i), &saved); err != nil {
			return err
		}
		entry := m.insert(rows.Columns[:m.spec.Keys], i)
		*entry.Value = saved.Value
		if saved.Timer != nil {
			m.timers.Set(entry.id, *saved.Timer)
		}
	}
	return nil
}

// Size implements [Holder]. It leaves out memory that the values point to.
func (m *Map[V]) Size() int {
	return m.keys.Size() + m.timers.Size() + cap(m.values)*int(unsafe.Sizeof(*new(V)))
}
