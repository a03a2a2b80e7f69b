package lsm

import (
	"bytes"
	"slices"
)

// Reader reads the records of some runs that count: for each key, the newest that replaces and
// then the operands after it. It is valid until its tree changes.
type Reader struct {
	layout  Layout
	expired int64
	// keepsDeletes is for a merge that leaves older runs out. It gets expired records as deletes.
	keepsDeletes bool

	// onlyAdds says that all runs but the oldest are operands alone.
	onlyAdds, unordered bool
	probes              int64 // of filters

	cursors []*cursor
	heap    []*cursor // those in the range, but for same
	same    []*cursor // those at the present key, the oldest first
	given   bool      // the record of the first of them has been
	key     []byte
	last    []byte
	deleted Record
}

func newReader(d *Disk, s Snapshot, searches bool) *Reader {
	r := &Reader{layout: s.Layout, expired: s.Expired, onlyAdds: true}
	for age, run := range s.Runs {
		if age > 0 && slices.ContainsFunc(run.Segments, func(s *Segment) bool { return s.Operands < s.Records }) {
			r.onlyAdds = false
		}
		r.cursors = append(r.cursors, &cursor{run: run, age: age, layout: s.Layout, searches: searches, mostRead: int64(d.bufferSize / (1 + len(s.Runs)/8))})
	}
	return r
}

// Read returns a reader of a snapshot that is held.
func (s *Snapshot) Read(d *Disk) *Reader { return newReader(d, *s, false) }

// Range has Next give the keys from one on, as far as those that start with last. Nil means no
// bound. It is quickest if ranges come in order, and with one hash it consults the Bloom filters.
func (r *Reader) Range(from, last []byte) {
	r.heap, r.same, r.given, r.last, r.unordered = r.heap[:0], r.same[:0], false, last, false
	var k filterKey
	var bits uint64
	n := r.layout.HashAt + 8
	filtered := r.layout.Filtered && len(from) >= n && len(last) >= n && bytes.Equal(from[:n], last[:n])
	if filtered {
		k = r.layout.filterKey(from)
		bits, r.probes = k.bits(), r.probes+int64(len(r.cursors))
	}
	for _, c := range r.cursors {
		if c.err == nil && (!filtered || !c.rulesOut(k, bits)) && c.seek(from, last) {
			r.push(c)
		}
	}
}

// RangeByRun is Range for a caller that needs only the records of each key in their order. If no
// record can replace another, they then come run by run, which saves merging.
func (r *Reader) RangeByRun(from, last []byte) {
	if r.Range(from, last); r.onlyAdds {
		slices.SortFunc(r.heap, func(a, b *cursor) int { return a.age - b.age })
		r.same, r.heap, r.unordered = append(r.same, r.heap...), r.heap[:0], true
	}
}

// Next returns the next record, which is valid until the next call, or nil. See [Reader.Err].
func (r *Reader) Next() *Record {
	for {
		if r.given {
			r.given = false
			r.advance()
		}
		if len(r.same) == 0 && !r.nextKey() {
			return nil
		}
		c := r.same[0]
		switch r.given = true; {
		case c.Kind != Delete && (!r.layout.Expires || c.Time(0) > r.expired):
			return &c.Record
		case r.keepsDeletes:
			r.deleted = Record{Key: c.Key, Kind: Delete}
			return &r.deleted
		}
	}
}

// Err returns why a read has failed. What came since is then incomplete.
func (r *Reader) Err() error {
	for _, c := range r.cursors {
		if c.err != nil {
			return c.err
		}
	}
	return nil
}

// advance moves the first of same on.
func (r *Reader) advance() {
	c := r.same[0]
	inRange := c.next(r.last)
	if inRange && (r.unordered || c.Kind == Merge && bytes.Equal(c.Key, r.key)) {
		return
	}
	if r.same = slices.Delete(r.same, 0, 1); inRange {
		r.push(c)
	}
}

// nextKey gathers the cursors at the least key, and passes over the records that a newer one replaces.
func (r *Reader) nextKey() bool {
	if len(r.heap) == 0 {
		return false
	}
	r.same = append(r.same, r.pop())
	r.key = append(r.key[:0], r.same[0].Key...)
	replaced := 0
	for len(r.heap) > 0 && r.heap[0].sameKey(r.same[0]) {
		if r.heap[0].Kind != Merge {
			replaced = len(r.same)
		}
		r.same = append(r.same, r.pop())
	}
	for left := len(r.same) - replaced; len(r.same) > left; {
		r.advance()
	}
	return true
}

func (r *Reader) push(c *cursor) {
	r.heap = append(r.heap, c)
	at := len(r.heap) - 1
	for ; at > 0 && c.before(r.heap[(at-1)/2]); at = (at - 1) / 2 {
		r.heap[at] = r.heap[(at-1)/2]
	}
	r.heap[at] = c
}

func (r *Reader) pop() *cursor {
	heap, n := r.heap, len(r.heap)-1
	least, moved, at := heap[0], heap[n], 0
	for child := 1; child < n; at, child = child, 2*child+1 {
		if child+1 < n && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(moved) {
			break
		}
		heap[at] = heap[child]
	}
	heap[at], r.heap = moved, heap[:n]
	return least
}
