package postgres

import "context"

// call is work on the server that runs beside an instance's callbacks, which must not block.
type call[T any] struct {
	done   chan struct{}
	cancel context.CancelFunc
	value  T // with err, once done is closed
	err    error
}

// startCall runs work, and then wake.
func startCall[T any](wake func(), work func(context.Context) (T, error)) *call[T] {
	ctx, cancel := context.WithCancel(context.Background())
	c := &call[T]{done: make(chan struct{}), cancel: cancel}
	go func() {
		defer cancel()
		c.value, c.err = work(ctx)
		close(c.done)
		wake()
	}()
	return c
}

func (c *call[T]) finished() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// stop ends the call, which may be nil, and waits for that.
func (c *call[T]) stop() {
	if c != nil {
		c.cancel()
		<-c.done
	}
}
