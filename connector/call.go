package connector

import (
	"context"
	"time"
)

// Call is work on a server that runs beside an instance's callbacks, which must not block.
// Unlike a managed goroutine, it goes on through a suspension and into the shutdown.
type Call struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error // set before done is closed
}

// StartCall runs work, and then wake. What work has written may be read once the call has finished.
func StartCall(wake func(), work func(context.Context) error) *Call {
	ctx, cancel := context.WithCancel(context.Background())
	c := &Call{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer cancel()
		c.err = work(ctx)
		close(c.done)
		wake()
	}()
	return c
}

// Done is closed when the work has returned.
func (c *Call) Done() <-chan struct{} { return c.done }

// Finished reports whether the work has returned.
func (c *Call) Finished() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// Err returns the work's error. It is nil until the call has finished, and for a nil call.
func (c *Call) Err() error {
	if c == nil || !c.Finished() {
		return nil
	}
	return c.err
}

// Stop cancels the work, and waits for it to return. It does nothing for a nil call.
func (c *Call) Stop() {
	if c != nil {
		c.cancel()
		<-c.done
	}
}

// Sleep waits for d. If ctx ends first, it returns that context's error.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
