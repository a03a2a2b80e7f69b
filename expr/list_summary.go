package expr

import (
	"fmt"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/weirstream/weir/tuple"
)

func listSummaryFunctions() []function {
	floats := takes(typed(tuple.ListOf(tuple.Float)))
	return []function{
		define("list_count", "How many elements are not null.", takes(aList).gives(tuple.Int, func(r *row) error {
			return r.putInt(int64(r.eachPresent(func(*tuple.Vector, int) {})))
		})),
		define("list_min", "The least element.", takes(aList).binds("value", bindExtremeElement(-1))),
		define("list_max", "The greatest element.", takes(aList).binds("value", bindExtremeElement(1))),
		define("list_sum", "The sum of the elements.", takes(aList).binds("number", bindListSum)),
		define("list_avg", "The mean of the elements.", floats.gives(tuple.Float, func(r *row) error { return r.putFloatSum(true) })),
		define("list_median", "The median of the elements.", floats.gives(tuple.Float, func(r *row) error {
			rows, values := r.presentRows(), r.args[0].Children[0].Floats
			if len(rows) == 0 {
				return r.putNull()
			}
			return r.putFloat(values[rows[(len(rows)-1)/2]]/2 + values[rows[len(rows)/2]]/2)
		})),
	}
}

// eachPresent visits the first argument's elements that are not null, and counts them.
func (r *row) eachPresent(visit func(elements *tuple.Vector, k int)) (count int) {
	elements, first, last := r.list(0)
	for k := first; k < last; k++ {
		if !elements.IsNull(k) {
			visit(elements, k)
			count++
		}
	}
	return count
}

func bindExtremeElement(direction int) bindFunc {
	return givingElement(func(r *row) error {
		best := -1
		r.eachPresent(func(elements *tuple.Vector, k int) {
			if best < 0 || tuple.Compare(elements, k, elements, best) == direction {
				best = k
			}
		})
		if best < 0 {
			return r.putNull()
		}
		return r.putValue(r.args[0].Children[0], best)
	})
}

func bindListSum(name string, args []*node) (*node, error) {
	switch element := args[0].typ.Element(); element.Kind() {
	case tuple.KindInt:
		return rowNode(name, element, args, nullGivesNull, sumInts), nil
	case tuple.KindFloat:
		return rowNode(name, element, args, nullGivesNull, func(r *row) error { return r.putFloatSum(false) }), nil
	case tuple.KindDecimal:
		return rowNode(name, decimalType(tuple.MaxPrecision, element.Scale()), args, nullGivesNull, sumDecimals), nil
	default:
		return nil, fmt.Errorf("%s needs a list of numbers, but %s is %s", name, syntax.Abbreviate(args[0].text), args[0].typ)
	}
}

func sumInts(r *row) error {
	var sum tuple.Decimal
	if r.eachPresent(func(elements *tuple.Vector, k int) { sum = sum.Add(decimal128.FromI64(elements.Ints[k])) }) == 0 {
		return r.putNull()
	}
	return r.putChecked(decimalToInt(sum))
}

func sumDecimals(r *row) error {
	var sum tuple.Decimal
	fits := true
	count := r.eachPresent(func(elements *tuple.Vector, k int) {
		sum = sum.Add(elements.Decimals[k])
		fits = fits && sum.FitsInPrecision(tuple.MaxPrecision)
	})
	if count == 0 {
		return r.putNull()
	}
	return r.putDecimal(sum, fits)
}

func (r *row) putFloatSum(mean bool) error {
	var sum float64
	count := r.eachPresent(func(elements *tuple.Vector, k int) { sum += elements.Floats[k] })
	if count == 0 {
		return r.putNull()
	}
	if mean {
		sum /= float64(count)
	}
	return r.putFloat(sum)
}
