package lsm

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/tuple"
)

// entry stands for a row. It has 16 bytes of the key, which settle most comparisons.
type entry struct {
	high, low uint64
	row       int32
	longer    bool // the key goes on
}

const (
	entryKeyBytes = 16
	// OrderBytes is the memory that an [Order] takes for each key.
	OrderBytes = 2*24 + 4 + 4
)

// Order sorts keys in memory by merging the ascending stretches that they already
// have, which is stable, and linear where those are few. The zero value is ready to use.
type Order struct {
	keys            *tuple.Vector
	entries, merged []entry
	ends, rows      []int32
}

// Of returns the rows in order of their keys. They are valid until the next call.
func (o *Order) Of(keys *tuple.Vector) []int32 {
	if keys.Len() == 0 {
		return nil
	}
	o.fill(keys)
	o.ends = o.ends[:0]
	for i := range o.entries {
		if i+1 == len(o.entries) || o.before(&o.entries[i+1], &o.entries[i]) {
			o.ends = append(o.ends, int32(i+1))
		}
	}
	for len(o.ends) > 1 {
		o.mergePairs()
	}
	o.rows = slices.Grow(o.rows[:0], len(o.entries))
	for _, e := range o.entries {
		o.rows = append(o.rows, e.row)
	}
	return o.rows
}

func (o *Order) fill(keys *tuple.Vector) {
	n, common := keys.Len(), commonPrefix(keys)
	o.keys, o.entries, o.merged = keys, slices.Grow(o.entries[:0], n)[:n], slices.Grow(o.merged[:0], n)[:n]
	for row := range o.entries {
		var start [entryKeyBytes]byte
		key := keys.BytesAt(row)[common:]
		copy(start[:], key)
		o.entries[row] = entry{binary.BigEndian.Uint64(start[:]), binary.BigEndian.Uint64(start[8:]), int32(row), len(key) > entryKeyBytes}
	}
}

// commonPrefix returns how many leading bytes all of the keys share.
func commonPrefix(keys *tuple.Vector) int {
	prefix := keys.BytesAt(0)
	for row := range keys.Len() {
		for !bytes.HasPrefix(keys.BytesAt(row), prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return len(prefix)
}

// before relies on no key being a prefix of another.
func (o *Order) before(a, b *entry) bool {
	switch {
	case a.high != b.high:
		return a.high < b.high
	case a.low != b.low:
		return a.low < b.low
	default:
		return a.longer && bytes.Compare(o.keys.BytesAt(int(a.row)), o.keys.BytesAt(int(b.row))) < 0
	}
}

// mergePairs halves the number of stretches.
func (o *Order) mergePairs() {
	start, ends := int32(0), o.ends[:0]
	for pair := range slices.Chunk(o.ends, 2) {
		middle, end := pair[0], pair[len(pair)-1]
		o.merge(o.merged[start:end], o.entries[start:middle], o.entries[middle:end])
		start, ends = end, append(ends, end)
	}
	o.entries, o.merged, o.ends = o.merged, o.entries, ends
}

func (o *Order) merge(target, left, right []entry) {
	var l, r int
	for l < len(left) && r < len(right) {
		if a, b := &left[l], &right[r]; b.high < a.high || b.high == a.high && o.before(b, a) {
			target[l+r] = *b
			r++
		} else {
			target[l+r] = *a
			l++
		}
	}
	copy(target[l+r:], left[l:])
	copy(target[l+r:], right[r:])
}
