package agg

import (
	"slices"
	"unsafe"
)

// states is one S for each group. The zero S is an empty group.
type states[S any] struct{ of []S }

func (s *states[S]) Grow(groups int) {
	held := len(s.of)
	if groups <= held {
		return
	}
	if groups > cap(s.of) {
		s.of = slices.Grow(s.of, max(groups-held, held)) // append alone would copy five times as much
	}
	s.of = s.of[:groups]
	clear(s.of[held:])
}

func (s *states[S]) Reset() { s.of = s.of[:0] }

func (s *states[S]) Size() int { return cap(s.of) * int(unsafe.Sizeof(*new(S))) }
