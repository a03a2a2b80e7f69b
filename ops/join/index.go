package join

import (
	"math/rand/v2"
	"unsafe"
)

// index orders each key's rows by time, and then by arrival. It is a treap for each key,
// so neither adding a row nor finding a range depends on the order in which rows come.
// Rows are never removed: one that has expired lies before every range still asked for.
// The zero index is ready to use.
type index struct {
	roots []int32 // by key id
	nodes []node  // by row
}

type node struct {
	time           int64
	priority       uint32
	earlier, later int32 // subtrees
	next           int32 // in the key's order
}

// add takes in the next row. One whose key is none can never be found.
func (x *index) add(key int32, t int64) {
	row := int32(len(x.nodes))
	x.nodes = append(x.nodes, node{time: t, priority: rand.Uint32(), next: none})
	if key == none {
		return
	}
	for int(key) >= len(x.roots) {
		x.roots = append(x.roots, none)
	}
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

// seek returns a key's first row at or after t, or none.
func (x *index) seek(key int32, t int64) int32 {
	found := int32(none)
	if key == none || int(key) >= len(x.roots) {
		return found
	}
	for at := x.roots[key]; at != none; {
		if n := &x.nodes[at]; n.time >= t {
			found, at = at, n.earlier
		} else {
			at = n.later
		}
	}
	return found
}

func (x *index) size() int { return 4*cap(x.roots) + cap(x.nodes)*int(unsafe.Sizeof(node{})) }
