package ops

import (
	"context"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// pass sends its rows on unchanged. It is there for its needs, which the planner meets.
type pass struct{ needs operator.Input }

func (pass) Define() operator.Definition {
	return operator.Definition{Type: "pass", Inputs: operator.In(), Outputs: operator.Out()}
}

func (p pass) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	p.needs.Prune, p.needs.Changes = true, operator.PassChanges
	return operator.Plan{
		Inputs:  []operator.Input{p.needs},
		Outputs: []operator.Output{operator.InOrder(tc.Inputs[0])},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			return operator.Instance{Batch: func(_ context.Context, _ int, b *tuple.Batch) error { return c.Emit(0, b) }}, nil
		},
	}, nil
}
