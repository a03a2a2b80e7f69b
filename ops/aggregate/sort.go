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

// lastTimeSorter orders a pane's groups by their last time. The zero value is ready to use.
type lastTimeSorter struct{ ids, other []int32 }

// sort returns the ids of spans, whose last times lie within bounds. They are valid
// until the next call.
func (s *lastTimeSorter) sort(spans []span, bounds window.Bounds) []int32 {
	s.ids = s.ids[:0]
	for id := range spans {
		s.ids = append(s.ids, int32(id))
	}
	if len(spans) < leastToRadix {
		slices.SortStableFunc(s.ids, func(a, b int32) int { return cmp.Compare(spans[a].last, spans[b].last) })
		return s.ids
	}
	s.other = slices.Grow(s.other[:0], len(spans))[:len(spans)]
	for shift := 0; shift < bits.Len64(uint64(bounds.End-bounds.Start)); shift += digitBits {
		digit := func(of span) uint64 { return uint64(of.last-bounds.Start) >> (shift & 63) % (1 << digitBits) }
		var places [1 << digitBits]int32
		for _, each := range spans {
			places[digit(each)]++
		}
		start := int32(0)
		for d, count := range places {
			places[d], start = start, start+count
		}
		for _, id := range s.ids {
			d := digit(spans[id])
			s.other[places[d]] = id
			places[d]++
		}
		s.ids, s.other = s.other, s.ids
	}
	return s.ids
}

func (s *lastTimeSorter) size() int { return 4 * (cap(s.ids) + cap(s.other)) }
