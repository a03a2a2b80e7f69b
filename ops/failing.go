package ops

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Failure says when and how an operator fails on demand.
type Failure struct {
	After   int64 `weir:"after" doc:"How many rows pass before it fails."`
	Passing bool  `weir:"passing" doc:"Makes the failure one that a run with checkpoints restarts from."`
	Times   int64 `weir:"times" doc:"How often it fails in one process before it lets the row pass. By default, always."`
}

// FailingSource counts up from zero, and fails on demand.
type FailingSource struct {
	Generate
	Failure
}

// Define implements [operator.Operator].
func (FailingSource) Define() operator.Definition {
	return operator.Definition{
		Type: "failing_source", Display: "Source that fails", Doc: "Makes rows as generate does, and then fails, for testing pipelines.", Outputs: operator.Out(),
	}
}

// Typecheck implements [operator.Operator].
func (s FailingSource) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	var g operator.Graph
	g.Output("", g.Add("fail", failingStep{s.Failure}, g.Add("rows", s.Generate)))
	return operator.Plan{Composite: &g}, nil
}

// FailingSink discards rows, and fails on demand.
type FailingSink struct{ Failure }

// Define implements [operator.Operator].
func (FailingSink) Define() operator.Definition {
	return operator.Definition{Type: "failing_sink", Display: "Sink that fails", Doc: "Discards rows, and then fails, for testing pipelines.", Inputs: operator.In()}
}

// Typecheck implements [operator.Operator].
func (s FailingSink) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	var g operator.Graph
	g.Add("fail", failingStep(s), operator.InputRef(0))
	return operator.Plan{Composite: &g}, nil
}

// failingStep passes rows on until it is time to fail.
type failingStep struct{ Failure }

func (failingStep) Define() operator.Definition {
	return operator.Definition{Type: "fail", Inputs: operator.In(), Outputs: operator.Out()}
}

func (w failingStep) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	if w.After < 0 || w.Times < 0 {
		return operator.Plan{}, errors.New("after and times cannot be negative")
	}
	rows, err := state.DeclareValue[int64]("rows", state.Unkeyed)
	return operator.Plan{
		Inputs:  []operator.Input{{Prune: true}},
		Outputs: []operator.Output{operator.InOrder(tc.Inputs[0])},
		State:   []state.Spec{rows.Spec},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			passed := rows.Open(c.Store())
			failures, err := operator.Session(c, func() (*atomic.Int64, error) { return new(atomic.Int64), nil })
			return operator.Instance{ReuseRows: true, Row: func(_ context.Context, _ int, row tuple.Row) error {
				if *passed == w.After && (w.Times == 0 || failures.Add(1) <= w.Times) {
					return w.failure()
				}
				*passed++
				return c.EmitRow(0, row)
			}}, err
		},
	}, err
}

func (f Failure) failure() error {
	err := fmt.Errorf("failing on demand after %d rows", f.After)
	if f.Passing {
		return operator.Passing(err)
	}
	return err
}
