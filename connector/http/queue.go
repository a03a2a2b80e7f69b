package http

import (
	"errors"
	"slices"
	"sync"

	"github.com/weirstream/weir/operator"
)

// leastCharge is what a small request counts as, for its headers and its connection.
const leastCharge = 16 << 10

var errFull = errors.New("there is no room")

// queue passes postings from the server's goroutines to the instance, and bounds the
// bytes of all those that are not yet settled.
type queue struct {
	limit int64

	mu      sync.Mutex
	held    int64
	waiting []*posting
	wake    func()
	closed  error
}

func newQueue(limit int64) *queue { return &queue{limit: max(limit, leastCharge), wake: func() {}} }

// attach names the instance that is woken from now on.
func (q *queue) attach(c operator.Context) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.wake = c.Wake
}

func (q *queue) add(p *posting) {
	q.mu.Lock()
	closed, wake := q.closed, q.wake
	if closed == nil {
		q.waiting = append(q.waiting, p)
	}
	q.mu.Unlock()
	if closed != nil {
		p.settle(answerStopping)
	}
	wake()
}

// next returns the oldest posting, which the caller must settle, or else what a Pull should.
func (q *queue) next() (*posting, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed != nil {
		return nil, q.closed
	}
	if len(q.waiting) == 0 {
		return nil, operator.Later{Wait: operator.UntilWoken}
	}
	p := q.waiting[0]
	q.waiting[0], q.waiting = nil, q.waiting[1:]
	return p, nil
}

// withdraw takes a posting back, and reports whether that was in time.
func (q *queue) withdraw(p *posting) bool {
	q.mu.Lock()
	at := slices.Index(q.waiting, p)
	if at >= 0 {
		q.waiting = slices.Delete(q.waiting, at, at+1)
	}
	q.mu.Unlock()
	if at >= 0 {
		p.room.release()
	}
	return at >= 0
}

// close turns away the postings that wait, and all later ones.
func (q *queue) close(cause error) {
	q.mu.Lock()
	waiting, wake := q.waiting, q.wake
	q.waiting, q.closed = nil, cause
	q.mu.Unlock()
	for _, p := range waiting {
		p.settle(answerStopping)
	}
	wake()
}

// reservation is one request's share of a queue's limit.
type reservation struct {
	queue *queue
	size  int64
}

// Write reserves room for the bytes, and does not keep them.
func (r *reservation) Write(data []byte) (int, error) {
	if err := r.fillTo(r.size + int64(len(data))); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (r *reservation) fillTo(size int64) error {
	q, more := r.queue, max(size-r.size, 0)
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.held+more > q.limit {
		return errFull
	}
	q.held, r.size = q.held+more, r.size+more
	return nil
}

func (r *reservation) release() {
	r.queue.mu.Lock()
	defer r.queue.mu.Unlock()
	r.queue.held, r.size = r.queue.held-r.size, 0
}
