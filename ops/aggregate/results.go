package aggregate

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

var errBoundsRange = errors.New("the window starts or ends outside the years 1 to 9999")

// results gathers finished groups, of any number of windows, into a batch.
type results struct {
	q     *query
	limit int

	marks    bool // something downstream uses them
	unmarked bool // there were results since the last one

	grouped    *tuple.Batch      // without the calls that no used output reads
	output     *tuple.Batch      // the vectors of grouped and of the evaluators, not copied
	evaluators []*expr.Evaluator // by item of select; nil if it is not used
	failed     expr.Failures     // of one column
	sieve      sieve
}

func newResults(q *query, c operator.Context) *results {
	r := &results{
		q: q, limit: c.BatchSize(), marks: c.UsesMarks(0), output: c.NewBatch(0), sieve: sieve{emitter: c},
		evaluators: make([]*expr.Evaluator, len(q.selected)),
	}
	leading := q.bounds() + q.keys
	needed := make([]bool, q.grouped.Len())
	for i := range leading {
		needed[i] = true
	}
	for i, item := range q.selected {
		if c.Used(0)[leading+i] {
			r.evaluators[i] = item.Program.NewEvaluator()
			for _, column := range item.Program.Reads() {
				needed[column] = true
			}
		}
	}
	r.grouped = tuple.NewPrunedBatch(q.grouped, needed)
	copy(r.output.Columns, r.grouped.Columns[:leading])
	return r
}

// room returns how many more groups fit in the batch.
func (r *results) room() int { return r.limit - r.grouped.Len }

// add appends the keys and the results of some groups. If there are windows, the
// caller fills in the bounds of each group's.
func (r *results) add(t *table, ids []int32) (starts, ends []int64) {
	t.keys.List().Decode(ids, r.keyColumns())
	return r.addValues(t, ids)
}

func (r *results) keyColumns() []*tuple.Vector { return r.grouped.Columns[r.q.bounds():][:r.q.keys] }

// addValues is add for groups whose keys the caller has appended.
func (r *results) addValues(t *table, ids []int32) (starts, ends []int64) {
	for i := range r.q.selectCalls() {
		r.addCall(i, t.accumulators[i], ids)
	}
	r.grouped.Len += len(ids)
	if r.q.windows == nil {
		return nil, nil
	}
	return extend(&r.grouped.Columns[0].Ints, len(ids)), extend(&r.grouped.Columns[1].Ints, len(ids))
}

// addCall appends the results of one of select's calls, if they are used.
func (r *results) addCall(call int, accumulator agg.Accumulator, ids []int32) {
	at := r.q.bounds() + r.q.keys + call
	if column := r.grouped.Columns[at]; column != nil {
		accumulator.Result(ids, column, &r.failed)
		r.blame(r.q.grouped.Field(at).Name)
	}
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
	return r.sieve.emitter.EmitMark(0)
}

// setTimes gives each result the last instant of its window, and fails those whose
// bounds are no timestamps.
func (r *results) setTimes() {
	starts, ends := r.grouped.Columns[0], r.grouped.Columns[1]
	times := extend(&r.grouped.Times, r.grouped.Len)
	for row, end := range ends.Ints {
		times[row] = end - 1
		if starts.Ints[row] < tuple.MinTimestamp {
			starts.Nulls.Add(row)
			r.sieve.failed.Add(row, errBoundsRange)
		}
		if end > tuple.MaxTimestamp {
			ends.Nulls.Add(row)
			r.sieve.failed.Add(row, errBoundsRange)
		}
	}
}

// blame fails the rows that the named column failed for.
func (r *results) blame(name string) {
	if r.failed.Len() == 0 {
		return
	}
	for row, cause := range r.failed.All() {
		r.sieve.failed.Add(row, fmt.Errorf("%s: %w", name, cause))
	}
	r.failed.Reset()
}

func (r *results) emit() error {
	if r.grouped.Len == 0 {
		return nil
	}
	defer r.grouped.Reset()
	r.unmarked = true
	if r.q.windows != nil {
		r.setTimes()
	}
	r.output.Times, r.output.Len = r.grouped.Times, r.grouped.Len
	for i, evaluator := range r.evaluators {
		if evaluator != nil {
			r.output.Columns[r.q.bounds()+r.q.keys+i] = evaluator.Eval(r.grouped, &r.failed)
			r.blame(r.q.selected[i].Name)
		}
	}
	good, err := r.sieve.sift(r.output, r.grouped)
	if err != nil || good.Len == 0 {
		return err
	}
	return r.sieve.emitter.Emit(0, good)
}
