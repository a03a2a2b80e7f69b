package window

import (
	"slices"

	"github.com/weirstream/weir/tuple"
)

// queue is the rows of one key, in order of arrival.
type queue struct {
	slots  []int32
	first  int
	layout uint64
	// lowest is empty while measures rise with arrival, so that rows leave from the front.
	// Otherwise it is a heap of the slots in use.
	lowest heap[ranked]
}

// queues is the [statestore.Index] of the rows in the window, which lies in their partitions.
type queues struct {
	keptRows
	w       *Window
	layouts uint64
}

func (s *queues) Add(first int32) {
	s.refresh()
	for row := first; int(row) < len(s.Keys); row++ {
		id, p := s.Keys[row], &s.w.partitions.Of[s.Keys[row]]
		if s.push(&p.queue, row); s.w.expires && s.w.expiries.Get(id) == tuple.AfterTime {
			s.w.table.Touch(id) // on disk it may have an earlier time
			s.w.expiries.Set(id, s.w.expiry(p))
		}
	}
}

func (s *queues) Reset() {
	for id := range s.w.partitions.Of {
		s.empty(&s.w.partitions.Of[id].queue, s.w.partitions.Of[id].held)
	}
}

func (s *queues) Size() int { return 4 * s.Span() }

// empty gives a queue a new layout with no slots, and keeps its memory if that suits so many rows.
func (s *queues) empty(q *queue, rows int) {
	s.layouts++
	if *q = (queue{slots: q.slots[:0], layout: s.layouts}); cap(q.slots) > 8*rows+16 {
		q.slots = make([]int32, 0, 2*rows)
	}
}

// front returns the measure of the oldest row, of which there must be one.
func (s *queues) front(q *queue) measure { return s.measure(q.slots[q.first]) }

func (s *queues) push(q *queue, row int32) {
	q.slots = append(q.slots, row)
	last := len(q.slots) - 1
	switch {
	case last == q.first || !s.isMeasured():
	case len(q.lowest) > 0:
		q.lowest.push(ranked{s.measure(row), last})
	case s.measure(row).less(s.measure(q.slots[last-1])):
		for slot := q.first; slot <= last; slot++ {
			q.lowest.push(ranked{s.measure(q.slots[slot]), slot})
		}
	}
}

// vacate takes the row out of a slot.
func (q *queue) vacate(slot int) (row int32) {
	row, q.slots[slot] = q.slots[slot], Vacant
	for q.first < len(q.slots) && q.slots[q.first] == Vacant {
		q.first++
	}
	return row
}

// exceeded appends, in order, the slots whose rows fail a delta test against newer.
// The caller vacates them.
func (s *queues) exceeded(q *queue, d *threshold, newer measure, slots []int) []int {
	if len(q.lowest) == 0 {
		for slot := q.first; slot < len(q.slots) && d.exceeded(newer, s.measure(q.slots[slot])); slot++ {
			slots = append(slots, slot)
		}
		return slots
	}
	for len(q.lowest) > 0 && d.exceeded(newer, q.lowest[0].measure) {
		slots = append(slots, q.lowest.pop().slot)
	}
	slices.Sort(slots)
	return slots
}

// squeeze removes the vacant slots of a queue that has so many rows.
func (s *queues) squeeze(q *queue, rows int) {
	old := q.slots[q.first:]
	s.empty(q, rows)
	for _, row := range old {
		if row != Vacant {
			s.push(q, row)
		}
	}
}

type ranked struct {
	measure
	slot int
}

func (r ranked) Before(other ranked) bool { return r.less(other.measure) }
