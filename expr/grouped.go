package expr

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

// AggregateCall is one use of an aggregate function. Its programs read input rows.
type AggregateCall struct {
	Name     string     // in lower case
	Args     []*Program // none for count(*)
	Distinct bool
	Filter   *Program // or nil
	Type     tuple.Type
}

// AggregateResolver tells [CompileGrouped] about the aggregate functions.
type AggregateResolver struct {
	Names []string // in lower case
	// Resolve returns the result type of a call, or says what is wrong with it.
	Resolve func(name string, args []*Program) (tuple.Type, error)
}

// CompileGrouped compiles a select over aggregates, the names and expressions of
// by, and the extra columns. Equal calls are shared. The outputs read batches of
// the schema grouped: extra, then by, then one column for each call.
func CompileGrouped(list List, by []Named, extra []tuple.Field, aggregates AggregateResolver, scope Scope) (
	outputs []Named, calls []AggregateCall, grouped *tuple.Schema, err error,
) {
	b := newBinder(Scope{Params: scope.Params, Functions: scope.Functions, tc: scope.tc})
	g := &grouping{input: scope, by: by, aggregates: aggregates, fields: slices.Clone(extra), extra: len(extra)}
	for _, key := range by {
		g.fields = append(g.fields, key.Field())
	}
	b.grouping = g
	if outputs, err = b.list(list); err != nil {
		return nil, nil, nil, err
	}
	if grouped, err = tuple.NewSchema(g.fields...); err != nil {
		return nil, nil, nil, &Error{Err: err}
	}
	return outputs, g.calls, grouped, nil
}

// grouping binds the parts of an expression that are columns of the grouped schema.
type grouping struct {
	input      Scope
	by         []Named
	aggregates AggregateResolver
	extra      int
	fields     []tuple.Field
	calls      []AggregateCall
	callTexts  []string
}

func (g *grouping) keys() []tuple.Field { return g.fields[:g.extra+len(g.by)] }

func (g *grouping) column(i int) *node { return columnNode(i, g.fields[i]) }

func (g *grouping) isAggregate(s *syntax) bool {
	return s.kind == syntaxCall && slices.Contains(g.aggregates.Names, s.text)
}

// key returns the column of the by expression that s repeats, or nil.
func (g *grouping) key(s *syntax) *node {
	if len(g.by) == 0 {
		return nil
	}
	trial := newBinder(g.input)
	trial.quiet = true
	bound := trial.bind(s)
	if bound == nil || bound.value != nil {
		return nil
	}
	i := slices.IndexFunc(g.by, func(key Named) bool { return key.Program.String() == bound.text })
	if i < 0 {
		return nil
	}
	return g.column(g.extra + i)
}

func (g *grouping) name(s *syntax) (*node, error) {
	names := tuple.FieldNames(g.keys())
	if i, err := suggest.Find("column", s.text, names); err == nil {
		return g.column(i), nil
	}
	if key := g.key(s); key != nil {
		return key, nil
	}
	if input, err := g.input.column(s.text); err == nil {
		return nil, fmt.Errorf("column %q has many values in a group; add it to by, or use an aggregate such as first(%s)",
			input.name, input.text)
	}
	if g.input.Schema != nil {
		names = append(names, g.input.Schema.Names()...)
	}
	_, err := suggest.Find("column", s.text, slices.Compact(slices.Sorted(slices.Values(names))))
	return nil, &unknownColumnError{err, s.text}
}

// aggregate returns the column of a call's result. Mistakes in its arguments go to found.
func (g *grouping) aggregate(s *syntax, found *mistakes) (*node, error) {
	inner := &binder{mistakes: found, scope: g.input, insideAggregate: true}
	call := AggregateCall{Name: s.text, Distinct: s.distinct}
	args := s.args
	if len(args) == 1 && args[0].kind == syntaxStar && args[0].text == "" && args[0].names == nil {
		if s.text != "count" || s.distinct {
			return nil, errors.New("only count(*) takes a *")
		}
		args = nil
	}
	before := len(found.found)
	for _, arg := range args {
		call.Args = append(call.Args, inner.program(arg, tuple.Type{}))
	}
	if s.filter != nil {
		call.Filter = inner.program(s.filter, tuple.Bool)
	}
	if len(found.found) > before {
		return nil, errReported
	}
	text := call.text()
	if i := slices.Index(g.callTexts, text); i >= 0 {
		return g.column(len(g.keys()) + i), nil
	}
	var err error
	call.Type, err = g.aggregates.Resolve(call.Name, call.Args)
	if err != nil && len(call.Args) > 0 && call.Args[0].Type().IsVacant() {
		call.Args[0] = newProgram(nullConstant(tuple.Int)) // as a bare null would be
		call.Type, err = g.aggregates.Resolve(call.Name, call.Args)
	}
	if err != nil {
		return nil, err
	}
	field := tuple.Field{Name: text, Type: call.Type}
	for slices.Contains(tuple.FieldNames(g.fields), field.Name) {
		field.Name += "_"
	}
	g.calls, g.callTexts, g.fields = append(g.calls, call), append(g.callTexts, text), append(g.fields, field)
	return g.column(len(g.fields) - 1), nil
}

func (c AggregateCall) text() string {
	roots := make([]*node, len(c.Args))
	for i, arg := range c.Args {
		roots[i] = arg.root
	}
	args := joinTexts(roots)
	if len(roots) == 0 {
		args = "*"
	}
	if c.Distinct {
		args = "distinct " + args
	}
	text := c.Name + "(" + args + ")"
	if c.Filter != nil {
		text += " filter (where " + c.Filter.String() + ")"
	}
	return text
}
