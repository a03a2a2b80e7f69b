package expr

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

func listSummaryFunctions() []function {
	summaries := listSummaries()
	bind := func(_ string, args []*node) (*node, error) {
		var names []string
		aggregate, _ := args[1].constantString()
		for _, f := range summaries {
			for _, name := range f.names {
				if names = append(names, strings.TrimPrefix(name, "list_")); strings.EqualFold(name, "list_"+aggregate) {
					return f.apply(slices.Delete(args, 1, 2))
				}
			}
		}
		return nil, suggest.Unknown("aggregate of a list", aggregate, names)
	}
	return append(summaries, define("list_aggregate list_aggr array_aggregate array_aggr", "The summary above that has the name, such as 'sum' for `list_sum`.",
		takes(aList, constantText("name")).more(anyValue).binds("value", bind)))
}

func listSummaries() []function {
	floats, bools := takes(someFloats), takes(typed(tuple.ListOf(tuple.Bool)))
	atPlace := func(place func(length int) int) form {
		return takes(aList).binds("value", givingElement(func(r *row) error {
			_, first, last := r.list(0)
			r.appendElement(r.out, 0, int64(place(last-first)))
			return nil
		}))
	}
	return []function{
		define("list_first", "The first element, even if it is null.", atPlace(func(int) int { return 0 })),
		define("list_last", "The last element, even if it is null.", atPlace(func(length int) int { return length - 1 })),
		define("list_any_value", "The first element that is not null.", takes(aList).binds("value", bindBestElement(func(int) bool { return false }))),
		define("list_bool_and", "Whether all are true.", bools.binds("bool", bindExtremeElement(-1))),
		define("list_bool_or", "Whether any is true.", bools.binds("bool", bindExtremeElement(1))),
		define("list_count", "How many elements are not null.", takes(aList).gives(tuple.Int, func(r *row) error {
			return r.putInt(int64(r.eachPresent(func(*tuple.Vector, int) {})))
		})),
		define("list_min", "The least element.", takes(aList).binds("value", bindExtremeElement(-1))),
		define("list_max", "The greatest element.", takes(aList).binds("value", bindExtremeElement(1))),
		define("list_sum", "The sum of the elements.", takes(aList).binds("number", bindListSum)),
		define("list_product", "The product of the elements.", floats.gives(tuple.Float, listProduct)),
		define("list_avg", "The mean of the elements.", floats.gives(tuple.Float, func(r *row) error { return r.putFloatSum(true) })),
		define("list_median", "The median of the elements.", floats.gives(tuple.Float, func(r *row) error {
			rows, values := r.presentRows(), r.args[0].Children[0].Floats
			if len(rows) == 0 {
				return r.putNull()
			}
			return r.putFloat(values[rows[(len(rows)-1)/2]]/2 + values[rows[len(rows)/2]]/2)
		})),
		define("list_var_samp list_variance", "The variance of a sample.", floats.gives(tuple.Float, listSpread(1, math.Abs))),
		define("list_var_pop", "The variance of a population.", floats.gives(tuple.Float, listSpread(0, math.Abs))),
		define("list_stddev_samp list_stddev", "The standard deviation of a sample.", floats.gives(tuple.Float, listSpread(1, math.Sqrt))),
		define("list_stddev_pop", "The standard deviation of a population.", floats.gives(tuple.Float, listSpread(0, math.Sqrt))),
		define("list_mode", "The commonest element; of those that tie, the first.", takes(aList).binds("value", givingElement(listMode))),
		define("list_histogram", "A map of each element to its count, in the order of the elements.", takes(aList).binds("map", bindListHistogram)),
		define("list_string_agg", "The same as `array_to_string`, but null if there is no element.",
			takes(aList).maybe(aString.named("separator")).binds("string", bindJoinElements)),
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
	return bindBestElement(func(order int) bool { return order == direction })
}

// bindBestElement asks of each element that is not null whether it beats the best so far, given how they compare.
func bindBestElement(beats func(order int) bool) bindFunc {
	return givingElement(func(r *row) error {
		best := -1
		r.eachPresent(func(elements *tuple.Vector, k int) {
			if best < 0 || beats(tuple.Compare(elements, k, elements, best)) {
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

func listProduct(r *row) error {
	product := 1.0
	if r.eachPresent(func(elements *tuple.Vector, k int) { product *= elements.Floats[k] }) == 0 {
		return r.putNull()
	}
	return r.putFloat(product)
}

// listSpread finishes the sum of squared distances from the mean, divided by so many less than the count.
func listSpread(less int, finish func(variance float64) float64) rowFunc {
	return func(r *row) error {
		var sum, squares float64
		count := r.eachPresent(func(elements *tuple.Vector, k int) { sum += elements.Floats[k] })
		if count <= less {
			return r.putNull()
		}
		r.eachPresent(func(elements *tuple.Vector, k int) {
			distance := elements.Floats[k] - sum/float64(count)
			squares += distance * distance
		})
		return r.putFloat(finish(squares / float64(count-less)))
	}
}

// eachDistinct visits, in order of value, the first row of each element that is not null. It reports whether there is one.
func (r *row) eachDistinct(visit func(k, count int)) bool {
	elements, rows := r.args[0].Children[0], r.presentRows()
	for from, to := 0, 0; from < len(rows); from = to {
		for to < len(rows) && tuple.Compare(elements, int(rows[from]), elements, int(rows[to])) == 0 {
			to++
		}
		visit(int(rows[from]), to-from)
	}
	return len(rows) > 0
}

func listMode(r *row) error {
	best, most := 0, 0
	if !r.eachDistinct(func(k, count int) {
		if count > most || count == most && k < best {
			best, most = k, count
		}
	}) {
		return r.putNull()
	}
	return r.putValue(r.args[0].Children[0], best)
}

func bindListHistogram(name string, args []*node) (*node, error) {
	return rowNode(name, tuple.MapOf(args[0].typ.Element(), tuple.Int), args, nullGivesNull, func(r *row) error {
		if !r.eachDistinct(func(k, count int) {
			appendValue(r.out.Keys(), r.args[0].Children[0], k)
			r.out.Values().Ints = append(r.out.Values().Ints, int64(count))
		}) {
			return r.putNull()
		}
		return r.putList()
	}), nil
}
