package aggregate

import (
	"slices"

	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

const (
	// blockRows is how many groups are moved at a time, so that their partials stay in the cache.
	blockRows = 1024
	// Tables are kept for reuse: mostSpare of any size, and more while they are small.
	mostSpare       = 3
	smallSpareBytes = 1 << 20
)

// table is some groups: their keys, and an accumulator for each call.
type table struct {
	keys         state.Keys
	accumulators []agg.Accumulator
	size         int // as last measured
	peak         int // the most groups it has held
}

// tables makes, fills and recycles the tables of one instance. It has the buffers,
// so that a table of few groups is small.
type tables struct {
	q         *query
	spare     []*table
	size      int // of the tables in use
	spareSize int

	ids, block, counting []int32
	kept                 agg.Selection
	passing              []filtered
	inputs               []*tuple.Vector
	moving               *tuple.Batch
}

func newTables(q *query) *tables { return &tables{q: q, moving: tuple.NewBatch(q.partials)} }

func (ts *tables) take() *table {
	if last := len(ts.spare) - 1; last >= 0 {
		t := ts.spare[last]
		ts.spare = slices.Delete(ts.spare, last, last+1)
		ts.spareSize, ts.size = ts.spareSize-t.size, ts.size+t.size
		return t
	}
	return ts.q.newTable()
}

func (q *query) newTable() *table {
	t := &table{accumulators: make([]agg.Accumulator, len(q.calls))}
	for i := range t.accumulators {
		t.accumulators[i] = q.calls[i].New()
	}
	return t
}

func (t *table) grow(groups int) {
	for _, accumulator := range t.accumulators {
		accumulator.Grow(groups)
	}
}

// release keeps a table for reuse, unless it has proved much too large: emptying it
// costs its capacity, and memory should follow the live state.
func (ts *tables) release(t *table) {
	ts.size -= t.size
	t.peak = max(t.peak, t.keys.Len())
	if t.peak > 8*t.keys.Len()+64 || len(ts.spare) >= mostSpare && ts.spareSize+t.size > smallSpareBytes {
		return
	}
	t.keys.Reset()
	for _, accumulator := range t.accumulators {
		accumulator.Reset()
	}
	t.measure()
	ts.spare, ts.spareSize = append(ts.spare, t), ts.spareSize+t.size
}

// measure updates the table's size, and returns how much it has grown.
func (t *table) measure() (growth int) {
	const overhead = 256 // of a table and its pane
	before := t.size
	t.size = overhead + t.keys.Size()
	for _, accumulator := range t.accumulators {
		t.size += accumulator.Size()
	}
	return t.size - before
}

// upTo returns the numbers from 0 up to n, which must not be changed.
func (ts *tables) upTo(n int) []int32 {
	for len(ts.counting) < n {
		ts.counting = append(ts.counting, int32(len(ts.counting)))
	}
	return ts.counting[:n]
}

// idRange returns the ids from up to to, valid until the next call.
func (ts *tables) idRange(from, to int) []int32 {
	ts.block = slices.Grow(ts.block[:0], to-from)[:to-from]
	for i := range ts.block {
		ts.block[i] = int32(from + i)
	}
	return ts.block
}

// groupsOf returns the ids of the keys at some places, adding the groups that are new.
func (ts *tables) groupsOf(t *table, keys *state.KeyList, places []int32) []int32 {
	ts.ids = t.keys.Insert(keys, places, ts.ids[:0])
	t.grow(t.keys.Span())
	return ts.ids
}

// add takes in some rows of a batch of evaluated columns, whose keys are given.
func (ts *tables) add(t *table, b *tuple.Batch, keys *state.KeyList, rows []int32) {
	all := agg.Selection{Rows: rows, IDs: ts.groupsOf(t, keys, rows)}
	ts.passing = ts.passing[:0]
	for i, accumulator := range t.accumulators {
		c := &ts.q.calls[i]
		ts.feedPassing(accumulator, c, ts.passingFilter(c.filter, all, b), b, b.Times)
	}
	ts.size += t.measure()
}

// filtered is the rows of a batch for which one filter holds.
type filtered struct {
	filter int
	agg.Selection
}

// passingFilter narrows all by a filter, once for all the calls that share it.
func (ts *tables) passingFilter(filter int, all agg.Selection, b *tuple.Batch) agg.Selection {
	if filter == everyRow {
		return all
	}
	for _, known := range ts.passing {
		if known.filter == filter {
			return known.Selection
		}
	}
	ts.passing = slices.Grow(ts.passing, 1)[:len(ts.passing)+1]
	added := &ts.passing[len(ts.passing)-1]
	added.filter, added.Selection = filter, narrow(added.Selection, all, b.Columns[filter])
	return added.Selection
}

// narrow returns the selected rows for which a condition holds, in the memory of into.
// It does not branch on the condition.
func narrow(into, selected agg.Selection, condition *tuple.Vector) agg.Selection {
	n, kept := len(selected.Rows), 0
	rows, ids := slices.Grow(into.Rows[:0], n)[:n], slices.Grow(into.IDs[:0], n)[:n]
	for i, row := range selected.Rows {
		rows[kept], ids[kept] = row, selected.IDs[i]
		step := 0
		if condition.Bools[row] {
			step = 1
		}
		if condition.IsNull(int(row)) {
			step = 0
		}
		kept += step
	}
	return agg.Selection{Rows: rows[:kept], IDs: ids[:kept]}
}

// feed gives a call's accumulator those of the selected rows that count for it.
func (ts *tables) feed(accumulator agg.Accumulator, c *call, selected agg.Selection, b *tuple.Batch, times []int64) {
	ts.passing = ts.passing[:0]
	ts.feedPassing(accumulator, c, ts.passingFilter(c.filter, selected, b), b, times)
}

// feedPassing is feed for rows that have passed the call's filter.
func (ts *tables) feedPassing(accumulator agg.Accumulator, c *call, selected agg.Selection, b *tuple.Batch, times []int64) {
	ts.inputs = ts.inputs[:0]
	for _, column := range c.inputs {
		input := b.Columns[column]
		if !c.KeepsNulls && len(input.Nulls) > 0 {
			selected = ts.keep(selected, func(row int) bool { return !input.IsNull(row) })
		}
		ts.inputs = append(ts.inputs, input)
	}
	accumulator.Add(selected, ts.inputs, times)
}

func holds(condition *tuple.Vector, row int) bool {
	return condition.Bools[row] && !condition.IsNull(row)
}

// keep narrows a selection, which may be its own last result.
func (ts *tables) keep(selected agg.Selection, wanted func(row int) bool) agg.Selection {
	rows, ids := ts.kept.Rows[:0], ts.kept.IDs[:0]
	for i, row := range selected.Rows {
		if wanted(int(row)) {
			rows, ids = append(rows, row), append(ids, selected.IDs[i])
		}
	}
	ts.kept = agg.Selection{Rows: rows, IDs: ids}
	return ts.kept
}

// merge takes in rows of the calls' partial forms.
func (ts *tables) merge(t *table, selected agg.Selection, forms []*tuple.Vector) error {
	for i, accumulator := range t.accumulators {
		if err := accumulator.Merge(selected, ts.q.calls[i].own(forms)); err != nil {
			return err
		}
	}
	ts.size += t.measure()
	return nil
}

// export appends the calls' partial forms for some groups.
func (ts *tables) export(t *table, ids []int32, forms []*tuple.Vector) {
	for i, accumulator := range t.accumulators {
		accumulator.Export(ids, ts.q.calls[i].own(forms))
	}
}

// mergeGroups merges groups of source into the groups targetIDs of target.
func (ts *tables) mergeGroups(target *table, targetIDs []int32, source *table, ids []int32) error {
	ts.moving.Reset()
	forms := ts.q.partialForms(ts.moving)
	ts.export(source, ids, forms)
	return ts.merge(target, agg.Selection{Rows: ts.upTo(len(ids)), IDs: targetIDs}, forms)
}

// mergeTable merges every group of source into target.
func (ts *tables) mergeTable(target, source *table) error {
	for from := 0; from < source.keys.Len(); from += blockRows {
		ids := ts.idRange(from, min(from+blockRows, source.keys.Len()))
		if err := ts.mergeGroups(target, ts.groupsOf(target, source.keys.List(), ids), source, ids); err != nil {
			return err
		}
	}
	return nil
}
