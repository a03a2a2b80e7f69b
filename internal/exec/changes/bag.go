// Package changes has what the operators that deal with changing rows share, and the two that the planner
// puts where such rows become plain ones.
//
// A changing stream stands for a table. Its rows have weights, and adding them up gives the table, so an
// operator need not care in which order they come. Only at the end of an epoch is the sum sure to be a
// state that the source has had. Operators that cannot pass a change straight on send theirs then.
package changes

import (
	"slices"
	"strconv"

	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Shape says what a bag keeps.
type Shape struct {
	// Keys are the types of its keys, by which it is shared out if it is Keyed. With Hashed it has none of its own.
	Keys          []tuple.Type
	Keyed, Hashed bool
	Ordered       bool
	Columns       []tuple.Field
	Meaning       string
}

// BagSpec declares a [statestore.Bag].
type BagSpec struct {
	state.Spec
	layout statestore.BagLayout
}

// Declare returns the spec of a bag.
func Declare(name string, shape Shape) BagSpec {
	var fields []tuple.Field
	if shape.Hashed {
		shape.Keys = []tuple.Type{tuple.Int}
	}
	for i, t := range shape.Keys {
		fields = append(fields, tuple.Field{Name: "$key" + strconv.Itoa(i), Type: t})
	}
	if shape.Ordered {
		fields = append(fields, tuple.Field{Name: "$order", Type: tuple.Bytes})
	}
	saved := UniquelyNamed(slices.Concat(fields, shape.Columns, []tuple.Field{{Name: "$count", Type: tuple.Int}, {Name: "$tally", Type: tuple.Int}}))
	spec := state.Spec{Name: name, Schema: saved, Keys: len(shape.Keys), Meaning: shape.Meaning}
	if shape.Keyed && len(shape.Keys) > 0 {
		spec.Scope = state.Keyed
	}
	return BagSpec{spec, statestore.BagLayout{Saved: saved, Keys: len(shape.Keys), Ordered: shape.Ordered, Hashed: shape.Hashed}}
}

// UniquelyNamed returns a schema of the fields, in which a name that is taken gains underscores.
func UniquelyNamed(fields []tuple.Field) *tuple.Schema {
	taken := map[string]bool{}
	for i := range fields {
		for taken[fields[i].Name] || fields[i].Name == "" {
			fields[i].Name += "_"
		}
		taken[fields[i].Name] = true
	}
	schema, _ := tuple.NewSchema(fields...) // it fails only for such names
	return schema
}

// TypesOf returns those of some columns.
func TypesOf(schema *tuple.Schema, columns []int) (types []tuple.Type) {
	for _, column := range columns {
		types = append(types, schema.Field(column).Type)
	}
	return types
}

// Bag is a [statestore.Bag] with the buffers of its instance.
type Bag struct {
	*statestore.Bag
	// Items are those of the rows that were last encoded.
	Items  *tuple.Vector
	hashed bool
}

// Open binds the bag, which keeps the used columns, or with nil all.
func (s BagSpec) Open(c operator.Context, used []bool) *Bag {
	s.layout.Used = used
	b := &Bag{statestore.NewBag(s.layout), tuple.NewVector(tuple.Bytes), s.layout.Hashed}
	c.Store().Bind(s.Name, b.Bag)
	return b
}

// Place encodes n rows into Items, and returns the ids of their keys.
func (b *Bag) Place(keys []*tuple.Vector, order *tuple.Vector, columns []*tuple.Vector, n int) []int32 {
	if b.Encode(b.Items, order, columns, n); b.hashed {
		return b.PinHashes(b.Items)
	}
	return b.Pin(keys, n)
}

// Apply adds rows by their weights.
func (b *Bag) Apply(keys []*tuple.Vector, order *tuple.Vector, rows *tuple.Batch) {
	b.AddAll(b.Place(keys, order, rows.Columns, rows.Len), b.Items, rows.Weights)
}

// Repeat replaces copies with each of some items that were taken, as often as its count says, whatever its sign. The bag
// gets back what goes beyond about most. It returns the copies.
func (b *Bag) Repeat(taken []int32, most int, copies []int32) []int32 {
	copies = copies[:0]
	for _, id := range taken {
		count := b.Count(id)
		size := max(count, -count)
		given := min(size, int64(max(most-len(copies), 1)))
		for range given {
			copies = append(copies, id)
		}
		if given < size {
			b.Add(b.KeyOf(id), b.Item(id), count-given*(count/size), 0)
		}
	}
	return copies
}

// Arriving returns the mode in which an aggregate, a top or a join takes an input.
func Arriving(tc *operator.Typecheck, port int) operator.Mode {
	if mode := tc.Inputs[port].Mode; mode != operator.Revised || !tc.KeepsOldRule("each early result counts as a further row") {
		return mode
	}
	return operator.AppendOnly
}
