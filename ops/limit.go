package ops

import (
	"context"
	"errors"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Limit passes the first rows.
type Limit struct {
	Count *int64 `weir:"count" doc:"How many rows to pass; by default, all."`
	Skip  int64  `weir:"skip" doc:"How many to pass over first."`
}

// Define implements [operator.Operator].
func (Limit) Define() operator.Definition {
	return operator.Definition{
		Type: "limit", Doc: "Passes the first rows to arrive. Once it has them, sources that feed nothing else end.",
		Inputs: operator.In(), Outputs: operator.Out(),
	}
}

type limitState struct{ Seen int64 }

// Typecheck implements [operator.Operator].
func (l Limit) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	count, err := checkCount(l.Count)
	if tc.Report("count", err); l.Skip < 0 {
		tc.Report("skip", errors.New("it cannot be negative"))
	}
	progress, err := state.DeclareValue[limitState]("rows seen", state.Unkeyed)
	return operator.Plan{
		Inputs: []operator.Input{{Prune: true}}, Outputs: []operator.Output{operator.InOrder(tc.Inputs[0])}, State: []state.Spec{progress.Spec},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			rows, output := progress.Open(c.Store()), newSelector(c, 1)
			return operator.Instance{Batch: func(_ context.Context, _ int, b *tuple.Batch) error {
				from := min(max(l.Skip-rows.Seen, 0), int64(b.Len))
				passed := max(rows.Seen-l.Skip, 0)
				to := from + min(max(count-passed, 0), int64(b.Len)-from)
				rows.Seen += to
				if err := output.emitRange(0, b, int(from), int(to)); err != nil || passed+to-from < count {
					return err
				}
				return operator.ErrNoReader
			}}, nil
		},
	}, err
}
