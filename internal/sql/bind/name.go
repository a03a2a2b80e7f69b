package bind

import (
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple/suggest"
)

// at returns a column as it was written at a place.
func at(offset int, value *logical.Expr) *logical.Expr {
	if value.Kind != syntax.Column {
		return value
	}
	written := *value
	written.Offset = offset
	return &written
}

// name resolves a name, or one after another and a dot. The nearest query that knows it counts.
func (s *scope) name(e *syntax.Expr) *logical.Expr {
	first, isBroken := e, false
	if e.Kind == syntax.Field {
		first = e.Args[0]
	}
	if slices.Contains(s.variables, strings.ToLower(first.Text)) {
		return e
	}
	for around := s; around != nil; around = around.env.outer {
		if value := around.lookUp(e, first); value != nil {
			return value
		}
		isBroken = isBroken || around.from.isBroken
	}
	if isBroken {
		return mistaken
	}
	return s.unknown(e, first)
}

// lookUp returns nil if this SELECT does not know the name.
func (s *scope) lookUp(e, first *syntax.Expr) *logical.Expr {
	if e != first {
		if value := s.column(first.Text, e.Text, first.Offset); value != nil {
			return value
		}
	}
	value := s.column("", first.Text, first.Offset)
	if alias := s.alias(first.Text); alias != nil && (value == nil || s.prefersAliases && !s.isKey(value)) {
		value = alias
	}
	if fields := s.from.visible(first.Text); value == nil && e == first && len(fields) > 0 {
		row := syntax.New(syntax.Struct, e.Offset, "", values(fields)...)
		row.Names = names(fields)
		return row
	}
	if value != nil && e != first {
		return e.With(value)
	}
	return value
}

func (s *scope) column(table, name string, offset int) *logical.Expr {
	switch i, err := s.from.find(table, name); {
	case err != nil:
		return s.fail(offset, err)
	case i >= 0:
		return at(offset, s.from.fields[i].value)
	default:
		return nil
	}
}

func (s *scope) alias(name string) *logical.Expr {
	for _, alias := range slices.Backward(s.aliases) {
		if strings.EqualFold(alias.name, name) {
			return alias.value
		}
	}
	return nil
}

func (s *scope) unknown(e, first *syntax.Expr) *logical.Expr {
	var known, tables []string
	for around := s; around != nil; around = around.env.outer {
		if e != first && around.from.hasTable(first.Text) {
			return s.failf(e.Offset, "%s: %w", first.Text, suggest.Unknown("column", e.Text, names(around.from.visible(first.Text))))
		}
		known = slices.Concat(known, names(around.from.visible("")), names(around.aliases))
		for _, f := range around.from.fields {
			if f.table != "" && !slices.Contains(tables, f.table) {
				tables = append(tables, f.table)
			}
		}
	}
	if _, isNear := suggest.Nearest(first.Text, known); e != first && !isNear {
		return s.fail(first.Offset, suggest.Unknown("table", first.Text, tables))
	}
	return s.fail(first.Offset, suggest.Unknown("column", first.Text, known))
}
