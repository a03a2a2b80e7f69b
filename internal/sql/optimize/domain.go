package optimize

import (
	"math"

	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
)

// domain is the distinct values of the outer columns that a subquery reads. The subquery is joined
// with it at the bottom, keeps each value's rows apart on the way up, and is then joined back to
// the outer rows. This is the method of Neumann and Kemper, "Unnesting Arbitrary Queries".
type domain struct {
	*optimizer
	outer   logical.Set
	columns []logical.Column // the same, in order
	values  *logical.Shared
	keys    []logical.Definition
	offset  int
}

func (o *optimizer) joinOnDomain(j *logical.Join, outer logical.Set) {
	d := domain{optimizer: o, outer: outer, columns: outer.Sorted(), offset: j.Offset}
	rows := &logical.Shared{Name: "the outer rows", Input: j.Left}
	left, source := &logical.Ref{Shared: rows}, &logical.Ref{Shared: rows}
	for _, column := range j.Left.Columns() {
		left.Output = append(left.Output, logical.Definition{Column: column, Value: column.Ref()})
	}
	for _, column := range d.columns {
		read := o.Define(column.Ref())
		source.Output, d.keys = append(source.Output, read), append(d.keys, o.Define(read.Ref()))
	}
	d.values = &logical.Shared{Name: "their distinct values", Input: &logical.Aggregate{Unary: logical.Reading(source, j.Offset), Keys: d.keys}}
	right, inner := d.push(j.Right)
	j.Left, j.Right = left, right
	for _, column := range d.columns {
		j.On = append(j.On, logical.Same(column.Ref(), inner[column.ID]))
	}
}

// read returns the values, and which of their columns stands for each outer one.
func (d domain) read() (logical.Node, logical.Substitution) {
	ref, inner := &logical.Ref{Shared: d.values}, logical.Substitution{}
	for i, key := range d.keys {
		own := d.Define(key.Ref())
		own.Table = "outer " + own.Table
		ref.Output, inner[d.columns[i].ID] = append(ref.Output, own), own.Ref()
	}
	return ref, inner
}

func (d domain) list(inner logical.Substitution) (columns []*logical.Expr) {
	for _, column := range d.columns {
		columns = append(columns, inner[column.ID])
	}
	return columns
}

func (d domain) same(a, b logical.Substitution) (conditions []*logical.Expr) {
	for _, column := range d.columns {
		conditions = append(conditions, logical.Same(a[column.ID], b[column.ID]))
	}
	return conditions
}

// define returns new columns for the outer ones.
func (d domain) define(value func(id int) *logical.Expr) (definitions []logical.Definition, inner logical.Substitution) {
	inner = logical.Substitution{}
	for _, column := range d.columns {
		own := d.Define(value(column.ID))
		definitions, inner[column.ID] = append(definitions, own), own.Ref()
	}
	return definitions, inner
}

// push returns a node's rows for every value, and the columns that say which that is.
func (d domain) push(node logical.Node) (_ logical.Node, inner logical.Substitution) {
	if !readsAny(node, d.outer) {
		values, inner := d.read()
		return &logical.Join{Kind: logical.Inner, Left: node, Right: values, Offset: d.offset}, inner
	}
	switch n := node.(type) {
	case *logical.Union:
		return d.pushIntoUnion(n)
	case *logical.Join:
		return d.pushIntoJoin(n)
	case *logical.Limit:
		return d.push(d.numbered(n))
	}
	input := node.Inputs()[0]
	*input, inner = d.push(*input)
	logical.Rewrite(node, inner.In)
	switch n := node.(type) {
	case *logical.Over:
		n.PartitionBy = append(n.PartitionBy, d.list(inner)...)
	case *logical.Windowed:
		n.Keys = append(n.Keys, d.list(inner)...)
	case *logical.Aggregate:
		keys, grouped := d.define(func(id int) *logical.Expr { return inner[id] })
		if n.Keys = append(n.Keys, keys...); len(n.Keys) > len(keys) {
			return n, grouped
		}
		values, inner := d.read()
		all := &logical.Join{Kind: logical.Left, Left: values, Right: n, On: d.same(inner, grouped), Offset: d.offset}
		return logical.Extend(all, d.FillEmpty(n)...), inner
	}
	return node, inner
}

// numbered returns a limit as a condition on row numbers, which can then be counted for each value.
func (d domain) numbered(n *logical.Limit) logical.Node {
	var order []syntax.OrderKey
	if sorted, ok := n.Input.(*logical.Sort); ok {
		n.Input, order = sorted.Input, sorted.Keys
	}
	over, number := d.NumberRows(n.Unary, nil, order)
	conditions := []*logical.Expr{logical.Call(">", number.Ref(), logical.Int(n.Skip))}
	if n.Count != logical.All && n.Count <= math.MaxInt64-n.Skip {
		conditions = append(conditions, logical.Call("<=", number.Ref(), logical.Int(n.Skip+n.Count)))
	}
	return logical.Where(over, conditions...)
}

func (d domain) pushIntoUnion(n *logical.Union) (_ logical.Node, inner logical.Substitution) {
	for i, branch := range n.Branches {
		input, inner := d.push(branch.Input)
		n.Branches[i] = logical.Branch{Input: input, Values: append(syntax.Each(branch.Values, inner.In), d.list(inner)...)}
	}
	columns, inner := d.define(func(id int) *logical.Expr { return d.outer[id].Ref() })
	n.Output = append(n.Output, logical.Defined(columns)...)
	return n, inner
}

// pushIntoJoin can leave the right side to read the left's values, and to be decorrelated in its turn.
func (d domain) pushIntoJoin(j *logical.Join) (_ logical.Node, inner logical.Substitution) {
	j.Left, inner = d.push(j.Left)
	logical.Rewrite(j, inner.In)
	if j.Kind != logical.Full && j.AsOf == nil {
		for node := range logical.Walk(j.Right) {
			logical.Rewrite(node, inner.In)
		}
		return j, inner
	}
	right, other := d.push(j.Right)
	j.Right, j.On = right, append(j.On, d.same(inner, other)...)
	either, inner := d.define(func(id int) *logical.Expr { return logical.Call("coalesce", inner[id], other[id]) })
	return logical.Extend(j, either...), inner
}
