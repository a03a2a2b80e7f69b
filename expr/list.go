package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/tuple"
)

func listFunctions() []function {
	index, from, to := anInt.named("index"), anInt.named("from"), anInt.named("to")
	one, two := takes(aList), takes(aList, aList)
	order, nulls := constantText("order"), constantText("nulls")
	return []function{
		define("list_value list_pack array_value", "A list of the arguments, as with `[a, b]`.", takes().more(anyValue).binds("list", bindListValue)),
		define("list_extract list_element array_extract", "An element, from 1, or from the end if negative, as with `x[i]`.",
			takes(aList, index).binds("value", givingElement(element)),
			takes(aString, index).gives(tuple.String, func(r *row) error { return r.putCharacters(r.int(1), r.int(1)) }),
			fieldByName(), jsonByIndex(aJSON, tuple.JSON), jsonByPath(aJSON, tuple.JSON), valueByKey()),
		define("list_slice array_slice", "The elements between two positions, ends included, as with `x[from:to]`.",
			takes(aList, from, to).maybe(anInt.named("step")).binds("list", keepingType(func(r *row) error {
				if r.has(3) {
					return sliceWithStep(r)
				}
				return r.putSlice(r.int(1), r.int(2))
			})),
			takes(aString, from, to).gives(tuple.String, func(r *row) error { return r.putCharacters(r.int(1), r.int(2)) })),
		define("list_contains list_has array_contains array_has", "Whether the value is an element, as with `value in list`.", listContains()),
		define("list_position list_indexof array_position array_indexof", "Where the value first is, from 1; else null.",
			takes(aList, anyValue).binds("int", unifiedWithElements(1, bindListPosition))),
		define("list_has_any array_has_any", "Whether they share an element, as with `&&`.", two.binds("bool", unified(bindOverlap(true)))),
		define("list_has_all array_has_all", "Whether the first has every element of the second.", two.binds("bool", unified(bindOverlap(false)))),
		define("list_concat list_cat array_concat array_cat", "The lists joined; a null one is left out.", one.more(aList).binds("list", unified(bindListConcat))),
		define("list_append array_append array_push_back", "With the value at the end.", takes(aList, anyValue).binds("list", bindAddElement(1))),
		define("list_prepend array_prepend", "With the value at the start.", takes(anyValue, aList).binds("list", bindAddElement(0))),
		define("array_push_front", "The same, with the list first.", takes(aList, anyValue).binds("list", func(name string, args []*node) (*node, error) {
			return bindAddElement(0)(name, []*node{args[1], args[0]})
		})),
		define("list_reverse array_reverse", "In reverse order.", one.binds("list", keepingType(func(r *row) error {
			slices.Reverse(r.elementRows())
			return r.putOrdered()
		}))),
		define("list_sort array_sort", "Sorted. The order is 'asc' or 'desc', and nulls is 'nulls last' or 'nulls first'; the first are the defaults.",
			one.maybe(order, nulls).binds("list", bindSort)),
		define("list_reverse_sort array_reverse_sort", "Sorted from the greatest.", one.maybe(nulls).binds("list", bindReverseSort)),
		define("list_grade_up array_grade_up grade_up", "The positions of the elements, in the order that sorts them.",
			one.gives(tuple.ListOf(tuple.Int), gradeUp)),
		define("list_distinct array_distinct", "The first of each value, without nulls.", one.binds("list", keepingType(func(r *row) error {
			slices.Sort(r.distinctRows())
			return r.putOrdered()
		}))),
		define("list_unique array_unique", "How many different values it has, without nulls.", one.gives(tuple.Int, func(r *row) error {
			return r.putInt(int64(len(r.distinctRows())))
		})),
		define("flatten", "A list of lists as one list.", one.binds("list", bindFlatten)),
		define("range", "The ints from start (0) up to stop, in steps (of 1), or the timestamps.", rangeForms(false)...),
		define("generate_series", "The same, with stop included.", rangeForms(true)...),
		define("array_to_string", "The elements that are not null, as text with a separator (a comma) between them.",
			one.maybe(aString.named("separator")).binds("string", bindJoinElements)),
	}
}

func bindListValue(_ string, args []*node) (*node, error) {
	shape, err := commonShape(args)
	if err != nil {
		return nil, err
	}
	if args, err = unify(args); err != nil {
		return nil, err
	}
	n := kernelNode("["+joinTexts(args)+"]", tuple.ListOf(settle(shape)), args, seesNulls, eachRow(func(r *row) error {
		for _, arg := range r.args {
			appendValue(r.out.Children[0], arg, r.i)
		}
		return r.putList()
	}))
	if len(args) == 0 {
		n = evaluate(n)
	}
	n.loose = tuple.ListOf(shape)
	return n, nil
}

func element(r *row) error {
	elements, first, last := r.list(0)
	if start, end := sliceBounds(r.int(1), r.int(1), int64(last-first)); start < end {
		return r.putValue(elements, first+int(start))
	}
	return r.putNull()
}

// sliceBounds turns SQL's positions, which include both ends, into Go's.
func sliceBounds(from, to, length int64) (start, end int64) {
	if from < 0 {
		from += length + 1
	}
	if to < 0 {
		to += length + 1
	}
	start = min(max(from, 1)-1, length)
	return start, min(max(to, start), length)
}

func (r *row) putCharacters(from, to int64) error {
	start, end := sliceBounds(from, to, runeCount(r.string(0)))
	return r.putString(runeSlice(r.string(0), start, end))
}

// unifiedWithElements gives bind a list, and a value that is argument k, in the common type of
// the value and the elements.
func unifiedWithElements(k int, bind bindFunc) bindFunc {
	return func(name string, args []*node) (*node, error) {
		var err error
		list := args[1-k]
		if args[k], err = likePartOf(list, "an element", list.shape().Element(), args[k]); err != nil {
			return nil, err
		}
		if args[1-k], err = castNode(list, tuple.ListOf(args[k].typ), false); err != nil {
			return nil, err
		}
		return bind(name, args)
	}
}

func listContains() form {
	return takes(aList, anyValue).binds("bool", unifiedWithElements(1, func(name string, args []*node) (*node, error) {
		if args[0].isConstant(tuple.KindList) {
			return inSetNode(callText(name, args), args[1], args[0].value.Children[0], false), nil
		}
		return rowNode(name, tuple.Bool, args, nullGivesNull, func(r *row) error { return r.putBool(r.positionInList() > 0) }), nil
	}))
}

func bindListPosition(name string, args []*node) (*node, error) {
	return rowNode(name, tuple.Int, args, seesNulls, func(r *row) error {
		if position := r.positionInList(); position > 0 && !r.isNull(0) {
			return r.putInt(position)
		}
		return r.putNull()
	}), nil
}

// positionInList returns where the second argument is in the first, from 1, or else 0.
func (r *row) positionInList() int64 {
	elements, first, last := r.list(0)
	return int64(max(0, indexOf(elements, first, last, r.args[1], r.i)-first+1))
}

// indexOf returns the first of some rows that equals row i of wanted, or else -1.
func indexOf(values *tuple.Vector, first, last int, wanted *tuple.Vector, i int) int {
	for k := first; k < last; k++ {
		if tuple.Compare(values, k, wanted, i) == 0 {
			return k
		}
	}
	return -1
}

func listLength(r *row) error {
	_, first, last := r.list(0)
	return r.putInt(int64(last - first))
}

// bindOverlap stops at the first element of the second list whose presence in the first is deciding.
func bindOverlap(deciding bool) bindFunc {
	return func(name string, args []*node) (*node, error) {
		return rowNode(name, tuple.Bool, args, nullGivesNull, func(r *row) error {
			sorted, have := r.distinctRows(), r.args[0].Children[0]
			wanted, first, last := r.list(1)
			for k := first; k < last; k++ {
				_, found := searchSorted(have, sorted, wanted, k)
				if found == deciding && !wanted.IsNull(k) {
					return r.putBool(deciding)
				}
			}
			return r.putBool(!deciding)
		}), nil
	}
}

func bindListConcat(name string, args []*node) (*node, error) {
	return rowNode(name, args[0].typ, args, seesNulls, concatLists), nil
}

func concatLists(r *row) error {
	for k := range r.args {
		if !r.isNull(k) {
			r.out.Children[0].AppendRange(r.list(k))
		}
	}
	return r.putList()
}

// bindAddElement binds a function whose argument k is the new element, and stands where it goes.
func bindAddElement(k int) bindFunc {
	return unifiedWithElements(k, func(_ string, args []*node) (*node, error) {
		var err error
		if args[k], err = bindListValue("", []*node{args[k]}); err != nil {
			return nil, err
		}
		return unified(bindListConcat)("list_concat", args)
	})
}

// elementRows sets r.order to the rows of the first argument's elements.
func (r *row) elementRows() []int32 {
	_, first, last := r.list(0)
	for i := range resize(&r.order, last-first) {
		r.order[i] = int32(first + i)
	}
	return r.order
}

// sortedRows is elementRows in a stable order, ascending if direction is 1, with nulls last.
func (r *row) sortedRows(direction int) []int32 {
	elements := r.args[0].Children[0]
	slices.SortStableFunc(r.elementRows(), func(a, b int32) int {
		order := tuple.Compare(elements, int(a), elements, int(b))
		if elements.IsNull(int(a)) || elements.IsNull(int(b)) {
			return order
		}
		return direction * order
	})
	return r.order
}

// presentRows is sortedRows without the nulls.
func (r *row) presentRows() []int32 {
	r.order = slices.DeleteFunc(r.sortedRows(1), func(i int32) bool { return r.args[0].Children[0].IsNull(int(i)) })
	return r.order
}

// distinctRows is presentRows with only the first of equal values.
func (r *row) distinctRows() []int32 {
	elements := r.args[0].Children[0]
	r.order = slices.CompactFunc(r.presentRows(), func(a, b int32) bool { return tuple.Compare(elements, int(a), elements, int(b)) == 0 })
	return r.order
}

// putOrdered gives the first argument's elements at the rows in r.order.
func (r *row) putOrdered() error {
	r.out.Children[0].AppendRows(r.args[0].Children[0], r.order)
	return r.putList()
}

func sorting(direction int, nullsFirst bool) rowFunc {
	return func(r *row) error {
		elements, sorted := r.args[0].Children[0], r.sortedRows(direction)
		for k := len(sorted); nullsFirst && k > 0 && elements.IsNull(int(sorted[k-1])); k-- {
			r.out.Children[0].AppendNull()
			r.order = sorted[:k-1]
		}
		return r.putOrdered()
	}
}

func bindSort(name string, args []*node) (*node, error) {
	direction, err := chosenWord(args, 1, "asc", "desc")
	if err != nil {
		return nil, err
	}
	nulls, err := chosenWord(args, 2, "nulls last", "nulls first")
	if err != nil {
		return nil, err
	}
	return keepingType(sorting(1-2*direction, nulls == 1))(name, args)
}

func bindReverseSort(name string, args []*node) (*node, error) {
	nulls, err := chosenWord(args, 1, "nulls last", "nulls first")
	if err != nil {
		return nil, err
	}
	return keepingType(sorting(-1, nulls == 1))(name, args)
}

// chosenWord returns 1 if the constant argument k is the other word, and 0 if it is the usual one or missing.
func chosenWord(args []*node, k int, usual, other string) (int, error) {
	if k >= len(args) {
		return 0, nil
	}
	spelled, _ := args[k].constantString()
	if i := slices.Index([]string{usual, other}, strings.ToLower(spelled)); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("the order must be '%s' or '%s', not %s", usual, other, args[k].text)
}

func gradeUp(r *row) error {
	_, first, _ := r.list(0)
	for _, k := range r.sortedRows(1) {
		r.out.Children[0].Ints = append(r.out.Children[0].Ints, int64(int(k)-first+1))
	}
	return r.putList()
}

func bindFlatten(name string, args []*node) (*node, error) {
	if args[0].typ.Element().Kind() != tuple.KindList {
		return nil, fmt.Errorf("flatten needs a list of lists, but %s is %s", syntax.Abbreviate(args[0].text), args[0].typ)
	}
	return rowNode(name, args[0].typ.Element(), args, nullGivesNull, func(r *row) error {
		lists, first, last := r.list(0)
		for k := first; k < last; k++ {
			if !lists.IsNull(k) {
				r.out.Children[0].AppendRange(lists.Children[0], lists.Offsets[k], lists.Offsets[k+1])
			}
		}
		return r.putList()
	}), nil
}

func bindJoinElements(name string, args []*node) (*node, error) {
	var err error
	if len(args) == 1 {
		args = append(args, stringConstant(","))
	}
	if args[0], err = castNode(args[0], stringList, false); err != nil {
		return nil, err
	}
	return rowNode(name, tuple.String, args, nullGivesNull, func(r *row) error {
		elements, first, last := r.list(0)
		if (last-first-1)*len(r.string(1)) > MaxGrowth {
			return errGrowth
		}
		data, started := r.out.Data, false
		for k := first; k < last; k++ {
			if !elements.IsNull(k) {
				data, started = append(appendSeparator(data, started, r.string(1)), elements.BytesAt(k)...), true
			}
		}
		if !started && name == "list_string_agg" {
			return r.putNull()
		}
		return r.putData(data)
	}), nil
}
