package state

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// MapSpec declares a [Map]. Its Spec goes into the operator's plan.
type MapSpec[V any] struct {
	Spec
	keyColumns []int
	keySchema  *tuple.Schema
	codec      *tuple.Codec[savedValue[V]]
}

type savedValue[V any] struct {
	Value V `weir:"$value"`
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
	if spec.codec, err = tuple.NewExactCodec[savedValue[V]](); err != nil {
		return spec, fmt.Errorf("state %q: %w", name, err)
	}
	spec.Schema, err = tuple.NewSchema(slices.Concat(keyFields, spec.codec.Schema().Fields(), []tuple.Field{{Name: "$timer", Type: tuple.Int}})...)
	spec.Spec = spec.byFieldName()
	return spec, err
}

// Open returns the map of one instance, with what was saved in it.
func (s MapSpec[V]) Open(store *Store) *Map[V] {
	m := &Map[V]{spec: s, columns: make([]*tuple.Vector, s.Keys), key: tuple.NewBatch(s.keySchema), store: store, latest: tuple.BeforeTime}
	m.timers, m.slots = statestore.NewEventTimers(&m.table), slots[V]{codec: s.codec, refers: pointsAnywhere(reflect.TypeFor[V]())}
	store.Bind(s.Name, m.table.AddEntries(s.Schema, &m.slots, m.timers))
	m.table.ExpectKeys(statestore.AnyPort, s.keyColumns, nil)
	return m
}

// Map is keyed state: a V, and at most one event-time timer, for each key. What does not fit in
// memory goes to disk, in the form in which a checkpoint saves it.
type Map[V any] struct {
	spec   MapSpec[V]
	table  statestore.Table
	slots  slots[V]
	timers *statestore.Timers
	store  *Store

	latest int64 // the greatest time of a row
	firing int64 // the time of the last timer that was due
	ended  bool

	columns []*tuple.Vector
	encoded statestore.KeyList
	key     *tuple.Batch
}

// mostOverruns is how often a key's timer may be set to a time past the end of input, once that
// has come. A chain of timers runs out, and one that would repeat for ever stops.
const mostOverruns = 10

// Entry is one key of a [Map]. It is valid until the callback returns, or the key is deleted.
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
	if times := row.Batch.Times; len(times) > 0 {
		m.latest = max(m.latest, times[row.Index])
	}
	var ids [1]int32
	m.encoded.Encode(m.columns, row.Index, row.Index+1)
	return m.entry(m.table.Pin(&m.encoded, []int32{0}, ids[:0])[0])
}

func (m *Map[V]) entry(id int32) Entry[V] { return Entry[V]{&m.slots.at(id).value, m, id} }

// Len returns the number of keys.
func (m *Map[V]) Len() int { return m.table.Count() }

// All yields every entry. In a map that does not fit in memory, each is valid only until the next.
func (m *Map[V]) All() iter.Seq[Entry[V]] {
	return func(yield func(Entry[V]) bool) {
		for id := range m.table.All() {
			if !yield(m.entry(id)) {
				return
			}
		}
	}
}

// Due removes the timers that the watermark has reached and yields their entries
// and times, the earliest first. After the end of input, a key's timer that is set again
// and again past the time of the last row fires ten more times, and is then dropped.
func (m *Map[V]) Due(watermark int64) iter.Seq2[Entry[V], time.Time] {
	return func(yield func(Entry[V], time.Time) bool) {
		for m.ended = m.ended || watermark == tuple.AfterTime; ; {
			due, ok := m.timers.Pop(watermark)
			if !ok {
				return
			}
			if m.firing = due.Time; !yield(m.entry(due.ID), time.UnixMicro(due.Time).UTC()) {
				return
			}
		}
	}
}

// Key returns the entry's key columns as a row, valid until the next call.
func (e Entry[V]) Key() tuple.Row {
	e.m.key.Reset()
	e.m.table.Keys().Decode([]int32{e.id}, e.m.key.Columns)
	e.m.key.Len = 1
	return e.m.key.Row(0)
}

// SetTimer starts the entry's timer, or moves it. See [Map.Due].
func (e Entry[V]) SetTimer(at time.Time) {
	m, s, t := e.m, e.m.slots.Of[e.id], at.UnixMicro()
	if s == nil {
		panic("a timer was set on a state entry that has been deleted")
	}
	if m.ended && (t > m.latest || t <= m.firing) {
		if s.overruns == mostOverruns {
			m.store.DroppedTimers++
			return
		}
		s.overruns++
	}
	m.store.HasTimers = true
	m.timers.Set(e.id, t)
}

// CancelTimer removes the entry's timer, if it has one.
func (e Entry[V]) CancelTimer() { e.m.timers.Set(e.id, tuple.AfterTime) }

// Delete removes the entry and its timer.
func (e Entry[V]) Delete() {
	if e.m.table.Has(e.id) {
		e.m.table.Delete(e.id)
		e.m.slots.free(e.id)
	}
}
