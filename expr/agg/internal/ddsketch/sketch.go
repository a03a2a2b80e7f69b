// Package ddsketch estimates quantiles to within 0.1% of a value, by counting values in
// bins whose widths grow geometrically.
//
// It has the bins, answers and byte format of DataDog's sketches-go, which its tests compare
// it with. That library's sketch would link protobuf, 2 MB, into every program that embeds Weir.
package ddsketch

import (
	"math"
	"slices"
)

// These are variables so that each step is rounded to a float64, as it was for saved sketches.
var (
	accuracy   = 0.001
	growth     = (1 + accuracy) / (1 - accuracy)
	binsPerLog = 1 / math.Log(growth)
	toMiddle   = 1 + (1 - 2/(1+growth)) // from a bin's lower edge

	// Magnitudes up to tiniest count as zero, and those over hugest as hugest.
	tiniest = 0x1p-1022 * growth
	hugest  = math.Exp(709.4361393031) / (2 * growth) * (growth + 1)
)

// A key names a bin, and keys are in the order of their values. It is 0 for zero, and
// otherwise the value's sign times indexBias plus the index of its magnitude.
type key int32

const indexBias = 1 << 19 // more than any index is from 0

func keyOf(value float64) key {
	magnitude := math.Abs(value)
	if magnitude <= tiniest {
		return 0
	}
	position := math.Log(magnitude) * binsPerLog
	k := indexBias + key(position)
	if position < 0 {
		k--
	}
	if value < 0 {
		return -k
	}
	return k
}

func (k key) index() int64 { return int64(max(k, -k) - indexBias) }

func (k key) value() float64 {
	if k == 0 {
		return 0
	}
	return math.Copysign(math.Exp(float64(k.index())/binsPerLog)*toMiddle, float64(k))
}

// Sketch summarises finite values.
type Sketch struct {
	bins        table
	least, most float64
}

// New returns a sketch of no values.
func New() *Sketch { return &Sketch{least: math.Inf(1), most: math.Inf(-1)} }

// Add counts a finite value.
func (s *Sketch) Add(value float64) {
	value = max(-hugest, min(value, hugest))
	s.bins.add(keyOf(value), 1)
	s.widen(value)
}

func (s *Sketch) widen(value float64) {
	if value < s.least {
		s.least = value
	}
	if value > s.most {
		s.most = value
	}
}

// Quantiles returns the func that estimates the value at a fraction from 0 to 1.
// The sketch must hold a value.
func (s *Sketch) Quantiles() func(fraction float64) float64 {
	keys := s.bins.sortedKeys()
	through := make([]float64, len(keys)) // how many values are in each bin and those before it
	var total, negatives float64
	for i, k := range keys {
		total += s.bins.count(k)
		if through[i] = total; k < 0 {
			negatives = total
		}
	}
	return func(fraction float64) float64 {
		rank := float64(fraction * (total - 1)) // the conversion rules out a fused subtraction
		// A rank between two values of one sign takes the one nearer to zero.
		if rank < negatives {
			rank = negatives - 1 - math.Floor(max(0, negatives-1-rank))
		}
		i, _ := slices.BinarySearch(through, math.Floor(rank)+1)
		return max(s.least, min(keys[min(i, len(keys)-1)].value(), s.most))
	}
}
