package aggregate

import (
	"container/heap"
	"slices"

	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

// allTime is the one pane of an aggregate with no window.
var allTime = window.Bounds{Start: tuple.BeforeTime, End: tuple.AfterTime}

// pane is the groups of one slice of time.
type pane struct {
	window.Bounds
	*table
	rows  int   // how many it has taken in
	share int32 // while a batch is dealt out: one more than its place in shares
}

// panes is the panes that may still gain rows.
type panes struct {
	*tables
	grid    *window.Grid // nil with no window
	byStart map[int64]*pane
	queue   paneQueue
	recent  *pane

	keys    state.KeyList
	shares  []share
	shareOf []int32 // by row, or -1
	dealt   []int32
}

// share is the rows of a batch that fall in one pane.
type share struct {
	pane  *pane
	rows  []int32
	count int
}

func newPanes(q *query) *panes {
	ps := &panes{tables: newTables(q), byStart: map[int64]*pane{}}
	if q.windows != nil {
		ps.grid = q.windows.NewGrid()
	}
	return ps
}

// addRows takes in a batch of evaluated columns, whose times have the given span.
// It returns how many groups that added.
func (ps *panes) addRows(b *tuple.Batch, within span) (added int) {
	ps.keys.Encode(b.Columns[:ps.q.keys], 0, b.Len)
	for _, s := range ps.deal(b.Len, b.Times, within) {
		before := s.pane.keys.Len()
		ps.add(s.pane.table, b, &ps.keys, s.rows)
		added += s.pane.keys.Len() - before
		s.pane.rows += len(s.rows)
	}
	return added
}

// addPartials takes in a batch that appendPartials filled.
func (ps *panes) addPartials(b *tuple.Batch) error {
	ps.keys.Encode(b.Columns[:ps.q.keys], 0, b.Len)
	times := b.Columns[ps.q.keys].Ints[:b.Len]
	for _, s := range ps.deal(b.Len, times, spanOf(times)) {
		selected := agg.Selection{Rows: s.rows, IDs: ps.groupsOf(s.pane.table, &ps.keys, s.rows)}
		if err := ps.merge(s.pane.table, selected, ps.q.partialForms(b)); err != nil {
			return err
		}
	}
	return nil
}

// appendPartials adds some groups of a pane to a batch of partials.
func (ps *panes) appendPartials(b *tuple.Batch, p *pane, ids []int32) {
	p.keys.List().Decode(ids, b.Columns[:ps.q.keys])
	fill(extend(&b.Columns[ps.q.keys].Ints, len(ids)), min(p.End-1, tuple.MaxTimestamp))
	ps.export(p.table, ids, ps.q.partialForms(b))
	b.Len += len(ids)
}

// extend lengthens *values by n, which it returns for the caller to fill.
func extend(values *[]int64, n int) []int64 {
	start := len(*values)
	*values = slices.Grow(*values, n)[:start+n]
	return (*values)[start:]
}

func fill(values []int64, with int64) {
	for i := range values {
		values[i] = with
	}
}

// deal sorts the n rows of a batch by pane, keeping their order within each. It
// leaves out rows that fall between windows.
func (ps *panes) deal(n int, times []int64, within span) []share {
	if ps.grid == nil {
		within = span{}
	}
	ps.shares = ps.shares[:0]
	if p := ps.at(within.first); p != nil && p.Contains(within.last) {
		ps.shares = append(ps.shares, share{pane: p, rows: ps.upTo(n)})
		return ps.shares
	}
	ps.shareOf = slices.Grow(ps.shareOf[:0], n)[:n]
	var p, other *pane // disorder around a bound swings between two panes
	for row, t := range times {
		if p == nil || !p.Contains(t) {
			if p, other = other, p; p == nil || !p.Contains(t) {
				p = ps.at(t)
			}
		}
		if ps.shareOf[row] = -1; p == nil {
			continue
		}
		if p.share == 0 {
			ps.shares = append(ps.shares, share{pane: p})
			p.share = int32(len(ps.shares))
		}
		ps.shareOf[row] = p.share - 1
		ps.shares[p.share-1].count++
	}
	ps.fillShares()
	return ps.shares
}

func (ps *panes) fillShares() {
	ps.dealt = slices.Grow(ps.dealt[:0], len(ps.shareOf))
	start := 0
	for i := range ps.shares {
		s := &ps.shares[i]
		s.rows, s.pane.share = ps.dealt[start:start], 0
		start += s.count
	}
	for row, i := range ps.shareOf {
		if i >= 0 {
			ps.shares[i].rows = append(ps.shares[i].rows, int32(row))
		}
	}
}

// at returns the pane around t, adding it if it is new, or nil if no window covers t.
func (ps *panes) at(t int64) *pane {
	if ps.recent != nil && ps.recent.Contains(t) {
		return ps.recent
	}
	bounds, covered := allTime, true
	if ps.grid != nil {
		bounds, covered = ps.grid.Slice(t)
	}
	if !covered {
		return nil
	}
	if ps.recent = ps.byStart[bounds.Start]; ps.recent == nil {
		ps.recent = &pane{Bounds: bounds, table: ps.take()}
		ps.byStart[bounds.Start] = ps.recent
		heap.Push(&ps.queue, queued{bounds.Start, ps.recent})
	}
	return ps.recent
}

// earliest returns the first pane, or nil.
func (ps *panes) earliest() *pane {
	if len(ps.queue) == 0 {
		return nil
	}
	return ps.queue[0].pane
}

// popEndedBy removes and returns the first pane if it ends by t, and else gives nil.
// The caller releases its table.
func (ps *panes) popEndedBy(t int64) *pane {
	p := ps.earliest()
	if p == nil || p.End > t {
		return nil
	}
	heap.Pop(&ps.queue)
	delete(ps.byStart, p.Start)
	ps.recent = nil
	return p
}

// paneQueue is a heap with the earliest pane on top.
type paneQueue []queued

type queued struct {
	start int64 // the pane's, without a cache miss
	pane  *pane
}

func (q paneQueue) Len() int           { return len(q) }
func (q paneQueue) Less(i, j int) bool { return q[i].start < q[j].start }
func (q paneQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *paneQueue) Push(entry any)    { *q = append(*q, entry.(queued)) }

func (q *paneQueue) Pop() any {
	*q = slices.Delete(*q, len(*q)-1, len(*q))
	return nil
}
