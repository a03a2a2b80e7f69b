package ops

import (
	"context"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// Discard is the sink that keeps nothing.
type Discard struct{}

// Define implements [operator.Operator].
func (Discard) Define() operator.Definition {
	return operator.Definition{
		Type: "discard",
		Doc: "Takes rows and keeps none. It counts as reading every column, so all of them are decoded, computed and checked: " +
			"use it to try a pipeline, or to time one without its output.",
		Inputs: operator.In(),
	}
}

// Typecheck implements [operator.Operator].
func (Discard) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	return operator.Plan{
		Inputs: []operator.Input{{Distribution: operator.Any, Order: operator.AnyOrder, Changes: operator.PassChanges}},
		New: func(context.Context, operator.Context) (operator.Instance, error) {
			return operator.Instance{Batch: func(context.Context, int, *tuple.Batch) error { return nil }}, nil
		},
	}, tc.RequireInputs(1)
}
