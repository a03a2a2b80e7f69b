package tuple

import (
	"errors"
	"slices"
)

// MapOf returns map<key, value>. A map is a list of struct<key, value> entries in which no key is
// null or repeated. Its kind is [KindList], so code that knows nothing of maps sees those entries.
func MapOf(key, value Type) Type {
	t := ListOf(Type{kind: KindStruct, children: []Field{{"key", key}, {"value", value}}})
	t.isMap = true
	return t
}

// IsMap reports whether t is a map.
func (t Type) IsMap() bool { return t.isMap }

// Key returns the type of a map's keys.
func (t Type) Key() Type { return t.Element().children[0].Type }

// Value returns the type of a map's values.
func (t Type) Value() Type { return t.Element().children[1].Type }

// WithElement returns a list of another element, or a map of other entries if t is a map.
func (t Type) WithElement(element Type) Type {
	if t.isMap {
		return MapOf(element.children[0].Type, element.children[1].Type)
	}
	return ListOf(element)
}

// Keys returns the keys of all rows of a map vector, which its Offsets index.
func (v *Vector) Keys() *Vector { return v.Children[0].Children[0] }

// Values returns the values of all rows of a map vector, which its Offsets index.
func (v *Vector) Values() *Vector { return v.Children[0].Children[1] }

var (
	errNullKey     = errors.New("a key of the map is null")
	errRepeatedKey = errors.New("the map has the same key twice")
)

// EndMap adds a row made of what was appended to Keys and Values since the last row.
// After an error the caller must drop that row with [Vector.Truncate].
func (v *Vector) EndMap() error {
	v.EndList()
	return v.CheckMap(v.Len() - 1)
}

// CheckMap returns an error if a row of a map vector has a null key or a repeated one.
func (v *Vector) CheckMap(row int) error {
	keys, from, to := v.Keys(), v.Offsets[row], v.Offsets[row+1]
	for i := from; i < to; i++ {
		if v.Children[0].IsNull(i) || keys.IsNull(i) {
			return errNullKey
		}
	}
	var few [32]int32
	sorted := keys.AppendSortedRows(few[:0], from, to)
	for i := 1; i < len(sorted); i++ {
		if Compare(keys, int(sorted[i-1]), keys, int(sorted[i])) == 0 {
			return errRepeatedKey
		}
	}
	return nil
}

// AppendSortedRows appends the numbers from up to to, in the order that [Compare] gives those rows. Equal rows keep their order.
func (v *Vector) AppendSortedRows(rows []int32, from, to int) []int32 {
	start := len(rows)
	for i := from; i < to; i++ {
		rows = append(rows, int32(i))
	}
	slices.SortStableFunc(rows[start:], func(a, b int32) int { return Compare(v, int(a), v, int(b)) })
	return rows
}
