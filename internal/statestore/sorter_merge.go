package statestore

import (
	"bytes"

	"github.com/weirstream/weir/tuple"
)

// mergeBounds ends a merge: at so many rows, at about so many bytes, and after an event time.
type mergeBounds struct {
	rows, bytes int
	time        int64
}

// runHead is the next row of a run.
type runHead struct {
	run      *sortedRun
	age      int // breaks ties
	block    *tuple.Batch
	at       int
	key      []byte
	rowBytes int // on average, in the block
}

func (h *runHead) before(other *runHead) bool {
	order := bytes.Compare(h.key, other.key)
	return order < 0 || order == 0 && h.age < other.age
}

// moveTo reports whether the block has that row, and it is due.
func (h *runHead) moveTo(row int, through int64) bool {
	if h.at = row; row == h.block.Len || through != tuple.AfterTime && h.block.Times[row] > through {
		return false
	}
	h.key = sortKeysOf(h.block).BytesAt(row)
	return true
}

// load reports whether the run has a next row, and it is due.
func (h *runHead) load(through int64) (due bool) {
	if h.run.start == h.run.end {
		return false
	}
	block, at := h.run.Read(h.run.start)
	h.block, h.rowBytes = block, block.Size()/block.Len
	return h.moveTo(at, through)
}

// runMerger merges runs. It keeps nothing but memory between calls, so runs may come and go.
type runMerger struct {
	heads []runHead
	heap  []*runHead
}

// merge moves the least rows of the runs to out, and reports whether more are due.
func (m *runMerger) merge(out *tuple.Batch, runs []*sortedRun, limit mergeBounds) (more bool) {
	m.start(runs, limit.time)
	for len(m.heap) > 0 && limit.rows > 0 && limit.bytes > 0 {
		least, rival := m.heap[0], m.leastChild(0)
		from, due := least.at, true
		for leads := true; leads; {
			limit.rows--
			limit.bytes -= least.rowBytes
			due = least.moveTo(least.at+1, limit.time)
			leads = due && limit.rows > 0 && limit.bytes > 0 && (rival == len(m.heap) || least.before(m.heap[rival]))
		}
		out.AppendRange(least.block, from, least.at)
		if least.run.DropBefore(least.run.start + int64(least.at-from)); least.at == least.block.Len {
			due = least.load(limit.time)
		}
		if last := len(m.heap) - 1; !due {
			m.heap[0], m.heap = m.heap[last], m.heap[:last]
		}
		m.sink(0)
	}
	return len(m.heap) > 0
}

func (m *runMerger) start(runs []*sortedRun, through int64) {
	clear(m.heads)
	m.heads, m.heap = append(m.heads[:0], make([]runHead, len(runs))...), m.heap[:0]
	for age, r := range runs {
		h := &m.heads[age]
		h.run, h.age = r, age
		if h.load(through) {
			m.heap = append(m.heap, h)
		}
	}
	for i := len(m.heap)/2 - 1; i >= 0; i-- {
		m.sink(i)
	}
}

// leastChild returns the heap's length for a leaf.
func (m *runMerger) leastChild(parent int) int {
	child := 2*parent + 1
	if child+1 < len(m.heap) && m.heap[child+1].before(m.heap[child]) {
		child++
	}
	return min(child, len(m.heap))
}

func (m *runMerger) sink(at int) {
	for child := m.leastChild(at); child < len(m.heap) && m.heap[child].before(m.heap[at]); child = m.leastChild(at) {
		m.heap[at], m.heap[child], at = m.heap[child], m.heap[at], child
	}
}
