package aggregate

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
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

// addBounds gives the window of the next n groups that have none yet.
func (r *results) addBounds(w window.Bounds, n int) {
	b, from := r.grouped, len(r.grouped.Times)
	start, end := b.Columns[0], b.Columns[1]
	for range n {
		start.Ints, end.Ints, b.Times = append(start.Ints, w.Start), append(end.Ints, w.End), append(b.Times, w.End-1)
	}
	if w.Start >= tuple.MinTimestamp && w.End <= tuple.MaxTimestamp {
		return
	}
	for row := from; row < from+n; row++ {
		r.sieve.failed.Add(row, errBoundsRange)
		if w.Start < tuple.MinTimestamp {
			start.Nulls.Add(row)
		}
		if w.End > tuple.MaxTimestamp {
			end.Nulls.Add(row)
		}
	}
}

// add appends the keys and the results of some groups.
func (r *results) add(t *table, ids []int32) {
	columns := r.grouped.Columns[r.q.bounds():]
	t.keys.List().Decode(ids, columns[:r.q.keys])
	for i, column := range columns[r.q.keys:] {
		if column != nil {
			t.accumulators[i].Result(ids, column, &r.failed)
			r.blame(r.q.grouped.Field(r.q.bounds() + r.q.keys + i).Name)
		}
	}
	r.grouped.Len += len(ids)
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
