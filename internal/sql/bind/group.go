package bind

import (
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// grouping is the GROUP BY and the aggregates of one SELECT.
type grouping struct {
	keys  []logical.Definition
	sets  [][]int // of keys; nil if there is no such clause
	calls []logical.Definition
	empty logical.Substitution
	// asked has each call of grouping().
	asked []logical.Definition
	// ungrouped is the columns that groups do not have. It is set once the rows are grouped.
	ungrouped logical.Set
}

func (s *scope) isGrouped() bool {
	return s.grouping.sets != nil || s.grouping.calls != nil || s.grouping.asked != nil
}

func (s *scope) isKey(e *logical.Expr) bool {
	return logical.Index(logical.Values(s.grouping.keys), e) >= 0
}

func (b *binder) isAggregate(name string) bool {
	return slices.ContainsFunc(b.aggregates, func(f agg.Function) bool { return f.Name == name })
}

// aggregate returns the column of a call. One that reads only an outer query's columns aggregates that query's rows.
func (s *scope) aggregate(e *syntax.Expr) *logical.Expr {
	preferred := s.prefersAliases
	s.prefersAliases = false
	call := s.forbid(e.WithParts(s.resolve), "an aggregate", anAggregate, aWindow, anUnnest)
	s.prefersAliases = preferred
	if call == mistaken {
		return call
	}
	reads, owner := logical.Reads(call), s
	for len(reads) > 0 && owner.env.outer != nil && !owner.givesAny(reads) {
		owner = owner.env.outer
	}
	g := &owner.grouping
	if i := logical.Index(logical.Values(g.calls), call); i >= 0 {
		return at(e.Offset, g.calls[i].Ref())
	}
	t, empty := s.checkAggregate(call)
	d := logical.Definition{Column: s.NewColumn(logical.NameOf(call.String()), t), Value: call}
	if g.calls = append(g.calls, d); empty != nil {
		if g.empty == nil {
			g.empty = logical.Substitution{}
		}
		g.empty[d.ID] = empty
	}
	owner.postpone(anAggregate, logical.Extend(nil, d), e.Offset, d.Column)
	return at(e.Offset, d.Ref())
}

func (s *scope) givesAny(columns logical.Set) bool {
	return slices.ContainsFunc(s.from.fields, func(f field) bool { return columns.IsReadBy(f.value) }) ||
		slices.ContainsFunc(columns.Sorted(), func(c logical.Column) bool { return s.giving[c.ID] != nil })
}

// checkAggregate returns a call's type, and its result for no rows unless that is null.
func (b *binder) checkAggregate(call *logical.Expr) (t tuple.Type, empty *logical.Expr) {
	use, err := expr.CompileAggregate(call, b.Scope)
	if err == nil && !isMistaken(call) {
		err = use.Resolve(b.aggregates.Resolver())
	}
	var plan agg.Plan
	if err == nil && !isMistaken(call) {
		plan, _, err = b.aggregates.Prepare(use)
	}
	if b.report(call.Offset, err); err != nil || isMistaken(call) {
		return tuple.Type{}, nil
	}
	accumulator, result := plan.New(), tuple.NewVector(use.Type)
	accumulator.Grow(1)
	if accumulator.Result([]int32{0}, result, new(expr.Failures)); !result.IsNull(0) {
		empty = logical.Cast(syntax.New(syntax.String, call.Offset, string(text.Append(nil, result, 0))), use.Type)
		if use.Type.Kind() == tuple.KindInt {
			empty = logical.Int(result.Ints[0])
		}
	}
	return use.Type, empty
}

func (s *scope) groupingCall(e *syntax.Expr) *logical.Expr {
	call := e.With(syntax.Each(e.Args, s.value)...)
	d := logical.Definition{Column: s.NewColumn(logical.NameOf(call.String()), tuple.Int), Value: call}
	s.grouping.asked = append(s.grouping.asked, d)
	s.postpone(anAggregate, logical.Extend(nil, d), e.Offset, d.Column)
	return d.Ref()
}

// groupBy binds the keys, for which a column goes before an alias.
func (s *scope) groupBy(q *syntax.Select, items []field) {
	g := &s.grouping
	keyOf := func(value *logical.Expr) int {
		i := logical.Index(logical.Values(g.keys), value)
		if i < 0 {
			i, g.keys = len(g.keys), append(g.keys, s.Define(value))
		}
		return i
	}
	for _, set := range q.GroupBy {
		keys := []int{}
		for _, e := range set {
			value := s.numbered(e, items, "GROUP BY")
			if value == nil {
				value = s.value(e)
			}
			keys = append(keys, keyOf(s.forbid(value, "GROUP BY", anAggregate, aWindow, anUnnest)))
		}
		g.sets = append(g.sets, keys)
	}
	if !q.GroupAll {
		return
	}
	g.sets = [][]int{{}}
	for _, item := range items {
		isPlain := !slices.ContainsFunc(s.needs(logical.Reads(item.value), nil), func(p *pending) bool { return p.role != aValue })
		if isPlain && s.Constant(item.value) == nil {
			g.sets[0] = append(g.sets[0], keyOf(item.value))
		}
	}
}

// group makes groups of the rows.
func (s *scope) group(offset int) {
	g := &s.grouping
	groups := &logical.Aggregate{Keys: slices.Clone(g.keys), Calls: slices.Clone(g.calls), Empty: g.empty}
	logical.Rewrite(groups, func(e *logical.Expr) *logical.Expr {
		s.node, e = s.compute(e)
		return e
	})
	groups.Unary = logical.Reading(s.node, offset)
	s.node, g.ungrouped = groups, logical.SetOf(s.node.Columns()...)
	set := logical.Int(0)
	if len(g.sets) > 1 {
		s.node, set = s.groupBySets(groups)
	}
	for i, asked := range g.asked {
		g.asked[i].Value = logical.Call("list_extract", s.groupingBits(asked.Value), logical.Call("+", set, logical.Int(1)))
	}
	s.node = logical.Extend(s.node, g.asked...)
}

// groupBySets repeats each row for every grouping set, with nulls for the keys that the set lacks.
// It also returns the number of each result's set.
func (s *scope) groupBySets(groups *logical.Aggregate) (logical.Node, *logical.Expr) {
	sets := s.grouping.sets
	numbers := func(test func(set []int) bool) (found []*logical.Expr) {
		for i, set := range sets {
			if test(set) {
				found = append(found, logical.Int(int64(i)))
			}
		}
		return found
	}
	each := func(input logical.Node, numbers []*logical.Expr) (logical.Node, *logical.Expr) {
		number := logical.Definition{Column: s.NewColumn("grouping set", tuple.Int), Value: logical.Call("list_value", numbers...)}
		return &logical.Unnest{Unary: logical.Reading(input, groups.Offset), Lists: []logical.Definition{number}}, number.Ref()
	}
	var number *logical.Expr
	groups.Input, number = each(groups.Input, numbers(func([]int) bool { return true }))
	for i, key := range groups.Keys {
		if having := numbers(func(set []int) bool { return slices.Contains(set, i) }); len(having) < len(sets) {
			isKey := logical.Call("in", append([]*logical.Expr{number}, having...)...)
			groups.Keys[i].Value = s.CastTo(logical.Call("case", isKey, key.Value, logical.Null), key.Type)
		}
	}
	set := s.Define(number)
	groups.Keys = append(groups.Keys, set)
	totals := numbers(func(set []int) bool { return len(set) == 0 })
	if totals == nil {
		return groups, set.Ref()
	}
	// A set with no keys has its row even if there is no input.
	always, number := each(logical.Unit(), totals)
	both := &logical.Join{Kind: logical.Full, Left: groups, Right: always, On: []*logical.Expr{logical.Call("=", set.Ref(), number)}, Offset: groups.Offset}
	return logical.Extend(both, s.FillEmpty(groups)...), logical.Call("coalesce", set.Ref(), number)
}

// groupingBits returns the list of what a call of grouping() gives for each set.
func (s *scope) groupingBits(call *logical.Expr) *logical.Expr {
	results := make([]int64, max(len(s.grouping.sets), 1))
	for _, arg := range call.Args {
		key := logical.Index(logical.Values(s.grouping.keys), arg)
		if key < 0 && !isMistaken(arg) {
			s.failf(arg.Offset, "the arguments of %s are keys of GROUP BY", call.Text)
		}
		for i, set := range s.grouping.sets {
			if results[i] <<= 1; !slices.Contains(set, key) {
				results[i]++
			}
		}
	}
	var list []*logical.Expr
	for _, result := range results {
		list = append(list, logical.Int(result))
	}
	return logical.Call("list_value", list...)
}

// regroup has an expression read the keys of groups, once there are groups.
func (s *scope) regroup(e *logical.Expr) *logical.Expr {
	g := &s.grouping
	if g.ungrouped == nil {
		return e
	}
	keys := logical.Values(g.keys)
	return e.Replace(func(part *logical.Expr) *logical.Expr {
		if i := logical.Index(keys, part); i >= 0 && len(logical.Reads(part)) > 0 {
			return at(part.Offset, g.keys[i].Ref())
		}
		if part.Kind != syntax.Column || !g.ungrouped.Has(part.ID) || isMistaken(part) {
			return nil
		} else if slices.ContainsFunc(keys, isMistaken) {
			return mistaken
		}
		return s.failf(part.Offset, "column %q has many values in a group; add it to GROUP BY, or use an aggregate such as first(%s)", part.Text, syntax.QuoteName(part.Text))
	})
}
