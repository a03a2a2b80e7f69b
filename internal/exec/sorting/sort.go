// Package sorting is the operator that puts rows in order.
//
// Each row gets a key of bytes, by which a [statestore.Sorter] sorts it.
package sorting

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/spill"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Sort puts rows in order of some keys, or of event time:
//
//	sorting.Sort{OrderBy: "price desc, id"}
type Sort struct {
	OrderBy expr.OrderBy `weir:"order_by" doc:"The keys, such as n desc, id. The input must then be finite, unless the first is event_time(). Without it, rows leave in event-time order as the watermark allows."`
}

// Define implements [operator.Operator].
func (Sort) Define() operator.Definition {
	return operator.Definition{
		Type: "sort",
		Doc: "Puts rows in order of some keys, or of event time. " +
			"Equal rows keep their order, and nulls come last unless a key says nulls first. " +
			"Rows that do not fit in memory go to temporary files.",
		Inputs:  operator.In(),
		Outputs: operator.Out(),
	}
}

// Typecheck implements [operator.Operator].
func (s Sort) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	if err := tc.RequireInputs(1); err != nil {
		return operator.Plan{}, err
	}
	if s.OrderBy == "" {
		if !tc.Inputs[0].Timed {
			return operator.Plan{}, errors.New("the rows have no event time to sort by; set order_by, or event_time on the source")
		}
		return planSorting(tc, operator.Sorting{byTime}, operator.NeedOrder)
	}
	ordering, err := expr.CompileOrder(s.OrderBy, scopeOf(tc))
	if in := tc.Inputs[0]; in.Endless && (!in.Watermarked || !followsTime(plainKeys(ordering))) {
		tc.Report("order_by", errors.New("the input is endless, so no row could ever leave; without order_by, rows are sorted by event time"))
	}
	if tc.Report("order_by", err); tc.Failed() {
		return operator.Plan{}, nil
	}
	return plan(tc.Inputs[0], ordering, plainKeys(ordering), operator.NeedOrder)
}

// By returns the sort that provides a sorting. If that begins with ascending event time,
// rows leave as the watermark allows; otherwise the input must be finite.
func By(sorting operator.Sorting) operator.Operator { return providing{sorting} }

type providing struct{ sorting operator.Sorting }

func (providing) Define() operator.Definition { return operator.DefinitionOf(Sort{}) }

func (p providing) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	if err := tc.RequireInputs(1); err != nil {
		return operator.Plan{}, err
	}
	return planSorting(tc, p.sorting, operator.KeepOrder)
}

var byTime = operator.SortKey{Column: operator.EventTime}

func followsTime(sorting operator.Sorting) bool { return sorting.Meets(operator.Sorting{byTime}) }

func scopeOf(tc *operator.Typecheck) expr.Scope {
	return expr.ScopeOf(tc, tc.Inputs[0])
}

func planSorting(tc *operator.Typecheck, sorting operator.Sorting, order operator.Order) (operator.Plan, error) {
	in := tc.Inputs[0]
	keys := sorting.Describe(in.Schema)
	switch {
	case in.Endless && !followsTime(sorting):
		return operator.Plan{}, fmt.Errorf("rows are needed in order of %s, and an endless stream can be sorted only by event time", keys)
	case in.Endless && in.Timed && !in.Watermarked:
		return operator.Plan{}, errors.New("the input is endless and has no watermark, so no row could ever leave")
	}
	ordering, err := orderingOf(sorting, scopeOf(tc))
	if err != nil {
		return operator.Plan{}, fmt.Errorf("rows are needed in order of %s: %w", keys, err)
	}
	return plan(in, ordering, sorting, order)
}

const stateName = "rows"

func plan(in operator.Stream, ordering expr.Ordering, promise operator.Sorting, order operator.Order) (operator.Plan, error) {
	keyed, err := tuple.NewSchema(append(slices.Clone(in.Schema.Fields()), tuple.Field{Name: "(sort key)", Type: tuple.Bytes})...)
	if err != nil {
		return operator.Plan{}, err
	}
	rows := spill.Declare(stateName, keyed, in.Timed)
	rows.Meaning += ", in order of " + ordering.String()
	output := operator.PassThrough(in)
	output.Sorted = promise
	return operator.Plan{
		Inputs:  []operator.Input{{Order: order, OptionalMarks: true, Prune: true, Reads: ordering.Reads(), RejectsLate: followsTime(promise)}},
		Outputs: []operator.Output{output},
		State:   []state.Spec{rows},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			return newInstance(c, keyed, ordering, followsTime(promise)), nil
		},
	}, nil
}
