package agg

import (
	"math/bits"

	"github.com/weirstream/weir/tuple"
)

// The accumulators here take each row's weight as their last input, and so can take a row back.

// weighing gives a plan its Weighted form, which has the same partial form.
func weighing(plan Plan, accumulator func() Accumulator) Plan {
	weighted := plan
	weighted.Inputs, weighted.New = plan.Inputs+1, accumulator
	plan.Weighted = &weighted
	return plan
}

type weightedCounts struct{ counts }

func (a *weightedCounts) Add(selected Selection, inputs []*tuple.Vector, _ []int64) {
	weights := inputs[len(inputs)-1].Ints
	for i, row := range selected.Rows {
		a.Of[selected.IDs[i]] += weights[row]
	}
}

type weightedIntSums struct{ intSums }

func (a *weightedIntSums) Add(selected Selection, inputs []*tuple.Vector, _ []int64) {
	values, weights := inputs[0], inputs[1].Ints
	for i, row := range selected.Rows {
		var value int64
		if len(values.Bools) == 0 {
			value = values.Ints[row]
		} else if values.Bools[row] {
			value = 1
		}
		weight := weights[row]
		high, low := bits.Mul64(uint64(value), uint64(weight))
		a.Of[selected.IDs[i]].add(low, int64(high)-value>>63&weight-weight>>63&value, weight)
	}
}

type weightedDecimalSums struct{ decimalSums }

func (a *weightedDecimalSums) Add(selected Selection, inputs []*tuple.Vector, _ []int64) {
	for i, row := range selected.Rows {
		value, weight := inputs[0].Decimals[row], inputs[1].Ints[row]
		times := uint64(weight)
		if weight < 0 {
			value, times = value.Negate(), -times
		}
		carry, low := bits.Mul64(value.LowBits(), times)
		high, middle := bits.Mul64(uint64(value.HighBits()), times)
		middle, carry = bits.Add64(middle, carry, 0)
		a.Of[selected.IDs[i]].add(decimalSum{low, middle, int64(high + carry + uint64(value.HighBits()>>63)*times), weight})
	}
}
