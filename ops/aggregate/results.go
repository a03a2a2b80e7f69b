package aggregate

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

var errBoundsRange = errors.New("the window starts or ends outside the years 1 to 9999")

// results gathers finished groups, of any number of windows, into a batch.
type results struct {
	q     *query
	limit int

	grouped    *tuple.Batch      // without the calls that no used output reads
	output     *tuple.Batch      // the vectors of grouped and of the evaluators, not copied
	evaluators []*expr.Evaluator // by item of select; nil if it is not used
	failed     expr.Failures     // of one column
	sieve      sieve
}

func newResults(q *query, c operator.Context) *results {
	r := &results{
		q: q, limit: c.BatchSize(), output: c.NewBatch(0), sieve: sieve{emitter: c},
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
	columns := r.grouped.Columns[r.q.bounds():]
	t.keys.List().Decode(ids, columns[:r.q.keys])
	for i, column := range columns[r.q.keys:] {
		if column != nil {
			t.accumulators[i].Result(ids, column, &r.failed)
			r.blame(r.q.grouped.Field(r.q.bounds() + r.q.keys + i).Name)
		}
	}
	r.grouped.Len += len(ids)
	if r.q.windows == nil {
		return nil, nil
	}
	return extend(&r.grouped.Columns[0].Ints, len(ids)), extend(&r.grouped.Columns[1].Ints, len(ids))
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
