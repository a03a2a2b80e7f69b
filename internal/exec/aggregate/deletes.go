package aggregate

import (
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// A call takes a delete in one of three ways. A sum or the like just takes the row with its weight. With DISTINCT, a
// count is kept for each value, and the sum hears when that starts or ceases to be there. Any other call keeps
// its arguments in a bag, and is computed anew from those, or from the first few in some order.

// kept is how a call keeps its arguments.
type kept struct {
	spec       changes.BagSpec
	plan       agg.Plan // that they are given to
	isDistinct bool
}

// addCallWithDeletes leaves it to [query.addWeights] to add the last argument.
func (q *query) addCallWithDeletes(library agg.Library, use expr.AggregateCall, name string) error {
	plain := use
	plain.Distinct = false
	plan, inputs, err := library.Prepare(plain)
	if err == nil && use.Distinct && plan.Weighted == nil && (plan.Leading == nil || plan.Leading.Rows > 1) {
		plan, inputs, err = library.Prepare(use)
	}
	if err != nil {
		return err
	}
	added, shape := newCall(agg.Plan{KeepsNulls: plan.KeepsNulls, New: func() agg.Accumulator { return idle{} }}), changes.Shape{Keys: q.keyTypes(), Keyed: true}
	for _, input := range inputs {
		shape.Columns = append(shape.Columns, tuple.Field{Name: input.String(), Type: input.Type()})
	}
	if plan.Weighted != nil {
		added.Plan = *plan.Weighted
	} else if shape.Ordered = plan.Leading != nil; shape.Ordered {
		order := expr.Ordering{{Program: inputs[plan.Leading.Input], Descending: plan.Leading.Descending}}
		for _, tiebreak := range inputs[:plan.Leading.Input] {
			order = append(order, expr.OrderKey{Program: tiebreak})
		}
		inputs = append(inputs, order.SortKey())
	} else {
		q.reread = append(q.reread, name)
	}
	if plan.Weighted == nil || use.Distinct {
		spec := changes.Declare("arguments of "+name, shape)
		added.kept = &kept{spec, plan, plan.Weighted != nil}
	}
	q.appendCall(added, use.Filter, inputs)
	return nil
}

// addWeights gives each call the column of weights, which follows the others.
func (q *query) addWeights() {
	for i := range q.calls {
		q.calls[i].Args = append(q.calls[i].Args, len(q.columns))
	}
}

// idle is the accumulator of a call whose state is all in its bag.
type idle struct{}

func (idle) Grow(int)                                      {}
func (idle) Add(agg.Selection, []*tuple.Vector, []int64)   {}
func (idle) Export([]int32, []*tuple.Vector)               {}
func (idle) Merge(agg.Selection, []*tuple.Vector) error    { return nil }
func (idle) Result([]int32, *tuple.Vector, *expr.Failures) {}
func (idle) Reset()                                        {}
func (idle) Size() int                                     { return 0 }

// keptRows is a call's bag in one instance. It poses as an accumulator, so as to be given the rows that count for the call.
type keptRows struct {
	idle
	*kept
	bag *changes.Bag

	keyColumns []*tuple.Vector
	inner      agg.Accumulator

	keys    statestore.KeyList
	ids     []int32
	passing agg.Selection
	weights tuple.Vector
}

// open returns nil for a call that keeps no arguments.
func (c *call) open(context operator.Context) *keptRows {
	if c.kept == nil {
		return nil
	}
	return &keptRows{kept: c.kept, bag: c.kept.spec.Open(context, nil), weights: tuple.Vector{Type: tuple.Int}}
}

// feeding prepares for rows of a batch, whose leading columns are their keys.
func (k *keptRows) feeding(b *tuple.Batch, keys int, inner agg.Accumulator) agg.Accumulator {
	k.keyColumns, k.inner = b.Columns[:keys], inner
	return k
}

func (k *keptRows) Add(selected agg.Selection, inputs []*tuple.Vector, _ []int64) {
	args, weights := inputs[:k.plan.Inputs], inputs[len(inputs)-1].Ints
	var order *tuple.Vector
	if len(inputs) > len(args)+1 {
		order = inputs[len(args)]
	}
	k.keys.Encode(k.keyColumns, 0, len(weights))
	keys := k.bag.PinList(&k.keys, selected.Rows)
	if k.isDistinct {
		k.addDistinct(selected, keys, args, weights)
		return
	}
	k.bag.Encode(k.bag.Items, order, args, len(weights))
	k.bag.AddAll(statestore.Additions{Keys: keys, Rows: selected.Rows, Items: k.bag.Items, Counts: weights})
}

func (k *keptRows) addDistinct(selected agg.Selection, keys []int32, args []*tuple.Vector, weights []int64) {
	k.bag.Fetch(keys)
	k.bag.Encode(k.bag.Items, nil, statestore.Canonical(args), len(weights))
	k.passing.Rows, k.passing.IDs = k.passing.Rows[:0], k.passing.IDs[:0]
	k.weights.Ints = slices.Grow(k.weights.Ints[:0], len(weights))[:len(weights)]
	for i, row := range selected.Rows {
		k.bag.PrefetchAt(keys, i)
		if k.weights.Ints[row] = k.bag.AddPresence(keys[i], k.bag.Items.BytesAt(int(row)), weights[row]); k.weights.Ints[row] != 0 {
			k.passing.Rows, k.passing.IDs = append(k.passing.Rows, row), append(k.passing.IDs, selected.IDs[i])
		}
	}
	k.inner.Add(k.passing, append(slices.Clip(args), &k.weights), nil)
}

// reread returns an accumulator that has had the rows which matter of some groups, numbered from 0.
func (k *keptRows) reread(keys *statestore.KeyList, groups []int32) agg.Accumulator {
	most := 0
	if k.plan.Leading != nil {
		most = k.plan.Leading.Rows
	}
	k.ids, k.passing.IDs = k.ids[:0], k.passing.IDs[:0]
	found := k.bag.Seek(keys, groups)
	if most == 1 {
		k.bag.PrefetchFirst(found)
	}
	for group, key := range found {
		for k.ids = k.bag.ReadRows(key, most, k.ids); len(k.passing.IDs) < len(k.ids); {
			k.passing.IDs = append(k.passing.IDs, int32(group))
		}
	}
	args, accumulator := k.spec.NewColumns(), k.plan.New()
	k.bag.Decode(k.ids, args)
	accumulator.Grow(len(groups))
	accumulator.Add(agg.Selection{Rows: statestore.UpTo(len(k.ids)), IDs: k.passing.IDs}, args, nil)
	return accumulator
}
