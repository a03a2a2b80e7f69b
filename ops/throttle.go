package ops

import (
	"context"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// Throttle slows a stream down.
type Throttle struct {
	Rate float64 `weir:"rate,required" doc:"The most rows a second, over the whole stream. It may be a fraction."`
}

// Define implements [operator.Operator].
func (Throttle) Define() operator.Definition {
	return operator.Definition{
		Type: "throttle",
		Doc: "Passes rows on no faster than a rate. " +
			"They keep their order and none is dropped: back-pressure slows the sources. " +
			"Time lost to a pause or to a quiet input is not made up for.",
		Inputs: operator.In(), Outputs: operator.Out(),
	}
}

// Typecheck implements [operator.Operator].
func (t Throttle) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	tc.Report("rate", checkRate(t.Rate))
	if err := tc.RequireInputs(1); err != nil {
		return operator.Plan{}, err
	}
	return operator.Plan{
		Inputs:  []operator.Input{{Prune: true, Changes: operator.PassChanges}},
		Outputs: []operator.Output{operator.InOrder(tc.Inputs[0])},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			// The pacer outlives the instance, so that a restart lets no row through early.
			pace, err := operator.Session(c, func() (*pacer, error) { return new(pacer), nil })
			if err != nil {
				return operator.Instance{}, err
			}
			pace.rate = t.Rate
			instance := &throttler{pacer: pace, out: newSelector(c, 1)}
			return operator.Instance{Batch: instance.process}, nil
		},
	}, nil
}

type throttler struct {
	pacer *pacer
	out   selector
}

func (t *throttler) process(_ context.Context, _ int, b *tuple.Batch) error {
	now := time.Now()
	for done := 0; done < b.Len; {
		rows, wait := t.pacer.take(now, b.Len-done)
		if rows == 0 {
			return operator.Later{Done: done, Wait: wait}
		}
		if err := t.out.emitRange(0, b, done, done+rows); err != nil {
			return err
		}
		done += rows
	}
	return nil
}
