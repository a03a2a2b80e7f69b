package ddsketch

import (
	"math/bits"
	"slices"
)

// table is the count of each bin, hashed with linear probing. A slot whose count is 0 is free.
type table struct {
	keys   []key
	counts []float64
	used   int
}

// slot returns where k is, or else where it belongs.
func (t *table) slot(k key) int {
	const goldenRatio = 0x9e3779b9 // spreads neighbouring keys evenly
	mask := len(t.keys) - 1
	i := int(uint32(k) * goldenRatio >> bits.LeadingZeros32(uint32(mask)))
	for t.counts[i] != 0 && t.keys[i] != k {
		i = (i + 1) & mask
	}
	return i
}

func (t *table) count(k key) float64 { return t.counts[t.slot(k)] }

func (t *table) add(k key, count float64) {
	if count == 0 {
		return
	}
	if 4*t.used >= 3*len(t.keys) {
		t.grow()
	}
	i := t.slot(k)
	if t.counts[i] == 0 {
		t.keys[i] = k
		t.used++
	}
	t.counts[i] += count
}

func (t *table) grow() {
	old, size := *t, max(8, 2*len(t.keys))
	*t = table{keys: make([]key, size), counts: make([]float64, size)}
	for i, k := range old.keys {
		t.add(k, old.counts[i])
	}
}

func (t *table) sortedKeys() []key {
	keys := make([]key, 0, t.used)
	for i, k := range t.keys {
		if t.counts[i] != 0 {
			keys = append(keys, k)
		}
	}
	slices.Sort(keys)
	return keys
}
