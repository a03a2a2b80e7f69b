package syntax

import (
	"maps"
	"slices"
	"strings"
)

// parts returns the arguments, and then the expressions in the clauses.
func (e *Expr) parts() []*Expr {
	if e.IsZero() {
		return e.Args
	}
	parts := slices.Clone(e.Args)
	e.replace(func(part *Expr) *Expr {
		parts = append(parts, part)
		return part
	})
	return parts
}

// Walk yields the node and those of its arguments and clauses, each before its own. It does not enter a subquery.
func (e *Expr) Walk(yield func(*Expr) bool) { e.walk(yield) }

func (e *Expr) walk(yield func(*Expr) bool) bool {
	return yield(e) && !slices.ContainsFunc(e.parts(), func(part *Expr) bool { return !part.walk(yield) })
}

// Contains reports whether a test holds for any node.
func (e *Expr) Contains(test func(*Expr) bool) bool {
	return !e.walk(func(node *Expr) bool { return !test(node) })
}

// Replace returns the tree with the outermost nodes replaced for which with does not give nil.
func (e *Expr) Replace(with func(*Expr) *Expr) *Expr {
	if replaced := with(e); replaced != nil {
		return replaced
	}
	return e.WithParts(func(part *Expr) *Expr { return part.Replace(with) })
}

// WithParts returns the node with what change gives for each argument, and for each expression in its clauses.
func (e *Expr) WithParts(change func(*Expr) *Expr) *Expr {
	args := Each(e.Args, change)
	if slices.Equal(args, e.Args) && e.IsZero() {
		return e
	}
	changed := e.With(args...)
	changed.Clauses = e.replace(change)
	return changed
}

func (c Clauses) replace(change func(*Expr) *Expr) Clauses {
	if c.OrderBy = EachKey(c.OrderBy, change); c.Filter != nil {
		c.Filter = change(c.Filter)
	}
	if c.Over == nil {
		return c
	}
	c.Over = &Window{c.Over.Offset, c.Over.Base, Each(c.Over.PartitionBy, change), EachKey(c.Over.OrderBy, change), c.Over.Frame}
	if c.Over.Frame != nil {
		c.Over.Frame = new(*c.Over.Frame)
		for _, bound := range []*FrameBound{&c.Over.Frame.Start, &c.Over.Frame.End} {
			if bound.Distance != nil {
				bound.Distance = change(bound.Distance)
			}
		}
	}
	return c
}

// Each returns what change gives for each expression.
func Each(list []*Expr, change func(*Expr) *Expr) (changed []*Expr) {
	for _, e := range list {
		changed = append(changed, change(e))
	}
	return changed
}

// EachKey is [Each] for the keys of an order.
func EachKey(keys []OrderKey, change func(*Expr) *Expr) (changed []OrderKey) {
	for _, key := range keys {
		key.Value = change(key.Value)
		changed = append(changed, key)
	}
	return changed
}

// Equal reports whether two trees are the same, wherever they were written.
func (e *Expr) Equal(other *Expr) bool {
	switch {
	case e == other:
		return true
	case e.Kind != other.Kind || e.size != other.size || e.Query != other.Query:
		return false
	case e.Kind == Column:
		return e.ID == other.ID
	case e.Text != other.Text && (e.Kind != Field || !strings.EqualFold(e.Text, other.Text)):
		return false
	case e.Kind == Cast && !e.Type.Equal(other.Type), !slices.Equal(e.Names, other.Names):
		return false
	default:
		return slices.EqualFunc(e.parts(), other.parts(), (*Expr).Equal) && (e.IsZero() && other.IsZero() || e.String() == other.String())
	}
}

// Tables calls visit for each [*Named] and [*Function] that a query reads, with the CTEs that are
// in scope there, the innermost last. It passes over the arguments of functions that visit claims.
func (q *Query) Tables(with []CTE, visit func(t Table, with []CTE) (claimed bool)) {
	w := tableWalker{with, visit}
	w.body(q)
}

type tableWalker struct {
	with  []CTE
	visit func(Table, []CTE) bool
}

func (w tableWalker) body(body Body) {
	switch body := body.(type) {
	case *Query:
		for _, cte := range body.With {
			w.body(cte.Query)
			w.with = append(slices.Clip(w.with), cte)
		}
		w.body(body.Body)
		for _, key := range body.OrderBy {
			w.exprs(key.Value)
		}
	case *SetOperation:
		for _, input := range body.Inputs {
			w.body(input)
		}
	case *Values:
		w.exprs(slices.Concat(body.Rows...)...)
	case *Select:
		w.table(body.From)
		for _, item := range body.Items {
			w.exprs(item.Value)
		}
		w.exprs(slices.Concat(body.DistinctOn, slices.Concat(body.GroupBy...), []*Expr{body.Where, body.Having, body.Qualify})...)
		for _, name := range slices.Sorted(maps.Keys(body.Windows)) {
			w.exprs(&Expr{Clauses: Clauses{Over: body.Windows[name]}})
		}
	}
}

func (w tableWalker) table(t Table) {
	switch t := t.(type) {
	case *Named:
		w.visit(t, w.with)
	case *Function:
		if !w.visit(t, w.with) {
			for _, input := range t.Inputs {
				w.table(input)
			}
			w.exprs(t.Args...)
		}
	case *Derived:
		w.body(t.Query)
	case *Join:
		w.table(t.Left)
		w.table(t.Right)
		w.exprs(t.On, t.At)
	}
}

func (w tableWalker) exprs(list ...*Expr) {
	for _, e := range list {
		if e == nil {
			continue
		}
		for node := range e.Walk {
			if node.Query != nil {
				w.body(node.Query)
			}
			for i := 0; node.Changes != nil && i < len(node.Changes.Replace); i++ {
				w.exprs(node.Changes.Replace[i].Value)
			}
		}
	}
}
