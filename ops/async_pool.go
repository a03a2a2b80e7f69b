package ops

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/operator"
)

// call is one row's way through its attempts.
type call[In, Out any] struct {
	value   In
	settled bool // result or err is final
	result  Out
	err     error

	attempts int
	due      time.Time          // of the next attempt
	cancel   context.CancelFunc // of the running attempt, or nil
}

// outcome is what an attempt's goroutine reports.
type outcome[In, Out any] struct {
	call       *call[In, Out]
	result     Out
	err, fatal error
}

// callPool runs the attempts of an [AsyncStep]. They start only within its methods,
// which the instance's callbacks call, so none starts while those are held back.
type callPool[In, Out any] struct {
	f       func(context.Context, In) (Out, error)
	options AsyncOptions
	wake    func()

	unsettled []*call[In, Out]
	running   int // attempts that are not collected yet, abandoned ones too
	outcomes  chan outcome[In, Out]

	retries, inFlight *atomic.Int64
}

func newCallPool[In, Out any](f func(context.Context, In) (Out, error), options AsyncOptions, c operator.Context) *callPool[In, Out] {
	return &callPool[In, Out]{
		f: f, options: options, wake: c.Wake, outcomes: make(chan outcome[In, Out], options.Concurrency),
		retries: c.Counter("retries"), inFlight: c.Gauge("calls_in_flight"),
	}
}

// hasRoom counts the rows that wait for a retry too, so that a failing service is
// given less work and not more.
func (p *callPool[In, Out]) hasRoom() bool { return len(p.unsettled) < p.options.Concurrency }

func (p *callPool[In, Out]) add(c *call[In, Out]) { p.unsettled = append(p.unsettled, c) }

// startDue starts the attempts that are due, and returns the time until the next is.
func (p *callPool[In, Out]) startDue(ctx context.Context) time.Duration {
	now, wait := time.Now(), operator.UntilWoken
	for _, c := range p.unsettled {
		switch {
		case c.cancel != nil:
		case c.due.After(now):
			wait = min(wait, c.due.Sub(now))
		case p.running < p.options.Concurrency:
			p.start(ctx, c)
		}
	}
	return wait
}

func (p *callPool[In, Out]) start(ctx context.Context, c *call[In, Out]) {
	if c.attempts++; c.attempts > 1 {
		p.retries.Add(1)
	}
	// Only abandon cancels it early, so that a shutdown is never taken for a row's failure.
	ctx, c.cancel = context.WithTimeout(context.WithoutCancel(ctx), p.options.Timeout)
	p.running++
	p.inFlight.Add(1)
	go p.attempt(ctx, c)
}

func (p *callPool[In, Out]) attempt(ctx context.Context, c *call[In, Out]) {
	report := outcome[In, Out]{call: c, fatal: errExited}
	defer func() {
		if cause := recover(); cause != nil {
			report.fatal = fmt.Errorf("it panicked with %v\n%s", cause, debug.Stack())
		}
		p.inFlight.Add(-1)
		p.outcomes <- report
		p.wake()
	}()
	report.result, report.err = p.f(ctx, c.value)
	if report.fatal = nil; report.err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		report.err = fmt.Errorf("no result within %v: %w", p.options.Timeout, report.err)
	}
}

var errExited = errors.New("a call exited without returning")

// collect takes in the attempts that have ended. Its error is fatal.
func (p *callPool[In, Out]) collect() error {
	for len(p.outcomes) > 0 {
		ended := <-p.outcomes
		if p.running--; ended.fatal != nil {
			return ended.fatal
		}
		c := ended.call
		c.cancel()
		c.result, c.err, c.cancel = ended.result, ended.err, nil
		_, hopeless := errors.AsType[*operator.BadRowError](c.err)
		if c.settled = c.err == nil || hopeless || c.attempts > p.options.Retries; !c.settled {
			c.due = time.Now().Add(p.options.backoff(c.attempts))
		} else if c.err != nil && c.attempts > 1 {
			c.err = fmt.Errorf("after %d calls: %w", c.attempts, c.err)
		}
	}
	p.unsettled = slices.DeleteFunc(p.unsettled, func(c *call[In, Out]) bool { return c.settled })
	return nil
}

// abandon cancels the running attempts, and gives up their calls and those that wait.
func (p *callPool[In, Out]) abandon() {
	for _, c := range p.unsettled {
		if c.cancel != nil {
			c.cancel()
		}
	}
	p.unsettled = nil
}

// close cancels the running attempts and waits for them.
func (p *callPool[In, Out]) close(ctx context.Context) (err error) {
	for p.abandon(); p.running > 0; p.running-- {
		select {
		case ended := <-p.outcomes:
			err = errors.Join(err, ended.fatal)
		case <-ctx.Done():
			return fmt.Errorf("%d of its calls did not return when they were cancelled", p.running)
		}
	}
	return err
}
