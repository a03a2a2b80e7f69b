package expr

import (
	"errors"
	"slices"
	"strconv"

	"github.com/weirstream/weir/tuple"
)

// listSelectionFunctions make a list of some elements of others.
func listSelectionFunctions() []function {
	one := takes(aList)
	return []function{
		define("list_intersect array_intersect", "The first of each value that the second list has too, without nulls.",
			takes(aList, aList).binds("list", unified(keepingType(intersect)))),
		define("list_select array_select", "The elements at these positions, from 1; null where there is none.",
			takes(aList, typed(tuple.ListOf(tuple.Int))).binds("list", keepingType(selectPositions))),
		define("list_where array_where", "The elements at whose places the second list is true.",
			takes(aList, typed(tuple.ListOf(tuple.Bool))).binds("list", keepingType(selectWhere))),
		define("list_resize array_resize", "Cut to count elements, or filled with nulls or the value.",
			takes(aList, anInt.named("count")).maybe(anyValue).binds("list", bindResize)),
		define("array_pop_back", "Without the last element.", one.binds("list", keepingType(func(r *row) error { return r.putSlice(1, -2) }))),
		define("array_pop_front", "Without the first element.", one.binds("list", keepingType(func(r *row) error { return r.putSlice(2, -1) }))),
		define("list_zip array_zip", "A struct, with the fields `v1`, `v2` and so on, of the elements at each place. Shorter lists give nulls.",
			one.more(aList).binds("list", bindZip)),
	}
}

// putSlice gives the first argument's elements between two of SQL's positions.
func (r *row) putSlice(from, to int64) error {
	elements, first, last := r.list(0)
	start, end := sliceBounds(from, to, int64(last-first))
	r.out.Children[0].AppendRange(elements, first+int(start), first+int(end))
	return r.putList()
}

func sliceWithStep(r *row) error {
	from, to, step := r.int(1), r.int(2), clampIndex(r.int(3))
	if step == 0 {
		return errors.New("the step is 0")
	} else if step < 0 {
		from, to = to, from
	}
	elements, first, last := r.list(0)
	start, end := sliceBounds(from, to, int64(last-first))
	at := start
	if step < 0 {
		at = end - 1
	}
	for ; start <= at && at < end; at += step {
		appendValue(r.out.Children[0], elements, first+int(at))
	}
	return r.putList()
}

func intersect(r *row) error {
	have := r.args[0].Children[0]
	others, first, last := r.list(1)
	// The sorted rows of the second list follow those of the first in one buffer.
	n := len(r.distinctRows())
	r.order = others.AppendSortedRows(r.order, first, last)
	sorted := r.order[n:]
	r.order = slices.DeleteFunc(r.order[:n], func(i int32) bool {
		_, found := searchSorted(others, sorted, have, int(i))
		return !found
	})
	slices.Sort(r.order)
	return r.putOrdered()
}

// searchSorted looks for row i of wanted among some rows of values, which are in order.
func searchSorted(values *tuple.Vector, sorted []int32, wanted *tuple.Vector, i int) (at int, found bool) {
	return slices.BinarySearchFunc(sorted, i, func(k int32, i int) int { return tuple.Compare(values, int(k), wanted, i) })
}

// appendElement appends to out the element of argument k that is at a place from 0, or null if there is none.
func (r *row) appendElement(out *tuple.Vector, k int, place int64) {
	if elements, first, last := r.list(k); !r.isNull(k) && place >= 0 && place < int64(last-first) {
		appendValue(out, elements, first+int(place))
	} else {
		out.AppendNull()
	}
}

var errNullSelector = errors.New("the second list has a null")

func selectPositions(r *row) error {
	positions, first, last := r.list(1)
	out := r.out.Children[0]
	most := out.Size() + r.args[0].RangeSize(r.i, r.i+1) + MaxGrowth
	for k := first; k < last; k++ {
		if positions.IsNull(k) {
			return errNullSelector
		}
		if r.appendElement(out, 0, clampIndex(positions.Ints[k])-1); out.Size() > most {
			return errGrowth
		}
	}
	return r.putList()
}

func selectWhere(r *row) error {
	mask, first, last := r.list(1)
	for k := first; k < last; k++ {
		if mask.IsNull(k) {
			return errNullSelector
		} else if mask.Bools[k] {
			r.appendElement(r.out.Children[0], 0, int64(k-first))
		}
	}
	return r.putList()
}

func bindResize(name string, args []*node) (*node, error) {
	if len(args) < 3 {
		args = append(args, untypedNull())
	}
	var err error
	if args[2], err = castNode(args[2], args[0].typ.Element(), false); err != nil {
		return nil, err
	}
	return rowNode(name, args[0].typ, args, seesNulls, func(r *row) error {
		switch {
		case r.isNull(0):
			return r.putNull()
		case r.isNull(1):
			return r.putList()
		case r.int(1) < 0:
			return errors.New("the count is negative")
		}
		elements, first, last := r.list(0)
		kept := min(r.int(1), int64(last-first))
		r.out.Children[0].AppendRange(elements, first, first+int(kept))
		return r.putRepeated(r.args[2], r.i, r.i+1, r.int(1)-kept)
	}), nil
}

// putRepeated ends a list with some rows of a vector, so many times over.
func (r *row) putRepeated(source *tuple.Vector, from, to int, times int64) error {
	if from == to {
		return r.putList()
	} else if times > int64(MaxGrowth/source.RangeSize(from, to))+1 {
		return errGrowth
	}
	for range times {
		r.out.Children[0].AppendRange(source, from, to)
	}
	return r.putList()
}

func repeatList(r *row) error {
	elements, first, last := r.list(0)
	return r.putRepeated(elements, first, last, r.int(1))
}

// placeNames are the names of the fields of a row, which has none of its own.
func placeNames(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = "v" + strconv.Itoa(i+1)
	}
	return names
}

func bindZip(name string, args []*node) (*node, error) {
	fields := make([]tuple.Field, len(args))
	for k, name := range placeNames(len(args)) {
		fields[k] = tuple.Field{Name: name, Type: args[k].typ.Element()}
	}
	element, err := tuple.StructOf(fields...)
	if err != nil {
		return nil, err
	}
	return rowNode(name, tuple.ListOf(element), args, seesNulls, func(r *row) error {
		longest := 0
		for k := range r.args {
			if _, first, last := r.list(k); !r.isNull(k) {
				longest = max(longest, last-first)
			}
		}
		for k, field := range r.out.Children[0].Children {
			for place := range int64(longest) {
				r.appendElement(field, k, place)
			}
		}
		return r.putList()
	}), nil
}
