// Package models has the operator that makes one model out of several.
package models

import (
	"context"
	"errors"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/exec/aggregate"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// Merge gives one model for the models of all partitions, or for any finite rows:
//
//	models.Merge{Select: expr.Select("sum(total) / sum(n) as mean")}
type Merge struct {
	Select expr.List `weir:"select,required" doc:"The model's columns, as expressions over aggregates."`
}

// Define implements [operator.Operator].
func (Merge) Define() operator.Definition {
	return operator.Definition{
		Type:    "merge_models",
		Display: "Merge models",
		Doc: "Makes one model of the partitions' models, or of any finite rows. " +
			"A model is one row, which can feed an operator's model port. There is one even for no input.",
		Inputs:  operator.In(),
		Outputs: operator.Out(),
	}
}

// Typecheck implements [operator.Operator].
func (m Merge) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	if err := tc.RequireInputs(1); err != nil {
		return operator.Plan{}, err
	}
	merge := aggregate.Aggregate{Select: m.Select}
	switch {
	case tc.Inputs[0].Endless:
		tc.Report("from", errors.New(`a model is known only when input ends, and "in" is endless`))
	case len(m.Select) == 0:
		tc.Report("select", errors.New("a model needs at least one column"))
	default:
		_, err := merge.Typecheck(tc) // so that mistakes are placed at this operator's select
		tc.Report("", err)
	}
	g := new(operator.Graph)
	g.Output("", g.Add("model", asModel{}, g.Add("merge", merge, operator.InputRef(0))))
	return operator.Plan{Composite: g}, nil
}

// asModel sends its one row on by a model port.
type asModel struct{}

func (asModel) Define() operator.Definition {
	return operator.Definition{Type: "as_model", Inputs: operator.In(), Outputs: operator.Out()}
}

func (asModel) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	model := operator.PassThrough(tc.Inputs[0])
	model.Model = true
	return operator.Plan{
		Inputs:  []operator.Input{{Prune: true}},
		Outputs: []operator.Output{model},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			return operator.Instance{Batch: func(_ context.Context, _ int, b *tuple.Batch) error { return c.Emit(0, b) }}, nil
		},
	}, nil
}
