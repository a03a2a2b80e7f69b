package bind

import (
	"math"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
)

// A subquery becomes the right side of a join, which may read the left's columns.

func (s *scope) subquery(e *syntax.Expr) *logical.Expr {
	if len(e.Args) == 1 {
		return s.quantified(e, true)
	}
	result := s.query(e.Query, s.inner())
	if e.Text == "exists" {
		return s.hasMatch(result.node, e.Offset)
	}
	if !s.hasWidth(result, 1, e.Offset) {
		return mistaken
	}
	value := result.fields[0].value
	switch least, most := rowsOf(result.node); {
	case e.Text == "array":
		list := logical.Call("list", value)
		if sorted, ok := result.node.(*logical.Sort); ok {
			result.node, list.OrderBy = sorted.Input, sorted.Keys
		}
		return logical.Fill("coalesce(${1}, [])", s.summary(result.node, e.Offset, list)[0])
	case most > 1:
		both := s.summary(result.node, e.Offset, logical.Call("first", value), logical.Fill("count(*)"))
		return logical.Fill("case when ${2} > 1 then error('a subquery that stands for one value has given several rows') else ${1} end", both...)
	case least == 1:
		s.attach(&logical.Join{Kind: logical.Inner, Right: result.node, Offset: e.Offset}, result.node.Columns()...)
	default:
		s.attach(&logical.Join{Kind: logical.Left, Right: result.node, Offset: e.Offset}, result.node.Columns()...)
	}
	return at(e.Offset, value)
}

func (s *scope) attach(join *logical.Join, columns ...logical.Column) {
	if len(s.variables) > 0 {
		s.failf(join.Offset, "a subquery cannot stand in a lambda")
	}
	s.postpone(aValue, join, join.Offset, slices.DeleteFunc(columns, func(c logical.Column) bool { return c.ID == 0 })...)
}

func (s *scope) hasWidth(r relation, width, offset int) bool {
	if len(r.fields) != width && !r.isBroken {
		s.failf(offset, "this subquery must have %s, and has %d", english.Plural(width, "column", ""), len(r.fields))
	}
	return len(r.fields) == width && !r.isBroken && !slices.ContainsFunc(values(r.fields), isMistaken)
}

// rowsOf tells a plan that has one row, or at most one, from others.
func rowsOf(node logical.Node) (least, most int64) {
	switch n := node.(type) {
	case *logical.Series:
		return n.Count, n.Count
	case *logical.Map, *logical.Sort, *logical.Over:
		return rowsOf(*n.Inputs()[0])
	case *logical.Filter:
		_, most = rowsOf(n.Input)
		return 0, most
	case *logical.Limit:
		if n.Count != logical.All {
			return 0, n.Count
		}
	case *logical.Aggregate:
		if len(n.Keys) == 0 {
			return 1, 1
		}
	}
	return 0, math.MaxInt64
}

// summary returns the results of some aggregates over a subquery's rows.
func (s *scope) summary(node logical.Node, offset int, calls ...*logical.Expr) (results []*logical.Expr) {
	groups := &logical.Aggregate{Unary: logical.Reading(node, offset), Empty: logical.Substitution{}}
	for _, call := range calls {
		t, empty := s.checkAggregate(call)
		d := logical.Definition{Column: s.NewColumn(logical.NameOf(call.String()), t), Value: call}
		if groups.Calls, results = append(groups.Calls, d), append(results, at(offset, d.Ref())); empty != nil {
			groups.Empty[d.ID] = empty
		}
	}
	s.attach(&logical.Join{Kind: logical.Inner, Right: groups, Offset: offset}, groups.Columns()...)
	return results
}

// hasMatch returns whether a subquery has a row for which some conditions hold.
func (s *scope) hasMatch(node logical.Node, offset int, on ...*logical.Expr) *logical.Expr {
	mark := s.NewColumn("has a match", tuple.Bool)
	s.attach(&logical.Join{Kind: logical.Mark, Right: node, On: on, Mark: mark, Offset: offset}, mark)
	return at(offset, mark.Ref())
}

// quantified binds IN and ANY. With no row for which the comparison holds, and one for which it is null, the result is null.
func (s *scope) quantified(e *syntax.Expr, nullsMatter bool) *logical.Expr {
	subjects := []*syntax.Expr{e.Args[0]}
	if row := e.Args[0]; row.Kind == syntax.Struct && row.Text == "row" {
		subjects = row.Args
	}
	subjects = syntax.Each(subjects, s.value)
	use := s.reusable("a subquery", func() relation { return s.query(e.Query, s.inner()) })
	compare := func(r relation) (conditions []*logical.Expr) {
		for i, subject := range subjects {
			conditions = append(conditions, s.check(syntax.New(syntax.Call, e.Offset, e.Text, subject, r.fields[i].value), tuple.Bool))
		}
		return conditions
	}
	rows := use()
	if !s.hasWidth(rows, len(subjects), e.Offset) || slices.ContainsFunc(compare(rows), isMistaken) {
		return mistaken
	}
	var found, unknown *logical.Expr
	if e.Text == "=" {
		if found = s.hasMatch(rows.node, e.Offset, compare(rows)...); !nullsMatter {
			return found
		}
		rows = use()
	}
	subject, value := subjects[0], rows.fields[0].value
	if len(subjects) > 1 {
		if e.Text != "=" {
			return s.failf(e.Offset, "several values can be compared only with IN")
		}
		unknown = s.hasMatch(rows.node, e.Offset, logical.Call("is null", logical.And(compare(rows)...)))
	} else {
		results := s.summary(rows.node, e.Offset, logical.Fill("count(*)"), logical.Call("count", value), logical.Call("min", value), logical.Call("max", value))
		unknown = logical.Fill("${2} > 0 and (${1} is null or ${3} < ${2})", subject, results[0], results[1])
		if test, ok := extremeTests[e.Text]; ok {
			found = logical.Fill("coalesce("+test+", false)", subject, results[2], results[3])
		}
	}
	if !nullsMatter {
		return found
	}
	return logical.Fill("${1} or ${2} and null", found, unknown)
}

// extremeTests compare a value with any of a subquery's, given the least and the greatest of those.
var extremeTests = map[string]string{
	">": "${1} > ${2}", ">=": "${1} >= ${2}", "<": "${1} < ${3}", "<=": "${1} <= ${3}", "<>": "${1} <> ${2} or ${1} <> ${3}",
}
