package agg

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// exactSum is a sum of floats with no rounding, so that one can be taken out again and leave no trace.
type exactSum struct {
	high, low float64
	rest      *big.Float // what two floats cannot hold, which is seldom needed; or nil
	// The terms that are not finite are counted.
	nans, positive, negative int64
}

func unrounded() *big.Float { return new(big.Float).SetPrec(big.MaxPrec) }

func exactly(f float64) *big.Float { return unrounded().SetFloat64(f) }

func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	taken := sum - a
	return sum, (a - (sum - taken)) + (b - taken)
}

func (s *exactSum) add(finite float64) {
	high, low := twoSum(s.high, finite)
	low, lost := twoSum(s.low, low)
	if !isFinite(lost) {
		s.addRest(exactly(finite))
	} else if s.high, s.low = high, low; lost != 0 {
		s.addRest(exactly(lost))
	}
}

func (s *exactSum) addRest(term *big.Float) {
	if s.rest != nil {
		term = unrounded().Add(s.rest, term)
	}
	if s.rest = term; term.Sign() == 0 {
		s.rest = nil
	}
}

// addProduct adds the product of some factors so many times.
func (s *exactSum) addProduct(factors []float64, weight int64) {
	rounded, allFinite := 1.0, true
	for _, factor := range factors {
		rounded, allFinite = float64(rounded*factor), allFinite && isFinite(factor)
	}
	once := weight == 1 || weight == -1
	switch size := math.Abs(rounded); {
	case !allFinite && math.IsNaN(rounded):
		s.nans += weight
	case !allFinite && rounded > 0:
		s.positive += weight
	case !allFinite:
		s.negative += weight
	case once && len(factors) < 2:
		s.add(rounded * float64(weight))
	case once && len(factors) == 2 && size > 1e-250 && size < 1e250: // what was rounded off is then a float too
		s.add(rounded * float64(weight))
		s.add(math.FMA(factors[0], factors[1], -rounded) * float64(weight))
	default:
		product := unrounded().SetInt64(weight)
		for _, factor := range factors {
			product.Mul(product, big.NewFloat(factor))
		}
		s.addRest(product)
	}
}

// finite returns the sum of the finite terms.
func (s *exactSum) finite() *big.Float {
	total := exactly(s.high)
	if total.Add(total, big.NewFloat(s.low)); s.rest != nil {
		total.Add(total, s.rest)
	}
	return total
}

func (s *exactSum) isFinite() bool { return s.nans == 0 && s.positive == 0 && s.negative == 0 }

func (s *exactSum) value() float64 {
	switch {
	case s.isFinite() && s.rest == nil:
		return s.high + s.low
	case s.isFinite():
		total, _ := s.finite().Float64()
		return total
	case s.nans != 0 || s.positive != 0 && s.negative != 0:
		return math.NaN()
	default:
		return math.Inf(int(s.positive - s.negative))
	}
}

// term is a product of inputs, each given by its place.
type term []int

// sums is a group's count of rows, and its exact sum of each term.
type sums struct {
	count int64
	of    []exactSum
}

// mean is that of a term.
func (s sums) mean(term int) float64 {
	if !s.of[term].isFinite() {
		return s.of[term].value()
	}
	return s.divided(s.of[term].finite(), 1)
}

// divided divides by a power of the count, and rounds.
func (s sums) divided(x *big.Float, power int) float64 {
	divisor := exactly(1)
	for range power {
		divisor.Mul(divisor, new(big.Float).SetInt64(s.count))
	}
	quotient, _ := new(big.Float).SetPrec(53).Quo(x, divisor).Float64()
	return quotient
}

// central returns the sum of the products of some distances from means. It is a polynomial in the count and the
// sums, each of whose parts is a coefficient, a power of the count, and terms.
func (s sums) central(degree int, parts ...[]int) float64 {
	total := unrounded()
	for _, part := range parts {
		product := exactly(float64(part[0]))
		for range part[1] {
			product.Mul(product, new(big.Float).SetInt64(s.count))
		}
		for _, term := range part[2:] {
			if !s.of[term].isFinite() {
				return math.NaN()
			}
			product.Mul(product, s.of[term].finite())
		}
		total.Add(total, product)
	}
	return s.divided(total, degree-1)
}

// spread is central for two distances. It takes the terms of each value, and of their product.
func (s sums) spread(a, b, product int) float64 {
	return s.central(2, []int{1, 1, product}, []int{-1, 0, a, b})
}

// byExactSums gives a plan whose partial form is numbers a Weighted form, which works those out from exact sums.
func byExactSums(plan Plan, terms []term, partial func(sums) []float64) Plan {
	inner := plan
	plan.Weighted = &Plan{
		Inputs: plan.Inputs + 1, Partial: []tuple.Type{tuple.Bytes}, Result: plan.Result,
		New: func() Accumulator { return &exactSums{inner: inner, terms: terms, partial: partial} },
	}
	return plan
}

func withExactSums(bind bindFunc, terms []term, partial func(sums) []float64) bindFunc {
	return func(args []Argument) (Plan, error) {
		plan, err := bind(args)
		return byExactSums(plan, terms, partial), err
	}
}

type exactSums struct {
	inner   Plan
	terms   []term
	partial func(sums) []float64

	counts statestore.Values[int64]
	totals statestore.Values[exactSum]
	rests  int // how many of them have one
}

func (a *exactSums) of(id int32) []exactSum { return a.totals.Of[int(id)*len(a.terms):][:len(a.terms)] }

func (a *exactSums) Grow(groups int) {
	a.counts.Grow(groups)
	a.totals.Grow(groups * len(a.terms))
}

func (a *exactSums) Add(selected Selection, inputs []*tuple.Vector, _ []int64) {
	var room [4]float64
	for i, row := range selected.Rows {
		id, weight := selected.IDs[i], inputs[len(inputs)-1].Ints[row]
		a.counts.Of[id] += weight
		for k, term := range a.terms {
			factors, total := room[:0], &a.of(id)[k]
			for _, input := range term {
				factors = append(factors, inputs[input].FloatAt(int(row)))
			}
			before := total.rest
			total.addProduct(factors, weight)
			a.countRest(before, total.rest)
		}
	}
}

func (a *exactSums) countRest(before, after *big.Float) {
	if before == nil && after != nil {
		a.rests++
	} else if before != nil && after == nil {
		a.rests--
	}
}

// Export gives the count, and for each sum its words, and its rest after the length of that.
func (a *exactSums) Export(ids []int32, partial []*tuple.Vector) {
	to := partial[0]
	for _, id := range ids {
		to.Data = binary.LittleEndian.AppendUint64(to.Data, uint64(a.counts.Of[id]))
		for _, total := range a.of(id) {
			var rest []byte
			if total.rest != nil {
				rest = total.rest.Append(nil, 'p', 0)
			}
			for _, word := range [...]uint64{
				math.Float64bits(total.high), math.Float64bits(total.low), uint64(total.nans), uint64(total.positive), uint64(total.negative), uint64(len(rest)),
			} {
				to.Data = binary.LittleEndian.AppendUint64(to.Data, word)
			}
			to.Data = append(to.Data, rest...)
		}
		to.EndBytes()
	}
}

func (a *exactSums) Merge(selected Selection, partial []*tuple.Vector) error {
	for i, row := range selected.Rows {
		id, form := selected.IDs[i], partial[0].BytesAt(int(row))
		next := func() (word uint64) {
			word, form = binary.LittleEndian.Uint64(form), form[8:]
			return word
		}
		a.counts.Of[id] += int64(next())
		for k := range a.terms {
			total := &a.of(id)[k]
			before := total.rest
			total.add(math.Float64frombits(next()))
			total.add(math.Float64frombits(next()))
			total.nans, total.positive, total.negative = total.nans+int64(next()), total.positive+int64(next()), total.negative+int64(next())
			if length := next(); length > 0 {
				rest, ok := new(big.Float).SetPrec(4 * uint(length)).SetString(string(form[:length]))
				if form = form[length:]; !ok {
					return errors.New("a saved sum is damaged")
				}
				total.addRest(rest)
			}
			a.countRest(before, total.rest)
		}
	}
	return nil
}

func (a *exactSums) Result(ids []int32, result *tuple.Vector, failed *expr.Failures) {
	form, inner, places := newVectors(a.inner.Partial), a.inner.New(), statestore.UpTo(len(ids))
	for _, id := range ids {
		numbers := make([]float64, len(form))
		if a.counts.Of[id] > 0 {
			numbers = a.partial(sums{a.counts.Of[id], a.of(id)})
		}
		for k, column := range form {
			if column.Type.Kind() == tuple.KindInt {
				column.Ints = append(column.Ints, int64(numbers[k]))
			} else {
				column.Floats = append(column.Floats, numbers[k])
			}
		}
	}
	inner.Grow(len(ids))
	_ = inner.Merge(Selection{places, places}, form) // sums of numbers cannot fail
	inner.Result(places, result, failed)
}

func (a *exactSums) Reset() {
	a.counts.Reset()
	a.totals.Reset()
	a.rests = 0
}

func (a *exactSums) Size() int {
	const restBytes = 128
	return a.counts.Size() + a.totals.Size() + a.rests*restBytes
}
