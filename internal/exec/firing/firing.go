// Package firing has the callbacks that operators with windows share: they fire what is due a
// batch at a time, and send early results by the wall clock.
package firing

import (
	"cmp"
	"context"
	"time"

	"github.com/weirstream/weir/internal/grid"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// Windows is an instance that fires windows.
type Windows interface {
	// Add takes in a batch.
	Add(port int, b *tuple.Batch) error
	// Fire emits one batch of the results that are due, and reports whether more may be.
	Fire(watermark int64) (more bool, err error)
	// SendEarly emits what has changed in the windows that have yet to fire. If that is not all in
	// memory it emits some, and reports that there is more.
	SendEarly() (more bool, err error)
}

// Instance returns the callbacks that drive windows. No window is saved half fired. With
// byWatermark unset, all fire at the end of input.
func Instance(c operator.Context, windows Windows, byWatermark bool, every time.Duration) (operator.Instance, error) {
	watermark, more := c.Watermark(), false
	advance := func(_ context.Context, to int64) (err error) {
		watermark = max(watermark, to)
		if more, err = windows.Fire(watermark); err == nil && more {
			return operator.Later{}
		}
		return err
	}
	early, err := NewEarly(c, every, func() (bool, error) {
		if more {
			return false, nil // the next tick finds the same changes
		}
		return windows.SendEarly()
	})
	instance := operator.Instance{
		Batch: func(_ context.Context, port int, b *tuple.Batch) error {
			if err := early.Finish(); err != nil {
				return err
			}
			return windows.Add(port, b)
		},
		Finish: func(ctx context.Context) error { return advance(ctx, tuple.AfterTime) },
		Flush: func(ctx context.Context) error {
			if !more {
				return nil
			}
			return advance(ctx, watermark)
		},
	}
	if byWatermark {
		instance.Watermark = advance
	}
	return instance, err
}

// Early sends early results at each multiple of a period of wall time.
type Early struct {
	c         operator.Context
	send      func() (more bool, err error)
	more      bool
	scheduled bool
}

// NewEarly never calls send if the period is 0. It calls it again for as long as there is more.
func NewEarly(c operator.Context, period time.Duration, send func() (more bool, err error)) (*Early, error) {
	e := &Early{c: c, send: send}
	if period == 0 {
		return e, nil
	}
	first := time.UnixMicro(grid.NextTick(time.Now().UnixMicro(), max(period.Microseconds(), 1)))
	_, err := c.Schedule(operator.Schedule{After: time.Until(first), Every: period, Incidental: true}, func(context.Context) error { return e.step() })
	return e, err
}

func (e *Early) step() (err error) {
	if e.more, err = e.send(); err != nil || !e.more || e.scheduled {
		return err
	}
	e.scheduled = true
	_, err = e.c.Schedule(operator.Schedule{Incidental: true}, func(context.Context) error {
		if e.scheduled = false; !e.more {
			return nil
		}
		return e.step()
	})
	return err
}

// Finish comes before rows are taken, which would add to the changes for ever. It returns
// [operator.Later] until those of the last tick have been sent.
func (e *Early) Finish() error {
	if !e.more {
		return nil
	}
	return cmp.Or[error](e.step(), operator.Later{})
}
