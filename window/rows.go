package window

import (
	"slices"

	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// A kept row has these ints in front of the input's columns.
var rowInts = []string{"time", "measure high", "measure low"}

// keptRows is input rows in the state layer, each with its time and the measure that it is evicted by.
type keptRows struct {
	*statestore.Rows
	input tuple.Batch // its columns that are the input's, not copied
	timed bool

	adding tuple.Batch
	ints   [3]tuple.Vector // for the rows that are being added
}

func (r *keptRows) open(table *statestore.Table, p PortPlan, measured bool, index statestore.Index) {
	used := slices.Concat([]bool{true, measured, measured}, slices.Repeat([]bool{true}, p.input.Schema.Len()))
	r.Rows = table.AddRows(statestore.RowLayout{Saved: p.rowsSpec("").Schema, Keys: len(p.keyFields()), Used: used}, index)
	r.input.Schema, r.timed = p.input.Schema, p.input.Timed
	for i := range r.ints {
		r.ints[i].Type = tuple.Int
	}
}

// add appends b, with the measures that were noted for its rows, and returns the id of the first.
func (r *keptRows) add(b *tuple.Batch, keys []int32) (first int32, err error) {
	times, high, low := &r.ints[0], &r.ints[1], &r.ints[2]
	if times.Ints = append(times.Ints[:0], b.Times...); !r.timed {
		times.Ints = append(times.Ints[:0], make([]int64, b.Len)...)
	}
	r.adding = tuple.Batch{Columns: append(append(r.adding.Columns[:0], times, high, low), b.Columns...), Records: b.Records, Len: b.Len}
	first, err = r.Append(&r.adding, statestore.UpTo(b.Len), keys)
	high.Ints, low.Ints = high.Ints[:0], low.Ints[:0]
	r.refresh()
	return first, err
}

func (r *keptRows) note(m measure) {
	r.ints[1].Ints, r.ints[2].Ints = append(r.ints[1].Ints, m.high), append(r.ints[2].Ints, int64(m.low))
}

// refresh follows each change to the batch.
func (r *keptRows) refresh() {
	r.input.Columns, r.input.Records, r.input.Len = r.Batch.Columns[len(rowInts):], r.Batch.Records, r.Batch.Len
	if r.timed {
		r.input.Times = r.Batch.Columns[0].Ints
	}
}

func (r *keptRows) isMeasured() bool { return r.Batch.Columns[1] != nil }

func (r *keptRows) measure(row int32) measure {
	return measure{r.Batch.Columns[1].Ints[row], uint64(r.Batch.Columns[2].Ints[row])}
}

// waitingRoom puts rows in order of event time, then arrival.
type waitingRoom struct {
	table statestore.Table
	rows  keptRows
	order *statestore.RowQueue

	due          *tuple.Batch
	picked, keys []int32
}

func (r *waitingRoom) open(p PortPlan) {
	r.rows.open(&r.table, p, false, nil)
	r.order = r.rows.AddQueue(func(row int32) int64 { return r.rows.Batch.Columns[0].Ints[row] })
}

func (r *waitingRoom) add(b *tuple.Batch, key []*tuple.Vector) error {
	_, err := r.rows.add(b, r.table.PinRows(key, b.Len))
	return err
}

func (r *waitingRoom) hasDue(watermark int64) bool {
	next, ok := r.order.Peek()
	return ok && next.Time <= watermark
}

// take removes at most n of the rows that are due, and pins their keys in a table. Both results are valid until the next call.
func (r *waitingRoom) take(watermark int64, n int, table *statestore.Table) (rows *tuple.Batch, ids []int32) {
	r.picked, r.keys = r.picked[:0], r.keys[:0]
	for next, ok := r.order.Peek(); ok && next.Time <= watermark && len(r.picked) < n; next, ok = r.order.Peek() {
		r.order.Pop(next)
		r.picked, r.keys = append(r.picked, next.ID), append(r.keys, r.rows.Keys[next.ID])
		r.rows.Delete(next.ID)
	}
	r.due.Reset()
	r.rows.refresh()
	r.due.AppendRows(&r.rows.input, r.picked)
	r.picked = table.Pin(r.table.Keys(), r.keys, r.picked[:0])
	return r.due, r.picked
}
