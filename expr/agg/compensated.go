package agg

import (
	"math"

	"github.com/weirstream/weir/tuple"
)

// compensated is a sum of floats, and what rounding has taken from it.
type compensated struct{ rounded, lost float64 }

func (c *compensated) add(other compensated) {
	sum := c.rounded + other.rounded
	taken := sum - c.rounded
	c.lost += other.lost + ((c.rounded - (sum - taken)) + (other.rounded - taken))
	c.rounded = sum
}

func (c compensated) value() float64 {
	if !isFinite(c.rounded) {
		return c.rounded
	}
	return c.rounded + c.lost
}

// weighted sums values times their weights, and the weights.
type weighted struct {
	count          float64
	total, weights compensated
}

func (w *weighted) fields() summaryFields {
	return summaryFields{&w.count, &w.total.rounded, &w.total.lost, &w.weights.rounded, &w.weights.lost}
}

func (w *weighted) add(other weighted) {
	w.count += other.count
	w.total.add(other.total)
	w.weights.add(other.weights)
}

// bindWeighted binds a statistic of a value and, if there are two inputs, its weight.
func bindWeighted(inputs int, finish statistic[weighted]) bindFunc {
	terms := []term{{0}, {}}
	if inputs > 1 {
		terms = []term{{0, 1}, {1}}
	}
	return withExactSums(bindSummary(inputs, func(groups []weighted, selected Selection, inputs []*tuple.Vector) {
		for i, row := range selected.Rows {
			value, weight := inputs[0].FloatAt(int(row)), 1.0
			if len(inputs) > 1 {
				weight = inputs[1].FloatAt(int(row))
			}
			rounded := float64(value * weight) // the conversion rules out fusing it with a later sum
			groups[selected.IDs[i]].add(weighted{1, compensated{rounded, math.FMA(value, weight, -rounded)}, compensated{rounded: weight}})
		}
	}, finish), terms, func(s sums) []float64 { return []float64{float64(s.count), s.of[0].value(), 0, s.of[1].value(), 0} })
}

func weightedSum(w weighted) (float64, error) { return w.total.value(), nil }

func weightedMean(w weighted) (float64, error) {
	return definedIf(w.weights.value() != 0, w.total.value()/w.weights.value())
}
