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

const (
	leastSlots  = 4
	cachedSlots = 1 << 15 // the most that stay in a core's own cache
)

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
	if t.slots == nil {
		t.grow()
	}
	start := len(ids)
	ids = slices.Grow(ids, len(places))[:start+len(places)]
	var tags [probeBlock]uint32
	for found := ids[start:]; len(places) > 0; {
		n := min(len(places), probeBlock)
		t.hash(list, places[:n], tags[:n])
		for i := 0; i < n; i++ {
			// Most keys of a small table are found at the first try, by a loop with no calls.
			if len(t.slots) <= cachedSlots {
				if i += t.findAtHome(list, places[i:n], tags[i:n], found[i:n]); i == n {
					break
				}
			}
			found[i] = t.search(list, list.keys[places[i]], tags[i], insert)
		}
		places, found = places[n:], found[n:]
	}
	return ids
}

// hash fills tags, and draws the slots of a large table into the cache.
func (t *Keys) hash(list *KeyList, places []int32, tags []uint32) {
	keys, a, b := list.keys, seedA, seedB
	for i, place := range places {
		tags[i] = uint32(keys[place].mix(a, b) >> 32)
	}
	if len(t.slots) > cachedSlots {
		slots, shift, touched := t.slots, t.shift(), uint64(0)
		for _, tag := range tags {
			touched += slots[tag>>shift]
		}
		t.touched = touched
	}
}

// findAtHome fills ids for as long as keys are short and lie where their probe
// starts, and returns how many that is.
func (t *Keys) findAtHome(list *KeyList, places []int32, tags []uint32, ids []int32) int {
	slots, shift, held, keys := t.slots, t.shift(), t.list.keys, list.keys
	tags, ids = tags[:len(places)], ids[:len(places)]
	for i, place := range places {
		id, k := uint32(slots[tags[i]>>shift])-1, keys[place]
		if uint(id) >= uint(len(held)) || held[id] != k || k.isLong() {
			return i
		}
		ids[i] = int32(id)
	}
	return len(places)
}

func (t *Keys) search(list *KeyList, k key, tag uint32, insert bool) int32 {
	slots := t.slots
	at, mask := tag>>t.shift(), uint32(len(slots)-1)
	for ; slots[at] != 0; at = (at + 1) & mask {
		if uint32(slots[at]>>32) != tag {
			continue
		}
		id := int32(slots[at]) - 1
		if held := t.list.keys[id]; held == k && !k.isLong() || t.sameLong(held, list, k) {
			return id
		}
	}
	if !insert {
		return Absent
	}
	id := t.add(list, k)
	slots[at] = uint64(tag)<<32 | uint64(id+1)
	if 2*t.Len() > len(slots) {
		t.grow()
	}
	return id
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

// grow doubles the slots, of which at most half are kept in use.
func (t *Keys) grow() {
	old := t.slots
	t.slots = make([]uint64, max(leastSlots, 2*len(old)))
	t.list.keys = slices.Grow(t.list.keys, len(t.slots)/2+1-len(t.list.keys))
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
