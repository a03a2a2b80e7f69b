package top

import (
	"cmp"
	"iter"
	"slices"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

// savedRows bounds a batch of saved state.
const savedRows = 1 << 16

// allTime is the one pane, and the one window, where there are no windows.
var allTime = window.Bounds{Start: tuple.BeforeTime, End: tuple.AfterTime}

// pane is the best entries of one slice of time.
type pane struct {
	window.Bounds
	*board
	incoming []int32 // its rows of the batch that is being added
}

// panes is the panes that some open window is made of. It holds the state.
type panes struct {
	q    *query
	grid *window.Grid // or nil
	open []*pane      // in order
	size int

	touched   []*pane
	encoded   state.KeyList
	rows, ids []int32
}

func newPanes(q *query) *panes {
	ps := &panes{q: q}
	if q.windows != nil {
		ps.grid = q.windows.NewGrid()
	}
	return ps
}

// all returns 0 up to n, valid until the next call.
func (ps *panes) all(n int) []int32 {
	ps.rows = ps.rows[:0]
	for row := range int32(n) {
		ps.rows = append(ps.rows, row)
	}
	return ps.rows
}

// add offers each of the rows to the pane of its time.
func (ps *panes) add(entries *tuple.Batch, rows []int32) {
	times := entries.Columns[ps.q.timeColumn()].Ints
	var p *pane
	for _, row := range rows {
		if p == nil || !p.Contains(times[row]) {
			if p = ps.at(times[row]); p == nil {
				continue
			}
		}
		if len(p.incoming) == 0 {
			ps.touched = append(ps.touched, p)
		}
		p.incoming = append(p.incoming, row)
	}
	untimed := &tuple.Batch{Schema: entries.Schema, Columns: entries.Columns, Len: entries.Len}
	ps.encoded.Encode(entries.Columns[:len(ps.q.by)], 0, entries.Len)
	for _, p := range ps.touched {
		before := p.size()
		ps.offer(p.board, untimed, p.incoming)
		ps.size, p.incoming = ps.size+p.size()-before, nil
	}
	clear(ps.touched)
	ps.touched = ps.touched[:0]
}

// offer takes rows of the entries whose keys were last encoded.
func (ps *panes) offer(to *board, entries *tuple.Batch, rows []int32) {
	ps.ids = to.keys.Insert(&ps.encoded, rows, ps.ids[:0])
	to.offer(ps.ids, entries, rows)
}

// firstFrom returns the place of the first pane that starts at t or later.
func (ps *panes) firstFrom(t int64) (place int, startsAtT bool) {
	return slices.BinarySearchFunc(ps.open, t, func(p *pane, t int64) int { return cmp.Compare(p.Start, t) })
}

// at returns the pane around t, or nil if that is in no window.
func (ps *panes) at(t int64) *pane {
	bounds, covered := allTime, true
	if ps.grid != nil {
		bounds, covered = ps.grid.Slice(t)
	}
	if !covered {
		return nil
	}
	i, found := ps.firstFrom(bounds.Start)
	if !found {
		ps.open = slices.Insert(ps.open, i, &pane{Bounds: bounds, board: newBoard(ps.q)})
		ps.size += ps.open[i].size()
	}
	return ps.open[i]
}

// merged returns the best entries within a window.
func (ps *panes) merged(within window.Bounds) *board {
	from, _ := ps.firstFrom(within.Start)
	to, _ := ps.firstFrom(within.End)
	if to == from+1 {
		return ps.open[from].board
	}
	all := newBoard(ps.q)
	for _, p := range ps.open[from:to] {
		ps.encoded.Encode(p.rows.Columns[:len(ps.q.by)], 0, p.rows.Len)
		ps.offer(all, p.rows, p.kept())
	}
	return all
}

func (ps *panes) dropBefore(t int64) {
	for len(ps.open) > 0 && ps.open[0].Start < t {
		ps.size -= ps.open[0].size()
		ps.open[0], ps.open = nil, ps.open[1:]
	}
}

// Save implements [state.Holder].
func (ps *panes) Save() iter.Seq2[*tuple.Batch, error] {
	return func(yield func(*tuple.Batch, error) bool) {
		saved := tuple.NewBatch(ps.q.entries)
		for _, p := range ps.open {
			for rows := range slices.Chunk(p.kept(), savedRows) {
				if saved.Len+len(rows) > savedRows {
					if !yield(saved, nil) {
						return
					}
					saved = saved.Empty()
				}
				saved.AppendRows(p.rows, rows)
			}
		}
		yield(saved, nil)
	}
}

// Load implements [state.Holder].
func (ps *panes) Load(entries *tuple.Batch) error {
	ps.add(entries, ps.all(entries.Len))
	return nil
}

// Size implements [state.Holder].
func (ps *panes) Size() int { return ps.size }
