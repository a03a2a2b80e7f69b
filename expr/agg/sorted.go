package agg

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// Prepare returns the plan of a call with its DISTINCT and ORDER BY, and what gives the plan's inputs.
func (l Library) Prepare(call expr.AggregateCall) (plan Plan, inputs []*expr.Program, err error) {
	args := ArgumentsOf(call.Args)
	if plan, err = l.Bind(call.Name, args); err != nil {
		return plan, nil, err
	}
	if plan.descending != nil && call.Order != nil && call.Order[0].Descending {
		plan = plan.descending()
	}
	if inputs = slices.Clone(call.Args[:plan.Inputs]); call.Distinct {
		plan = Distinct(plan, args)
	}
	if call.Order == nil || !plan.Ordered && plan.inOrder == nil {
		return plan, inputs, nil
	}
	if inputs = append(inputs, call.Order.SortKey()); plan.inOrder != nil {
		plan, err = plan.inOrder(ArgumentsOf(inputs))
		return plan, inputs, err
	}
	return sortedPlan(plan, ArgumentsOf(inputs)), inputs, nil
}

// sortedPlan gives inner a group's rows in the order of one further input, which is bytes.
func sortedPlan(inner Plan, args []Argument) Plan {
	types := typesOf(args)
	return Plan{
		Inputs: len(types), Partial: bagPartial(types, false), Result: inner.Result, KeepsNulls: inner.KeepsNulls, Growing: true,
		New: func() Accumulator { return &sorted{holistic{bag: newBag(types, false)}, inner.New} },
	}
}

type sorted struct {
	holistic
	newInner func() Accumulator
}

func (a *sorted) Result(ids []int32, result *tuple.Vector, failed *expr.Failures) {
	inputs, keys := a.columns[:len(a.columns)-1], a.columns[len(a.columns)-1]
	var selected Selection
	for group, id := range ids {
		selected.Rows = a.appendEntries(selected.Rows, id)
		slices.SortStableFunc(selected.Rows[len(selected.IDs):], func(x, y int32) int {
			return bytes.Compare(keys.BytesAt(int(x)), keys.BytesAt(int(y)))
		})
		for len(selected.IDs) < len(selected.Rows) {
			selected.IDs = append(selected.IDs, int32(group))
		}
	}
	inner := a.newInner()
	inner.Grow(len(ids))
	inner.Add(selected, inputs, nil)
	inner.Result(statestore.UpTo(len(ids)), result, failed)
}
