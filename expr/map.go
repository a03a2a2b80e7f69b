package expr

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/tuple"
)

func mapFunctions() []function {
	one := takes(aMap)
	return []function{
		define("map", "A map of each key to the value at its place, as with `map {'a': 1}`. A null or repeated key fails.",
			takes(aList.named("keys"), aList.named("values")).binds("map", bindMap), takes().binds("map", bindEmptyMap)),
		define("map_from_entries", "A map of a list of structs, each of a key and a value.", takes(aList).binds("map", bindMapFromEntries)),
		define("map_entries", "A list of structs with the fields `key` and `value`.",
			one.binds("list", func(_ string, args []*node) (*node, error) { return asList(args[0]), nil })),
		define("map_keys", "The keys.", one.binds("list", bindMapPart(tuple.Type.Key, (*tuple.Vector).Keys))),
		define("map_values", "The values.", one.binds("list", bindMapPart(tuple.Type.Value, (*tuple.Vector).Values))),
		define("map_extract_value", "The key's value, as with `m[key]`; null if there is no such key.", valueByKey()),
		define("map_extract element_at", "A list of the key's value, which is empty if there is no such key.",
			takes(aMap, aKey).binds("list", bindLookup(func(m tuple.Type) tuple.Type { return tuple.ListOf(m.Value()) }, putValueInList))),
		define("map_contains", "Whether it has the key, as with `key in m`.", mapContains()),
		define("map_contains_value", "Whether any key has the value.", takes(aMap, anyValue).binds("bool", bindContainsValue)),
		define("map_contains_entry", "Whether it has the key with that value.", takes(aMap, aKey, anyValue).binds("bool", bindContainsEntry)),
		define("cardinality", "The number of entries.", one.gives(tuple.Int, listLength)),
		define("map_concat", "The maps merged. A key takes its last value, and a null map is left out.",
			one.more(aMap).binds("map", unified(bindMapConcat))),
	}
}

var errMapLengths = errors.New("the lists of keys and of values differ in length")

func bindMap(name string, args []*node) (*node, error) {
	shape := tuple.MapOf(args[0].shape().Element(), args[1].shape().Element())
	n := rowNode(name, tuple.MapOf(args[0].typ.Element(), args[1].typ.Element()), args, nullGivesNull, func(r *row) error {
		r.out.Keys().AppendRange(r.list(0))
		if r.out.Values().AppendRange(r.list(1)); r.out.Keys().Len() != r.out.Values().Len() {
			return errMapLengths
		}
		return r.out.EndMap()
	})
	n.loose = shape
	return n, nil
}

func bindEmptyMap(name string, _ []*node) (*node, error) {
	empty, err := bindListValue("", nil)
	if err != nil {
		return nil, err
	}
	return bindMap(name, []*node{empty, empty})
}

func bindMapFromEntries(name string, args []*node) (*node, error) {
	entry := args[0].typ.Element()
	if args[0].shape().Element().Equal(untyped) {
		return castNode(args[0], tuple.MapOf(entry, entry), false)
	}
	if entry.Kind() != tuple.KindStruct || len(entry.Fields()) != 2 {
		return nil, fmt.Errorf("%s needs a list of structs with two fields, but %s is %s", name, syntax.Abbreviate(args[0].text), args[0].typ)
	}
	return rowNode(name, tuple.MapOf(entry.Fields()[0].Type, entry.Fields()[1].Type), args, nullGivesNull, func(r *row) error {
		r.out.Children[0].AppendRange(r.list(0))
		return r.out.EndMap()
	}), nil
}

// asList returns the entries of a map, and anything else as it is.
func asList(n *node) *node {
	if !n.typ.IsMap() {
		return n
	}
	return mapView("map_entries", n, n.typ.Element(), func(m *tuple.Vector) *tuple.Vector { return m.Children[0] })
}

func asLists(nodes []*node) []*node {
	for i, n := range nodes {
		nodes[i] = asList(n)
	}
	return nodes
}

func bindMapPart(element func(tuple.Type) tuple.Type, part func(*tuple.Vector) *tuple.Vector) bindFunc {
	return func(name string, args []*node) (*node, error) {
		return mapView(name, args[0], element(args[0].typ), part), nil
	}
}

// mapView returns lists that share the memory of a part of some maps.
func mapView(name string, m *node, element tuple.Type, part func(*tuple.Vector) *tuple.Vector) *node {
	args, result := []*node{m}, tuple.ListOf(element)
	return operation(callText(name, args), result, args, func(steps []step) step {
		view := tuple.NewVector(result)
		return func(f *frame, skip tuple.Bitmap) *tuple.Vector {
			maps := steps[0](f, skip)
			view.Nulls, view.Offsets, view.Children[0] = maps.Nulls, maps.Offsets, part(maps)
			return view
		}
	})
}

func valueByKey() form {
	return takes(aMap, aKey).binds("value", bindLookup(tuple.Type.Value, func(r *row, maps *tuple.Vector, entry int) error {
		if entry < 0 {
			return r.putNull()
		}
		return r.putValue(maps.Values(), entry)
	}))
}

func putValueInList(r *row, maps *tuple.Vector, entry int) error {
	if entry >= 0 {
		appendValue(r.out.Children[0], maps.Values(), entry)
	}
	return r.putList()
}

func mapContains() form {
	return takes(aMap, aKey).binds("bool", bindLookup(func(tuple.Type) tuple.Type { return tuple.Bool },
		func(r *row, _ *tuple.Vector, entry int) error {
			if r.isNull(len(r.args) - 1) {
				return r.putNull()
			}
			return r.putBool(entry >= 0)
		}))
}

// bindLookup binds a function of a map and a key. Put is given the key's entry, or -1, and finds the key as its last argument.
func bindLookup(result func(m tuple.Type) tuple.Type, put func(r *row, maps *tuple.Vector, entry int) error) bindFunc {
	return func(name string, args []*node) (*node, error) {
		if err := unifyWithKeys(args); err != nil {
			return nil, err
		}
		if !args[0].isConstant(tuple.KindList) {
			return rowNode(name, result(args[0].typ), args, seesNulls, func(r *row) error {
				if r.isNull(0) {
					return r.putNull()
				}
				return put(r, r.args[0], r.entryOfKey())
			}), nil
		}
		// A constant map is a table to look things up in, so it is sorted once and not copied for each row.
		table := args[0].value
		sorted := table.Keys().AppendSortedRows(nil, 0, table.Offsets[1])
		return kernelNode(callText(name, args), result(table.Type), args[1:], seesNulls, eachRow(func(r *row) error {
			at, found := searchSorted(table.Keys(), sorted, r.args[0], r.i)
			if !found {
				return put(r, table, -1)
			}
			return put(r, table, int(sorted[at]))
		})), nil
	}
}

// unifyWithKeys casts the first two arguments, a map and a key, so that their keys have one type.
func unifyWithKeys(args []*node) (err error) {
	m := args[0]
	if args[1], err = likePartOf(m, "a key", m.shape().Key(), args[1]); err == nil {
		args[0], err = castNode(m, tuple.MapOf(args[1].typ, m.typ.Value()), false)
	}
	return err
}

// entryOfKey returns where the second argument is among the keys of the first, or else -1.
func (r *row) entryOfKey() int {
	_, first, last := r.list(0)
	return indexOf(r.args[0].Keys(), first, last, r.args[1], r.i)
}

func bindContainsValue(_ string, args []*node) (*node, error) {
	args[0] = mapView("map_values", args[0], args[0].typ.Value(), (*tuple.Vector).Values)
	return listContains().bind("list_contains", args)
}

func bindContainsEntry(name string, args []*node) (*node, error) {
	err := unifyWithKeys(args)
	if err != nil {
		return nil, err
	}
	m := args[0]
	if args[2], err = likePartOf(m, "a value", m.typ.Value(), args[2]); err != nil {
		return nil, err
	}
	if args[0], err = castNode(m, tuple.MapOf(m.typ.Key(), args[2].typ), false); err != nil {
		return nil, err
	}
	return rowNode(name, tuple.Bool, args, seesNulls, func(r *row) error {
		if r.isNull(0) {
			return r.putNull()
		}
		entry := r.entryOfKey()
		return r.putBool(entry >= 0 && tuple.Compare(r.args[0].Values(), entry, r.args[2], r.i) == 0)
	}), nil
}

func bindMapConcat(name string, args []*node) (*node, error) {
	t := args[0].typ
	return kernelNode(callText(name, args), t, args, seesNulls, func() kernel {
		merger := mapMerger{all: tuple.NewVector(t)}
		return eachRow(merger.merge)()
	}), nil
}

// mapMerger holds the buffers of map_concat.
type mapMerger struct {
	all  *tuple.Vector // of maps; it has no row, but the entries of every argument
	last []int32       // by entry: the last one of its key if it is the first, or else -1
}

func (m *mapMerger) merge(r *row) error {
	m.all.Reset()
	present := false
	for k := range r.args {
		if !r.isNull(k) {
			m.all.Children[0].AppendRange(r.list(k))
			present = true
		}
	}
	if !present {
		return r.putNull()
	}
	keys, first := m.all.Keys(), int32(-1)
	r.order = keys.AppendSortedRows(r.order[:0], 0, keys.Len())
	resize(&m.last, keys.Len())
	for _, entry := range r.order {
		if m.last[entry] = -1; first < 0 || tuple.Compare(keys, int(first), keys, int(entry)) != 0 {
			first = entry
		}
		m.last[first] = entry
	}
	for entry, last := range m.last {
		if last >= 0 {
			appendValue(r.out.Keys(), keys, entry)
			appendValue(r.out.Values(), m.all.Values(), int(last))
		}
	}
	return r.putList()
}
