package statestore

import (
	"cmp"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/tuple"
)

// fewRows is the most that a key may have to be read whole ahead of its probes.
const fewRows = 32

// fetchFew reads the rows of those of some keys that have few, if rows are read by range.
func (r *Rows) fetchFew(keys []int32) {
	if !r.isRanged() {
		return
	}
	var lacking []int32
	var seen tuple.Bitmap
	for _, key := range keys {
		if !r.whole.Has(int(key)) && !seen.Has(int(key)) {
			seen.Add(int(key))
			lacking = append(lacking, key)
		}
	}
	r.fetchKeys(lacking, fewRows)
}

// Fetch brings into memory the rows that the leading ones of n probes ask for, and returns for how
// many it has. If the first alone asks for too many, it brings some of those; see [TimeIndex.Unread].
func (x *TimeIndex) Fetch(n int, probeAt func(i int) Probe) (fetched int) {
	r := x.rows
	if x.unread = nil; r.table.spilled == nil || r.back.IsEmpty() {
		return n
	}
	var probes []Probe
	for ; fetched < n && len(probes) < x.reach; fetched++ {
		if p := probeAt(fetched); p.Key != none && !r.whole.Has(int(p.Key)) {
			probes = append(probes, p)
		}
	}
	switch bytes, unread := x.read(probes); {
	case unread == nil && bytes <= r.back.store.Space.slice()/4:
		x.reach = min(4*x.reach, savedRows)
	case unread == nil:
	case fetched == 1:
		x.unread = unread
	default:
		x.reach = 1
		return x.Fetch(1, probeAt)
	}
	return fetched
}

// Unread returns where the rows begin that the last Fetch has left on disk, if it has.
func (x *TimeIndex) Unread() (from Position, ok bool) {
	if x.unread == nil {
		return Position{}, false
	}
	return *x.unread, true
}

// read stops once it has filled a slice of memory, and then says where.
func (x *TimeIndex) read(probes []Probe) (bytes int, unread *Position) {
	r := x.rows
	r.back.store.Misses += int64(len(probes))
	slices.SortFunc(probes, func(a, b Probe) int {
		if a.Key == b.Key {
			return cmp.Or(cmp.Compare(a.From.Time, b.From.Time), cmp.Compare(a.From.Serial, b.From.Serial))
		}
		return cmp.Or(cmp.Compare(r.keyHash(a.Key), r.keyHash(b.Key)), cmp.Compare(a.Key, b.Key))
	})
	var from, last []byte
	l := r.newLoader()
	defer l.end()
	for len(probes) > 0 {
		p := probes[0]
		for probes = probes[1:]; len(probes) > 0 && probes[0].Key == p.Key && probes[0].From.Time <= p.Last; probes = probes[1:] {
			p.Last = max(p.Last, probes[0].Last)
		}
		from = r.appendKey(from[:0], p.Key)
		last = lsm.AppendInt(append(last[:0], from...), p.Last)
		from = p.From.appendTo(from)
		r.begun.Add(int(p.Key))
		l.reader.Range(from, last)
		for record := l.reader.Next(); record != nil; record = l.reader.Next() {
			if l.allBytes > r.back.store.Space.slice() {
				return l.allBytes, new(positionIn(record.Key))
			}
			l.add(record, p.Key)
		}
		if p.From == (Position{Time: math.MinInt64}) && p.Last == math.MaxInt64 {
			r.whole.Add(int(p.Key))
		}
	}
	return l.allBytes, nil
}
