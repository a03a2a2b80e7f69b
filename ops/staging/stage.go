// Package staging keeps a finite stream, on disk if need be, to read it later or again.
// [Stage] is the operator, and [Iterate] builds operators that make several passes.
package staging

import (
	"context"
	"slices"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// Stage holds its first input back until all of its inputs have ended.
type Stage struct{}

// Define implements [operator.Operator].
func (Stage) Define() operator.Definition {
	return operator.Definition{
		Type: "stage",
		Doc: "Holds a finite stream back until it has ended, and then sends it on in order. " +
			"It also waits for the end of any streams at the until port, whose rows it discards. " +
			"Rows that do not fit in memory go to a temporary file.",
		Inputs:   []string{"in", "until"},
		Variadic: true,
		Outputs:  operator.Out(),
	}
}

// Typecheck implements [operator.Operator].
func (Stage) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	in, until := tc.Inputs[0], tc.Inputs[1:]
	plan := operator.Plan{Inputs: []operator.Input{{Prune: true}}, Outputs: []operator.Output{operator.InOrder(in)}}
	for range until {
		plan.Inputs = append(plan.Inputs, operator.Input{Order: operator.AnyOrder, Prune: true})
	}
	if in.Timed && slices.ContainsFunc(until, func(s operator.Stream) bool { return !s.Timed && !s.Model }) {
		plan.Outputs[0].Time = operator.Timed
	}
	return Iterate(tc, plan, func(c operator.Context) (Passes, error) {
		return Passes{
			Batch: func(_ context.Context, _ int, b *tuple.Batch) error { return c.Emit(0, b) },
			Mark:  func(context.Context, int) error { return c.EmitMark(0) },
		}, nil
	})
}
