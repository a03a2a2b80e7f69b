package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/weirstream/weir/operator"
)

const (
	// A server that has never answered is more likely misnamed than down.
	firstPatience = 15 * time.Second
	usualPatience = 15 * time.Minute

	firstPause   = 50 * time.Millisecond
	longestPause = 5 * time.Second
	warnEvery    = 30 * time.Second
)

// Retry is the setting that says how long a connector tries to reach its server.
type Retry struct {
	RetryFor time.Duration `weir:"retry_for" doc:"How long the server may be out of reach before the run fails. By default 15m, but 15s if this pipeline has never reached it."`
}

// Permanent marks an error that another try would not mend, such as a wrong password.
func Permanent(err error) error { return backoff.Permanent(err) }

// Permanentf is [Permanent] for an error that [fmt.Errorf] makes.
func Permanentf(format string, args ...any) error { return Permanent(fmt.Errorf(format, args...)) }

// IsPermanent reports whether err, or an error that it wraps, is marked as [Permanent].
func IsPermanent(err error) bool {
	_, permanent := errors.AsType[*backoff.PermanentError](err)
	return permanent
}

// Retrier paces one instance's attempts, and logs an outage's start and end. The gauge
// "unreachable" is 1 meanwhile. It is safe for concurrent use.
type Retrier struct {
	limit       time.Duration
	logger      *slog.Logger
	unreachable func(bool)

	mu            sync.Mutex
	reached       bool
	pauses        *backoff.ExponentialBackOff
	since, warned time.Time // zero while all is well
}

// NewRetrier returns the retrier of one instance.
func (r Retry) NewRetrier(info operator.Info) *Retrier {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval, pauses.Multiplier = firstPause, longestPause, 2
	info.Unreachable(false) // so that the gauge is there from the start
	return &Retrier{
		limit: r.RetryFor, logger: info.Logger(), unreachable: info.Unreachable,
		pauses: pauses, reached: info.Recovery().Restored > 0,
	}
}

// Do calls attempt until it succeeds, ctx ends, or [Retrier.Failed] gives up.
func (r *Retrier) Do(ctx context.Context, attempt func(context.Context) error) error {
	for {
		err := attempt(ctx)
		if err == nil {
			r.Succeeded()
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		pause, err := r.Failed(err)
		if err == nil {
			err = Sleep(ctx, pause)
		}
		if err != nil {
			return err
		}
	}
}

// Failed takes in a failed attempt, and returns how long to wait before the next. If
// the cause is [Permanent], or retry_for has passed, it returns the error to fail with.
func (r *Retrier) Failed(cause error) (pause time.Duration, err error) {
	if IsPermanent(cause) {
		if bare, ok := cause.(*backoff.PermanentError); ok {
			cause = bare.Err
		}
		return 0, cause
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	now, patience := time.Now(), firstPatience
	if r.reached {
		patience = usualPatience
	}
	patience = cmp.Or(r.limit, patience)
	if r.since.IsZero() {
		r.since = now
		r.pauses.Reset()
		r.unreachable(true)
	}
	left := patience - now.Sub(r.since)
	if left <= 0 {
		return 0, fmt.Errorf("%w (given up after %v; see retry_for)", cause, patience)
	}
	if now.Sub(r.warned) >= warnEvery {
		r.warned = now
		r.logger.Warn("the server is out of reach; trying again", "error", cause)
	}
	return min(r.pauses.NextBackOff(), left), nil
}

// Succeeded ends an outage, if there is one.
func (r *Retrier) Succeeded() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.since.IsZero() {
		r.logger.Info("the server is back", "after", time.Since(r.since).Round(time.Millisecond))
		r.unreachable(false)
	}
	r.reached, r.since, r.warned = true, time.Time{}, time.Time{}
}
