package bind

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
)

// selection binds a SELECT and its ORDER BY: first the list, and then each clause in the order in which it acts.
func (b *binder) selection(q *syntax.Select, from relation, orderBy []syntax.OrderKey, env environment) relation {
	s := b.newScope(from, env)
	s.windows = q.Windows
	items := s.items(q.Items)
	if q.Where != nil {
		s.node = logical.Where(s.compute(s.condition(q.Where, "WHERE")))
	}
	s.groupBy(q, items)

	s.prefersAliases = s.isGrouped() || q.Having != nil
	var having, qualify *logical.Expr
	if q.Having != nil {
		having = s.forbid(s.check(s.resolveCondition(q.Having), tuple.Bool), "HAVING", aWindow, anUnnest)
	}
	if q.Qualify != nil {
		qualify = s.forbid(s.check(s.resolveCondition(q.Qualify), tuple.Bool), "QUALIFY", anUnnest)
	}
	order := s.orderBy(orderBy, items)
	distinctOn := syntax.Each(q.DistinctOn, func(e *syntax.Expr) *logical.Expr { return s.outputOrValue(e, items, "DISTINCT ON") })

	if s.isGrouped() || having != nil {
		s.group(q.Offset)
	}
	if having != nil {
		s.node = logical.Where(s.compute(having))
	}
	s.placeWindows()
	if qualify != nil {
		s.node = logical.Where(s.compute(qualify))
	}
	result := s.output(q, items, order, distinctOn)
	result.isBroken = from.isBroken && slices.ContainsFunc(q.Items, func(item syntax.Item) bool { return item.Value.Kind == syntax.Star })
	return result
}

// output computes the list, and then applies DISTINCT and ORDER BY.
func (s *scope) output(q *syntax.Select, items []field, order []syntax.OrderKey, distinctOn []*logical.Expr) relation {
	written := values(items)
	for i := range items {
		s.node, items[i].value = s.compute(items[i].value)
	}
	result := s.project(s.node, items)
	s.node = result.node
	reuse := func(e *logical.Expr) *logical.Expr {
		if i := logical.Index(written, e); i >= 0 {
			return result.fields[i].value
		}
		s.node, e = s.compute(e)
		return e
	}
	order, distinctOn = syntax.EachKey(order, reuse), syntax.Each(distinctOn, reuse)
	switch result.node = s.node; {
	case q.Distinct:
		result, order = s.distinct(result, order, q.Offset)
	case distinctOn != nil:
		within := slices.DeleteFunc(slices.Clone(order), func(key syntax.OrderKey) bool { return logical.Index(distinctOn, key.Value) >= 0 })
		over, number := s.NumberRows(logical.Reading(result.node, q.Offset), distinctOn, within)
		result.node = logical.Where(over, logical.Call("=", number.Ref(), logical.Int(1)))
	}
	if len(order) > 0 {
		result.node = &logical.Sort{Unary: logical.Reading(result.node, cmp.Or(s.orderOffset, q.Offset)), Keys: order}
	}
	result.fields = numberRepeats(result.fields)
	return result
}

// distinct leaves out repeated rows. A sort key that is no column of theirs has its value from the first of them.
func (b *binder) distinct(r relation, order []syntax.OrderKey, offset int) (relation, []syntax.OrderKey) {
	groups, keys := &logical.Aggregate{Unary: logical.Reading(r.node, offset)}, logical.Substitution{}
	for _, f := range r.fields {
		if keys[f.value.ID] == nil {
			key := b.Define(f.value)
			groups.Keys, keys[f.value.ID] = append(groups.Keys, key), key.Ref()
		}
	}
	order = syntax.EachKey(order, func(e *logical.Expr) *logical.Expr {
		if !logical.Reads(values(r.fields)...).Covers(e) {
			first := logical.Definition{Column: b.Define(e).Column, Value: logical.Call("first", e)}
			groups.Calls = append(groups.Calls, first)
			return first.Ref()
		}
		return keys.In(e)
	})
	r.node, r.fields = groups, slices.Clone(r.fields)
	for i := range r.fields {
		r.fields[i].value = keys.In(r.fields[i].value)
	}
	return r, order
}

// items binds the select list, whose aliases each later item can use.
func (s *scope) items(list []syntax.Item) (items []field) {
	for _, item := range list {
		if item.Value.Kind == syntax.Star {
			items = append(items, s.star(item.Value)...)
			continue
		}
		if fields, ok := s.unnestedStruct(item.Value); ok {
			items = append(items, fields...)
			continue
		}
		f := field{name: cmp.Or(item.Alias, s.nameOf(item)), value: s.value(item.Value)}
		if item.Alias != "" && s.IsVolatile(f.value) {
			once := s.Define(f.value)
			s.postpone(aValue, logical.Extend(nil, once), item.Value.Offset, once.Column)
			f.value = once.Ref()
		}
		if items = append(items, f); item.Alias != "" {
			s.aliases = append(s.aliases, f)
		}
	}
	return items
}

// nameOf returns the name of an item that has no alias.
func (s *scope) nameOf(item syntax.Item) string {
	switch e := item.Value; {
	case e.Kind == syntax.Name || e.Kind == syntax.Field:
		table := ""
		if e.Kind == syntax.Field {
			table = e.Args[0].Text
		}
		if i, _ := s.from.find(table, e.Text); i >= 0 {
			return s.from.fields[i].name
		}
		return e.Text
	case e.String() == "count(*)":
		return "count_star()"
	case e.Contains(func(node *syntax.Expr) bool { return node.Kind == syntax.Subquery }):
		return strings.Join(strings.Fields(item.Text), " ")
	case e.Kind == syntax.Call && syntax.IsOperator(e.Text) && len(e.Args) > 1:
		return "(" + e.String() + ")"
	default:
		return e.String()
	}
}

// orderBy binds the keys, and leaves out those that are the same for every row.
func (s *scope) orderBy(keys []syntax.OrderKey, items []field) (order []syntax.OrderKey) {
	for _, key := range keys {
		s.orderOffset = keys[0].Value.Offset
		values := values(items)
		if key.Value.Kind != syntax.Star {
			values = []*logical.Expr{s.outputOrValue(key.Value, items, "ORDER BY")}
		}
		for _, key.Value = range values {
			if s.Constant(key.Value) == nil {
				order = append(order, key)
			}
		}
	}
	return order
}

// outputOrValue binds a key for which the name or number of an item goes before a column.
func (s *scope) outputOrValue(e *syntax.Expr, items []field, clause string) *logical.Expr {
	if value := s.numbered(e, items, clause); value != nil {
		return value
	}
	if alias := s.alias(e.Text); e.Kind == syntax.Name && alias != nil {
		return alias
	}
	if i, err := (relation{fields: items}).find("", e.Text); e.Kind == syntax.Name && i >= 0 && err == nil {
		return items[i].value
	}
	return s.value(e)
}

// numbered returns the item that a number stands for, or nil if it is no number.
func (s *scope) numbered(e *syntax.Expr, items []field, clause string) *logical.Expr {
	switch n, err := strconv.Atoi(e.Text); {
	case e.Kind != syntax.Number || err != nil:
		return nil
	case s.from.isBroken:
		return mistaken
	case n < 1 || n > len(items):
		return s.failf(e.Offset, "a number in %s is that of a selected column, from 1 to %d", clause, len(items))
	default:
		return items[n-1].value
	}
}
