package agg

import (
	"math"

	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// bindMedianDeviation binds the median of the values' distances from their median.
func bindMedianDeviation(args []Argument) (Plan, error) {
	if err := wantArguments(args, 1); err != nil {
		return Plan{}, err
	}
	input := args[0].Type
	distance := interpolatedType(input)
	if isTemporal(input) {
		distance = tuple.Duration
	} else if !isNumber(input) {
		return Plan{}, wrongType("a number, a time or a duration", input)
	}
	return holisticPlan(args, distance, false, func(inputs []*tuple.Vector, rows []int32, result *tuple.Vector) {
		median, distances := tuple.NewVector(interpolatedType(input)), tuple.NewVector(distance)
		appendContinuous(inputs[0], rows, 0.5, median)
		for _, row := range rows {
			appendDistance(distances, inputs[0], int(row), median)
		}
		appendContinuous(distances, append(rows[:0], statestore.UpTo(len(rows))...), 0.5, result)
	}), nil
}

// appendDistance appends how far a row lies from the one value of median. A distance that does
// not fit comes out as some other large one, and is never among the lesser half.
func appendDistance(distances, values *tuple.Vector, row int, median *tuple.Vector) {
	switch distances.Type.Layout() {
	case tuple.LayoutFloats:
		distances.Floats = append(distances.Floats, math.Abs(values.FloatAt(row)-median.Floats[0]))
	case tuple.LayoutDecimals:
		distances.Decimals = append(distances.Decimals, values.Decimals[row].Sub(median.Decimals[0]).Abs())
	default:
		_, units := between(values.Type)
		a, b := values.Ints[row]*units, median.Ints[0]
		distance := uint64(max(a, b) - min(a, b))
		if values.Type.Kind() == tuple.KindTimestampNanos {
			distance /= 1000
		}
		distances.Ints = append(distances.Ints, int64(min(distance, math.MaxInt64)))
	}
}
