package accumulate

import (
	"slices"

	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/tuple"
)

// NoSum is the sum of no rows. A sum is a group of an accumulator that stands for some rows, and never changes.
const NoSum int32 = 0

// Sums hands out sums, and notes how they are made, so that an accumulator can make
// those of a whole batch in one go. Nothing is ever subtracted.
type Sums struct {
	// Last is the greatest that was handed out.
	Last   int32
	leaves agg.Selection
	joins  []agg.Join
}

// Leaf returns the sum of some rows.
func (s *Sums) Leaf(rows ...int32) int32 {
	s.Last++
	for _, row := range rows {
		s.leaves.Rows, s.leaves.IDs = append(s.leaves.Rows, row), append(s.leaves.IDs, s.Last)
	}
	return s.Last
}

// Join returns the sum of one sum's rows, and then another's.
func (s *Sums) Join(left, right int32) int32 {
	if left == NoSum || right == NoSum {
		return max(left, right)
	}
	s.Last++
	s.joins = append(s.joins, agg.Join{Into: s.Last, Left: left, Right: right})
	return s.Last
}

// Make has an accumulator make the noted sums of b's rows. It overwrites form.
func (s *Sums) Make(f *Feeder, accumulator agg.Accumulator, c *Call, b *tuple.Batch, form []*tuple.Vector) error {
	accumulator.Grow(int(s.Last) + 1)
	f.Feed(accumulator, c, s.leaves, b)
	return agg.JoinGroups(accumulator, s.joins, form)
}

// Done says that every accumulator has made them.
func (s *Sums) Done() {
	s.leaves.Rows, s.leaves.IDs, s.joins = s.leaves.Rows[:0], s.leaves.IDs[:0], s.joins[:0]
}

// stackBlock is how many rows share one sum until they are next to leave, which keeps
// the sums of a long run few enough for the cache.
const stackBlock = 256

// Stacks sums up a run of rows whose ends only move forward, at an amortised O(1) a row. The older
// stack has the sums from each row up to a split, and the newer one the sum from there on.
type Stacks struct {
	base, split, end int     // places among the rows
	blocks           []int32 // from the end of each whole block after base, up to split
	near             int     // the place of the first of suffixes
	suffixes         []int32 // from each row of the oldest block up to split
	rest             int32   // from split up to end
}

// Reset forgets the sums, and keeps the memory.
func (m *Stacks) Reset() { *m = Stacks{blocks: m.blocks[:0], suffixes: m.suffixes[:0]} }

// Sum returns that of rows[first:], which is not empty.
func (m *Stacks) Sum(s *Sums, rows []int32, first int) int32 {
	if first >= m.split {
		m.flip(s, rows, first)
	}
	if first >= m.near+len(m.suffixes) {
		m.openBlock(s, rows, first)
	}
	if m.end < len(rows) {
		m.rest, m.end = s.Join(m.rest, s.Leaf(rows[m.end:]...)), len(rows)
	}
	return s.Join(m.suffixes[first-m.near], m.rest)
}

// flip moves every row to the older stack.
func (m *Stacks) flip(s *Sums, rows []int32, first int) {
	m.base, m.split, m.end, m.rest = first, len(rows), len(rows), NoSum
	m.blocks = resized(m.blocks, (m.split-m.base-1)/stackBlock)
	suffix := NoSum
	for i := len(m.blocks) - 1; i >= 0; i-- {
		from := m.base + (i+1)*stackBlock
		suffix = s.Join(s.Leaf(rows[from:min(from+stackBlock, m.split)]...), suffix)
		m.blocks[i] = suffix
	}
}

// openBlock gives each row of the oldest block its suffix.
func (m *Stacks) openBlock(s *Sums, rows []int32, first int) {
	block, suffix := (first-m.base)/stackBlock, NoSum
	if block < len(m.blocks) {
		suffix = m.blocks[block]
	}
	rows = rows[first:min(m.base+(block+1)*stackBlock, m.split)]
	m.near, m.suffixes = first, resized(m.suffixes, len(rows))
	for i := len(rows) - 1; i >= 0; i-- {
		suffix = s.Join(s.Leaf(rows[i]), suffix)
		m.suffixes[i] = suffix
	}
}

func resized(sums []int32, n int) []int32 { return slices.Grow(sums[:0], n)[:n] }

// Each gives visit every sum that is remembered, to renumber it.
func (m *Stacks) Each(visit func(sum *int32)) {
	visit(&m.rest)
	for _, list := range [...][]int32{m.blocks, m.suffixes} {
		for i := range list {
			visit(&list[i])
		}
	}
}
