package lsm

import (
	"bytes"
	"encoding/binary"
)

// filterBits for each key let about one in fifty absent keys through.
const filterBits = 10

// filter is a Bloom filter in which all the bits of a key lie in one word. The words are in the
// order of the hashes, so keys that are sought in order read it in order.
type filter struct {
	words []byte
	least uint64 // hash
	scale float64
}

// newFilter lays the words over the hashes that a segment can have.
func newFilter(words []byte, layout Layout, s *Segment) filter {
	least, greatest := uint64(0), ^uint64(0)
	if n := layout.HashAt; bytes.Equal(s.First[:n], s.Last[:n]) {
		least, greatest = binary.BigEndian.Uint64(s.First[n:]), binary.BigEndian.Uint64(s.Last[n:])
	}
	return filter{words, least, float64(len(words)/8) / float64((greatest-least)>>12+1)}
}

// filterKey is the hash of a key, and the word before that if there is one.
type filterKey struct{ prefix, hash uint64 }

func (l Layout) filterKey(key []byte) (k filterKey) {
	if k.hash = binary.BigEndian.Uint64(key[l.HashAt:]); l.HashAt > 0 {
		k.prefix = binary.BigEndian.Uint64(key)
	}
	return k
}

func (k filterKey) before(other filterKey) bool {
	return k.prefix < other.prefix || k.prefix == other.prefix && k.hash < other.hash
}

func (k filterKey) bits() uint64 {
	mixed := (k.hash ^ k.prefix) * 0x9e3779b97f4a7c15
	return 1<<(mixed>>58) | 1<<(mixed>>52&63) | 1<<(mixed>>46&63) | 1<<(mixed>>40&63) | 1<<(mixed>>34&63)
}

func (f *filter) word(hash uint64) []byte {
	return f.words[min(8*int(float64(int64((hash-f.least)>>12))*f.scale), len(f.words)-8):]
}

func (f *filter) add(k filterKey) {
	word := f.word(k.hash)
	binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|k.bits())
}

// mayHave is for a hash within the segment's keys.
func (f *filter) mayHave(hash, bits uint64) bool {
	return binary.LittleEndian.Uint64(f.word(hash))&bits == bits
}
