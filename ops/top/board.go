package top

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// leastGarbage is how many displaced rows are not worth collecting.
const leastGarbage = 64

// mostDeferred is the greatest limit at which a heap is cheap to search for rows not yet copied.
const mostDeferred = 128

// board is the best entries of each key. A key's entries form a heap with the worst
// on top, so one comparison turns away a row that cannot place.
type board struct {
	q     *query
	keys  state.Keys
	heaps []heap       // by id
	slots []int32      // the heaps' places in rows
	rows  *tuple.Batch // only appended to, and rebuilt once half of it is displaced
	live  int

	// offered is the batch that is being taken in. Until settle copies them, its rows are
	// in the heaps as their complements, so one that the same batch displaces costs no copy.
	offered *tuple.Batch
	changed []int32 // the ids whose heaps have such rows
	placed  []int32
}

// heap is a stretch of a board's slots.
type heap struct {
	at, len, cap int32
	changed      bool
}

func newBoard(q *query) *board { return &board{q: q, rows: tuple.NewBatch(q.entries)} }

func (b *board) heap(id int32) []int32 { return b.slots[b.heaps[id].at:][:b.heaps[id].len] }

// compare orders entries, the better first. Only equal rows are equal, so the
// order of arrival never shows.
func (q *query) compare(a *tuple.Batch, i int32, b *tuple.Batch, j int32) int {
	order := bytes.Compare(a.Columns[q.orderColumn()].BytesAt(int(i)), b.Columns[q.orderColumn()].BytesAt(int(j)))
	for column := q.timeColumn(); order == 0 && column < len(a.Columns); column++ {
		order = tuple.Compare(a.Columns[column], int(i), b.Columns[column], int(j))
	}
	return order
}

// entry returns where the row in a slot lies.
func (b *board) entry(slot int32) (*tuple.Batch, int32) {
	if slot < 0 {
		return b.offered, ^slot
	}
	return b.rows, slot
}

func (b *board) worse(i, j int32) bool {
	first, i := b.entry(i)
	second, j := b.entry(j)
	return b.q.compare(first, i, second, j) > 0
}

// offer takes in those of the rows of entries, which have no event times, that place for their keys.
func (b *board) offer(ids []int32, entries *tuple.Batch, rows []int32) {
	b.contest(ids, entries, rows)
	b.rows.AppendRows(entries, b.settle())
	if b.rows.Len > 2*b.live+leastGarbage {
		b.collect()
	}
}

// contest puts rows into the heaps. It copies them only if the limit is beyond mostDeferred.
func (b *board) contest(ids []int32, entries *tuple.Batch, rows []int32) {
	b.offered = entries
	for i, row := range rows {
		id, slot := ids[i], ^row
		if int(id) == len(b.heaps) {
			b.heaps = append(tuple.Grow(b.heaps, 1), heap{})
		}
		h := b.heap(id)
		full := len(h) == b.q.limit
		if full && !b.worse(h[0], slot) {
			continue
		}
		if held := &b.heaps[id]; b.q.limit > mostDeferred {
			slot = int32(b.rows.Len)
			b.rows.AppendRange(entries, int(row), int(row)+1)
		} else if !held.changed {
			held.changed, b.changed = true, append(b.changed, id)
		}
		if full {
			b.replaceWorst(h, slot)
		} else {
			b.push(id, slot)
		}
	}
}

// reset empties the board and keeps its memory.
func (b *board) reset() {
	b.keys.Reset()
	b.rows.Reset()
	b.heaps, b.slots, b.live = b.heaps[:0], b.slots[:0], 0
}

// settle returns the offered rows that have kept a place, and numbers them as the next of rows.
func (b *board) settle() []int32 {
	b.placed = b.placed[:0]
	for _, id := range b.changed {
		b.heaps[id].changed = false
		h := b.heap(id)
		for i, slot := range h {
			if slot < 0 {
				h[i], b.placed = int32(b.rows.Len+len(b.placed)), append(b.placed, ^slot)
			}
		}
	}
	b.offered, b.changed = nil, b.changed[:0]
	return b.placed
}
func (b *board) push(id, row int32) {
	held := &b.heaps[id]
	if held.len == held.cap {
		moved := *held
		moved.at, moved.cap = int32(len(b.slots)), min(max(2*held.cap, 4), int32(b.q.limit))
		b.slots = append(append(tuple.Grow(b.slots, int(moved.cap)), b.heap(id)...), make([]int32, moved.cap-moved.len)...)
		*held = moved
	}
	held.len++
	b.live++
	h := b.heap(id)
	at := len(h) - 1
	for ; at > 0 && b.worse(row, h[(at-1)/2]); at = (at - 1) / 2 {
		h[at] = h[(at-1)/2]
	}
	h[at] = row
}

func (b *board) replaceWorst(h []int32, row int32) {
	at := 0
	for child := 1; child < len(h); child = 2*at + 1 {
		if child+1 < len(h) && b.worse(h[child+1], h[child]) {
			child++
		}
		if !b.worse(h[child], row) {
			break
		}
		h[at], at = h[child], child
	}
	h[at] = row
}

// kept returns the rows that are not displaced, key by key.
func (b *board) kept() []int32 {
	rows := make([]int32, 0, b.live)
	for id := range int32(len(b.heaps)) {
		rows = append(rows, b.heap(id)...)
	}
	return rows
}

func (b *board) collect() {
	old := b.rows
	b.rows = old.Empty()
	b.rows.Reserve(2*b.live+leastGarbage, old)
	b.rows.AppendRows(old, b.kept())
	next := int32(0)
	for id := range int32(len(b.heaps)) {
		h := b.heap(id)
		for i := range h {
			h[i], next = next, next+1
		}
	}
}

// sortWorstFirst sorts a key's entries, which are then still a heap.
func (b *board) sortWorstFirst(id int32) {
	slices.SortFunc(b.heap(id), func(i, j int32) int { return b.q.compare(b.rows, j, b.rows, i) })
}

// unsent has a flag for each of rows.
func (b *board) unsent() []bool { return b.rows.Columns[b.q.unsentColumn()].Bools }

func (b *board) hasUnsent(id int32) bool {
	unsent := b.unsent()
	return slices.ContainsFunc(b.heap(id), func(row int32) bool { return unsent[row] })
}

func (b *board) size() int {
	return b.keys.Size() + 16*cap(b.heaps) + 4*(cap(b.slots)+cap(b.changed)+cap(b.placed)) + b.rows.Size()
}
