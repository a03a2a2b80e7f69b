package top

import (
	"cmp"
	"context"
	"slices"

	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/internal/exec/firing"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// ranker is an instance of the second step.
type ranker struct {
	q      *query
	c      operator.Context
	panes  *statestore.Panes[*ranking]
	firing cursor // in the window that is being emitted, if it has a pane

	output    *tuple.Batch
	keys      statestore.KeyList
	rows, ids []int32

	// The rest is for taking early results back: the key and the rank of each row of the output.
	reviser *changes.Reviser // or nil
	owners  *tuple.Batch
	ranks   []int64
	early   bool
}

// cursor is a place in the rankings of one window.
type cursor struct {
	statestore.Window[*ranking]
	changedOnly bool
	key         int32
	sent        int // of that key's rows
}

func (q *query) newRanker(_ context.Context, c operator.Context) (operator.Instance, error) {
	r := &ranker{q: q, c: c, panes: q.newPanes(c.Watermark()), output: c.NewBatch(0)}
	if c.Store().Bind(stateName, r.panes); q.every > 0 {
		r.reviser, r.owners = changes.OpenReviser(c, q.early, false), &tuple.Batch{Columns: tuple.NewBatch(q.entries).Columns[:len(q.by)]}
	}
	return firing.Instance(c, r, q.windows != nil, q.every)
}

func (r *ranker) Add(_ int, b *tuple.Batch) error {
	entries := &tuple.Batch{Columns: b.Columns[len(r.q.by):], Len: b.Len}
	r.keys.Encode(b.Columns[:len(r.q.by)], 0, b.Len)
	for _, share := range r.panes.Deal(b.Times, b.Len) {
		r.rows, r.ids = append(r.rows[:0], share.Rows...), share.Pin(&r.keys, share.Rows, r.ids[:0])
		if err := share.State.offerAll(entries, r.rows, r.ids); err != nil {
			return err
		}
		r.panes.Measure(share.Pane)
	}
	return nil
}

func (r *ranker) Fire(watermark int64) (more bool, err error) {
	for r.firing.Pane == nil || !r.read(&r.firing) {
		r.firing = cursor{}
		if r.firing.Window, err = r.panes.Fire(watermark); err != nil {
			return false, err
		} else if r.firing.Pane == nil {
			return false, r.emit()
		}
	}
	return true, r.emit()
}

// SendEarly emits the rankings that have a row which was not sent yet.
func (r *ranker) SendEarly() (more bool, err error) {
	r.early = true
	defer func() { r.early = false }()
	more = r.panes.BringChanged(0, unsentKeys, false)
	changed := func(p *pane) bool { return slices.Contains(p.State.unsent(), true) }
	err = r.panes.Preview(changed, func(w statestore.Window[*ranking]) (err error) {
		for early := (cursor{Window: w, changedOnly: true}); err == nil && r.read(&early); {
			err = r.emit()
		}
		return err
	})
	if err != nil {
		return false, err
	}
	for _, p := range r.panes.All() {
		p.State.markSent()
	}
	return more, r.emit()
}

// read adds results to the output until that is full, and reports whether some are left.
func (r *ranker) read(at *cursor) (more bool) {
	from, room := at.Pane.State, r.c.BatchSize()-r.output.Len
	ranks, keys := r.output.Columns[r.q.input.Len()], int32(len(from.byKey.Of))
	for r.rows = r.rows[:0]; at.key < keys && len(r.rows) < room; {
		if at.sent == 0 {
			if at.changedOnly && !from.hasUnsent(at.key) {
				at.key++
				continue
			}
			from.sortWorstFirst(at.key)
		}
		held := from.of(at.key)
		for ; at.sent < len(held) && len(r.rows) < room; at.sent++ {
			if r.rows = append(r.rows, held[len(held)-1-at.sent]); ranks != nil {
				ranks.Ints = append(ranks.Ints, int64(at.sent+1))
			}
			if r.reviser != nil {
				at.Pane.Keys().Decode([]int32{at.key}, r.owners.Columns)
				r.ranks = append(r.ranks, int64(at.sent+1))
			}
		}
		if at.sent == len(held) {
			at.key, at.sent = at.key+1, 0
		}
	}
	for i, column := range from.rows.Batch.Columns[inputColumns:] {
		if r.output.Columns[i] != nil {
			r.output.Columns[i].AppendRows(column, r.rows)
		}
	}
	r.output.Len += len(r.rows)
	for r.q.windows != nil && len(r.output.Times) < r.output.Len {
		r.output.Times = append(r.output.Times, min(at.End-1, tuple.MaxTimestamp))
	}
	return at.key < keys
}

func (r *ranker) emit() error {
	defer r.output.Reset()
	if r.reviser == nil {
		return r.c.Emit(0, r.output)
	}
	err := r.reviser.Replace(r.owners.Columns, r.output.Len, func(row int) (rank, end int64) {
		if r.q.windows != nil {
			end = r.output.Times[row] + 1
		}
		return r.ranks[row], end
	})
	r.owners.Reset()
	r.ranks = r.ranks[:0]
	changes.Number(r.output)
	return cmp.Or(err, r.reviser.Emit(r.output, !r.early))
}
