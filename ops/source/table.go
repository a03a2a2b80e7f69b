package source

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// TableSpec declares a [Table].
type TableSpec struct {
	state.Spec
	bag     changes.BagSpec
	columns *tuple.Schema
}

// DeclareTable declares the copy of a table that has a key of these types, or none. The operator must run in one partition.
func DeclareTable(name string, columns *tuple.Schema, key []tuple.Type) TableSpec {
	bag := changes.Declare(name, changes.Shape{Keys: key, Hashed: len(key) == 0, Columns: columns.Fields()})
	return TableSpec{bag.Spec, bag, columns}
}

// Output describes the port of the table's changes. Key has the columns that tell its rows apart, if any do.
// Rows is about how many it has, or 0 if that is not known; the SQL planner orders joins by it.
func (s TableSpec) Output(key []int, rows float64) operator.Output {
	return operator.Output{Schema: s.columns, Mode: operator.Changing, Key: key, Facts: &facts.Stream{Rows: rows}}
}

// Table turns the edits in a database's log into changing rows. A log seldom says what a row was
// before, so this keeps a copy of the columns that are used, in memory or on disk.
type Table struct {
	c      operator.Context
	port   int
	rows   *changes.Bag
	output *tuple.Batch

	ids, found []int32
	removed    int32 // the item that the last edit has deleted, or Absent

	// For a row that leaves some columns as they were.
	whole *tuple.Batch
	item  *tuple.Vector
}

// Open returns the table whose changes go to an output, which must be [operator.Changing].
func (s TableSpec) Open(c operator.Context, port int) *Table {
	return &Table{c: c, port: port, rows: s.bag.Open(c, c.Used(port)), output: c.NewBatch(port), whole: c.NewBatch(port), item: tuple.NewVector(tuple.Bytes)}
}

// Edit says what a row does to a [Table].
type Edit uint8

// The edits. In a table with no key, a row stands for its equals, and Upsert is Insert.
const (
	Insert Edit = iota // adds a row whose key is sure to be new, which is quickest
	Upsert             // adds a row, or replaces that of its key
	Delete             // removes the row of a key; its other columns may be null
	Move               // is an Upsert that follows, in the same call, the Delete of the row under its old key
	Update             // is an Upsert that expects an earlier row, and is missed if there is none
)

// Edits is some edits, in order.
type Edits struct {
	Kinds []Edit
	// Rows has the columns that are used, and times if the output has them. Keys has those of the key.
	Rows *tuple.Batch
	Keys []*tuple.Vector
	// Unchanged has, for each column, the rows that keep the value which they had. It may be nil.
	// Where the table has no earlier row, the value in Rows counts.
	Unchanged []tuple.Bitmap
	// Lacking, if set, says that those values are no substitute. A Move whose delete has missed then
	// takes them from the row of its own key, and Lacking is told of each row that has no earlier one.
	Lacking func(row int)
}

// Apply emits the changes that some edits make. It returns the places of the deletes and updates that found no row.
func (t *Table) Apply(e Edits) (missed []int, err error) {
	keys := t.rows.Place(e.Keys, nil, e.Rows.Columns, e.Rows.Len)
	if !slices.ContainsFunc(e.Kinds, func(kind Edit) bool { return kind != Insert }) {
		t.rows.AddAll(statestore.Additions{Keys: keys, Rows: statestore.UpTo(len(keys)), Items: t.rows.Items})
		inserts := *e.Rows
		t.output.Weights = append(t.output.Weights[:0], slices.Repeat([]int64{1}, inserts.Len)...)
		inserts.Weights = t.output.Weights
		return nil, t.c.Emit(t.port, &inserts)
	}
	t.rows.Fetch(keys)
	t.output.Reset()
	t.ids = t.ids[:0]
	for row, kind := range e.Kinds {
		t.rows.PrefetchAt(keys, row)
		key, item, old := keys[row], t.rows.Items.BytesAt(row), int32(statestore.Absent)
		if len(e.Keys) > 0 && kind != Insert || kind == Delete {
			old = t.find(key, item, len(e.Keys) > 0)
		}
		if kind != Delete && slices.ContainsFunc(e.Unchanged, func(rows tuple.Bitmap) bool { return rows.Has(row) }) {
			item = t.patched(e, row, old)
		}
		switch t.removed = old; {
		case old == statestore.Absent && (kind == Delete || kind == Update):
			missed = append(missed, row)
		case old == statestore.Absent:
		case kind != Delete && bytes.Equal(item, t.rows.Item(old)):
			continue
		default:
			t.rows.AddTo(old, -1, 0)
			t.note(e.Rows, row, old, -1)
		}
		if kind != Delete {
			t.note(e.Rows, row, t.rows.Add(key, item, 1, 0), 1)
		}
	}
	return missed, t.emit()
}

func (t *Table) find(key int32, item []byte, byKey bool) int32 {
	if byKey {
		item = nil
	}
	if t.found = t.rows.Read(key, item, 1, t.found[:0]); len(t.found) == 0 || !byKey && !bytes.Equal(item, t.rows.Item(t.found[0])) {
		return statestore.Absent
	}
	return t.found[0]
}

// patched returns the item of a row that leaves some columns as they were.
func (t *Table) patched(e Edits, row int, old int32) []byte {
	if e.Kinds[row] == Move && (t.removed != statestore.Absent || e.Lacking == nil) {
		old = t.removed
	}
	if old == statestore.Absent {
		if e.Lacking != nil {
			e.Lacking(row)
		}
		return t.rows.Items.BytesAt(row)
	}
	t.whole.Reset()
	t.rows.Decode([]int32{old}, t.whole.Columns)
	for i, column := range t.whole.Columns {
		if column != nil && !e.Unchanged[i].Has(row) {
			column.Reset()
			column.AppendRange(e.Rows.Columns[i], row, row+1)
		}
	}
	t.rows.Encode(t.item, nil, t.whole.Columns, 1)
	return t.item.BytesAt(0)
}

func (t *Table) note(rows *tuple.Batch, row int, id int32, weight int64) {
	if t.ids, t.output.Weights = append(t.ids, id), append(t.output.Weights, weight); len(rows.Times) > 0 {
		t.output.Times = append(t.output.Times, rows.Times[row])
	}
}

func (t *Table) emit() error {
	t.rows.Decode(t.ids, t.output.Columns)
	t.output.Len = len(t.ids)
	return t.c.Emit(t.port, t.output)
}

// Truncate deletes a batch of the rows, at a time that counts if the output has times. It reports whether there was none left.
func (t *Table) Truncate(at int64) (done bool, err error) {
	t.output.Reset()
	t.ids = t.rows.Take(t.c.BatchSize(), t.ids[:0])
	for _, id := range t.ids {
		t.output.Weights, t.output.Times = append(t.output.Weights, -t.rows.Count(id)), append(t.output.Times, at)
	}
	return len(t.ids) == 0, t.emit()
}
