package lsm

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"sort"
)

// cursor reads one run. It is at a record, unless it has ended.
type cursor struct {
	Record
	high, low uint64 // the start of the key, which settles most comparisons
	age       int    // the newer run has the greater

	run         *Run
	layout      Layout
	searches    bool
	ended       bool
	err         error
	segment     int
	index       *index // of that segment, or nil
	filter      filter
	bounds      [2]filterKey // of its first and last keys
	restarts    []byte       // of the page
	page        int          // or -1, before the first seek in the segment
	whole, rest []byte       // the page, and what follows the record in it
	previous    []byte       // the key before, in the page

	buffer   []byte // has the pages from first up to end
	first    int
	end      int
	ahead    int64 // the bytes to read next time, if that is close by
	mostRead int64
}

func (c *cursor) sameKey(other *cursor) bool {
	return c.high == other.high && c.low == other.low && bytes.Equal(c.Key, other.Key)
}

// before puts the older of two equal keys first.
func (c *cursor) before(other *cursor) bool {
	if c.high != other.high || c.low != other.low {
		_, borrow := bits.Sub64(c.low, other.low, 0)
		_, borrow = bits.Sub64(c.high, other.high, borrow)
		return borrow != 0
	}
	return c.breaksTie(other)
}

func (c *cursor) breaksTie(other *cursor) bool {
	order := bytes.Compare(c.Key, other.Key)
	return order < 0 || order == 0 && c.age < other.age
}

func (c *cursor) fail(err error) bool {
	c.err, c.ended = err, true
	return false
}

// rulesOut reports whether the filter of the open segment shows that the run has no such key.
func (c *cursor) rulesOut(k filterKey, bits uint64) bool {
	return c.index != nil && len(c.filter.words) > 0 && c.bounds[0].before(k) && k.before(c.bounds[1]) && !c.filter.mayHave(k.hash, bits)
}

// seek moves to the first record from a key on, and reports whether that starts with no more than last.
func (c *cursor) seek(from, last []byte) bool {
	if c.run.From != nil && bytes.Compare(from, c.run.From) < 0 {
		from = c.run.From
	}
	segments := c.run.Segments
	if c.index == nil || bytes.Compare(from, segments[c.segment].Last) > 0 || c.segment > 0 && bytes.Compare(from, segments[c.segment-1].Last) <= 0 {
		at := sort.Search(len(segments), func(i int) bool { return bytes.Compare(segments[i].Last, from) >= 0 })
		if at == len(segments) || isAfter(segments[at].First, last) || !c.openSegment(at) {
			return false
		}
	}
	target := newTarget(from)
	switch page := c.findPage(target); {
	case page != c.page && !c.openPage(page):
		return false
	case c.Key != nil && !c.ended && !target.isAfter(c.Key) && (c.previous == nil || target.isAfter(c.previous)):
		return c.settle(last)
	}
	// The page's last key is not before from, so the search ends within it.
	rest := c.whole
	for restarts := c.restarts; len(restarts) > 0; restarts = restarts[2:] {
		later := c.whole[binary.LittleEndian.Uint16(restarts):]
		if key, _, _ := splitRecord(later); !target.isAfter(key) {
			break
		}
		rest = later
	}
	var previous []byte
	for key, _, after := splitRecord(rest); target.isAfter(key); key, _, after = splitRecord(rest) {
		previous, rest = key, after
	}
	c.rest, c.Key, c.ended = rest, previous, false
	c.decode()
	return c.settle(last)
}

// target is a key that is sought.
type target struct {
	key  []byte
	word uint64 // its start
}

func newTarget(key []byte) target { return target{key, leadingWord(key)} }

func (t target) isAfter(key []byte) bool {
	if word := binary.BigEndian.Uint64(key); word != t.word {
		return word < t.word
	}
	return bytes.Compare(key, t.key) < 0
}

func leadingWord(key []byte) uint64 {
	var word [8]byte
	copy(word[:], key)
	return binary.BigEndian.Uint64(word[:])
}

// findPage returns the first page whose last key is not before from. Keys mostly come in order, so it looks near first.
func (c *cursor) findPage(from target) int {
	lasts := c.index.lasts
	reaches := func(page int) bool { return !from.isAfter(lasts.BytesAt(page)) }
	low, high := 0, len(c.index.ends)-1
	if c.page == 0 || c.page > 0 && !reaches(c.page-1) {
		low = c.page
		for step := 1; low+step <= high; step *= 2 {
			if reaches(low + step - 1) {
				high = low + step - 1
			} else {
				low += step
			}
		}
	}
	return low + sort.Search(high-low, func(i int) bool { return reaches(low + i) })
}

// next moves on one record, and reports whether that starts with no more than last.
func (c *cursor) next(last []byte) bool { return c.step() && c.settle(last) }

func (c *cursor) step() bool {
	switch {
	case len(c.rest) > 0:
	case c.page+1 < len(c.index.ends):
		if !c.openPage(c.page + 1) {
			return false
		}
	case c.segment+1 == len(c.run.Segments):
		c.ended = true
		return false
	case !c.openSegment(c.segment+1) || !c.openPage(0):
		return false
	}
	c.decode()
	return true
}

// settle passes over the records of other groups.
func (c *cursor) settle(last []byte) bool {
	for last == nil || !isAfter(c.Key, last) {
		if c.owns() {
			if c.high = binary.BigEndian.Uint64(c.Key); c.layout.HashAt > 0 {
				c.low = binary.BigEndian.Uint64(c.Key[8:])
			}
			return true
		}
		if !c.step() {
			break
		}
	}
	return false
}

func (c *cursor) owns() bool {
	if c.run.Groups == allGroups {
		return true
	}
	group := c.layout.group(c.Key)
	return group >= c.run.Groups[0] && group < c.run.Groups[1]
}

// splitRecord returns the first record of some, as its key and its head, and the others. The page's checksum vouches for the lengths.
func splitRecord(records []byte) (key []byte, head uint64, rest []byte) {
	keyLength, head, rest := uint64(records[0]), uint64(records[1]), records[2:]
	if keyLength|head >= 0x80 {
		keyLength, head, rest = longLengths(records)
	}
	return rest[:keyLength], head, rest[keyLength+head>>2:]
}

func longLengths(records []byte) (keyLength, head uint64, rest []byte) {
	keyLength, first := binary.Uvarint(records)
	head, second := binary.Uvarint(records[first:])
	return keyLength, head, records[first+second:]
}

// decode takes the next record of the page.
func (c *cursor) decode() {
	key, head, rest := splitRecord(c.rest)
	c.previous, c.Key, c.Value, c.Kind, c.rest = c.Key, key, key[len(key):][:head>>2], Kind(head&3), rest
}

func (c *cursor) openSegment(at int) bool {
	s := c.run.Segments[at]
	x, err := s.readIndex(c.searches)
	if err == nil && c.layout.Filtered {
		c.filter, c.bounds = newFilter(x.filter, c.layout, s), [2]filterKey{c.layout.filterKey(s.First), c.layout.filterKey(s.Last)}
	}
	c.segment, c.index, c.page, c.first, c.end, c.Key, c.rest = at, x, -1, 0, 0, nil, nil
	return err == nil || c.fail(err)
}

func (c *cursor) openPage(page int) bool {
	s, x := c.run.Segments[c.segment], c.index
	if page < c.first || page >= c.end {
		// A gap of a few pages costs less to read than another call does.
		const near = 4
		if c.ahead = min(2*c.ahead+x.ends[page]-x.start(page), c.mostRead); page < c.end || page > c.end+near {
			c.ahead = 0
		}
		for c.first, c.end = page, page+1; c.end < len(x.ends) && x.ends[c.end]-x.start(page) <= c.ahead; {
			c.end++
		}
		length := int(x.ends[c.end-1] - x.start(page))
		if cap(c.buffer) > 2*max(length, int(c.mostRead)) {
			c.buffer = nil // a large record has gone by
		}
		c.buffer = slices.Grow(c.buffer[:0], length)[:length]
		if err := s.readAt(c.buffer, x.start(page)); err != nil {
			return c.fail(err)
		}
	}
	data := c.buffer[x.start(page)-x.start(c.first) : x.ends[page]-x.start(c.first)]
	records := data[:len(data)-pageChecksumSize]
	if pageChecksum(records, x.start(page)) != binary.LittleEndian.Uint64(data[len(records):]) {
		return c.fail(s.mismatch())
	}
	end := len(records) - 1
	records, c.restarts = records[:end-2*int(records[end])], records[end-2*int(records[end]):end]
	c.page, c.whole, c.rest, c.Key, c.ended = page, records, records, nil, false
	return true
}

// Verify reads all of a segment that nothing holds, and checks it.
func (s *Segment) Verify(d *Disk) error {
	s.hold(d)
	defer s.release()
	c := cursor{run: &Run{Segments: []*Segment{s}}, mostRead: int64(d.bufferSize)}
	for ok, page := c.openSegment(0), 0; ok && page < len(c.index.ends); page++ {
		ok = c.openPage(page)
	}
	return c.err
}
