package top

import (
	"slices"

	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

type pane = statestore.Pane[*ranking]

// ranking is the best entries of each key in one pane, and the [statestore.Index] of their rows.
type ranking struct {
	heaps
	table *statestore.Table
	rows  *statestore.Rows
}

func (q *query) newPanes(watermark int64) *statestore.Panes[*ranking] {
	layout := statestore.PaneLayout[*ranking]{Keys: len(q.by), Time: len(q.by) + timeColumn, Merge: mergePane}
	if q.windows != nil {
		layout.Grid = q.windows.NewGrid()
	}
	layout.Open = func(p *pane) *ranking {
		r := &ranking{heaps: heaps{limit: q.limit}, table: &p.Table}
		r.rows = p.AddRows(statestore.RowLayout{Saved: q.entries, Keys: len(q.by)}, r)
		if q.every > 0 {
			r.rows.AddClock(r.unsentTime)
		}
		return r
	}
	return statestore.NewPanes(layout, watermark)
}

func mergePane(into, from *pane) error {
	rows, keys := from.State.rows.Live(), []int32(nil)
	tuple.Gather(&keys, from.State.rows.Keys, rows)
	return into.State.offerAll(from.State.rows.Batch, rows, into.Pin(from.Keys(), keys, nil))
}

// offerAll takes in those of some entries that place for their keys. It overwrites both slices.
func (r *ranking) offerAll(entries *tuple.Batch, rows, keys []int32) error {
	r.byKey.Grow(r.table.Span())
	placing := 0
	for i, row := range rows {
		if r.mayPlace(keys[i], entries.Columns, row) {
			rows[placing], keys[placing] = row, keys[i]
			placing++
		}
	}
	first, err := r.rows.Append(entries, rows[:placing], keys[:placing])
	if err != nil {
		return err
	}
	r.Add(first)
	return r.table.Unpin()
}

// Add deletes the rows that are left without a place.
func (r *ranking) Add(first int32) {
	r.columns = r.rows.Batch.Columns
	r.byKey.Grow(r.table.Span())
	for i, key := range r.rows.Keys[first:] {
		if loser := r.offer(key, first+int32(i)); loser != statestore.Absent {
			r.rows.Delete(loser)
		}
	}
}

// unsent has a flag for each row.
func (r *ranking) unsent() []bool { return r.rows.Batch.Columns[unsentColumn].Bools }

func (r *ranking) hasUnsent(key int32) bool {
	unsent := r.unsent()
	return slices.ContainsFunc(r.of(key), func(row int32) bool { return unsent[row] })
}

// unsentTime puts a row that has yet to be sent first on its clock.
func (r *ranking) unsentTime(row int32) int64 {
	if r.unsent()[row] {
		return 0
	}
	return tuple.AfterTime
}

func unsentKeys(p *pane) (keys []int32) {
	for key := range int32(len(p.State.byKey.Of)) {
		if p.State.hasUnsent(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (r *ranking) markSent() {
	for row, unsent := range r.unsent() {
		if unsent && r.rows.Has(int32(row)) {
			r.rows.Touch(int32(row))
		}
	}
	clear(r.unsent())
}
