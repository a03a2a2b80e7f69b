package state

import (
	"bytes"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// Absent is the id of a key that is not in a table.
const Absent = -1

// The table's hash is seeded, so that no input can be made to collide in it. Ids
// do not depend on it.
var seedA, seedB = rand.Uint64(), rand.Uint64() | 1<<55

// probeBlock keys are hashed, and their slots touched, before any is looked up,
// so that their cache misses overlap.
const probeBlock = 128

// Keys is a hash table that gives each distinct key a small id, by which state is
// kept in flat slices. Ids count up from 0, and those of removed keys are used
// again. It holds no pointers, so its size costs the garbage collector nothing.
// The zero Keys is ready to use.
type Keys struct {
	list    KeyList  // by id
	slots   []uint64 // the top half of the hash, then id+1; 0 is empty; probed linearly
	free    []int32
	garbage int    // bytes of removed long keys
	touched uint64 // keeps the compiler from dropping the loads that warm the cache
}

// List returns the keys, each at the place of its id. It must not be changed.
func (t *Keys) List() *KeyList { return &t.list }

// Len returns the number of keys.
func (t *Keys) Len() int { return len(t.list.keys) - len(t.free) }

// Span returns one more than the greatest id given out: the length that slices
// indexed by id need.
func (t *Keys) Span() int { return len(t.list.keys) }

// Has reports whether id, which is less than Span, is in use.
func (t *Keys) Has(id int32) bool { return t.list.keys[id].hi != removedKey }

// Size returns the bytes that the table takes.
func (t *Keys) Size() int {
	return 16*cap(t.list.keys) + cap(t.list.long) + 8*len(t.slots) + 4*cap(t.free)
}

// Reset removes every key and keeps the memory.
func (t *Keys) Reset() {
	clear(t.slots)
	t.list.keys, t.list.long, t.free, t.garbage = t.list.keys[:0], t.list.long[:0], t.free[:0], 0
}

// Insert appends to ids the id of each of the given places of list, adding the
// keys that are new.
func (t *Keys) Insert(list *KeyList, places, ids []int32) []int32 {
	return t.probe(list, places, ids, true)
}

// Find is like Insert, but gives [Absent] for a key that is not in the table.
func (t *Keys) Find(list *KeyList, places, ids []int32) []int32 {
	return t.probe(list, places, ids, false)
}

func (t *Keys) probe(list *KeyList, places, ids []int32, insert bool) []int32 {
	ids = slices.Grow(ids, len(places))
	var tags [probeBlock]uint32
	for len(places) > 0 {
		block := places[:min(len(places), probeBlock)]
		places = places[len(block):]
		t.reserve(len(block))
		slots, shift, mask := t.slots, t.shift(), uint32(len(t.slots)-1)
		var touched uint64
		for i, place := range block {
			tags[i] = tagOf(list.keys[place])
			touched += slots[tags[i]>>shift]
		}
		t.touched = touched
		for i, place := range block {
			k, tag, id := list.keys[place], tags[i], int32(Absent)
			at := tag >> shift
			for ; slots[at] != 0; at = (at + 1) & mask {
				if uint32(slots[at]>>32) != tag {
					continue
				}
				candidate := int32(slots[at]) - 1
				if held := t.list.keys[candidate]; held == k && !k.isLong() || t.sameLong(held, list, k) {
					id = candidate
					break
				}
			}
			if id == Absent && insert {
				id = t.add(list, k)
				slots[at] = uint64(tag)<<32 | uint64(id+1)
			}
			ids = append(ids, id)
		}
	}
	return ids
}

func tagOf(k key) uint32 { return uint32(k.mix(seedA, seedB) >> 32) }

// shift turns a tag into the slot where its probe starts.
func (t *Keys) shift() uint { return uint(32-bits.TrailingZeros(uint(len(t.slots)))) & 31 }

func (t *Keys) sameLong(held key, list *KeyList, k key) bool {
	return held.isLong() && k.isLong() && bytes.Equal(t.list.longBytes(held), list.longBytes(k))
}

func (t *Keys) add(list *KeyList, k key) int32 {
	if k.isLong() {
		k = t.list.addLong(k.lo, list.longBytes(k))
	}
	if last := len(t.free) - 1; last >= 0 {
		id := t.free[last]
		t.list.keys[id], t.free = k, t.free[:last]
		return id
	}
	t.list.keys = append(t.list.keys, k)
	return int32(len(t.list.keys) - 1)
}

// reserve keeps the table at most half full after n more keys.
func (t *Keys) reserve(n int) {
	if 2*(t.Len()+n) <= len(t.slots) {
		return
	}
	old := t.slots
	t.slots = make([]uint64, 2<<bits.Len(uint(t.Len()+n)))
	shift, mask := t.shift(), uint32(len(t.slots)-1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := uint32(slot>>32) >> shift
		for t.slots[at] != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = slot
	}
}

// Remove frees an id that is in use.
func (t *Keys) Remove(id int32) {
	k := t.list.keys[id]
	shift, mask := t.shift(), uint32(len(t.slots)-1)
	hole := tagOf(k) >> shift
	for int32(t.slots[hole])-1 != id {
		hole = (hole + 1) & mask
	}
	// Later entries of the run move back over the hole, so no tombstone is needed.
	for at := (hole + 1) & mask; t.slots[at] != 0; at = (at + 1) & mask {
		if home := uint32(t.slots[at]>>32) >> shift; (at-home)&mask >= (at-hole)&mask {
			t.slots[hole], hole = t.slots[at], at
		}
	}
	t.slots[hole] = 0
	t.list.keys[id], t.free = key{hi: removedKey}, append(t.free, id)
	if k.isLong() {
		t.garbage += len(t.list.longBytes(k))
		if t.garbage > len(t.list.long)/2+len(t.list.keys) {
			t.compactLong()
		}
	}
}

func (t *Keys) compactLong() {
	old := t.list
	t.list.long, t.garbage = nil, 0
	for id, k := range t.list.keys {
		if k.isLong() {
			t.list.keys[id] = t.list.addLong(k.lo, old.longBytes(k))
		}
	}
}
