package connector

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/spill"
	"github.com/weirstream/weir/tuple"
)

// ErrFull is what the Batch hook of an [Overflowing] sink returns, having taken no row, when too
// much waits for a checkpoint that has not begun.
var ErrFull = errors.New("too many rows wait for a checkpoint")

// Overflowing returns the plan of a sink whose input goes to disk while it is full, and is given to
// it later, in order. A sink cannot simply hold such rows back: the checkpoint that it waits for
// may be behind them, as it is behind all the results of a large window.
func Overflowing(plan operator.Plan, input operator.Stream) operator.Plan {
	spec, newSink := spill.Declare("overflow", input.Schema, input.Timed), plan.New
	plan.State = append(slices.Clip(plan.State), spec)
	plan.New = func(ctx context.Context, c operator.Context) (operator.Instance, error) {
		o := &overflow{c: c, rows: spill.Open(c.Store(), spec.Name)}
		var err error
		if o.sink, err = newSink(ctx, c); err != nil {
			return o.sink, err
		}
		instance := o.sink
		instance.Batch, instance.Dropped, instance.Unpublished = o.take, o.dropped, o.unpublished
		return instance, o.watch()
	}
	return plan
}

// HeldLimit returns the bytes that may wait for a checkpoint before a sink is full.
func HeldLimit(info operator.Info) int {
	const usual = 64 << 20
	if memory := info.Memory(); memory > 0 {
		return int(min(usual, memory/16))
	}
	return usual
}

type overflow struct {
	c        operator.Context
	sink     operator.Instance
	rows     *spill.Tape
	watching bool
}

func (o *overflow) take(ctx context.Context, _ int, b *tuple.Batch) error {
	err := o.drain(ctx)
	if err == nil {
		err = o.sink.Batch(ctx, 0, b)
	}
	if !errors.Is(err, ErrFull) {
		return err
	}
	o.rows.Append(b)
	o.c.RequestCheckpoint()
	return o.watch()
}

// drain gives the sink the rows that wait. It returns nil only if that was all of them.
func (o *overflow) drain(ctx context.Context) error {
	for o.rows.Len() > 0 {
		b := o.rows.Read(0, o.c.BatchSize())
		err := o.sink.Batch(ctx, 0, b)
		if later, ok := errors.AsType[operator.Later](err); ok {
			if o.rows.Drop(int64(later.Done)); later.Wait > 0 {
				return operator.Later{Wait: later.Wait}
			}
		} else if err != nil {
			return err
		} else {
			o.rows.Drop(int64(b.Len))
		}
	}
	return nil
}

// watch has a task drain the rows while no input comes. That also keeps the sink from finishing.
func (o *overflow) watch() error {
	if o.watching || o.rows.Len() == 0 {
		return nil
	}
	o.watching = true
	_, err := o.c.Schedule(operator.Schedule{Every: 2 * time.Millisecond, FixedDelay: true}, func(ctx context.Context) error {
		err := o.drain(ctx)
		if _, waits := errors.AsType[operator.Later](err); waits {
			return nil
		} else if err != nil && !errors.Is(err, ErrFull) {
			return err
		}
		if o.c.RequestCheckpoint(); err != nil {
			return nil
		}
		o.watching = false
		return io.EOF
	})
	return err
}

// dropped concerns the sink only if the rows that it had put off were the engine's.
func (o *overflow) dropped(ctx context.Context) error {
	if o.sink.Dropped == nil || o.rows.Len() > 0 {
		return nil
	}
	return o.sink.Dropped(ctx)
}

func (o *overflow) unpublished() int64 {
	if o.sink.Unpublished == nil {
		return o.rows.Len()
	}
	return o.rows.Len() + o.sink.Unpublished()
}
