package agg

import (
	"math"

	"github.com/weirstream/weir/tuple"
)

// moments sums squared distances from the running mean, which loses no digits
// where values are large and close together.
type moments struct{ count, mean, squares float64 }

func (m *moments) fields() summaryFields { return summaryFields{&m.count, &m.mean, &m.squares} }

func (m *moments) add(other moments) {
	if m.count == 0 {
		*m = other
		return
	}
	distance, share := other.mean-m.mean, other.count/(m.count+other.count)
	m.squares += other.squares + distance*distance*m.count*share
	m.mean += distance * share
	m.count += other.count
}

// spread is the sum of squares, or NaN if a value was NaN or infinite.
func (m moments) spread() float64 {
	if !isFinite(m.mean) {
		return math.NaN()
	}
	return m.squares
}

func bindMoments(finish statistic[moments]) bindFunc {
	return withExactSums(bindSummary(1, func(groups []moments, selected Selection, inputs []*tuple.Vector) {
		for i, row := range selected.Rows {
			groups[selected.IDs[i]].add(moments{count: 1, mean: inputs[0].FloatAt(int(row))})
		}
	}, finish), []term{{0}, {0, 0}}, exactMoments)
}

// exactMoments is the partial form, from the sums of the values and of their squares.
func exactMoments(s sums) []float64 {
	return []float64{float64(s.count), s.mean(0), s.spread(0, 0, 1)}
}

func populationVariance(m moments) (float64, error) { return m.spread() / m.count, nil }

func sampleVariance(m moments) (float64, error) {
	return definedIf(m.count > 1, m.spread()/(m.count-1))
}

func varianceOfMean(m moments) (float64, error) { return m.spread() / (m.count * m.count), nil }

func rootOf(variance statistic[moments]) statistic[moments] {
	return func(m moments) (float64, error) {
		square, err := variance(m)
		return math.Sqrt(square), err
	}
}

// shape is moments with the third and fourth powers of the distances.
type shape struct {
	moments
	cubes, fourths float64
}

func (s *shape) fields() summaryFields {
	return summaryFields{&s.count, &s.mean, &s.squares, &s.cubes, &s.fourths}
}

func (s *shape) add(other shape) {
	if s.count == 0 {
		*s = other
		return
	}
	distance, total := other.mean-s.mean, s.count+other.count
	a, b := s.about(-distance*other.count/total), other.about(distance*s.count/total)
	s.moments.add(other.moments)
	s.cubes, s.fourths = a.cubes+b.cubes, a.fourths+b.fourths
}

// about gives the higher powers about the point that lies d below the mean, by the binomial theorem.
func (s shape) about(d float64) shape {
	s.fourths += d * (4*s.cubes + d*(6*s.squares+d*d*s.count))
	s.cubes += d * (3*s.squares + d*d*s.count)
	return s
}

func bindShape(finish statistic[shape]) bindFunc {
	return withExactSums(bindSummary(1, func(groups []shape, selected Selection, inputs []*tuple.Vector) {
		for i, row := range selected.Rows {
			groups[selected.IDs[i]].add(shape{moments: moments{count: 1, mean: inputs[0].FloatAt(int(row))}})
		}
	}, finish), []term{{0}, {0, 0}, {0, 0, 0}, {0, 0, 0, 0}}, func(s sums) []float64 {
		return append(exactMoments(s),
			s.central(3, []int{1, 2, 2}, []int{-3, 1, 0, 1}, []int{2, 0, 0, 0, 0}),
			s.central(4, []int{1, 3, 3}, []int{-4, 2, 0, 2}, []int{6, 1, 0, 0, 1}, []int{-3, 0, 0, 0, 0, 0}))
	})
}

func skewness(s shape) (float64, error) {
	n, variance := s.count, s.spread()/s.count
	return definedIf(n > 2, math.Sqrt(n*(n-1))/(n-2)*(s.cubes/n)/(variance*math.Sqrt(variance)))
}

func populationKurtosis(s shape) (float64, error) {
	return definedIf(s.count > 1 && s.spread() != 0, s.fourths/s.spread()*s.count/s.spread()-3)
}

func sampleKurtosis(s shape) (float64, error) {
	n := s.count
	excess, err := populationKurtosis(s)
	return definedIf(err == nil && n > 3, (n-1)*((n+1)*excess+6)/((n-2)*(n-3)))
}
