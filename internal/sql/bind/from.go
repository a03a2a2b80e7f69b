package bind

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

// from binds what FROM reads, which is nil if there is no such clause.
func (b *binder) from(table syntax.Table, env environment) relation {
	if b.tables++; b.tables > MaxTables {
		return b.tooLarge()
	}
	switch t := table.(type) {
	case *syntax.Named:
		alias := t.Alias
		alias.Name = cmp.Or(alias.Name, t.Port, t.Name)
		return b.renamed(b.named(t, env), alias)
	case *syntax.Derived:
		return b.renamed(b.query(t.Query, env), t.Alias)
	case *syntax.Function:
		return b.renamed(b.function(t, env), t.Alias)
	case *syntax.Join:
		return b.join(t, env)
	default:
		return relation{node: logical.Unit()}
	}
}

func (b *binder) named(t *syntax.Named, env environment) relation {
	name, known := t.Stream(), []string(nil)
	for _, cte := range slices.Backward(env.with) {
		if known = append(known, cte.name); strings.EqualFold(cte.name, name) {
			return cte.use()
		}
	}
	var inputs []string
	for _, input := range b.inputs {
		inputs = append(inputs, input.Name)
	}
	if port, err := suggest.Find("table", name, inputs); err == nil {
		return b.scan(port, inputs[port], cmp.Or(t.Alias.Name, t.Port, t.Name))
	}
	b.fail(t.Offset, UnknownTable(name, append(known, slices.DeleteFunc(inputs, func(name string) bool { return name == "" })...)))
	return broken()
}

// UnknownTable is the mistake of reading a name that none of some has.
func UnknownTable(name string, known []string) error {
	if _, isNear := suggest.Nearest(name, known); !isNear && strings.Contains(name, ".") {
		return fmt.Errorf("unknown table %q; a file's path goes in single quotes", name)
	}
	return suggest.Unknown("table", name, known)
}

func (b *binder) scan(port int, name, table string) relation {
	stream := b.inputs[port].Stream
	scan, fields := &logical.Scan{Name: name, Port: port, Stream: stream}, []field(nil)
	add := func(name string, t tuple.Type, isTime bool) {
		column := b.NewColumn(name, t)
		column.Table = table
		scan.Output, fields = append(scan.Output, column), append(fields, field{table: table, name: name, value: column.Ref(), isTime: isTime})
	}
	for _, column := range stream.Schema.Fields() {
		add(column.Name, column.Type, false)
	}
	if stream.Timed && stream.Mode == operator.AppendOnly {
		add("event_time()", tuple.Timestamp, true)
	}
	return relation{node: scan, fields: fields}
}

func (b *binder) join(j *syntax.Join, env environment) relation {
	left := b.from(j.Left, env)
	lateral := env
	lateral.outer = b.newScope(left, env)
	right := b.from(j.Right, lateral)
	for _, p := range lateral.outer.pending {
		b.failf(p.offset, "an aggregate of only the left side's columns cannot stand in FROM")
	}
	both := relation{fields: slices.Concat(left.fields, right.fields), isBroken: left.isBroken || right.isBroken}
	b.checkTableNames(j.Offset, left, right)
	node := &logical.Join{Kind: logical.JoinKind(j.Kind), Left: left.node, Right: right.node, Offset: j.Offset}
	using := j.Using
	for _, f := range left.visible("") {
		if i, _ := right.find("", f.name); j.Natural && i >= 0 {
			using = append(using, syntax.New(syntax.Name, j.Offset, f.name))
		}
	}
	var merged []logical.Definition
	for i, name := range using {
		l, r := b.usingColumn(left, name, "left"), b.usingColumn(right, name, "right")
		if l < 0 || r < 0 {
			continue
		}
		comparison := "="
		if j.AsOf && i == len(using)-1 {
			comparison = ">="
		}
		node.On = append(node.On, b.check(syntax.New(syntax.Call, name.Offset, comparison, left.fields[l].value, right.fields[r].value), tuple.Bool))
		merged = append(merged, b.merge(&both, j.Kind, left.fields[l], right.fields[r])...)
	}
	if j.At != nil {
		b.takeTime(node, j, b.newScope(left, env))
	}
	if both.node = node; j.On != nil {
		both.node = b.joinOn(node, j, b.newScope(both, env))
	}
	if isOuter := j.Kind == "right" || j.Kind == "full"; (isOuter || j.AsOf || j.At != nil) && len(logical.Dependencies(node)) > 0 {
		b.failf(j.Offset, "the right side of a RIGHT, FULL or ASOF join cannot read the left side's columns")
	}
	if j.AsOf {
		b.takeAsOf(node)
	}
	if j.Kind == "right" {
		node.Kind, node.Left, node.Right = logical.Left, node.Right, node.Left
	}
	if both.node = logical.Extend(both.node, merged...); !node.Kind.HasRight() {
		both.fields = left.fields
	}
	return both
}

func (b *binder) checkTableNames(offset int, left, right relation) {
	var last string
	for _, f := range right.fields {
		if f.table != last && f.table != "" && left.hasTable(f.table) {
			b.failf(offset, "two tables are called %q; give one another name with AS", f.table)
		}
		last = f.table
	}
}

func (b *binder) usingColumn(r relation, name *syntax.Expr, side string) int {
	i, err := r.find("", name.Text)
	if i < 0 && !r.isBroken {
		err = suggest.Unknown("column", name.Text, names(r.visible("")))
	}
	if err != nil {
		b.failf(name.Offset, "on the %s side: %w", side, err)
	}
	return i
}

// merge has two fields show as one, in the place of the left. It returns what has to be computed for that.
func (b *binder) merge(both *relation, kind string, left, right field) (computed []logical.Definition) {
	one := field{name: left.name, value: left.value}
	switch kind {
	case "right":
		one.value = right.value
	case "full":
		computed = []logical.Definition{b.Define(logical.Call("coalesce", left.value, right.value))}
		one.value = computed[0].Ref()
	}
	at := slices.Index(both.fields, left)
	for i, f := range both.fields {
		both.fields[i].isMerged = f.isMerged || f == left || f == right
	}
	both.fields = slices.Insert(both.fields, max(at, 0), one)
	return computed
}

// joinOn gives a join its condition. A subquery in that is computed after an inner join, and else on one side.
func (b *binder) joinOn(node *logical.Join, j *syntax.Join, s *scope) logical.Node {
	on := s.condition(j.On, "ON")
	switch {
	case len(s.pending) == 0:
	case node.Kind == logical.Inner && !j.AsOf && j.At == nil:
		s.node = node
		return logical.Where(s.compute(on))
	default:
		side, right := &node.Left, logical.SetOf(node.Right.Columns()...)
		for _, p := range s.pending {
			if slices.ContainsFunc(logical.ReadsBelow(p.node).Sorted(), func(c logical.Column) bool { return right.Has(c.ID) }) {
				side = &node.Right
			}
		}
		s.node = *side
		*side, on = s.compute(on)
	}
	node.On = slices.DeleteFunc(logical.Conjuncts(on), logical.True.Equal)
	return node
}

// takeTime binds FOR SYSTEM_TIME AS OF.
func (b *binder) takeTime(node *logical.Join, j *syntax.Join, left *scope) {
	if j.AsOf || j.Kind == "right" || j.Kind == "full" {
		b.failf(j.Offset, "a join FOR SYSTEM_TIME AS OF is INNER, LEFT, SEMI or ANTI")
	}
	if node.AsOf, node.IsVersioned = left.check(left.resolve(j.At), tuple.Timestamp), true; len(left.pending) > 0 {
		b.failf(j.At.Offset, "FOR SYSTEM_TIME AS OF takes a time from the left side's columns")
	}
}

// takeAsOf moves the one condition that is no equality out of the others.
func (b *binder) takeAsOf(node *logical.Join) {
	if node.Kind != logical.Inner && node.Kind != logical.Left {
		b.failf(node.Offset, "an ASOF join is INNER or LEFT")
	}
	if slices.ContainsFunc(node.On, isMistaken) {
		return
	}
	left, conditions := logical.SetOf(node.Left.Columns()...), node.On
	node.On = nil
	for _, condition := range conditions {
		if _, ok := logical.EqualityOf(condition, left); ok {
			node.On = append(node.On, condition)
			continue
		}
		if condition.IsCall("<", "<=", ">", ">=") && node.AsOf == nil {
			if sides, ok := logical.EqualityOf(logical.Call("=", condition.Args...), left); ok {
				if node.AsOf = condition; sides.Left != condition.Args[0] {
					node.AsOf = logical.Call(logical.Mirrored[condition.Text], sides.Left, sides.Right)
				}
				continue
			}
		}
		b.failf(condition.Offset, "besides equalities, an ASOF join has one comparison of its two sides; put other conditions in WHERE")
	}
	if node.AsOf == nil {
		b.failf(node.Offset, "an ASOF join needs a comparison such as a.ts >= b.ts")
	}
}
