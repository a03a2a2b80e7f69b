package bind

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
)

// scope binds the expressions of one SELECT.
//
// An aggregate, a window function, an unnest or a subquery becomes a column at once, and the
// node that gives it is pending until a clause needs it. So the select list can be bound first,
// and the other clauses can use its aliases.
type scope struct {
	*binder
	env  environment
	from relation
	// node is the plan so far.
	node    logical.Node
	pending []*pending
	giving  map[int]*pending // by the ID of each column that it gives
	windows map[string]*syntax.Window

	aliases  []field
	grouping grouping
	// prefersAliases is set where an alias goes before a column that is not grouped.
	prefersAliases bool
	orderOffset    int
	variables      []string // of the lambdas around the expression
	bound          map[*syntax.Expr]*logical.Expr
}

// role is what a column stands for, as a message names it.
type role string

const (
	anAggregate role = "an aggregate"
	aWindow     role = "a window function"
	anUnnest    role = "unnest"
	aValue      role = "a value"
)

// pending is a node whose first input is yet to be set. That of an aggregate is only a holder of its call.
type pending struct {
	role     role
	node     logical.Node
	offset   int
	isPlaced bool
}

func (b *binder) newScope(from relation, env environment) *scope {
	return &scope{binder: b, env: env, from: from, node: from.node, giving: map[int]*pending{}, bound: map[*syntax.Expr]*logical.Expr{}}
}

// inner returns what a subquery can see.
func (s *scope) inner() environment { return environment{s, s.env.with} }

func (s *scope) postpone(role role, node logical.Node, offset int, columns ...logical.Column) *pending {
	p := &pending{role: role, node: node, offset: offset}
	s.pending = append(s.pending, p)
	for _, column := range columns {
		s.giving[column.ID] = p
	}
	return p
}

// needs returns what has to be computed for some columns, each after what it needs itself.
func (s *scope) needs(columns logical.Set, found []*pending) []*pending {
	for _, column := range columns.Sorted() {
		if p := s.giving[column.ID]; p != nil && !slices.Contains(found, p) {
			own := logical.ReadsBelow(p.node)
			maps.DeleteFunc(own, func(id int, _ logical.Column) bool { return s.giving[id] == p })
			found = append(s.needs(own, found), p)
		}
	}
	return found
}

// forbid reports an expression that needs something of one of the roles.
func (s *scope) forbid(e *logical.Expr, place string, roles ...role) *logical.Expr {
	for _, p := range s.needs(logical.Reads(e), nil) {
		if slices.Contains(roles, p.role) {
			advice := map[[2]string]string{{"WHERE", string(anAggregate)}: "; use HAVING", {"WHERE", string(aWindow)}: "; use QUALIFY"}
			return s.failf(p.offset, "%s cannot stand in %s%s", p.role, place, advice[[2]string{place, string(p.role)}])
		}
	}
	return e
}

// compute returns the plan with what an expression needs, and the expression as it reads that plan.
func (s *scope) compute(e *logical.Expr) (logical.Node, *logical.Expr) {
	e = s.regroup(e)
	for _, column := range logical.Reads(e).Sorted() {
		if p := s.giving[column.ID]; p != nil {
			s.place(p)
		}
	}
	return s.node, e
}

func (s *scope) place(p *pending) {
	if p.isPlaced || p.role == anAggregate {
		return
	}
	p.isPlaced = true
	for node := range logical.Walk(p.node) {
		logical.Rewrite(node, func(e *logical.Expr) *logical.Expr {
			_, e = s.compute(e)
			return e
		})
	}
	*p.node.Inputs()[0], s.node = s.node, p.node
}

// value binds and checks a whole expression.
func (s *scope) value(e *syntax.Expr) *logical.Expr { return s.check(s.resolve(e), tuple.Type{}) }

// plain is value for a place that takes one row at a time.
func (s *scope) plain(e *syntax.Expr, place string) *logical.Expr {
	return s.forbid(s.value(e), place, anAggregate, aWindow, anUnnest)
}

func (s *scope) condition(e *syntax.Expr, clause string) *logical.Expr {
	return s.forbid(s.check(s.resolveCondition(e), tuple.Bool), clause, anAggregate, aWindow, anUnnest)
}

// resolveCondition is resolve for a place where null counts as false.
func (s *scope) resolveCondition(e *syntax.Expr) *logical.Expr {
	switch {
	case e.IsCall("and", "or"):
		return e.WithParts(s.resolveCondition)
	case e.Kind == syntax.Subquery && len(e.Args) == 1:
		return s.quantified(e, false)
	default:
		return s.resolve(e)
	}
}

// resolve replaces names, and whatever becomes a column. The subject of a simple CASE comes many times.
func (s *scope) resolve(e *syntax.Expr) *logical.Expr {
	resolved := s.bound[e]
	if resolved == nil {
		if resolved = s.resolveAnew(e); resolved.Size() > syntax.MaxTerms || resolved.Height() > syntax.MaxNesting {
			resolved = s.failf(e.Offset, "with its aliases written out, the expression has more than %d terms or %d levels", syntax.MaxTerms, syntax.MaxNesting)
		}
		s.bound[e] = resolved
	}
	return resolved
}

func (s *scope) resolveAnew(e *syntax.Expr) *logical.Expr {
	switch {
	case e.Kind == syntax.Name, e.Kind == syntax.Field && e.Args[0].Kind == syntax.Name:
		return s.name(e)
	case e.Kind == syntax.Lambda:
		s.variables = append(s.variables, e.Text)
		defer func() { s.variables = s.variables[:len(s.variables)-1] }()
	case e.Kind == syntax.Subquery:
		return s.subquery(e)
	case e.Kind != syntax.Call:
	case e.Over != nil:
		return s.window(e)
	case s.isAggregate(e.Text):
		return s.aggregate(e)
	case slices.Contains(windowFunctions, e.Text):
		return s.failf(e.Offset, "%s is a window function, and needs OVER", e.Text)
	case e.Text == "grouping" || e.Text == "grouping_id":
		return s.groupingCall(e)
	case e.Text == "unnest" && len(e.Args) == 1:
		return s.unnest(e)
	case e.Text == "event_time" && len(e.Args) == 0:
		return s.eventTime(e)
	}
	return e.WithParts(s.resolve)
}

func (s *scope) eventTime(e *syntax.Expr) *logical.Expr {
	if i := slices.IndexFunc(s.from.fields, func(f field) bool { return f.isTime }); i >= 0 {
		return at(e.Offset, s.from.fields[i].value)
	} else if s.from.isBroken {
		return mistaken
	}
	return s.failf(e.Offset, "event_time() needs a stream in FROM that has an event time; set event_time on its source")
}

// unnest takes the lists of one SELECT apart side by side, and those inside their elements after that.
func (s *scope) unnest(e *syntax.Expr) *logical.Expr {
	element := s.elementOf(s.value(e.Args[0]), e.Offset)
	inner := s.needs(logical.Reads(element.Value), nil)
	i := slices.IndexFunc(s.pending, func(p *pending) bool { return p.role == anUnnest && !slices.Contains(inner, p) })
	if i < 0 {
		i = len(s.pending)
		s.postpone(anUnnest, &logical.Unnest{Unary: logical.Unary{Offset: e.Offset}}, e.Offset)
	}
	node := s.pending[i].node.(*logical.Unnest)
	if same := logical.Index(logical.Values(node.Lists), element.Value); same >= 0 {
		return node.Lists[same].Ref()
	}
	node.Lists, s.giving[element.ID] = append(node.Lists, element), s.pending[i]
	return element.Ref()
}
