package main

import (
	"context"
	"math"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Deadband is a stateful operator. The engine keeps its state through restarts.
type Deadband struct {
	By    string  `weir:"by,required" doc:"The string column that names the key."`
	Of    string  `weir:"of,required" doc:"The float column to watch."`
	Width float64 `weir:"width" doc:"How far it may be from that of the key's last row to pass."`
}

// Define implements [operator.Operator].
func (Deadband) Define() operator.Definition {
	return operator.Definition{Type: "deadband", Doc: "Passes the rows whose value has moved.", Inputs: operator.In(), Outputs: operator.Out()}
}

// Typecheck implements [operator.Operator].
func (d Deadband) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	key, value := operator.InputColumn[string](tc, 0, d.By), operator.InputColumn[float64](tc, 0, d.Of)
	passed, err := state.DeclareMap[*float64]("passed", tc.Inputs[0].Schema, key.Index())
	return operator.Plan{
		Inputs:  []operator.Input{{Distribution: operator.ByHash, Keys: []int{key.Index()}}},
		Outputs: []operator.Output{operator.PassThrough(tc.Inputs[0])},
		State:   []state.Spec{passed.Spec},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			lasts := passed.Open(c.Store())
			return operator.Instance{Row: func(_ context.Context, _ int, row tuple.Row) error {
				last, now := lasts.At(row).Value, value.Get(row)
				if value.IsNull(row) || *last != nil && math.Abs(now-**last) <= d.Width {
					return nil
				}
				*last = &now
				return c.EmitRow(0, row)
			}}, nil
		},
	}, err
}
