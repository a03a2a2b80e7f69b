package aggregate

import (
	"cmp"
	"context"
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/exec/accumulate"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

// Partials are flushed at any of these.
const (
	mostHeldGroups = 1 << 16
	mostHeldPanes  = 1 << 12
	mostHeldBytes  = 64 << 20
)

// Pre-aggregation is judged after every trialGroups partials. Unless each stood for
// leastShrink rows it rests for restFactor times as many rows, and is tried again.
const (
	trialGroups = 1 << 15
	leastShrink = 2
	restFactor  = 64
)

// preparer is an instance of the first step. It has no state: Flush empties it.
type preparer struct {
	*feeder
	emitter   operator.Emitter
	projector *expr.Projector

	panes    *panes
	held     int // groups
	partials *tuple.Batch
	trial    struct{ rows, groups int }
	resting  int // rows left to pass on as they are
}

func (q *query) newPreparer(_ context.Context, c operator.Context) (operator.Instance, error) {
	items := make([]expr.Named, len(q.columns))
	for i, column := range q.columns {
		items[i] = expr.Named{Name: column.name, Program: column.program}
	}
	evaluated := tuple.NewBatch(q.rows)
	evaluated.Columns = evaluated.Columns[:len(items)]
	p := &preparer{feeder: newFeeder(q), emitter: c, projector: expr.NewProjector(items, evaluated), partials: tuple.NewBatch(q.partials)}
	p.panes = p.newPanes(c.Watermark())
	flushAll := func(ctx context.Context) error { return p.flush(ctx, tuple.AfterTime) }
	return operator.Instance{Batch: p.process, Watermark: p.flush, Flush: flushAll, Finish: flushAll}, nil
}

func (p *preparer) process(ctx context.Context, _ int, b *tuple.Batch) error {
	done := p.evaluate(b)
	rows, err := p.projector.Reject(p.emitter, b)
	if p.q.hasDeletes { // the weights become an argument of the calls
		rows = &tuple.Batch{Schema: rows.Schema, Columns: append(slices.Clip(rows.Columns), &tuple.Vector{Type: tuple.Int, Ints: rows.Weights}), Len: rows.Len}
	}
	switch {
	case err != nil || rows.Len == 0:
	case !p.q.preAggregates || p.resting > 0:
		p.resting -= rows.Len
		err = p.emitter.Emit(rowsPort, rows)
	default:
		if p.held += p.addRows(p.panes, rows); p.held >= mostHeldGroups || p.panes.Len() >= mostHeldPanes || p.panes.Size() >= mostHeldBytes {
			err = p.flush(ctx, tuple.AfterTime)
		}
	}
	return cmp.Or(err, operator.Rest(b, done))
}

// evaluate projects the keys and arguments of leading rows of b, and returns how many.
func (p *preparer) evaluate(b *tuple.Batch) (done int) {
	rows, failed := p.projector.Project(b), &p.projector.Failed
	if rows.Records = nil; !p.q.needsTimes() {
		rows.Times = nil
	}
	failed.Reset()
	for i, column := range p.q.columns {
		for row, cause := range p.projector.FailuresOf(i) {
			passes := func(filter int) bool {
				return filter == accumulate.EveryRow || rows.Columns[filter].Bools[row] && !rows.Columns[filter].IsNull(row)
			}
			if slices.ContainsFunc(column.guards, passes) {
				failed.Add(row, cause)
			}
		}
	}
	for _, delta := range p.q.deltas {
		window.FailUnmeasurable(rows.Columns[delta], rows.Len, failed)
	}
	return rows.Len
}

// flush emits the partials of the panes that end by t.
func (p *preparer) flush(_ context.Context, t int64) error {
	for pane := p.panes.CloseNext(t); pane != nil; pane = p.panes.CloseNext(t) {
		if err := p.addPartials(pane); err != nil {
			return err
		}
		p.held, p.trial.rows, p.trial.groups = p.held-pane.Len(), p.trial.rows+pane.State.rows, p.trial.groups+pane.Len()
		p.panes.DropBefore(pane.End)
	}
	if p.trial.groups >= trialGroups {
		if p.trial.rows < leastShrink*p.trial.groups {
			p.resting = restFactor * p.trial.rows
		}
		p.trial.rows, p.trial.groups = 0, 0
	}
	return p.emitPartials()
}

func (p *preparer) addPartials(from *pane) (err error) {
	for next := 0; next < from.Span() && err == nil; {
		p.block, next = from.Scan(next, accumulate.BlockRows, p.block[:0])
		if err = from.AppendSaved(p.partials, p.block); err == nil && p.partials.Len >= accumulate.BlockRows {
			err = p.emitPartials()
		}
	}
	return err
}

func (p *preparer) emitPartials() error {
	if p.partials.Len == 0 {
		return nil
	}
	defer p.partials.Reset()
	if p.q.windows != nil {
		p.partials.Times = append(p.partials.Times, p.partials.Columns[p.q.keys].Ints...)
	}
	return p.emitter.Emit(partialsPort, p.partials)
}
