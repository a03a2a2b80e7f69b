package aggregate

import (
	"context"
	"slices"
	"time"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

// scheduleEarly has send called as often as early results are wanted, if they are.
func (q *query) scheduleEarly(c operator.Context, send func() error) error {
	if q.every == 0 {
		return nil
	}
	first := time.UnixMicro(window.NextTick(time.Now().UnixMicro(), q.every.Microseconds()))
	when := operator.Schedule{After: time.Until(first), Every: q.every, Incidental: true}
	_, err := c.Schedule(when, func(context.Context) error { return send() })
	return err
}

func (m *combiner) sendEarly() error {
	if m.cutShort {
		return nil // the next tick finds the same changes
	}
	held, err := m.held()
	if err != nil || !slices.ContainsFunc(held, m.q.hasChanges) {
		return err
	}
	if err := m.firing.preview(held, m.watermark, m.results); err != nil {
		return err
	}
	for _, g := range held {
		clear(m.q.changes(g.pane.table))
	}
	return m.results.emit()
}

func (q *query) hasChanges(g groups) bool { return slices.Contains(q.changes(g.pane.table), true) }

// addChanged adds the changed groups of one window, as one firing.
func (r *results) addChanged(t *table, bounds window.Bounds) error {
	for ids := range slices.Chunk(changedIDs(r.q.changes(t)), r.limit) {
		starts, ends := r.add(t, ids)
		fill(starts, bounds.Start)
		fill(ends, bounds.End)
		if err := r.emit(); err != nil {
			return err
		}
	}
	return r.endFiring()
}

func changedIDs(changed []bool) (ids []int32) {
	for id, is := range changed {
		if is {
			ids = append(ids, int32(id))
		}
	}
	return ids
}

func (*totals) preview(held []groups, _ int64, out *results) error {
	return out.addChanged(held[0].pane.table, allTime)
}

func (f *aligned) preview(held []groups, watermark int64, out *results) error {
	grid := f.panes.grid
	n := grid.FirstEndingAfter(watermark)
	for _, g := range held {
		if !f.panes.q.hasChanges(g) {
			continue
		}
		for n = max(n, grid.FirstEndingAfter(g.pane.Start)); grid.Window(n).Start <= g.pane.Start; n++ {
			if err := f.previewWindow(held, grid.Window(n), out); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *aligned) previewWindow(held []groups, bounds window.Bounds, out *results) error {
	var inside []*pane
	for _, g := range held {
		if bounds.Contains(g.pane.Start) {
			inside = append(inside, g.pane)
		}
	}
	if len(inside) == 1 {
		return out.addChanged(inside[0].table, bounds)
	}
	merged := f.panes.take()
	defer f.panes.release(merged)
	if err := f.mergePanes(merged, inside); err != nil {
		return err
	}
	return out.addChanged(merged, bounds)
}

// preview joins the groups of each key into sessions as they stand.
func (f *sessions) preview(held []groups, _ int64, out *results) error {
	ts, joined := f.panes.tables, f.panes.take()
	defer ts.release(joined)
	var keyOf, latest, keyIDs, sessionIDs []int32 // by session; by key; then by group of a pane
	for _, g := range held {
		if g.ids == nil {
			g.ids = ts.idRange(0, g.pane.keys.Len())
		}
		keyIDs, sessionIDs = joined.keys.Insert(g.pane.keys.List(), g.ids, keyIDs[:0]), sessionIDs[:0]
		for i, key := range keyIDs {
			if int(key) == len(latest) {
				latest = append(latest, state.Absent)
			}
			if last := latest[key]; last == state.Absent || g.pane.spans()[g.ids[i]].first >= joined.spans()[last].last+ts.q.gap {
				latest[key], keyOf = int32(len(keyOf)), append(keyOf, key)
			}
			sessionIDs = append(sessionIDs, latest[key])
		}
		joined.grow(len(keyOf))
		if err := ts.mergeGroups(joined, sessionIDs, g.pane.table, g.ids); err != nil {
			return err
		}
	}
	for _, id := range changedIDs(ts.q.changes(joined)) {
		joined.keys.List().Decode(keyOf[id:id+1], out.keyColumns())
		starts, ends := out.addValues(joined, []int32{id})
		starts[0], ends[0] = joined.spans()[id].first, joined.spans()[id].last+ts.q.gap
		if err := out.endFiring(); err != nil {
			return err
		}
	}
	return nil
}

// changes says of each group whether it has gained rows since its last early result.
// As an accumulator it is merged and saved like any other.
type changes struct{ of []bool }

func changesPlan() agg.Plan {
	return agg.Plan{Partial: []tuple.Type{tuple.Bool}, Result: tuple.Bool, New: func() agg.Accumulator { return &changes{} }}
}

// changes returns the flags of a table, by id.
func (q *query) changes(t *table) []bool { return t.accumulators[q.selectCalls()].(*changes).of }

func (a *changes) Grow(groups int) { a.of = append(a.of, make([]bool, max(groups-len(a.of), 0))...) }

func (a *changes) Add(selected agg.Selection, _ []*tuple.Vector, _ []int64) {
	for _, id := range selected.IDs {
		a.of[id] = true
	}
}

func (a *changes) Export(ids []int32, partial []*tuple.Vector) { a.Result(ids, partial[0], nil) }

func (a *changes) Merge(selected agg.Selection, partial []*tuple.Vector) error {
	for i, row := range selected.Rows {
		a.of[selected.IDs[i]] = a.of[selected.IDs[i]] || partial[0].Bools[row]
	}
	return nil
}

func (a *changes) Result(ids []int32, result *tuple.Vector, _ *expr.Failures) {
	tuple.Gather(&result.Bools, a.of, ids)
}

func (a *changes) Reset() { a.of = a.of[:0] }

func (a *changes) Size() int { return cap(a.of) }
