package agg

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// tallied is the distinct values of one group. They are the given rows of values and of counts, in the order they came.
type tallied struct {
	values *tuple.Vector
	counts []int64
	rows   []int32
}

func (t tallied) byValue(x, y int32) int { return tuple.Compare(t.values, int(x), t.values, int(y)) }

func (t tallied) byCount(x, y int32) int { return cmp.Compare(t.counts[y], t.counts[x]) }

// byCountAndValue puts the commonest first, and does not depend on the order of rows.
func (t tallied) byCountAndValue(x, y int32) int { return cmp.Or(t.byCount(x, y), t.byValue(x, y)) }

// tallyPlan is for an aggregate that needs to know how often each value occurs. finish appends
// a group's result, and may reorder its rows. A group that has none gives null.
func tallyPlan(input, result tuple.Type, finish func(group tallied, result *tuple.Vector)) Plan {
	types := []tuple.Type{input}
	buffers := newDistinctBuffers(types)
	return Plan{
		Inputs: 1, Partial: bagPartial([]tuple.Type{input, tuple.Int}, false), Result: result, Growing: true,
		New: func() Accumulator { return &tally{bag: newBag(types, false), finish: finish, buffers: buffers} },
	}
}

// tally keeps each distinct value of a group once. Its partial form is a list of them and one of their counts.
type tally struct {
	bag
	seen    statestore.Keys // pairs of a group and a value, whose ids are the bag's entries
	counts  []int64         // by entry
	finish  func(tallied, *tuple.Vector)
	buffers *sync.Pool
}

func (a *tally) Add(selected Selection, inputs []*tuple.Vector, _ []int64) {
	a.count(selected, inputs, func(int32) int64 { return 1 })
}

func (a *tally) count(selected Selection, inputs []*tuple.Vector, occurrences func(row int32) int64) {
	b := a.buffers.Get().(*distinctBuffers)
	defer a.buffers.Put(b)
	b.lookUp(&a.seen, len(a.previous), selected, inputs)
	a.bag.Add(b.fresh, inputs, nil)
	a.counts = append(a.counts, make([]int64, len(b.fresh.Rows))...)
	for i, entry := range b.entries {
		a.counts[entry] += occurrences(selected.Rows[i])
	}
}

func (a *tally) Export(ids []int32, partial []*tuple.Vector) {
	var entries []int32
	for _, id := range ids {
		entries = a.appendEntries(entries[:0], id)
		a.export(entries, partial)
		tuple.Gather(&partial[1].Children[0].Ints, a.counts, entries)
		partial[1].EndList()
	}
}

func (a *tally) Merge(selected Selection, partial []*tuple.Vector) error {
	rows, inputs, _ := a.unpack(selected, partial)
	a.count(rows, inputs, func(row int32) int64 { return partial[1].Children[0].Ints[row] })
	return nil
}

func (a *tally) Result(ids []int32, result *tuple.Vector, _ *expr.Failures) {
	group := tallied{values: a.columns[0], counts: a.counts}
	for _, id := range ids {
		if group.rows = a.appendEntries(group.rows[:0], id); len(group.rows) > 0 {
			a.finish(group, result)
		} else {
			result.AppendNull()
		}
	}
}

func (a *tally) Reset() {
	a.bag.Reset()
	a.seen.Reset()
	a.counts = a.counts[:0]
}

func (a *tally) Size() int { return a.bag.Size() + a.seen.Size() + 8*cap(a.counts) }

// bindMode takes the least of the commonest values, or with ORDER BY the first.
func bindMode(args []Argument) (Plan, error) {
	if err := wantArguments(args, 1); err != nil {
		return Plan{}, err
	}
	firstBy := func(order func(tallied, int32, int32) int) Plan {
		return tallyPlan(args[0].Type, args[0].Type, func(t tallied, result *tuple.Vector) {
			best := int(slices.MinFunc(t.rows, func(x, y int32) int { return order(t, x, y) }))
			result.AppendRange(t.values, best, best+1)
		})
	}
	plan := firstBy(tallied.byCountAndValue)
	plan.inOrder = func(args []Argument) (Plan, error) { return sortedPlan(firstBy(tallied.byCount), args), nil }
	return plan, nil
}

func bindTopK(args []Argument) (Plan, error) {
	k, err := countOf(args, 2)
	if err != nil {
		return Plan{}, err
	}
	return tallyPlan(args[0].Type, tuple.ListOf(args[0].Type), func(t tallied, result *tuple.Vector) {
		slices.SortFunc(t.rows, t.byCountAndValue)
		appendList([]*tuple.Vector{t.values}, t.rows[:min(k, len(t.rows))], result)
	}), nil
}

func bindHistogram(args []Argument) (Plan, error) {
	if err := wantArguments(args, 1); err != nil {
		return Plan{}, err
	}
	return tallyPlan(args[0].Type, tuple.MapOf(args[0].Type, tuple.Int), func(t tallied, result *tuple.Vector) {
		slices.SortFunc(t.rows, t.byValue)
		result.Keys().AppendRows(t.values, t.rows)
		tuple.Gather(&result.Values().Ints, t.counts, t.rows)
		result.EndList()
	}), nil
}

func bindEntropy(args []Argument) (Plan, error) {
	if err := wantArguments(args, 1); err != nil {
		return Plan{}, err
	}
	plan := tallyPlan(args[0].Type, tuple.Float, func(t tallied, result *tuple.Vector) {
		slices.SortFunc(t.rows, t.byCount) // so that the rounding does not depend on the order of rows
		var total, bits float64
		for _, row := range t.rows {
			total += float64(t.counts[row])
		}
		for _, row := range t.rows {
			count := float64(t.counts[row])
			bits += count / total * math.Log2(total/count)
		}
		result.Floats = append(result.Floats, bits)
	})
	newTally := plan.New
	plan.New = func() Accumulator { return zeroIfEmpty{newTally()} }
	return plan, nil
}

// zeroIfEmpty turns the nulls of an accumulator of floats, which never fails, into zeros.
type zeroIfEmpty struct{ Accumulator }

func (a zeroIfEmpty) Result(ids []int32, result *tuple.Vector, failed *expr.Failures) {
	before := result.Len()
	a.Accumulator.Result(ids, result, failed)
	result.Nulls.Truncate(before)
}
