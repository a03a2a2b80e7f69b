package window

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"unsafe"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// savedRows bounds a batch of saved state.
const savedRows = 1 << 16

// All three pieces of state have the key, then some ints, and two of them then a row.
var (
	partitionInts = []string{"held", "counted", "full", "reference high", "reference low", "newest", "touched"}
	rowInts       = []string{"time", "measure high", "measure low"}
)

var errOrphan = errors.New("a saved row belongs to no saved partition")

func (p PortPlan) keyFields() (fields []tuple.Field) {
	name := "key"
	for _, column := range p.columns {
		fields = append(fields, p.input.Schema.Field(column))
	}
	for slices.ContainsFunc(fields, func(f tuple.Field) bool { return f.Name == name }) {
		name += "_"
	}
	if p.port.Key != nil {
		fields = append(fields, tuple.Field{Name: name, Type: tuple.String})
	}
	return fields
}

// schemaOf is for fields whose names are known to differ.
func schemaOf(fields []tuple.Field) *tuple.Schema {
	schema, err := tuple.NewSchema(fields...)
	if err != nil {
		panic(fmt.Errorf("the state of a window: %w", err))
	}
	return schema
}

func (p PortPlan) spec(name string, ints []string, row []tuple.Field) state.Spec {
	var fields []tuple.Field
	for _, f := range p.keyFields() {
		fields = append(fields, tuple.Field{Name: "by " + f.Name, Type: f.Type})
	}
	for _, name := range ints {
		fields = append(fields, tuple.Field{Name: name, Type: tuple.Int})
	}
	for _, f := range row {
		fields = append(fields, tuple.Field{Name: "row " + f.Name, Type: f.Type})
	}
	spec := state.Spec{
		Name: p.name + " " + name, Schema: schemaOf(fields), Keys: p.hashed(),
		Meaning: "window " + p.port.Window.String(),
	}
	if spec.Keys > 0 {
		spec.Scope = state.Keyed
	}
	return spec
}

func (p PortPlan) partitionsSpec() state.Spec { return p.spec("partitions", partitionInts, nil) }

func (p PortPlan) rowsSpec(name string) state.Spec {
	return p.spec(name, rowInts, p.input.Schema.Fields())
}

// holder is a [state.Holder] made of funcs.
type holder struct {
	schema *tuple.Schema
	save   func(schema *tuple.Schema, yield func(*tuple.Batch) bool)
	load   func(rows *tuple.Batch) error
	size   func() int
}

func (h holder) Save() iter.Seq2[*tuple.Batch, error] {
	return func(yield func(*tuple.Batch, error) bool) {
		h.save(h.schema, func(rows *tuple.Batch) bool { return yield(rows, nil) })
	}
}

func (h holder) Load(rows *tuple.Batch) error { return h.load(rows) }
func (h holder) Size() int                    { return h.size() }

func (w *Window) restore() {
	specs, store := w.plan.State(), w.c.Store()
	store.Bind(specs[0].Name, holder{specs[0].Schema, w.savePartitions, w.loadPartitions, func() int {
		return w.keys.Size() + len(w.partitions)*int(unsafe.Sizeof(partition{})) + w.expiries.Size() + w.pending.Size()
	}})
	store.Bind(specs[1].Name, holder{specs[1].Schema, w.saveRows, w.loadRows, w.store.size})
	store.Bind(specs[2].Name, holder{specs[2].Schema, w.saveWaiting, w.loadWaiting, func() int {
		return w.waiting.rows.Size() + 16*cap(w.waiting.order)
	}})
	// Partitions from several instances are loaded in no one order.
	ids := w.allIDs()
	slices.SortStableFunc(ids, func(a, b int32) int { return cmp.Compare(w.partitions[a].touched, w.partitions[b].touched) })
	for _, id := range ids {
		p := &w.partitions[id]
		w.touch(id)
		w.now = max(w.now, p.touched)
		if w.expires && len(p.slots) > 0 {
			w.expiries.Set(id, w.expiry(p))
		}
		if w.holds {
			w.pending.Set(id, p.newest)
		}
	}
}

func (w *Window) allIDs() (ids []int32) {
	for p := range w.Partitions() {
		ids = append(ids, p.id)
	}
	return ids
}

// parts splits the columns of saved state that has that many ints.
func (w *Window) parts(b *tuple.Batch, n int) (key, ints, row []*tuple.Vector) {
	keys := len(w.key.Columns)
	return b.Columns[:keys], b.Columns[keys : keys+n], b.Columns[keys+n:]
}

func appendInts(columns []*tuple.Vector, values ...int64) {
	for i, value := range values {
		columns[i].Ints = append(columns[i].Ints, value)
	}
}

func (w *Window) savePartitions(schema *tuple.Schema, yield func(*tuple.Batch) bool) {
	for ids := range slices.Chunk(w.allIDs(), savedRows) {
		b := tuple.NewBatch(schema)
		key, ints, _ := w.parts(b, len(partitionInts))
		w.keys.List().Decode(ids, key)
		for _, id := range ids {
			p, full := &w.partitions[id], int64(0)
			if p.full {
				full = 1
			}
			appendInts(ints, int64(p.held), int64(p.counted), full, p.reference.high, int64(p.reference.low), p.newest, p.touched)
		}
		if b.Len = len(ids); !yield(b) {
			return
		}
	}
}

func (w *Window) loadPartitions(b *tuple.Batch) error {
	key, ints, _ := w.parts(b, len(partitionInts))
	for i, id := range w.lookUp(key, b.Len) {
		w.touch(id)
		p := &w.partitions[id]
		p.held, p.counted, p.full = int(ints[0].Ints[i]), int(ints[1].Ints[i]), ints[2].Ints[i] != 0
		p.reference = measure{ints[3].Ints[i], uint64(ints[4].Ints[i])}
		p.newest, p.touched, p.layout = ints[5].Ints[i], ints[6].Ints[i], w.store.newLayout()
		w.held += p.held
	}
	return nil
}

// saveSome yields rows of source, with their measures if there are any.
func (w *Window) saveSome(schema *tuple.Schema, source *tuple.Batch, measures []measure, rows []int32,
	appendKeys func(from, to int, key []*tuple.Vector), yield func(*tuple.Batch) bool,
) {
	for from := 0; from < len(rows); from += savedRows {
		b, some := tuple.NewBatch(schema), rows[from:min(from+savedRows, len(rows))]
		key, ints, columns := w.parts(b, len(rowInts))
		appendKeys(from, from+len(some), key)
		for _, row := range some {
			var at int64
			var m measure
			if len(source.Times) > 0 {
				at = source.Times[row]
			}
			if len(measures) > 0 {
				m = measures[row]
			}
			appendInts(ints, at, m.high, int64(m.low))
		}
		for i, column := range columns {
			column.AppendRows(source.Columns[i], some)
		}
		if b.Len = len(some); !yield(b) {
			return
		}
	}
}

// savedInput returns the input rows within saved ones.
func (w *Window) savedInput(b *tuple.Batch) *tuple.Batch {
	_, ints, columns := w.parts(b, len(rowInts))
	rows := &tuple.Batch{Schema: w.plan.input.Schema, Columns: columns, Len: b.Len}
	if w.plan.input.Timed {
		rows.Times = ints[0].Ints
	}
	return rows
}

func (w *Window) saveRows(schema *tuple.Schema, yield func(*tuple.Batch) bool) {
	var rows, ids []int32
	for p := range w.Partitions() {
		for row := range p.Rows() {
			rows, ids = append(rows, int32(row.Index)), append(ids, p.id)
		}
	}
	w.saveSome(schema, w.store.rows, w.store.measures, rows, func(from, to int, key []*tuple.Vector) {
		w.keys.List().Decode(ids[from:to], key)
	}, yield)
}

func (w *Window) loadRows(b *tuple.Batch) error {
	key, ints, _ := w.parts(b, len(rowInts))
	first := w.store.rows.Len
	w.store.rows.AppendRange(w.savedInput(b), 0, b.Len)
	for i, id := range w.Find(key, b.Len) {
		if id == state.Absent {
			return errOrphan
		}
		if w.measured() {
			w.store.measures = append(w.store.measures, measure{ints[1].Ints[i], uint64(ints[2].Ints[i])})
		}
		w.store.push(&w.partitions[id].queue, int32(first+i))
	}
	return nil
}

func (w *Window) saveWaiting(schema *tuple.Schema, yield func(*tuple.Batch) bool) {
	rows, keys := w.waiting.sorted(), w.keyOf(w.waiting.rows)
	w.saveSome(schema, w.waiting.rows, nil, rows, func(from, to int, key []*tuple.Vector) {
		for i, column := range key {
			column.AppendRows(keys[i], rows[from:to])
		}
	}, yield)
}

func (w *Window) loadWaiting(b *tuple.Batch) error {
	w.waiting.add(w.savedInput(b))
	return nil
}
