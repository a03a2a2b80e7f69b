package statestore

import (
	"iter"
	"math/bits"
	"sync"

	"github.com/weirstream/weir/tuple"
)

// savedRows is the most rows in a saved batch.
const savedRows = 1 << 16

var counting = sync.OnceValue(func() []int32 { return appendRange(nil, 0, savedRows) })

// UpTo returns the numbers from 0 up to n, which must not be changed.
func UpTo(n int) []int32 {
	if n <= savedRows {
		return counting()[:n:n]
	}
	return appendRange(nil, 0, n)
}

func appendRange(ids []int32, from, to int) []int32 {
	ids = tuple.Grow(ids, to-from)
	for id := from; id < to; id++ {
		ids = append(ids, int32(id))
	}
	return ids
}

// idSet says which of the ids of keys or rows are in use, and which have changed.
type idSet struct {
	span, dead int
	deleted    tuple.Bitmap
	// stored has the ids that were saved or read from disk, and dirty those of them that have changed since.
	stored, dirty tuple.Bitmap
}

// Len returns how many ids are in use.
func (s *idSet) Len() int { return s.span - s.dead }

// Span returns one more than the greatest id: the length of a slice that they index.
func (s *idSet) Span() int { return s.span }

// Has reports whether an id below the span is in use.
func (s *idSet) Has(id int32) bool { return !s.deleted.Has(int(id)) }

// Touch lets the caller change what an id has.
func (s *idSet) Touch(id int32) {
	if word := int(id >> 6); word < len(s.stored) {
		s.dirty[word] |= s.stored[word] & (1 << (id & 63))
	}
}

// Scan appends up to most ids in use, from the given one on. It returns them, and where to go on.
func (s *idSet) Scan(from, most int, into []int32) (ids []int32, next int) {
	if s.dead == 0 {
		next = from + min(most, s.span-from)
		return appendRange(into, from, next), next
	}
	for next = from; next < s.span && most > 0; next++ {
		if s.Has(int32(next)) {
			into, most = append(into, int32(next)), most-1
		}
	}
	return into, next
}

// Live returns all the ids in use.
func (s *idSet) Live() []int32 {
	ids, _ := s.Scan(0, s.Len(), make([]int32, 0, s.Len()))
	return ids
}

// blocks yields the ids in use, in blocks that suit a saved batch. The slice is reused.
func (s *idSet) blocks() iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		var ids []int32
		for next := 0; next < s.span; {
			if ids, next = s.Scan(next, savedRows, ids[:0]); len(ids) > 0 && !yield(ids) {
				return
			}
		}
	}
}

func wordOf(b tuple.Bitmap, word int) uint64 {
	if word < len(b) {
		return b[word]
	}
	return 0
}

// liveWord returns 64 of the ids in use.
func (s *idSet) liveWord(word int) uint64 {
	return ^wordOf(s.deleted, word) & (1<<min(s.span-64*word, 64) - 1)
}

// changedWord returns 64 of the ids that are new, or have been changed or deleted since they were stored.
func (s *idSet) changedWord(word int) uint64 {
	return s.liveWord(word)&^wordOf(s.stored, word) | wordOf(s.dirty, word)
}

func (s *idSet) words() int { return (s.span + 63) / 64 }

func (s *idSet) countChanged() (count int) {
	for word := range s.words() {
		count += bits.OnesCount64(s.changedWord(word))
	}
	return count
}

// changed returns the changed ids from one on.
func (s *idSet) changed(from int) []int32 {
	ids := make([]int32, 0, s.countChanged())
	for word := from / 64; word < s.words(); word++ {
		for rest := s.changedWord(word); rest != 0; rest &= rest - 1 {
			if id := 64*word + bits.TrailingZeros64(rest); id >= from {
				ids = append(ids, int32(id))
			}
		}
	}
	return ids
}

func (s *idSet) markStored(id int32) {
	s.stored.Add(int(id))
	for len(s.dirty) < len(s.stored) {
		s.dirty = append(s.dirty, 0)
	}
}

func (s *idSet) markNew(id int32) {
	s.stored.Remove(int(id))
	s.dirty.Remove(int(id))
}

func (s *idSet) markAllStored() {
	s.stored, s.dirty = s.stored[:0], s.dirty[:0]
	for word := range s.words() {
		s.stored, s.dirty = append(s.stored, s.liveWord(word)), append(s.dirty, 0)
	}
}

func (s *idSet) markAllNew() { s.stored, s.dirty = nil, nil }

// remove deletes an id. What was stored of it has to be deleted too, unless it is marked new.
func (s *idSet) remove(id int32) {
	s.Touch(id)
	s.deleted.Add(int(id))
	s.dead++
}

// retain keeps some ids, and numbers them from 0.
func (s *idSet) retain(ids []int32) {
	old := *s
	*s = idSet{span: len(ids), stored: retainBits(old.stored, ids), dirty: retainBits(old.dirty, ids), deleted: retainBits(old.deleted, ids)}
	for _, word := range s.deleted {
		s.dead += bits.OnesCount64(word)
	}
	s.dirty = append(s.dirty, make(tuple.Bitmap, len(s.stored)-len(s.dirty))...)
}

func retainBits(old tuple.Bitmap, ids []int32) (now tuple.Bitmap) {
	for i := 0; i < len(ids) && len(old) > 0; i++ {
		if old.Has(int(ids[i])) {
			now.Add(i)
		}
	}
	return now
}

func (s *idSet) size() int { return 8 * (cap(s.deleted) + cap(s.stored) + cap(s.dirty)) }
