// Package logical is a query as a tree of relational operations: what the binder makes, the
// optimiser rewrites, and lowering turns into operators.
//
// A column has an ID that is unique in its plan, and expressions refer to it by that. Most nodes
// pass on their input's columns and add their own, so moving a node never renumbers anything.
package logical

import (
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
)

// Expr is an expression whose names are all columns, or variables of its lambdas.
type Expr = syntax.Expr

// Column is a column of a plan.
type Column struct {
	ID int
	// Table and Name say what it holds. They do not depend on the rest of the query, since saved state goes by them.
	Table, Name string
	// Type is zero after a mistake.
	Type tuple.Type
}

// Ref returns the expression that reads the column.
func (c Column) Ref() *Expr {
	ref := &Expr{Kind: syntax.Column, ID: c.ID, Text: c.Name, Type: c.Type}
	if c.Table != "" {
		ref.Names = []string{c.Table}
	}
	return ref
}

// ColumnOf undoes [Column.Ref].
func ColumnOf(ref *Expr) Column {
	return Column{ref.ID, strings.Join(ref.Names, ""), ref.Text, ref.Type}
}

// Definition is a column with what gives its values.
type Definition struct {
	Column
	Value *Expr
}

// Defined returns the columns of some definitions.
func Defined(definitions []Definition) []Column {
	columns := make([]Column, len(definitions))
	for i, d := range definitions {
		columns[i] = d.Column
	}
	return columns
}

// Set is some columns, by ID.
type Set map[int]Column

// SetOf returns the set of some columns.
func SetOf(columns ...Column) Set {
	set := make(Set, len(columns))
	for _, c := range columns {
		set[c.ID] = c
	}
	return set
}

// Has reports whether a column is in the set.
func (s Set) Has(id int) bool {
	_, has := s[id]
	return has
}

// With returns a new set that also has the columns which some expressions read.
func (s Set) With(exprs ...*Expr) Set {
	with := make(Set, len(s))
	maps.Copy(with, s)
	with.add(exprs)
	return with
}

func (s Set) add(exprs []*Expr) {
	for _, e := range exprs {
		for node := range e.Walk {
			if node.Kind == syntax.Column {
				s[node.ID] = ColumnOf(node)
			}
		}
	}
}

// Reads returns the columns that some expressions read.
func Reads(exprs ...*Expr) Set { return Set{}.With(exprs...) }

// IsReadBy reports whether an expression reads any of the columns.
func (s Set) IsReadBy(e *Expr) bool {
	return e.Contains(func(node *Expr) bool { return node.Kind == syntax.Column && s.Has(node.ID) })
}

// Covers reports whether an expression reads no other columns.
func (s Set) Covers(e *Expr) bool {
	return !e.Contains(func(node *Expr) bool { return node.Kind == syntax.Column && !s.Has(node.ID) })
}

// Sorted returns the columns in order of their IDs.
func (s Set) Sorted() []Column {
	return slices.SortedFunc(maps.Values(s), func(a, b Column) int { return a.ID - b.ID })
}

// Substitution has an expression to take the place of each of some columns, by ID.
type Substitution map[int]*Expr

// Inlining returns the substitution of each defined column by its value.
func Inlining(definitions []Definition) Substitution {
	s := Substitution{}
	for _, d := range definitions {
		s[d.ID] = d.Value
	}
	return s
}

// In returns an expression with the substitution made.
func (s Substitution) In(e *Expr) *Expr {
	return e.Replace(func(node *Expr) *Expr {
		if node.Kind == syntax.Column {
			return s[node.ID]
		}
		return nil
	})
}
