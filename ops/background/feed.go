package background

import (
	"context"
	"io"
	"sync"

	"github.com/weirstream/weir/operator"
)

// Producer hands items to yield until there are no more, or yield returns false.
// Its context is cancelled when the run ends.
type Producer[T any] func(ctx context.Context, yield func(T) bool) error

// Feed runs a [Producer] ahead of a source. It is safe for concurrent use.
type Feed[T any] struct {
	items  chan T
	end    error // set before items is closed
	alarm  alarm
	start  func()
	cancel context.CancelFunc
}

// OpenFeed returns the operator's feed, and makes it if this is the first instance
// to ask. The producer starts at the first [Feed.Next], so a standby takes nothing, and
// runs at most ahead items, one or more, ahead.
func OpenFeed[T any](c operator.Context, ahead int, produce Producer[T]) (*Feed[T], error) {
	feed, err := operator.Session(c, func() (*Feed[T], error) {
		ctx, cancel := context.WithCancel(context.Background())
		feed := &Feed[T]{items: make(chan T, ahead), cancel: cancel}
		feed.start = sync.OnceFunc(func() { go feed.run(ctx, produce) })
		return feed, nil
	})
	if err == nil {
		feed.alarm.instance.Store(&c)
	}
	return feed, err
}

func (f *Feed[T]) run(ctx context.Context, produce Producer[T]) {
	yield := func(item T) bool {
		select {
		case f.items <- item:
			f.alarm.ring()
			return ctx.Err() == nil
		case <-ctx.Done():
			return false
		}
	}
	if f.end = guarded(func() error { return produce(ctx, yield) }); f.end == nil {
		f.end = io.EOF
	}
	close(f.items)
	f.alarm.ring()
}

// Next returns the next item, or else what a Pull should return: [operator.Later]
// while there is none yet, and at the end [io.EOF] or the producer's error.
func (f *Feed[T]) Next() (item T, err error) {
	if item, err = f.poll(); err != nil {
		f.start()
		// An item that comes before the alarm is armed does not ring it, so look again.
		f.alarm.armed.Store(true)
		return f.poll()
	}
	return item, nil
}

func (f *Feed[T]) poll() (item T, err error) {
	select {
	case item, more := <-f.items:
		if !more {
			return item, f.end
		}
		return item, nil
	default:
		return item, errLater
	}
}

// Close tells the producer to stop, and does not wait for it. The engine calls it
// when the run ends.
func (f *Feed[T]) Close() error {
	f.cancel()
	return nil
}
