package window

import (
	"iter"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

const none = -1

// partition is what is known of one key.
type partition struct {
	queue
	held      int
	counted   int     // rows since the last count trigger
	reference measure // of a delta trigger, or the oldest row of a tumbling delta window
	newest    int64   // the event time of the last row
	touched   int64   // the wall time of the last row

	previous, next int32 // in order of their last row
	exists, full   bool
}

// directory is the partitions, by key and in order of their last row.
type directory struct {
	keys           state.Keys
	partitions     []partition // by id
	oldest, latest int32
	count          int
	// forgotten keys keep their ids until the batch is done, since its rows have them.
	forgotten []int32

	encoded     state.KeyList
	places, ids []int32
}

// lookUp returns the ids of the keys in the first n rows, which are valid until the next call.
func (d *directory) lookUp(key []*tuple.Vector, n int) []int32 {
	for len(d.places) < n {
		d.places = append(d.places, int32(len(d.places)))
	}
	d.encoded.Encode(key, 0, n)
	d.ids = d.keys.Insert(&d.encoded, d.places[:n], d.ids[:0])
	d.partitions = append(d.partitions, make([]partition, d.keys.Span()-len(d.partitions))...)
	return d.ids
}

// touch makes a partition the latest, and reports whether it is new.
func (d *directory) touch(id int32) (isNew bool) {
	if id == d.latest {
		return false
	}
	p := &d.partitions[id]
	if isNew = !p.exists; !isNew {
		d.unlink(id)
	}
	p.exists, p.previous, p.next = true, d.latest, none
	if d.latest == none {
		d.oldest = id
	} else {
		d.partitions[d.latest].next = id
	}
	d.latest = id
	d.count++
	return isNew
}

func (d *directory) unlink(id int32) {
	p := &d.partitions[id]
	if p.previous == none {
		d.oldest = p.next
	} else {
		d.partitions[p.previous].next = p.next
	}
	if p.next == none {
		d.latest = p.previous
	} else {
		d.partitions[p.next].previous = p.previous
	}
	d.count--
}

func (d *directory) removeForgotten() {
	for _, id := range d.forgotten {
		if !d.partitions[id].exists && d.keys.Has(id) {
			d.keys.Remove(id)
		}
	}
	d.forgotten = d.forgotten[:0]
}

func (w *Window) forget(id int32) {
	w.unlink(id)
	w.held -= w.partitions[id].held
	w.partitions[id], w.forgotten = partition{}, append(w.forgotten, id)
	w.expiries.Cancel(id)
	w.pending.Cancel(id)
}

// Partitions yields every partition, the one longest without a row first.
func (w *Window) Partitions() iter.Seq[Partition] {
	return func(yield func(Partition) bool) {
		for id := w.oldest; id != none && yield(Partition{w, id}); {
			id = w.partitions[id].next
		}
	}
}

// Find returns the id of the partition of each of n keys, or [state.Absent], for a
// listener that loads state of its own.
func (w *Window) Find(key []*tuple.Vector, n int) []int32 {
	w.encoded.Encode(key, 0, n)
	places := make([]int32, n)
	for i := range places {
		places[i] = int32(i)
	}
	return w.keys.Find(&w.encoded, places, nil)
}

// Len returns how many partitions there are, and how many rows are in them.
func (w *Window) Len() (partitions, rows int) { return w.count, w.held }
