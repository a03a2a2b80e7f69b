package main

import (
	"context"
	"math"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Outliers is the second pass. Every partition gets the model before its first row.
type Outliers struct {
	Column     string
	Deviations float64
}

const (
	rowsPort = iota
	modelPort
)

type normal struct{ Mean, Deviation float64 }

// Define implements [operator.Operator].
func (Outliers) Define() operator.Definition {
	return operator.Definition{Type: "outliers", Inputs: []string{rowsPort: "in", modelPort: "model"}, Outputs: operator.Out()}
}

// Typecheck implements [operator.Operator].
func (o Outliers) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	value := operator.InputColumn[float64](tc, rowsPort, o.Column)
	mean := operator.InputColumn[float64](tc, modelPort, "mean")
	deviation := operator.InputColumn[float64](tc, modelPort, "deviation")
	saved, err := state.DeclareValue[normal]("model", state.Broadcast)
	return operator.Plan{
		Inputs:  []operator.Input{rowsPort: {Distribution: operator.Any}, modelPort: {Model: true}},
		Outputs: []operator.Output{operator.InOrder(tc.Inputs[rowsPort])},
		State:   []state.Spec{saved.Spec},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			model := saved.Open(c.Store())
			return operator.Instance{Row: func(_ context.Context, port int, row tuple.Row) error {
				if port == modelPort {
					*model = normal{mean.Get(row), deviation.Get(row)}
				} else if !value.IsNull(row) && math.Abs(value.Get(row)-model.Mean) > o.Deviations*model.Deviation {
					return c.EmitRow(0, row)
				}
				return nil
			}}, nil
		},
	}, err
}
