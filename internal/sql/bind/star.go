package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

// star expands *, a table's columns or a struct's fields, with EXCLUDE, REPLACE and RENAME.
func (s *scope) star(star *syntax.Expr) []field {
	all := relation{fields: s.from.visible(star.Text), isBroken: s.from.isBroken}
	switch {
	case len(all.fields) > 0 || all.isBroken:
	case star.Text == "":
		s.failf(star.Offset, "* needs a FROM")
	default:
		parent := s.value(syntax.New(syntax.Name, star.Offset, star.Text))
		if all.fields = s.members(parent); all.fields == nil && !isMistaken(parent) {
			s.failf(star.Offset, "%s.* needs a table or a struct, but %[1]s is %s", star.Text, s.TypeOf(parent))
		}
	}
	for i := range all.fields {
		all.fields[i].isMerged, all.fields[i].value = false, at(star.Offset, all.fields[i].value)
	}
	fields, changes := slices.Clone(all.fields), cmp.Or(star.Changes, new(syntax.StarChanges))
	for _, item := range changes.Replace {
		for _, i := range s.matching(all, syntax.New(syntax.Name, item.Value.Offset, item.Alias)) {
			fields[i].value = s.value(item.Value)
		}
	}
	for _, item := range changes.Rename {
		for _, i := range s.matching(all, item.Value) {
			fields[i].name = item.Alias
		}
	}
	for _, name := range changes.Exclude {
		for _, i := range s.matching(all, name) {
			fields[i].value = nil
		}
	}
	if fields = slices.DeleteFunc(fields, func(f field) bool { return f.value == nil }); len(fields) == 0 && len(all.fields) > 0 {
		s.failf(star.Offset, "EXCLUDE leaves no column")
	}
	for i := range fields {
		fields[i].table = ""
	}
	return fields
}

// matching returns the places of the fields that have a name, which that of a table may come before.
func (s *scope) matching(r relation, name *syntax.Expr) (places []int) {
	for i, f := range r.fields {
		if strings.EqualFold(f.name, name.Text) && (name.Kind == syntax.Name || f.table == "" || strings.EqualFold(f.table, name.Args[0].Text)) {
			places = append(places, i)
		}
	}
	if places == nil && !r.isBroken {
		s.fail(name.Offset, suggest.Unknown("column", name.Text, names(r.fields)))
	}
	return places
}

// members returns a struct's fields, or nil if the value is none.
func (s *scope) members(value *logical.Expr) (fields []field) {
	t := s.TypeOf(value)
	if t.Kind() != tuple.KindStruct {
		return nil
	}
	for _, member := range t.Fields() {
		fields = append(fields, field{name: member.Name, value: syntax.New(syntax.Field, value.Offset, member.Name, value)})
	}
	return fields
}

// unnestedStruct expands an item that is the unnest of a struct.
func (s *scope) unnestedStruct(e *syntax.Expr) ([]field, bool) {
	if !e.IsCall("unnest") || len(e.Args) != 1 {
		return nil, false
	}
	fields := s.members(s.value(e.Args[0]))
	return fields, fields != nil
}
