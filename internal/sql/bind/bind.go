// Package bind resolves the names and types in a query, and gives its logical plan.
//
// It goes on after a mistake, so that all are reported at once. What has one gets a column of no
// type, and whatever reads that is passed over in silence.
package bind

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// MaxTables bounds the tables, subqueries and uses of CTEs in one query.
const MaxTables = 2000

// Input is a stream that a query can read.
type Input struct {
	// Name is NAME or NAME.PORT. It is empty for the result of Calls.
	Name   string
	Calls  []*syntax.Function
	Stream operator.Stream
}

// binder is what all parts of one query share.
type binder struct {
	*logical.Context
	inputs     []Input
	aggregates agg.Library
	mistakes   []*syntax.Error
	tables     int
}

// Query returns the plan of a query over some inputs, or its mistakes in the order of its text.
func Query(q *syntax.Query, inputs []Input, aggregates agg.Library, c *logical.Context) (*logical.Plan, []*syntax.Error) {
	b := &binder{Context: c, inputs: inputs, aggregates: aggregates}
	result := b.query(q, environment{})
	if b.mistakes != nil {
		slices.SortStableFunc(b.mistakes, func(a, b *syntax.Error) int { return a.Offset - b.Offset })
		return nil, b.mistakes
	}
	plan := &logical.Plan{Root: result.node}
	for _, f := range result.fields {
		plan.Output = append(plan.Output, logical.Definition{Column: b.NewColumn(f.name, b.TypeOf(f.value)), Value: f.value})
	}
	return plan, nil
}

// mostMistakes keeps the report of a generated query short, and quick.
const mostMistakes = 100

// fail records a mistake, and returns what stands for the value that has it.
func (b *binder) fail(offset int, err error) *logical.Expr {
	isKnown := func(known *syntax.Error) bool { return known.Offset == offset && known.Error() == err.Error() }
	if len(b.mistakes) < mostMistakes && !slices.ContainsFunc(b.mistakes, isKnown) {
		b.mistakes = append(b.mistakes, &syntax.Error{Offset: offset, Err: err})
	}
	return mistaken
}

func (b *binder) failf(offset int, format string, args ...any) *logical.Expr {
	return b.fail(offset, fmt.Errorf(format, args...))
}

var mistaken = logical.Column{}.Ref()

func isMistaken(e *logical.Expr) bool {
	return e.Contains(func(node *logical.Expr) bool { return node.Kind == syntax.Column && node.Type.Kind() == 0 })
}

// report records the mistakes that package expr has found.
func (b *binder) report(offset int, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			b.report(offset, each)
		}
	} else if located, ok := err.(*expr.Error); ok {
		b.fail(located.Offset, located.Err)
	} else if err != nil {
		b.fail(offset, err)
	}
}

// check returns an expression whose names are resolved, if its types fit. Want may be zero.
func (b *binder) check(e *logical.Expr, want tuple.Type) *logical.Expr {
	program, err := expr.CompileTree(e, want, b.Scope)
	if b.report(e.Offset, err); program == nil {
		return mistaken
	}
	return e
}

// environment is what a query can see besides its own FROM.
type environment struct {
	outer *scope
	with  []namedQuery // the innermost last
}

type namedQuery struct {
	name string
	use  func() relation
}

func (b *binder) query(q *syntax.Query, env environment) relation {
	if b.tables++; b.tables > MaxTables {
		return b.tooLarge()
	}
	for _, cte := range q.With {
		around := env
		use := b.reusable(cte.Name, func() relation { return b.renamed(b.query(cte.Query, around), cte.Alias) })
		env.with = append(slices.Clip(env.with), namedQuery{cte.Name, use})
	}
	var result relation
	if s, ok := q.Body.(*syntax.Select); ok {
		result = b.selection(s, b.from(s.From, env), q.OrderBy, env)
	} else if result = b.body(q.Body, env); q.OrderBy != nil {
		everything := []syntax.Item{{Value: syntax.New(syntax.Star, q.Offset, "")}}
		result = b.selection(&syntax.Select{Offset: q.Offset, Items: everything}, result, q.OrderBy, env)
	}
	if q.Limit != nil || q.Skip != nil {
		offset := cmp.Or(q.Limit, q.Skip).Offset
		result.node = &logical.Limit{Unary: logical.Reading(result.node, offset), Count: b.count(q.Limit, logical.All), Skip: b.count(q.Skip, 0)}
	}
	return result
}

func (b *binder) tooLarge() relation {
	b.failf(0, "the query has more than %d tables and subqueries; make views of some", MaxTables)
	return broken()
}

func (b *binder) body(body syntax.Body, env environment) relation {
	switch body := body.(type) {
	case *syntax.SetOperation:
		return b.setOperation(body, env)
	case *syntax.Values:
		return b.values(body, env)
	case *syntax.Select:
		return b.query(&syntax.Query{Offset: body.Offset, Body: body}, env)
	default:
		return b.query(body.(*syntax.Query), env)
	}
}

// constant returns the value of an expression that can read no column.
func (b *binder) constant(e *syntax.Expr, want tuple.Type, what string) (value *tuple.Vector, ok bool) {
	if e.Contains(func(node *syntax.Expr) bool { return node.Kind == syntax.Subquery || node.Kind == syntax.Column }) {
		b.failf(e.Offset, "%s must be a constant", what)
		return nil, false
	}
	program, err := expr.CompileTree(e, want, b.Scope)
	if b.report(e.Offset, err); program == nil {
		return nil, false
	}
	if value, ok = program.Constant(); !ok {
		b.failf(e.Offset, "%s must be a constant", what)
	}
	return value, ok
}

// count returns the number in a LIMIT or an OFFSET.
func (b *binder) count(e *syntax.Expr, otherwise int64) int64 {
	if e == nil {
		return otherwise
	}
	value, ok := b.constant(e, tuple.Int, "a number of rows")
	if !ok || value.IsNull(0) {
		return otherwise
	}
	if value.Ints[0] < 0 {
		b.failf(e.Offset, "a number of rows cannot be negative")
	}
	return value.Ints[0]
}

// reusable binds a query, and returns a func that gives its rows under new columns each time.
// They are computed once, unless they depend on a query around it.
func (b *binder) reusable(name string, bind func() relation) (use func() relation) {
	first := bind()
	if isCorrelated(first.node) {
		uses := 0
		return func() relation {
			if uses++; uses > 1 {
				return bind()
			}
			return first
		}
	}
	shared := &logical.Shared{Name: name, Input: first.node}
	return func() relation {
		ref, fields := &logical.Ref{Shared: shared}, slices.Clone(first.fields)
		for i, f := range fields {
			if f.value.Kind == syntax.Column {
				own := b.Define(f.value)
				ref.Output, fields[i].value = append(ref.Output, own), own.Ref()
			}
		}
		return relation{ref, fields, first.isBroken}
	}
}

// isCorrelated reports whether a plan reads a column that none of its nodes gives.
func isCorrelated(node logical.Node) bool {
	outer := logical.ReadsBelow(node)
	for n := range logical.Walk(node) {
		for _, column := range logical.Added(n) {
			delete(outer, column.ID)
		}
	}
	return len(outer) > 0
}
