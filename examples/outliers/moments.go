package main

import (
	"context"
	"errors"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Moments is the first pass. Each partition sums up the rows that it has, as a model.
type Moments struct{ Column string }

type sums struct{ N, Total, Squares float64 }

func (s *sums) add(more sums) {
	*s = sums{s.N + more.N, s.Total + more.Total, s.Squares + more.Squares}
}

// Define implements [operator.Operator].
func (Moments) Define() operator.Definition {
	return operator.Definition{Type: "moments", Inputs: operator.In(), Outputs: []string{"model"}}
}

// Typecheck implements [operator.Operator].
func (m Moments) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	value := operator.InputColumn[float64](tc, 0, m.Column)
	codec, codecErr := tuple.NewCodec[sums]()
	// A list, since after a rescale one partition may inherit the sums of several.
	saved, stateErr := state.DeclareList[sums]("sums", state.Unkeyed)
	if err := errors.Join(codecErr, stateErr); err != nil {
		return operator.Plan{}, err
	}
	return operator.Plan{
		Inputs:  []operator.Input{{Distribution: operator.Any, Order: operator.AnyOrder, Prune: true}},
		Outputs: []operator.Output{{Schema: codec.Schema(), Model: true}},
		State:   []state.Spec{saved.Spec},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			list := saved.Open(c.Store())
			var all sums
			for _, each := range list.Items {
				all.add(each)
			}
			list.Items = []sums{all}
			return operator.Instance{
				Row: func(_ context.Context, _ int, row tuple.Row) error {
					if x := value.Get(row); !value.IsNull(row) {
						list.Items[0].add(sums{1, x, x * x})
					}
					return nil
				},
				Finish: func(context.Context) error {
					model := tuple.NewBatch(codec.Schema())
					if err := codec.Append(model, &list.Items[0]); err != nil {
						return err
					}
					return c.Emit(0, model)
				},
			}, nil
		},
	}, nil
}
