package operatortest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// subject is the operator under test. It is lent copies of its input, which are
// spoilt when it returns.
type subject struct {
	operator.Operator
	plan  operator.Plan
	pulls pullLimit
}

// pullLimit limits how often a source is pulled. The zero value allows no pull.
type pullLimit struct {
	left atomic.Int64
	wake atomic.Pointer[func()]
}

func (r *pullLimit) allow(pulls int64) {
	r.left.Store(pulls)
	if wake := r.wake.Load(); wake != nil {
		(*wake)()
	}
}

func (r *pullLimit) limit(c operator.Context, pull operator.Hook) operator.Hook {
	r.wake.Store(new(c.Wake))
	return func(ctx context.Context) error {
		if r.left.Add(-1) < 0 {
			return operator.Later{Wait: operator.UntilWoken}
		}
		return pull(ctx)
	}
}

func (s *subject) Define() operator.Definition { return operator.DefinitionOf(s.Operator) }

func (s *subject) Typecheck(tc *operator.Typecheck) (_ operator.Plan, err error) {
	s.plan, err = s.Operator.Typecheck(tc)
	return wrapFactories(s.plan, 0, func(_ int, build factory) factory {
		return func(ctx context.Context, c operator.Context) (operator.Instance, error) {
			hooks, err := build(ctx, c)
			if hooks.Pull != nil {
				hooks.Pull = s.pulls.limit(c, hooks.Pull)
			}
			return withLentInput(hooks), err
		}
	}), err
}

// outputKeys reports whether any step is partitioned by key, and returns the columns of
// an output that hold the last step's key, if the plan tells.
func (s *subject) outputKeys(port string) (columns []int, keyed bool) {
	hashed := func(in operator.Input) bool { return in.Distribution == operator.ByHash }
	var last *operator.Plan
	for step := &s.plan; step != nil; step = step.Then {
		last, keyed = step, keyed || slices.ContainsFunc(step.Inputs, hashed)
	}
	output := slices.Index(s.Define().Outputs, port)
	if output < 0 || len(last.Inputs) == 0 || !hashed(last.Inputs[0]) {
		return nil, keyed
	}
	return plan.CopiesOf(last.Outputs[output], last.Inputs[0].Keys...), keyed
}

func withLentInput(hooks operator.Instance) operator.Instance {
	if process := hooks.Batch; process != nil {
		hooks.Batch = func(ctx context.Context, port int, b *tuple.Batch) error {
			return lend(b.Clone(), func(lent *tuple.Batch) error { return process(ctx, port, lent) })
		}
	}
	if process := hooks.Row; process != nil && hooks.ReuseRows {
		hooks.Row = func(ctx context.Context, port int, row tuple.Row) error {
			one := row.Batch.Empty()
			one.AppendRange(row.Batch, row.Index, row.Index+1)
			return lend(one, func(lent *tuple.Batch) error { return process(ctx, port, lent.Row(0)) })
		}
	}
	return hooks
}

func lend(b *tuple.Batch, use func(*tuple.Batch) error) error {
	contents, times, weights := batchText(b), slices.Clone(b.Times), slices.Clone(b.Weights)
	err := use(b)
	if !bytes.Equal(contents, batchText(b)) || !slices.Equal(times, b.Times) || !slices.Equal(weights, b.Weights) {
		return errors.New("it changed its input, which is read-only")
	}
	fill(b.Times, spoiltInt)
	fill(b.Weights, spoiltInt)
	for _, column := range b.Columns {
		scribble(column)
	}
	return err
}

func batchText(b *tuple.Batch) (contents []byte) {
	for i := range b.Len {
		contents = text.AppendRowJSON(contents, b.Row(i))
	}
	return contents
}

// spoiltInt stands out in a diff, and is still a valid date.
const spoiltInt = -666_666

// scribble spoils a vector's values, and keeps its shape so that reading it cannot panic.
func scribble(v *tuple.Vector) {
	if v == nil {
		return
	}
	for i := range v.Bools {
		v.Bools[i] = !v.Bools[i]
	}
	fill(v.Ints, spoiltInt)
	fill(v.Floats, spoiltInt)
	fill(v.Data, '#')
	for i := range v.Decimals {
		v.Decimals[i] = v.Decimals[i].Negate()
	}
	for _, child := range v.Children {
		scribble(child)
	}
}

func fill[T any](values []T, value T) {
	for i := range values {
		values[i] = value
	}
}
