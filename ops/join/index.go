package join

import (
	"math/rand/v2"
	"unsafe"

	"github.com/weirstream/weir/tuple"
)

// index orders each key's rows by time, and then by arrival. It is a treap for each key,
// so neither adding a row nor finding a range depends on the order in which rows come.
// Rows are never removed: one that has expired lies before every range still asked for.
// A row enters the tree only when its key is sought, which many keys never are;
// a join of many rows to few takes 0.85 of the time for it.
// The zero index is ready to use.
type index struct {
	roots []int32 // by key id
	nodes []node  // by row
	lasts []int32 // by key id: the newest row that is not in the tree, or none

	untimed bool
}

type node struct {
	time           int64
	priority       uint32
	earlier, later int32 // subtrees
	next           int32 // in the key's order; until it is in the tree, the row that came before
}

// add takes in the next row. One whose key is none can never be found.
func (x *index) add(key int32, t int64) {
	added := node{time: t, next: none}
	if key != none {
		x.cover(key)
		added.next, x.lasts[key] = x.lasts[key], int32(len(x.nodes))
	}
	x.nodes = append(x.nodes, added)
}

func (x *index) cover(key int32) {
	for int(key) >= len(x.roots) {
		x.roots, x.lasts = append(tuple.Grow(x.roots, 1), none), append(tuple.Grow(x.lasts, 1), none)
	}
}

// placeWaiting puts a key's new rows into its tree, in order of arrival.
func (x *index) placeWaiting(key int32) {
	oldest := int32(none)
	for row := x.lasts[key]; row != none; {
		before := x.nodes[row].next
		x.nodes[row].next, oldest, row = oldest, row, before
	}
	for x.lasts[key] = none; oldest != none; {
		after := x.nodes[oldest].next
		x.place(key, oldest)
		oldest = after
	}
}

func (x *index) place(key, row int32) {
	t := x.nodes[row].time
	x.nodes[row] = node{time: t, priority: rand.Uint32(), next: none}
	added, link, previous := &x.nodes[row], &x.roots[key], int32(none)
	for *link != none && x.nodes[*link].priority > added.priority {
		if n := &x.nodes[*link]; n.time <= t {
			previous, link = *link, &n.later
		} else {
			added.next, link = *link, &n.earlier
		}
	}
	// The row takes this subtree's place, and splits it.
	at, earlier, later := *link, &added.earlier, &added.later
	for *link = row; at != none; {
		if n := &x.nodes[at]; n.time <= t {
			previous, *earlier = at, at
			earlier, at = &n.later, n.later
		} else {
			added.next, *later = at, at
			later, at = &n.earlier, n.earlier
		}
	}
	if *earlier, *later = none, none; previous != none {
		x.nodes[previous].next = row
	}
}

// emptied returns an index with no rows, in the same memory.
func (x *index) emptied() index {
	return index{roots: x.roots[:0], nodes: x.nodes[:0], lasts: x.lasts[:0]}
}

// reserve makes room for some more rows.
func (x *index) reserve(rows int) { x.nodes = tuple.Grow(x.nodes, rows) }

// addUntimed is add for an index whose rows all have time 0. They need no tree: a key's
// first row is its root.
func (x *index) addUntimed(key int32) {
	row := int32(len(x.nodes))
	x.nodes = append(x.nodes, node{earlier: none, later: none, next: none})
	if key == none {
		return
	}
	x.cover(key)
	x.untimed = true
	if last := x.lasts[key]; last == none {
		x.roots[key] = row
	} else {
		x.nodes[last].next = row
	}
	x.lasts[key] = row
}

// seek returns a key's first row at or after t, or none.
func (x *index) seek(key int32, t int64) int32 {
	found := int32(none)
	if key == none || int(key) >= len(x.roots) {
		return found
	}
	if x.untimed {
		return x.roots[key]
	}
	x.placeWaiting(key)
	for at := x.roots[key]; at != none; {
		if n := &x.nodes[at]; n.time >= t {
			found, at = at, n.earlier
		} else {
			at = n.later
		}
	}
	return found
}

func (x *index) size() int {
	return 4*(cap(x.roots)+cap(x.lasts)) + cap(x.nodes)*int(unsafe.Sizeof(node{}))
}
