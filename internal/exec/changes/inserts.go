package changes

import (
	"context"
	"slices"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// Inserts makes a changing stream of an append-only one.
type Inserts struct{}

// Define implements [operator.Operator].
func (Inserts) Define() operator.Definition {
	return operator.Definition{Type: "inserts", Inputs: operator.In(), Outputs: operator.Out()}
}

// Typecheck implements [operator.Operator].
func (Inserts) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	output := operator.InOrder(tc.Inputs[0])
	output.Mode = operator.Changing
	return operator.Plan{
		Inputs: []operator.Input{{Distribution: operator.Any, Prune: true, Changes: operator.PassChanges}}, Outputs: []operator.Output{output},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			return operator.Instance{Batch: func(_ context.Context, _ int, b *tuple.Batch) error {
				weighted := *b
				if len(b.Weights) == 0 {
					weighted.Weights = slices.Repeat([]int64{1}, b.Len)
				}
				return c.Emit(0, &weighted)
			}}, nil
		},
	}, nil
}
