package aggregate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

var errBoundsRange = errors.New("the window starts or ends outside the years 1 to 9999")

// results gathers finished groups, of any number of windows, into a batch.
type results struct {
	q       *query
	emitter operator.Emitter
	limit   int

	marks    bool // something downstream uses them
	unmarked bool // there were results since the last one

	grouped            *tuple.Batch // without the calls that no used output reads
	projector          *expr.Projector
	failed, callFailed expr.Failures

	reviser *changes.Reviser // or nil
	early   bool             // the results are
}

func newResults(q *query, c operator.Context) *results {
	leading := q.bounds() + q.keys
	items, needed := slices.Concat(expr.Copies(q.grouped)[:leading], q.selected), make([]bool, q.grouped.Len())
	for i, item := range items {
		for _, column := range item.Program.Reads() {
			needed[column] = needed[column] || i < leading || c.Used(0)[i]
		}
	}
	r := &results{
		q: q, emitter: c, limit: c.BatchSize(), marks: c.UsesMarks(0),
		grouped: tuple.NewPrunedBatch(q.grouped, needed), projector: expr.NewProjector(items, c.NewBatch(0)),
	}
	if q.every > 0 && !q.isMaintained {
		r.reviser = changes.OpenReviser(c, q.earlyResults(), q.gap > 0 || q.policies != nil)
	}
	return r
}

// beginEarly says that results are early ones, until the func that it returns is called.
func (r *results) beginEarly() (end func()) {
	r.early = true
	return func() { r.early = false }
}

// room returns how many more groups fit in the batch.
func (r *results) room() int { return r.limit - r.grouped.Len }

func (r *results) keyColumns() []*tuple.Vector { return r.grouped.Columns[r.q.bounds():][:r.q.keys] }

// addWindow appends the results of some groups of a window.
func (r *results) addWindow(w statestore.Window[*groups], ids []int32) {
	w.Pane.Keys().Decode(ids, r.keyColumns())
	if r.addValues(w.Pane.State, ids); r.q.windows != nil {
		appendRepeated(&r.grouped.Columns[0].Ints, w.Start, len(ids))
		appendRepeated(&r.grouped.Columns[1].Ints, w.End, len(ids))
	}
}

// addValues appends the calls' results for some groups. The caller appends their keys and bounds.
func (r *results) addValues(g *groups, ids []int32) {
	for i := range r.q.selectCalls() {
		if column := r.addCall(i, g.accumulators[i], ids); column != nil {
			g.nullLacking(i, ids, column)
		}
	}
	r.grouped.Len += len(ids)
}

// addCall appends the results of one of select's calls to its column, which is nil if they are not used.
func (r *results) addCall(call int, accumulator agg.Accumulator, ids []int32) (column *tuple.Vector) {
	at := r.q.bounds() + r.q.keys + call
	if column = r.grouped.Columns[at]; column != nil {
		accumulator.Result(ids, column, &r.callFailed)
		for row, cause := range r.callFailed.All() {
			r.failed.Add(row, fmt.Errorf("%s: %w", r.q.grouped.Field(at).Name, cause))
		}
		r.callFailed.Reset()
	}
	return column
}

// endFiring sends the results so far and then a window mark, if marks are used and
// there were any.
func (r *results) endFiring() error {
	if !r.marks {
		return nil
	}
	if err := r.emit(); err != nil || !r.unmarked {
		return err
	}
	r.unmarked = false
	return r.emitter.EmitMark(0)
}

// setTimes gives each result the last instant of its window, and fails those whose
// bounds are no timestamps.
func (r *results) setTimes() {
	starts, ends := r.grouped.Columns[0], r.grouped.Columns[1]
	r.grouped.Times = append(r.grouped.Times, ends.Ints...)
	for row, end := range ends.Ints {
		r.grouped.Times[row]--
		if starts.Ints[row] < tuple.MinTimestamp {
			starts.Nulls.Add(row)
			r.failed.Add(row, errBoundsRange)
		}
		if end > tuple.MaxTimestamp {
			ends.Nulls.Add(row)
			r.failed.Add(row, errBoundsRange)
		}
	}
}

func (r *results) emit() error {
	if r.grouped.Len == 0 {
		return nil
	}
	defer r.grouped.Reset()
	defer r.failed.Reset()
	if r.unmarked = true; r.q.windows != nil {
		r.setTimes()
	}
	if r.reviser == nil {
		return r.projector.Each(r.emitter, r.grouped, &r.failed, func(good *tuple.Batch) error { return r.emitter.Emit(0, good) })
	}
	if err := r.reviser.Replace(r.keyColumns(), r.grouped.Len, r.span); err != nil {
		return err
	}
	changes.Number(r.grouped)
	return r.projector.Each(r.emitter, r.grouped, &r.failed, func(good *tuple.Batch) error { return r.reviser.Emit(good, !r.early) })
}

// span returns the bounds of a result's window. Those of a key's policy windows all overlap.
func (r *results) span(row int) (start, end int64) {
	switch {
	case r.q.windows != nil:
		return r.grouped.Columns[0].Ints[row], r.grouped.Columns[1].Ints[row]
	case len(r.grouped.Times) > 0:
		return tuple.BeforeTime, r.grouped.Times[row] + 1
	default:
		return tuple.BeforeTime, 0
	}
}
