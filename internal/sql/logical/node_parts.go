//revive:disable:exported These implement Node, which describes them.

package logical

import (
	"slices"

	"github.com/weirstream/weir/internal/sql/syntax"
)

// The columns and expressions of each node.

func (n *Scan) Columns() []Column   { return slices.Clone(n.Output) }
func (n *Series) Columns() []Column { return []Column{n.Number} }
func (n *Ref) Columns() []Column    { return Defined(n.Output) }
func (n *Union) Columns() []Column  { return slices.Clone(n.Output) }
func (n *Map) Columns() []Column    { return append(n.Input.Columns(), Defined(n.Definitions)...) }
func (n *Over) Columns() []Column   { return append(n.Input.Columns(), Defined(n.Calls)...) }
func (n *Top) Columns() []Column    { return append(n.Input.Columns(), n.Rank) }

func (n *Windowed) Columns() []Column  { return append(n.Input.Columns(), n.Start, n.End) }
func (n *Aggregate) Columns() []Column { return append(Defined(n.Keys), Defined(n.Calls)...) }
func (n *Unnest) Columns() []Column {
	return slices.Concat(n.Input.Columns(), Defined(n.Lists), n.Position)
}

func (n *Join) Columns() []Column {
	switch {
	case n.Kind.HasRight():
		return append(n.Left.Columns(), n.Right.Columns()...)
	case n.Kind == Mark:
		return append(n.Left.Columns(), n.Mark)
	default:
		return n.Left.Columns()
	}
}

func (n *Filter) Exprs() []**Expr    { return placesOf(n.Conditions) }
func (n *Map) Exprs() []**Expr       { return valuePlaces(n.Definitions) }
func (n *Unnest) Exprs() []**Expr    { return valuePlaces(n.Lists) }
func (n *Sort) Exprs() []**Expr      { return keyPlaces(n.Keys) }
func (n *Limit) Exprs() []**Expr     { return nil }
func (n *Top) Exprs() []**Expr       { return append(placesOf(n.PartitionBy), keyPlaces(n.OrderBy)...) }
func (n *Windowed) Exprs() []**Expr  { return append(placesOf(n.Keys), &n.Time) }
func (n *Aggregate) Exprs() []**Expr { return append(valuePlaces(n.Keys), valuePlaces(n.Calls)...) }

func (n *Over) Exprs() []**Expr {
	return slices.Concat(placesOf(n.PartitionBy), keyPlaces(n.OrderBy), valuePlaces(n.Calls))
}

func (n *Join) Exprs() []**Expr {
	if n.AsOf != nil {
		return append(placesOf(n.On), &n.AsOf)
	}
	return placesOf(n.On)
}

func (n *Union) Exprs() (places []**Expr) {
	for _, branch := range n.Branches {
		places = append(places, placesOf(branch.Values)...)
	}
	return places
}

func placesOf(list []*Expr) (places []**Expr) {
	for i := range list {
		places = append(places, &list[i])
	}
	return places
}

func valuePlaces(list []Definition) (places []**Expr) {
	for i := range list {
		places = append(places, &list[i].Value)
	}
	return places
}

func keyPlaces(list []syntax.OrderKey) (places []**Expr) {
	for i := range list {
		places = append(places, &list[i].Value)
	}
	return places
}
