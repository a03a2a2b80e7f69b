package over

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/exec/firing"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

type pane = statestore.Pane[*statestore.Rows]

// gatherer keeps every row until its window or the input ends.
type gatherer struct {
	*kernel
	panes *statestore.Panes[*statestore.Rows]

	firing  statestore.Window[*statestore.Rows] // if it has a pane
	byKey   []int32                             // its rows that have yet to be begun on
	current run

	keys     statestore.KeyList
	ids      []int32
	sortable []sortable
}

func (q *query) newGatherer(_ context.Context, c operator.Context) (operator.Instance, error) {
	layout := statestore.PaneLayout[*statestore.Rows]{Keys: len(q.keys), Time: len(q.keys) + q.time, Merge: mergePane}
	layout.Open = func(p *pane) *statestore.Rows { return p.AddRows(q.layout(c.Used(0)), nil) }
	if q.windows != nil {
		layout.Grid = q.windows.NewGrid()
	}
	g := &gatherer{kernel: q.newKernel(c), panes: statestore.NewPanes(layout, c.Watermark())}
	g.current = run{progress: new(progress), stacks: make([]stacks, len(q.calls))}
	c.Store().Bind(heldState, g.panes)
	return firing.Instance(c, g, q.windows != nil, 0)
}

func mergePane(into, from *pane) error {
	rows, keys := from.State.Live(), []int32(nil)
	tuple.Gather(&keys, from.State.Keys, rows)
	_, err := into.State.Append(from.State.Batch, rows, into.Pin(from.Keys(), keys, nil))
	return err
}

func (g *gatherer) Add(_ int, b *tuple.Batch) error {
	entries := &tuple.Batch{Columns: b.Columns[len(g.q.keys):], Len: b.Len}
	g.keys.Encode(b.Columns[:len(g.q.keys)], 0, b.Len)
	for _, share := range g.panes.Deal(b.Times, b.Len) {
		g.ids = share.Pin(&g.keys, share.Rows, g.ids[:0])
		if _, err := share.State.Append(entries, share.Rows, g.ids); err != nil {
			return err
		}
		g.panes.Measure(share.Pane)
	}
	return nil
}

func (*gatherer) SendEarly() (more bool, err error) { return false, nil }

func (g *gatherer) Fire(watermark int64) (more bool, err error) {
	for r := &g.current; g.room() > 0; {
		switch {
		case r.next < len(r.rows):
			count := min(len(r.rows)-r.next, g.room())
			for i := 0; i < count && g.q.timed; i++ {
				g.times = append(g.times, min(g.firing.End-1, tuple.MaxTimestamp))
			}
			err = g.advance(r, count)
		case len(g.byKey) > 0:
			g.beginKey()
		case len(g.rows) > 0:
			return true, g.flush()
		default:
			if g.firing, err = g.panes.Fire(watermark); g.firing.Pane == nil {
				return false, err
			}
			g.source, g.byKey = g.firing.Pane.State.Batch, groupByKey(g.firing.Pane)
		}
		if err != nil {
			return false, err
		}
	}
	return true, g.flush()
}

// groupByKey returns a pane's rows, each key's together and in the order in which they came.
func groupByKey(p *pane) []int32 {
	rows, keys := p.State.Live(), p.State.Keys
	next, grouped := make([]int32, p.Span()+1), make([]int32, len(rows))
	for _, row := range rows {
		next[keys[row]+1]++
	}
	for key := range p.Span() {
		next[key+1] += next[key]
	}
	for _, row := range rows {
		grouped[next[keys[row]]] = row
		next[keys[row]]++
	}
	return grouped
}

func (g *gatherer) beginKey() {
	r, keys, count := &g.current, g.firing.Pane.State.Keys, 1
	for count < len(g.byKey) && keys[g.byKey[count]] == keys[g.byKey[0]] {
		count++
	}
	if g.q.ordering != nil && count > 1 {
		g.sortable = sortRows(g.byKey[:count], g.source.Columns[g.q.order], g.sortable)
	}
	g.begin(r, g.byKey[:count])
	g.byKey = g.byKey[count:]
}

// sortable is a row with the start of its sort key, which settles most comparisons.
type sortable struct {
	prefix [2]uint64
	row    int32
}

// sortRows puts ascending rows in order of their keys, and keeps that of equal ones. It returns scratch for reuse.
func sortRows(rows []int32, keys *tuple.Vector, scratch []sortable) []sortable {
	scratch = slices.Grow(scratch[:0], len(rows))
	for _, row := range rows {
		var start [16]byte
		copy(start[:], keys.BytesAt(int(row)))
		scratch = append(scratch, sortable{[2]uint64{binary.BigEndian.Uint64(start[:]), binary.BigEndian.Uint64(start[8:])}, row})
	}
	slices.SortFunc(scratch, func(a, b sortable) int {
		switch {
		case a.prefix[0] != b.prefix[0]:
			return cmp.Compare(a.prefix[0], b.prefix[0])
		case a.prefix[1] != b.prefix[1]:
			return cmp.Compare(a.prefix[1], b.prefix[1])
		default:
			return cmp.Or(bytes.Compare(keys.BytesAt(int(a.row)), keys.BytesAt(int(b.row))), int(a.row-b.row))
		}
	})
	for i, sorted := range scratch {
		rows[i] = sorted.row
	}
	return scratch
}
