package agg

import (
	"math"

	"github.com/weirstream/weir/tuple"
)

// pairs is the moments of two numbers, and the sum of the products of their distances from their means.
type pairs struct {
	y, x     moments
	products float64
}

// fields leaves out the count of x, which is that of y.
func (p *pairs) fields() summaryFields {
	return summaryFields{&p.y.count, &p.y.mean, &p.y.squares, &p.x.mean, &p.x.squares, &p.products}
}

func (p *pairs) add(other pairs) {
	other.x.count = other.y.count
	if n, m := p.y.count, other.y.count; n > 0 {
		other.products += (other.x.mean - p.x.mean) * (other.y.mean - p.y.mean) * n * (m / (n + m))
	}
	p.products += other.products
	p.y.add(other.y)
	p.x.add(other.x)
}

// joint is the sum of products, or NaN if a value was NaN or infinite.
func (p pairs) joint() float64 {
	if !isFinite(p.x.mean) || !isFinite(p.y.mean) {
		return math.NaN()
	}
	return p.products
}

// bindPairs binds a statistic of y and x, in that order.
func bindPairs(finish statistic[pairs]) bindFunc {
	return withExactSums(bindSummary(2, func(groups []pairs, selected Selection, inputs []*tuple.Vector) {
		for i, row := range selected.Rows {
			y, x := inputs[0].FloatAt(int(row)), inputs[1].FloatAt(int(row))
			groups[selected.IDs[i]].add(pairs{y: moments{count: 1, mean: y}, x: moments{count: 1, mean: x}})
		}
	}, finish), []term{{0}, {0, 0}, {1}, {1, 1}, {0, 1}}, func(s sums) []float64 {
		return append(exactMoments(s), s.mean(2), s.spread(2, 2, 3), s.spread(0, 2, 4))
	})
}

// bindOfPairs is bindPairs for a statistic that every group with a row has.
func bindOfPairs(finish func(pairs) float64) bindFunc {
	return bindPairs(func(p pairs) (float64, error) { return finish(p), nil })
}

func bindPairCount(args []Argument) (Plan, error) {
	plan, _ := bindCount(nil)
	plan.Inputs, plan.Weighted.Inputs = 2, 3
	return plan, wantNumbers(args, 2)
}

func (p pairs) slope() float64 { return p.joint() / p.x.spread() }

func (p pairs) correlation() float64 {
	return max(-1, min(1, p.joint()/math.Sqrt(p.x.spread())/math.Sqrt(p.y.spread())))
}

func sampleCovariance(p pairs) (float64, error) {
	return definedIf(p.y.count > 1, p.joint()/(p.y.count-1))
}

func intercept(p pairs) (float64, error) {
	return definedIf(p.x.spread() != 0, p.y.mean-p.slope()*p.x.mean)
}

func determination(p pairs) (float64, error) {
	if p.y.spread() == 0 {
		return definedIf(p.x.spread() != 0, 1)
	}
	return definedIf(p.x.spread() != 0, min(1, p.slope()*(p.joint()/p.y.spread())))
}
