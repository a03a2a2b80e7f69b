package agg

import (
	"errors"
	"math"

	"github.com/weirstream/weir/tuple"
)

// factors keeps a product's power of two apart, so that only the whole can overflow and the order of rows cannot matter.
type factors struct{ count, fraction, exponent, notPositive float64 }

func (f *factors) fields() summaryFields {
	return summaryFields{&f.count, &f.fraction, &f.exponent, &f.notPositive}
}

func (f *factors) add(other factors) {
	if f.count == 0 {
		*f = other
		return
	}
	fraction, exponent := math.Frexp(f.fraction * other.fraction)
	*f = factors{f.count + other.count, fraction, f.exponent + other.exponent + float64(exponent), f.notPositive + other.notPositive}
}

func bindFactors(finish statistic[factors]) bindFunc {
	return bindSummary(1, func(groups []factors, selected Selection, inputs []*tuple.Vector) {
		for i, row := range selected.Rows {
			fraction, exponent := math.Frexp(inputs[0].FloatAt(int(row)))
			one := factors{count: 1, fraction: fraction, exponent: float64(exponent)}
			if fraction <= 0 {
				one.notPositive = 1
			}
			groups[selected.IDs[i]].add(one)
		}
	}, finish)
}

func product(f factors) (float64, error) {
	const beyondAnyFloat = 1 << 12
	return math.Ldexp(f.fraction, int(max(-beyondAnyFloat, min(f.exponent, beyondAnyFloat)))), nil
}

var errNotPositive = errors.New("a geometric mean needs positive numbers")

func geometricMean(f factors) (float64, error) {
	if f.notPositive > 0 {
		return 0, errNotPositive
	}
	whole := math.Floor(f.exponent / f.count)
	return math.Ldexp(math.Exp2((math.Log2(f.fraction)+(f.exponent-whole*f.count))/f.count), int(whole)), nil
}
