package aggregate

import (
	"math/bits"
	"slices"

	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/window"
)

// A sum is a group of the accumulators that stands for some rows, and never changes.
const (
	noSum    int32 = 0  // of no rows
	staleSum int32 = -1 // has to be made
)

// sums hands out sums, and notes how they are made, so that each accumulator can make
// those of a whole batch in one go. Nothing is ever subtracted.
type sums struct {
	count  int32
	epoch  uint64 // of the sums that are valid
	leaves agg.Selection
	joins  []agg.Join
}

func (s *sums) reset() { s.count, s.epoch = noSum+1, s.epoch+1 }

// done says that the noted sums have been made.
func (s *sums) done() {
	s.leaves.Rows, s.leaves.IDs, s.joins = s.leaves.Rows[:0], s.leaves.IDs[:0], s.joins[:0]
}

func (s *sums) leaf(row int32) int32 {
	s.leaves.Rows, s.leaves.IDs = append(s.leaves.Rows, row), append(s.leaves.IDs, s.count)
	s.count++
	return s.count - 1
}

func (s *sums) join(left, right int32) int32 {
	if left == noSum || right == noSum {
		return max(left, right)
	}
	s.joins = append(s.joins, agg.Join{Into: s.count, Left: left, Right: right})
	s.count++
	return s.count - 1
}

// summary is the sums that are remembered of one key's rows.
//
// While rows leave in the order they came it is two stacks, at an amortised O(1) a row.
// Once one has left from the middle it is a tree, at O(log n).
type summary struct {
	layout, epoch uint64
	base, end     int // it covers the slots from base up to end

	suffixes []int32 // from each slot on, as far as there are suffixes
	rest     int32   // of the slots after those

	tree []int32 // node n joins 2n and 2n+1; the second half is the slots
}

// whole returns the sum of the held rows that are in slots.
func (m *summary) whole(s *sums, slots *window.Slots, held int) int32 {
	if m.layout != slots.Layout || m.epoch != s.epoch {
		*m = summary{layout: slots.Layout, epoch: s.epoch, suffixes: m.suffixes[:0], tree: m.tree[:0]}
	}
	if len(m.tree) > 0 || len(slots.Rows)-slots.First > held {
		return m.fromTree(s, slots)
	}
	if slots.First >= m.base+len(m.suffixes) {
		m.flip(s, slots)
	}
	for ; m.end < len(slots.Rows); m.end++ {
		m.rest = s.join(m.rest, s.leaf(slots.Rows[m.end]))
	}
	return s.join(m.suffixes[slots.First-m.base], m.rest)
}

func (m *summary) flip(s *sums, slots *window.Slots) {
	rows := slots.Rows[slots.First:]
	m.base, m.end, m.rest = slots.First, len(slots.Rows), noSum
	m.suffixes = slices.Grow(m.suffixes[:0], len(rows))[:len(rows)]
	suffix := noSum
	for i, row := range slices.Backward(rows) {
		suffix = s.join(s.leaf(row), suffix)
		m.suffixes[i] = suffix
	}
}

func (m *summary) fromTree(s *sums, slots *window.Slots) int32 {
	if len(m.tree) == 0 || len(slots.Rows) > m.base+len(m.tree)/2 {
		nodes := 4 << bits.Len(uint(len(slots.Rows)-slots.First))
		m.base, m.end, m.tree = slots.First, len(slots.Rows), slices.Grow(m.tree[:0], nodes)[:nodes]
		for n := range m.tree {
			m.tree[n] = staleSum
		}
	}
	for ; m.end < len(slots.Rows); m.end++ {
		m.invalidate(m.end)
	}
	return m.node(s, slots.Rows, 1)
}

// invalidate marks what depends on a slot of the tree.
func (m *summary) invalidate(slot int) {
	if slot < m.base || slot >= m.base+len(m.tree)/2 {
		return
	}
	for n := len(m.tree)/2 + slot - m.base; n > 0 && m.tree[n] != staleSum; n /= 2 {
		m.tree[n] = staleSum
	}
}

func (m *summary) node(s *sums, rows []int32, n int) int32 {
	switch slot := m.base + n - len(m.tree)/2; {
	case m.tree[n] != staleSum:
	case slot < m.base:
		m.tree[n] = s.join(m.node(s, rows, 2*n), m.node(s, rows, 2*n+1))
	case slot < len(rows) && rows[slot] != window.Vacant:
		m.tree[n] = s.leaf(rows[slot])
	default:
		m.tree[n] = noSum
	}
	return m.tree[n]
}
