package bind

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
)

// relation is some rows, with the names by which a query knows their columns.
type relation struct {
	node   logical.Node
	fields []field
	// isBroken says that a mistake has left some of its fields unknown.
	isBroken bool
}

// field is a name for a column. A bare null is no column, so that it can still take any type.
type field struct {
	table, name string
	value       *logical.Expr
	// isMerged marks one that USING has made one with another. Only its table's name finds it.
	isMerged bool
	isTime   bool // it is event_time(), and has no name
}

func broken() relation { return relation{node: logical.Unit(), isBroken: true} }

// visible returns the fields of a table, or with no table those that a star stands for.
func (r relation) visible(table string) []field {
	return slices.DeleteFunc(slices.Clone(r.fields), func(f field) bool { return !f.isIn(table) })
}

func (f field) isIn(table string) bool {
	return !f.isTime && (table == "" && !f.isMerged || table != "" && strings.EqualFold(f.table, table))
}

func (r relation) hasTable(table string) bool {
	return slices.ContainsFunc(r.fields, func(f field) bool { return f.isIn(table) })
}

// find returns the index of a field, or -1. One that is spelt exactly goes before others of its table.
func (r relation) find(table, name string) (found int, err error) {
	found = -1
	for i, f := range r.fields {
		switch {
		case !strings.EqualFold(f.name, name) || !f.isIn(table):
		case found < 0 || f.table == r.fields[found].table && f.name == name && r.fields[found].name != name:
			found = i
		case f.table != r.fields[found].table || f.name == r.fields[found].name:
			return found, fmt.Errorf("column %q could be %s or %s", name, r.fields[found], f)
		}
	}
	return found, nil
}

func (f field) String() string {
	if f.table == "" {
		return syntax.QuoteName(f.name)
	}
	return syntax.QuoteName(f.table) + "." + syntax.QuoteName(f.name)
}

func names(fields []field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return names
}

func values(fields []field) []*logical.Expr {
	values := make([]*logical.Expr, len(fields))
	for i, f := range fields {
		values[i] = f.value
	}
	return values
}

// renamed returns a relation as the table that an alias names, if it names one.
func (b *binder) renamed(r relation, alias syntax.Alias) relation {
	r.fields = slices.Clone(r.fields)
	columns := alias.Columns
	for i := range r.fields {
		f := &r.fields[i]
		if f.table = cmp.Or(alias.Name, f.table); len(columns) > 0 && f.isIn("") {
			f.name, columns = columns[0], columns[1:]
		}
	}
	if len(columns) > 0 && !r.isBroken {
		b.failf(alias.Offset, "%s names %d columns, but has only %d", alias.Name, len(alias.Columns), len(alias.Columns)-len(columns))
	}
	return r
}

// numberRepeats gives a name that is taken a suffix: a, a_1, a_2.
func numberRepeats(fields []field) []field {
	taken, repeats := map[string]bool{}, map[string]int{}
	for i, f := range fields {
		for taken[fields[i].name] {
			repeats[f.name]++
			fields[i].name = f.name + "_" + strconv.Itoa(repeats[f.name])
		}
		taken[fields[i].name] = true
	}
	return fields
}

// project returns a relation whose fields have any expressions as their values.
func (b *binder) project(node logical.Node, fields []field) relation {
	var definitions []logical.Definition
	own := logical.SetOf(node.Columns()...)
	for i, f := range fields {
		if (f.value.Kind != syntax.Column || !own.Has(f.value.ID)) && f.value.Kind != syntax.Null && f.value != mistaken {
			d := b.Define(f.value)
			definitions, fields[i].value = append(definitions, d), d.Ref()
		}
	}
	return relation{node: logical.Extend(node, definitions...), fields: fields}
}
