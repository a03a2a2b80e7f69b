package aggregate

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/weirstream/weir/window"
)

const (
	digitBits    = 9
	leastToRadix = 256
)

// byLast is some groups of a session's pane, with the time of each one's last row.
type byLast struct {
	ids   []int32
	lasts []int64
}

func (b byLast) from(i int) byLast { return byLast{b.ids[i:], b.lasts[i:]} }

func (b *byLast) resize(n int) {
	b.ids, b.lasts = slices.Grow(b.ids[:0], n)[:n], slices.Grow(b.lasts[:0], n)[:n]
}

// lastTimeSorter orders a pane's groups by their last time. The zero value is ready to use.
type lastTimeSorter struct{ sorted, other byLast }

// sort returns the groups of spans, whose last times lie within bounds. They are valid
// until the next call.
func (s *lastTimeSorter) sort(spans []span, bounds window.Bounds) byLast {
	s.sorted.resize(len(spans))
	for id, each := range spans {
		s.sorted.ids[id], s.sorted.lasts[id] = int32(id), each.last
	}
	if len(spans) < leastToRadix {
		slices.SortStableFunc(s.sorted.ids, func(a, b int32) int { return cmp.Compare(spans[a].last, spans[b].last) })
		slices.Sort(s.sorted.lasts)
		return s.sorted
	}
	s.other.resize(len(spans))
	for shift := 0; shift < bits.Len64(uint64(bounds.End-bounds.Start)); shift += digitBits {
		sortByDigit(s.other, s.sorted, bounds.Start, shift)
		s.sorted, s.other = s.other, s.sorted
	}
	return s.sorted
}

// sortByDigit is one stable pass of a radix sort.
func sortByDigit(target, source byLast, origin int64, shift int) {
	digit := func(last int64) uint64 { return uint64(last-origin) >> (shift & 63) % (1 << digitBits) }
	var places [1 << digitBits]int32
	for _, last := range source.lasts {
		places[digit(last)]++
	}
	start := int32(0)
	for d, count := range places {
		places[d], start = start, start+count
	}
	for i, last := range source.lasts {
		place := &places[digit(last)]
		target.ids[*place], target.lasts[*place] = source.ids[i], last
		*place++
	}
}

func (s *lastTimeSorter) size() int { return 12 * (cap(s.sorted.ids) + cap(s.other.ids)) }
