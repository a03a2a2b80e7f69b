package statestore

import (
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/weirstream/weir/tuple"
)

var errTooManyRows = errors.New("one partition cannot keep more than 2^31 rows in memory in one place; set max_delay, or a memory limit")

// Index is what an operator works out from [Rows] in order to find them. It is never saved. The
// operator adds the rows that it appends, and the layer adds those that it has loaded or numbered anew.
type Index interface {
	// Add takes in the rows from first on.
	Add(first int32)
	// Reset forgets all rows.
	Reset()
	// Size estimates the bytes held, in constant time.
	Size() int
}

// RowLayout says how [Rows] are saved: as their key, their columns, and their count if they have one.
type RowLayout struct {
	Saved *tuple.Schema
	Keys  int
	// Used says which of the rows' columns are kept. Nil means all.
	Used []bool
	// KeyColumns, if set, are those among them that are the key, and are not saved twice. A row
	// whose key has a null then belongs to no key.
	KeyColumns []int
	Counted    bool
}

// Rows is a multiset of rows for each key of a table. They lie in one batch, and a row's number
// there is its id. A key's rows are in the order in which they came. It is a state.Holder.
//
// Pinning a key brings all its rows into memory, but for those that wait in a [RowQueue], and
// unless they are read by range through a [TimeIndex].
type Rows struct {
	idSet
	// Batch has the deleted rows too. Touch a row before changing a value in it.
	Batch *tuple.Batch
	// Keys has the id of each row's key, or [Absent].
	Keys []int32

	table  *Table
	layout RowLayout
	counts []int64 // if the layout is counted

	// Any of these may be nil.
	index  Index
	byTime *TimeIndex
	queue  *RowQueue
	timers *RowTimers

	storedRows
}

// AddRows adds a multiset of rows to each key of a table. The index may be nil.
func (t *Table) AddRows(layout RowLayout, index Index) *Rows {
	r := &Rows{table: t, layout: layout, index: index}
	r.numbers = new(numbering)
	r.Batch = &tuple.Batch{Columns: r.ownColumns(tuple.NewBatch(layout.Saved))}
	for i, used := range layout.Used {
		if !used {
			r.Batch.Columns[i] = nil
		}
	}
	t.rows, t.parts = append(t.rows, r), append(t.parts, r)
	return r
}

// ownColumns returns the rows' columns within a saved batch.
func (r *Rows) ownColumns(saved *tuple.Batch) []*tuple.Vector {
	if r.layout.Counted {
		return saved.Columns[r.layout.Keys : len(saved.Columns)-1]
	}
	return saved.Columns[r.layout.Keys:]
}

// Append adds some ascending rows of from, each once, with the ids of their keys. It returns the id of the first.
func (r *Rows) Append(from *tuple.Batch, rows, keys []int32) (first int32, err error) {
	if first, err = r.appendRows(from, rows, keys); err == nil {
		r.serials = r.numbers.appendNext(r.serials, len(rows))
		r.addToOwnIndexes(first)
	}
	return first, err
}

func (r *Rows) appendRows(from *tuple.Batch, rows, keys []int32) (first int32, err error) {
	if r.span+len(rows) > math.MaxInt32 {
		return 0, errTooManyRows
	}
	if len(rows) == from.Len {
		r.Batch.AppendRange(from, 0, from.Len)
	} else {
		r.Batch.AppendRows(from, rows)
	}
	first, r.span, r.Keys = int32(r.span), r.Batch.Len, append(tuple.Grow(r.Keys, len(keys)), keys...)
	for r.layout.Counted && len(r.counts) < r.span {
		r.counts = append(r.counts, 1)
	}
	return first, nil
}

func (r *Rows) addToOwnIndexes(first int32) {
	if r.byTime != nil {
		r.byTime.add(first)
	}
	if r.queue != nil {
		r.queue.add(first)
	} else if r.timers != nil {
		r.timers.add(first, int32(r.span))
	}
}

func (r *Rows) addToIndexes(first int32) {
	if r.addToOwnIndexes(first); r.index != nil {
		r.index.Add(first)
	}
}

func (r *Rows) resetIndexes() {
	if r.index != nil {
		r.index.Reset()
	}
	if r.byTime != nil {
		r.byTime.reset()
	}
	if r.queue != nil {
		r.queue.reset()
	}
	if r.timers != nil {
		r.timers.queue.Reset()
	}
}

// Count returns how many times a row is there.
func (r *Rows) Count(row int32) int64 {
	if r.layout.Counted {
		return r.counts[row]
	}
	return 1
}

// AddCount changes the count of a row of a counted layout, and deletes the row at zero.
func (r *Rows) AddCount(row int32, change int64) {
	r.Touch(row)
	if r.counts[row] += change; r.counts[row] == 0 {
		r.remove(row)
	}
}

// Delete removes a row, whatever its count. It must not be waiting in a queue.
func (r *Rows) Delete(row int32) { r.remove(row) }

// DeleteAll removes every row, in memory and on disk. There must be no queue.
func (r *Rows) DeleteAll() {
	for row := int32(0); int(row) < r.span && r.Len() > 0; row++ {
		if r.Has(row) {
			r.remove(row)
		}
	}
	if r.markAllNew(); r.back != nil {
		r.back.Clear()
	}
}

// inArrivalOrder returns the rows that are not deleted.
func (r *Rows) inArrivalOrder() []int32 {
	live := r.Live()
	if !r.shuffled {
		return live
	}
	var order TimeQueue
	for _, row := range live {
		order.Push(r.serials[row], row)
	}
	for live = live[:0]; order.Len() > 0; {
		for _, next := range order.Take(tuple.AfterTime, math.MaxInt) {
			live = append(live, next.ID)
		}
	}
	return live
}

// keepOnly drops all but some rows, which are in order of arrival.
func (r *Rows) keepOnly(rows []int32) {
	if r.shuffled || isOversized(cap(r.Keys), len(rows)) {
		old := *r
		old.Batch, r.Keys, r.serials, r.counts = new(*r.Batch), nil, nil, nil
		*r.Batch = *old.Batch.Empty()
		r.Batch.AppendRows(old.Batch, rows)
		tuple.Gather(&r.Keys, old.Keys, rows)
		if tuple.Gather(&r.serials, old.serials, rows); r.layout.Counted {
			tuple.Gather(&r.counts, old.counts, rows)
		}
	} else {
		r.Batch.Retain(rows)
		if r.Keys, r.serials = Retain(r.Keys, rows), Retain(r.serials, rows); r.layout.Counted {
			r.counts = Retain(r.counts, rows)
		}
	}
	if r.retain(rows); r.queue != nil {
		r.queue.kept = retainBits(r.queue.kept, rows)
	}
	r.shuffled, r.loaded, r.whole, r.begun = false, nil, nil, nil
}

// renumberKeys follows the table's keeping only some keys.
func (r *Rows) renumberKeys(kept []int32) {
	if len(r.Keys) == 0 {
		return
	}
	now := make([]int32, r.table.span)
	for i, id := range kept {
		now[id] = int32(i)
	}
	for row, key := range r.Keys {
		if key != Absent {
			r.Keys[row] = now[key]
		}
	}
}

func (r *Rows) reset() {
	r.Batch.Reset()
	r.idSet, r.Keys, r.serials, r.counts, r.shuffled = idSet{}, r.Keys[:0], r.serials[:0], r.counts[:0], false
	r.resetIndexes()
}

// Save implements state.Holder. It keeps the rows' order.
func (r *Rows) Save() iter.Seq2[*tuple.Batch, error] { return save(r) }

// Load implements state.Holder.
func (r *Rows) Load(saved *tuple.Batch) error {
	return r.load(saved, UpTo(saved.Len), r.table.PinRows(saved.Columns[:r.layout.Keys], saved.Len))
}

// Size implements state.Holder.
func (r *Rows) Size() int {
	size := r.table.sizeWithin(r) + r.Batch.Size() + 4*cap(r.Keys) + 8*(cap(r.counts)+cap(r.serials)) + r.size()
	if r.index != nil {
		size += r.index.Size()
	}
	if r.byTime != nil {
		size += r.byTime.size()
	}
	if r.queue != nil {
		size += r.queue.added.Size() + r.queue.read.Size()
	}
	if r.timers != nil {
		size += r.timers.queue.Size()
	}
	if r.loaded != nil {
		size += r.loaded.Size()
	}
	return size
}

func (r *Rows) ids() *idSet { return &r.idSet }

func (r *Rows) newSaved() *tuple.Batch {
	saved := tuple.NewBatch(r.layout.Saved)
	for i, column := range r.Batch.Columns {
		if column == nil || slices.Contains(r.layout.KeyColumns, i) {
			r.ownColumns(saved)[i] = nil
		}
	}
	return saved
}

func (r *Rows) appendSaved(to *tuple.Batch, rows []int32) error {
	if r.layout.KeyColumns == nil && r.layout.Keys > 0 {
		var keys []int32
		tuple.Gather(&keys, r.Keys, rows)
		r.table.Keys().Decode(keys, to.Columns[:r.layout.Keys])
	}
	r.appendColumns(to, rows)
	return nil
}

// appendColumns is appendSaved for the columns that the rows have themselves.
func (r *Rows) appendColumns(to *tuple.Batch, rows []int32) {
	for i, column := range r.layout.KeyColumns {
		to.Columns[i].AppendRows(r.Batch.Columns[column], rows)
	}
	own := tuple.Batch{Columns: r.ownColumns(to), Times: to.Times, Len: to.Len}
	own.AppendRows(&tuple.Batch{Columns: r.Batch.Columns, Times: r.Batch.Times}, rows)
	if to.Times, to.Len = own.Times, own.Len; r.layout.Counted {
		tuple.Gather(&to.Columns[len(to.Columns)-1].Ints, r.counts, rows)
	}
}

func (r *Rows) load(saved *tuple.Batch, rows, ids []int32) error {
	first, err := r.appendLoaded(saved, rows, ids)
	if err == nil {
		r.serials = r.numbers.appendNext(r.serials, len(rows))
		r.addToIndexes(first)
	}
	return err
}

// appendLoaded adds saved rows. A column that was saved before anything read it is null in them.
func (r *Rows) appendLoaded(saved *tuple.Batch, rows, ids []int32) (first int32, err error) {
	own := &tuple.Batch{Columns: slices.Clone(r.ownColumns(saved)), Times: saved.Times, Len: saved.Len}
	for i, column := range r.layout.KeyColumns {
		own.Columns[column] = saved.Columns[i]
		LeaveOutNulls(saved.Columns[i], rows, ids)
	}
	for i, column := range r.Batch.Columns {
		if column != nil && own.Columns[i] == nil {
			own.Columns[i] = tuple.Nulls(column.Type, saved.Len)
		}
	}
	if first, err = r.appendRows(own, rows, ids); err == nil && r.layout.Counted {
		r.counts = r.counts[:first]
		tuple.Gather(&r.counts, saved.Columns[len(saved.Columns)-1].Ints, rows)
	}
	return first, err
}

// LeaveOutNulls sets ids[i] to [Absent] wherever rows[i] of a key's column is null.
func LeaveOutNulls(key *tuple.Vector, rows, ids []int32) {
	for i := 0; i < len(rows) && len(key.Nulls) > 0; i++ {
		if key.IsNull(int(rows[i])) {
			ids[i] = Absent
		}
	}
}
