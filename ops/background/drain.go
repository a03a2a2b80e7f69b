package background

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/weirstream/weir/operator"
)

// closeGrace is how long the end of a run waits for a consumer that is blocked.
const closeGrace = time.Second

// Consumer is the blocking end of a [Drain]. One goroutine calls its funcs.
type Consumer[T any] struct {
	// Take deals with the items that have gathered, and must not keep the slice. Its
	// context is cancelled when the run ends. It may return [operator.ErrNoReader].
	Take func(ctx context.Context, items []T) error
	// Close comes last, whether or not the stream ended cleanly.
	Close func(finished bool) error
	// Limit is how many items may wait before the sink is held back.
	Limit int
	// Linger is how long items gather before Take, unless the sink is waiting.
	Linger time.Duration
}

// Drain runs a [Consumer] behind a sink of one partition. Its methods return
// [operator.Later] rather than block, so the sink can return what they do.
type Drain[T any] struct {
	consumer    Consumer[T]
	alarm       alarm
	work, hurry chan struct{}
	cancel      context.CancelFunc
	done        chan struct{}

	mu       sync.Mutex
	waiting  []T
	taking   bool
	finished bool  // nothing more will be put
	closed   bool  // the consumer is
	err      error // the consumer's
}

// OpenDrain returns the operator's drain, and starts it if this is the first instance to ask.
func OpenDrain[T any](c operator.Context, open func() (Consumer[T], error)) (*Drain[T], error) {
	drain, err := operator.Session(c, func() (*Drain[T], error) {
		consumer, err := open()
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithCancel(context.Background())
		drain := &Drain[T]{
			consumer: consumer, cancel: cancel, done: make(chan struct{}),
			work: make(chan struct{}, 1), hurry: make(chan struct{}, 1),
		}
		go drain.run(ctx)
		return drain, nil
	})
	if err == nil {
		drain.alarm.instance.Store(&c)
	}
	return drain, err
}

// Ready returns nil if there is room for a [Drain.Put].
func (d *Drain[T]) Ready() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.await(len(d.waiting) < d.consumer.Limit)
}

// Put copies items to the end of the queue. After [Drain.Finish] they can only be a
// replay, by a run that has restarted, of what the consumer has had; they are dropped.
func (d *Drain[T]) Put(items []T) {
	d.mu.Lock()
	if !d.finished {
		d.waiting = append(d.waiting, items...)
	}
	d.mu.Unlock()
	Signal(d.work)
}

// Flush returns nil once the consumer has taken every item. It suits [operator.Instance.Flush].
func (d *Drain[T]) Flush(context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return unlessNoReader(d.await(len(d.waiting) == 0 && !d.taking))
}

// Finish returns nil once the consumer has taken every item and is closed. It suits
// [operator.Instance.Finish].
func (d *Drain[T]) Finish(context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.finished = true
	Signal(d.work)
	return unlessNoReader(d.await(d.closed))
}

// await is called with the lock held.
func (d *Drain[T]) await(reached bool) error {
	if reached || d.err != nil {
		return d.err
	}
	d.alarm.armed.Store(true)
	Signal(d.hurry)
	return errLater
}

// Close stops the consumer. The engine calls it when the run ends.
func (d *Drain[T]) Close() error {
	d.cancel()
	select {
	case <-d.done:
	case <-time.After(closeGrace):
	}
	return nil
}

func (d *Drain[T]) run(ctx context.Context) {
	defer close(d.done)
	var items []T
	var finished bool
	var err error
	for !finished && err == nil && ctx.Err() == nil {
		d.gather(ctx)
		d.mu.Lock()
		items, d.waiting = d.waiting, items[:0]
		finished, d.taking = d.finished, true
		d.mu.Unlock()
		d.alarm.ring()
		if len(items) > 0 {
			err = guarded(func() error { return d.consumer.Take(ctx, items) })
		}
		d.publish(err, false)
	}
	closeErr := guarded(func() error { return d.consumer.Close(finished && err == nil) })
	d.publish(cmp.Or(err, closeErr), true)
}

// gather waits until it is time to take what has been put.
func (d *Drain[T]) gather(ctx context.Context) {
	select {
	case <-d.work:
	case <-ctx.Done():
	}
	if d.consumer.Linger > 0 {
		select {
		case <-time.After(d.consumer.Linger):
		case <-d.hurry:
		case <-ctx.Done():
		}
	}
}

func (d *Drain[T]) publish(err error, closed bool) {
	d.mu.Lock()
	d.err, d.taking, d.closed = err, false, closed
	d.mu.Unlock()
	d.alarm.ring()
}

// Signal raises a flag, a channel with room for one, unless it is raised already.
func Signal(flag chan<- struct{}) {
	select {
	case flag <- struct{}{}:
	default:
	}
}

func unlessNoReader(err error) error {
	if errors.Is(err, operator.ErrNoReader) {
		return nil
	}
	return err
}
