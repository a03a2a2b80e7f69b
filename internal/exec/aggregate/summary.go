package aggregate

import (
	"math/bits"
	"slices"

	"github.com/weirstream/weir/internal/exec/accumulate"
	"github.com/weirstream/weir/window"
)

// staleSum stands for a sum that has to be made.
const staleSum int32 = -1

// summary is the sums that are remembered of one key's rows.
//
// While rows leave in the order they came it is two stacks, at an amortised O(1) a row.
// Once one has left from the middle it is a tree, at O(log n).
type summary struct {
	layout uint64
	stacks accumulate.Stacks

	tree      []int32 // node n joins 2n and 2n+1; the second half is the slots
	base, end int     // it covers the slots from base up to end
}

// whole returns the sum of the held rows that are in slots.
func (m *summary) whole(s *accumulate.Sums, slots *window.Slots, held int) int32 {
	if m.layout != slots.Layout {
		m.stacks.Reset()
		m.layout, m.tree = slots.Layout, m.tree[:0]
	}
	if len(m.tree) > 0 || len(slots.Rows)-slots.First > held {
		return m.fromTree(s, slots)
	}
	return m.stacks.Sum(s, slots.Rows, slots.First)
}

// renumber gives each remembered sum its place in kept, to which it is appended.
func (m *summary) renumber(kept []int32) []int32 {
	keep := func(sum *int32) {
		if *sum > accumulate.NoSum {
			*sum, kept = int32(len(kept)), append(kept, *sum)
		}
	}
	m.stacks.Each(keep)
	for i := range m.tree {
		keep(&m.tree[i])
	}
	return kept
}

func (m *summary) fromTree(s *accumulate.Sums, slots *window.Slots) int32 {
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

func (m *summary) node(s *accumulate.Sums, rows []int32, n int) int32 {
	switch slot := m.base + n - len(m.tree)/2; {
	case m.tree[n] != staleSum:
	case slot < m.base:
		m.tree[n] = s.Join(m.node(s, rows, 2*n), m.node(s, rows, 2*n+1))
	case slot < len(rows) && rows[slot] != window.Vacant:
		m.tree[n] = s.Leaf(rows[slot])
	default:
		m.tree[n] = accumulate.NoSum
	}
	return m.tree[n]
}
