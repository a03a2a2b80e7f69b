package statestore

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/grid"
)

// slicer is how far a window has come that is read from disk, a range of hashes at a time.
type slicer struct {
	grid.Bounds
	starts      []int64 // of its panes
	next, width uint64
	bytes       int // of all its parts so far
}

// readBack brings the panes before a time into memory, if they fit.
func (ps *Panes[T]) readBack(end int64) (ok bool) {
	for ps.IsSpilled() && ps.firstSpilled < end {
		if ps.store.measure(); ps.large || ps.store.Space.free() < 0 {
			return false
		}
		ps.warm()
	}
	return true
}

func (ps *Panes[T]) firstSlice(window grid.Bounds) Window[T] {
	ps.store.spill()
	const leastParts = 1 << 16 // nothing is known yet of their size
	ps.slicer = &slicer{Bounds: window, starts: slices.Collect(ps.startsOnDisk(window.Start, window.End)), width: math.MaxUint64 / leastParts}
	return ps.nextSlice()
}

func (ps *Panes[T]) nextSlice() Window[T] {
	s := ps.slicer
	last := s.next + min(s.width, math.MaxUint64-s.next)
	ps.merged = ps.New(s.Bounds)
	for _, start := range s.starts {
		ps.readRange(ps.merged, binary.BigEndian.AppendUint64(paneKey(start), s.next), binary.BigEndian.AppendUint64(paneKey(start), last))
	}
	ps.Measure(ps.merged)
	// Parts that fit the processor's cache are merged quickest.
	const wantedKeys = 1 << 13
	wantedBytes, bytes := min(ps.store.Space.slice(), 4<<20), ps.merged.size-paneOverhead
	switch keys := ps.merged.Len(); {
	case keys > 4 && (keys > 2*wantedKeys || bytes > wantedBytes):
		s.width /= 2
	case keys == 0 && last != math.MaxUint64: // the hashes may be another partition's
		last = ps.lastUnused(last + 1)
	case keys < 4 || keys < wantedKeys/2 && bytes < wantedBytes/2:
		s.width = 2*min(s.width, math.MaxUint64/2) + 1
	}
	if s.next, s.bytes = last+1, s.bytes+min(ps.merged.Len(), 1)*bytes; last == math.MaxUint64 {
		ps.slicer, ps.large = nil, s.bytes >= ps.store.Space.slice()
	}
	return Window[T]{Bounds: s.Bounds, Pane: ps.merged, More: ps.slicer != nil}
}

// lastUnused returns the hash before the first that the window has, from one on.
func (ps *Panes[T]) lastUnused(from uint64) uint64 {
	var last uint64 = math.MaxUint64
	for _, start := range ps.slicer.starts {
		reader := ps.back.Scan()
		reader.Range(binary.BigEndian.AppendUint64(paneKey(start), from), paneKey(start))
		if record := reader.Next(); record != nil {
			last = min(last, binary.BigEndian.Uint64(record.Key[8:])-1)
		}
		check(reader.Err())
	}
	return last
}

// readRange merges some records into a pane.
func (ps *Panes[T]) readRange(into *Pane[T], from, last []byte) {
	b, bytes := ps.back, 0
	reader := b.Scan()
	load := func() {
		check(reader.Err())
		ps.ids = into.Pin(&ps.keys, UpTo(ps.keys.Len()), ps.ids[:0])
		check(into.parts[0].load(b.found, UpTo(b.found.Len), ps.ids))
		if len(into.rows) > 0 {
			check(into.Unpin())
		}
		b.found.Reset()
		ps.keys.reset()
		bytes = 0
	}
	ps.keys.reset()
	reader.RangeByRun(from, last)
	for record := reader.Next(); record != nil; record = reader.Next() {
		if ps.keys.addEncoded(b.keyIn(record.Key)); b.decode(record, &bytes) {
			load()
		}
	}
	load()
}
