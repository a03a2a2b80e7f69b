package runtime

import (
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/tuple"
)

// queue carries one edge's messages from one task to another.
type queue struct {
	edge               *plan.Edge
	producer, consumer *task

	mu      sync.Mutex
	backlog backlog
	// Copies of the backlog's figures, for reading without the lock.
	size, rows atomic.Int64
}

func (q *queue) full() bool { return q.size.Load() > backlogLimit }

func (q *queue) push(m message, chosen []int32) {
	q.mu.Lock()
	if m.kind == rowsMessage {
		q.backlog.addRows(m, q.edge.To, chosen)
	} else {
		q.backlog.add(m)
	}
	q.publish()
	q.mu.Unlock()
	q.producer.wakeLater(q.consumer)
}

// pop takes the first message, unless it belongs to a chunk after lastChunk, or is
// rows that are not wanted yet.
func (q *queue) pop(lastChunk uint64, wantsRows bool) (m message, ok bool) {
	if q.size.Load() == 0 {
		return m, false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if first := q.backlog.at(0); first.chunk > lastChunk || first.kind == rowsMessage && !wantsRows {
		return m, false
	}
	wasFull := q.full()
	m = q.backlog.pop()
	q.publish()
	if wasFull && !q.full() {
		q.producer.wake()
	}
	return m, true
}

func (q *queue) recycle(batch *tuple.Batch) {
	q.mu.Lock()
	q.backlog.recycle(batch)
	q.mu.Unlock()
}

func (q *queue) publish() {
	q.size.Store(int64(q.backlog.size))
	q.rows.Store(int64(q.backlog.rows))
}
