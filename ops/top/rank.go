package top

import (
	"context"
	"slices"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

// ranker is an instance of the second phase.
type ranker struct {
	q     *query
	c     operator.Context
	panes *panes

	watermark int64
	next      int64   // the first window that has not fired
	firing    reading // of the window that is being emitted, if it has a board
	cutShort  bool    // more may be due at the watermark

	output *tuple.Batch
	picks  []int32
}

// reading is a place in the rankings of one window.
type reading struct {
	board       *board
	bounds      window.Bounds
	changedOnly bool
	id          int32
	sent        int // of that key's rows
}

func (q *query) newRanker(_ context.Context, c operator.Context) (instance operator.Instance, err error) {
	r := &ranker{q: q, c: c, panes: newPanes(q), watermark: c.Watermark(), output: c.NewBatch(0)}
	c.Store().Bind(stateName, r.panes)
	instance = operator.Instance{
		Batch: r.process, Flush: r.finishFiring,
		Finish: func(ctx context.Context) error { return r.advance(ctx, tuple.AfterTime) },
	}
	if q.windows != nil {
		r.next, instance.Watermark = r.panes.grid.FirstEndingAfter(r.watermark), r.advance
	}
	if q.every > 0 {
		_, err = c.Schedule(operator.Schedule{After: q.every, Every: q.every, Incidental: true}, r.sendEarly)
	}
	return instance, err
}

func (r *ranker) process(_ context.Context, _ int, entries *tuple.Batch) error {
	// The first phase goes by its own watermark, which trails this one after it was idle.
	input := &tuple.Batch{Schema: r.q.input, Columns: entries.Columns[r.q.inputColumn():], Times: entries.Times, Len: entries.Len}
	rows, err := r.q.onTime(r.c, input, r.panes.all(entries.Len), r.watermark)
	if err == nil {
		r.panes.add(entries, rows)
	}
	return err
}

// advance emits one batch of what is due.
func (r *ranker) advance(_ context.Context, watermark int64) error {
	r.watermark = max(r.watermark, watermark)
	for r.cutShort = false; !r.cutShort && (r.firing.board != nil || r.closeNext()); {
		if r.cutShort = r.read(&r.firing); !r.cutShort {
			r.firing = reading{}
		}
	}
	if err := r.emit(); err != nil || !r.cutShort {
		return err
	}
	return operator.Later{}
}

// finishFiring makes sure that no window is saved half fired.
func (r *ranker) finishFiring(ctx context.Context) error {
	if !r.cutShort {
		return nil
	}
	return r.advance(ctx, r.watermark)
}

// closeNext starts to fire the next window that has rows, if that is due, and frees
// the panes that no later window needs.
func (r *ranker) closeNext() bool {
	if len(r.panes.open) == 0 {
		return false
	}
	bounds, neededFrom := allTime, int64(tuple.AfterTime)
	if grid := r.panes.grid; grid != nil {
		n := max(r.next, grid.FirstEndingAfter(r.panes.open[0].Start))
		if bounds = grid.Window(n); bounds.End > r.watermark {
			return false
		}
		r.next, neededFrom = n+1, grid.Window(n+1).Start
	}
	r.firing = reading{board: r.panes.merged(bounds), bounds: bounds}
	r.panes.dropBefore(neededFrom)
	return true
}

// sendEarly emits the rankings of open windows that have a row which was not sent yet.
func (r *ranker) sendEarly(context.Context) error {
	if r.cutShort {
		return nil
	}
	for _, bounds := range r.changedWindows() {
		early := reading{board: r.panes.merged(bounds), bounds: bounds, changedOnly: true}
		for r.read(&early) {
			if err := r.emit(); err != nil {
				return err
			}
		}
	}
	for _, p := range r.panes.open {
		clear(p.unsent())
	}
	return r.emit()
}

func (r *ranker) changedWindows() (changed []window.Bounds) {
	grid, n := r.panes.grid, r.next
	for _, p := range r.panes.open {
		if !slices.Contains(p.unsent(), true) {
			continue
		}
		if grid == nil {
			return []window.Bounds{allTime}
		}
		for n = max(n, grid.FirstEndingAfter(p.Start)); grid.Window(n).Start <= p.Start; n++ {
			changed = append(changed, grid.Window(n))
		}
	}
	return changed
}

// read adds results to the output until that is full, and reports whether some are left.
func (r *ranker) read(at *reading) (more bool) {
	b, room := at.board, r.c.BatchSize()-r.output.Len
	ranks := r.output.Columns[r.q.input.Len()]
	r.picks = r.picks[:0]
	for int(at.id) < len(b.heaps) && len(r.picks) < room {
		if at.sent == 0 {
			if at.changedOnly && !b.hasUnsent(at.id) {
				at.id++
				continue
			}
			b.sortWorstFirst(at.id)
		}
		h := b.heap(at.id)
		for ; at.sent < len(h) && len(r.picks) < room; at.sent++ {
			if r.picks = append(r.picks, h[len(h)-1-at.sent]); ranks != nil {
				ranks.Ints = append(ranks.Ints, int64(at.sent+1))
			}
		}
		if at.sent == len(h) {
			at.id, at.sent = at.id+1, 0
		}
	}
	for i, column := range b.rows.Columns[r.q.inputColumn():] {
		if r.output.Columns[i] != nil {
			r.output.Columns[i].AppendRows(column, r.picks)
		}
	}
	r.output.Len += len(r.picks)
	for r.q.windows != nil && len(r.output.Times) < r.output.Len {
		r.output.Times = append(r.output.Times, min(at.bounds.End-1, tuple.MaxTimestamp))
	}
	return int(at.id) < len(b.heaps)
}

func (r *ranker) emit() error {
	defer r.output.Reset()
	return r.c.Emit(0, r.output)
}
