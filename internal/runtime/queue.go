package runtime

import (
	"math"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/tuple"
)

// queue carries one edge's messages from one task to another.
type queue struct {
	edge               *plan.Edge
	producer, consumer *task
	place              int  // among the lanes of the consumer's inbox
	toWake             bool // it is in the producer's list

	mu      sync.Mutex
	backlog backlog
	// Copies of the backlog's figures, for reading without the lock.
	size, rows atomic.Int64
}

func (q *queue) full() bool { return q.size.Load() > backlogLimit }

func (q *queue) push(m message, chosen []int32) {
	if m.kind == rowsMessage && len(m.batch.Records) > 0 {
		q.producer.keepTrace()
	}
	q.mu.Lock()
	if m.kind == rowsMessage {
		q.backlog.addRows(m, q.edge.To, chosen)
	} else {
		q.backlog.add(m)
	}
	q.publish()
	q.mu.Unlock()
	q.producer.wakeLater(q)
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
	size := int64(q.backlog.size)
	before := q.size.Swap(size)
	q.consumer.execution.queuedBytes.Add(size - before)
	if filled := size > 0; filled != (before > 0) {
		q.consumer.inbox.filled.set(q.place, filled)
	}
	q.rows.Store(int64(q.backlog.rows))
}

// laneSet is places of lanes. Any goroutine may change it.
type laneSet []atomic.Uint64

func newLaneSet(lanes int) laneSet { return make(laneSet, (lanes+63)/64) }

func (s laneSet) set(place int, member bool) {
	if bit := uint64(1) << (place % 64); member {
		s[place/64].Or(bit)
	} else {
		s[place/64].And(^bit)
	}
}

// next returns the first member at or after a place, or math.MaxInt.
func (s laneSet) next(place int) int {
	for ; place/64 < len(s); place += 64 - place%64 {
		if rest := s[place/64].Load() >> (place % 64); rest != 0 {
			return place + bits.TrailingZeros64(rest)
		}
	}
	return math.MaxInt
}
