package window

import (
	"slices"

	"github.com/weirstream/weir/tuple"
)

// leastGarbage is the rows that are not worth collecting.
const leastGarbage = 1024

// store has the rows of all keys in one batch, which is rebuilt once half of it has left.
type store struct {
	rows     *tuple.Batch
	measures []measure // by row, of a sliding window that evicts by a delta or by time
	layouts  uint64
	spare    *tuple.Batch
	live     []int32
}

// queue is the rows of one key.
type queue struct {
	slots  []int32
	first  int
	layout uint64
	// lowest is empty while measures rise with arrival, so that rows leave from the front.
	// Otherwise it is a heap of the slots in use.
	lowest heap[ranked]
}

type ranked struct {
	measure
	slot int
}

func (r ranked) Before(other ranked) bool { return r.less(other.measure) }

func (s *store) newLayout() uint64 {
	s.layouts++
	return s.layouts
}

// front returns the measure of the oldest row, of which there must be one.
func (s *store) front(q *queue) measure { return s.measures[q.slots[q.first]] }

func (s *store) push(q *queue, row int32) {
	q.slots = append(q.slots, row)
	last := len(q.slots) - 1
	switch {
	case len(s.measures) == 0 || last == q.first:
	case len(q.lowest) > 0:
		q.lowest.push(ranked{s.measures[row], last})
	case s.measures[row].less(s.measures[q.slots[last-1]]):
		s.rank(q)
	}
}

func (s *store) rank(q *queue) {
	for slot := q.first; slot < len(q.slots); slot++ {
		q.lowest.push(ranked{s.measures[q.slots[slot]], slot})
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
func (s *store) exceeded(q *queue, d *threshold, newer measure, slots []int) []int {
	if len(q.lowest) == 0 {
		for slot := q.first; slot < len(q.slots) && d.exceeded(newer, s.measures[q.slots[slot]]); slot++ {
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

// squeeze removes the vacant slots.
func (s *store) squeeze(q *queue) {
	kept := q.slots[:0]
	if held := len(q.slots) - q.first; cap(kept) > 8*held+16 {
		kept = make([]int32, 0, 2*held)
	}
	for _, row := range q.slots[q.first:] {
		if row != Vacant {
			kept = append(kept, row)
		}
	}
	wasRanked := len(q.lowest) > 0
	*q = queue{slots: kept, layout: s.newLayout()}
	for i := 1; wasRanked && i < len(kept); i++ {
		if s.measures[kept[i]].less(s.measures[kept[i-1]]) {
			s.rank(q)
			return
		}
	}
}

// collect frees the rows that have left, at a cost that they pay for.
func (w *Window) collect() {
	s := &w.store
	if s.rows.Len <= 2*w.held+w.count+leastGarbage {
		return
	}
	s.live = s.live[:0]
	for id := w.oldest; id != none; id = w.partitions[id].next {
		q := &w.partitions[id].queue
		s.squeeze(q)
		for slot, row := range q.slots {
			q.slots[slot], s.live = int32(len(s.live)), append(s.live, row)
		}
	}
	old := s.rows
	if s.spare == nil {
		s.spare = old.Empty()
	}
	s.rows, s.spare = s.spare, old
	s.rows.AppendRows(old, s.live)
	if len(s.measures) > 0 {
		measures := s.measures
		s.measures = make([]measure, 0, min(len(measures), 3*w.held+leastGarbage))
		tuple.Gather(&s.measures, measures, s.live)
	}
	if old.Len > 4*(w.held+2*leastGarbage) {
		s.spare, s.live = nil, nil
	}
	old.Reset()
}

func (s *store) size() int { return s.rows.Size() + 16*cap(s.measures) + 4*s.rows.Len }
