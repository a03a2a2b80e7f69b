package pipetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/jsonl"
	"github.com/weirstream/weir/internal/pipefile"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
)

// standIn has another operator's ports, and a typecheck of its own. It has no settings,
// so the planner asks for none of the other's secrets.
type standIn struct {
	definition operator.Definition
	typecheck  func(*operator.Typecheck) (operator.Plan, error)
}

func (s standIn) Define() operator.Definition                             { return s.definition }
func (s standIn) Typecheck(tc *operator.Typecheck) (operator.Plan, error) { return s.typecheck(tc) }

// substitute returns what runs in place of an operator.
func (r *run) substitute(name string, op operator.Operator) operator.Operator {
	r.operators = append(r.operators, name)
	if replacement, replaced := r.replacements[name]; replaced {
		op = replacement
	}
	switch definition := operator.DefinitionOf(op); {
	case pipefile.IsComposite(op):
		return op
	case len(definition.Inputs) == 0:
		if (runsByItself(op) || r.isTrial && IsSelfContained(op)) && !r.test.scripts(name) {
			return op
		}
		plan := r.planSource
		if r.test.givesTables(name, op) {
			plan = r.planTables
		}
		return standIn{definition, func(tc *operator.Typecheck) (operator.Plan, error) { return plan(tc, op) }}
	case len(definition.Outputs) == 0:
		return standIn{definition, planSink}
	case definition.CallsOut && r.isTrial:
		return sampled(op)
	case definition.CallsOut:
		return standIn{definition, func(*operator.Typecheck) (operator.Plan, error) {
			return operator.Plan{}, fmt.Errorf(
				"%s calls out, which no test may do; stand in for it, as in replace: {%s: {type: map, select: …}}", definition.Type, name)
		}}
	default:
		return op
	}
}

// runsByItself reports whether a source needs nothing but the clock, and comes to rest.
func runsByItself(op operator.Operator) bool {
	switch op := op.(type) {
	case ops.Tick:
		return true
	case ops.Generate:
		return op.Count != nil || op.Rate > 0
	default:
		return false
	}
}

// scripts reports whether the test has anything to say to a source.
func (t *Test) scripts(name string) bool {
	_, isSetUp := t.Sources[name]
	return isSetUp || slices.ContainsFunc(t.steps, func(s *step) bool { return s.feeds() && s.subject.value == name })
}

// planSink reads every column, so that none is pruned which the real sink might read.
// Whether that takes changes is for `weir check` to say.
func planSink(tc *operator.Typecheck) (operator.Plan, error) {
	inputs := make([]operator.Input, len(tc.Inputs))
	for port, in := range tc.Inputs {
		if in.Mode == operator.Changing {
			inputs[port].Changes = operator.TakeChanges
		}
	}
	return operator.Plan{Inputs: inputs, New: func(context.Context, operator.Context) (operator.Instance, error) {
		return operator.Instance{Batch: func(context.Context, int, *tuple.Batch) error { return nil }}, nil
	}}, nil
}

// scriptedSource is a source whose rows the test sends.
type scriptedSource struct {
	schema     *tuple.Schema
	splits     []string
	open       []string // the splits that no step so far has ended
	isChanging bool

	// These are for a source of tables, or one of its ports.
	name   string
	tables []*scriptedTable
}

func (r *run) planSource(tc *operator.Typecheck, op operator.Operator) (operator.Plan, error) {
	added := r.test.Sources[tc.Name].value
	var outline source.Outline
	var own operator.Plan
	var ownErr error
	if outliner, ok := op.(source.Outliner); ok {
		outline = outliner.Outline(tc)
	} else if outline = outlineOfSettings(op); added.Schema == nil {
		if own, ownErr = typecheckAside(tc, op); own.Composite != nil {
			return own, nil
		}
		adopt(&outline, own)
	}
	if tc.Failed() {
		return operator.Plan{}, nil
	}
	if err := r.test.complete(&outline, tc.Name); err != nil {
		return operator.Plan{}, errors.Join(err, ownErr)
	}
	if len(own.Outputs) > 0 && own.Then == nil && own.Outputs[0].Time == operator.Timed && outline.Time.EventTime == "" && outline.Changes.Form == "" {
		return operator.Plan{}, fmt.Errorf("it gives event times by its own code; say how, as in sources: {%s: {event_time: COLUMN}}", tc.Name)
	}
	if err := asLog(&outline, added.Key); err != nil {
		return operator.Plan{}, err
	}
	r.sources[tc.Name] = &scriptedSource{schema: outline.Schema, splits: outline.Splits, open: slices.Clone(outline.Splits), isChanging: outline.Changes.Form != ""}
	if r.test.Clock.node == nil && outline.Time.MaxDelay != nil && outline.Time.MaxAhead >= 0 {
		outline.Time.MaxAhead = math.MaxInt64 // the rows' times have nothing to do with this clock
	}
	plan := ops.PlanInput(tc, outline)
	if len(own.Outputs) > 1 && plan.Then == nil {
		plan.Outputs = append(plan.Outputs, own.Outputs[1:]...)
	}
	return plan, nil
}

// outlineOfSettings goes by the fields that sources have by convention.
func outlineOfSettings(op operator.Operator) source.Outline {
	return source.Outline{
		Schema: fieldOf[*tuple.Schema](op, "Schema"), Where: fieldOf[expr.SQL](op, "Where"),
		Time: fieldOf[source.Time](op, "Time"), Supply: source.Piped,
	}
}

// fieldOf is the zero T if op has no such field.
func fieldOf[T any](op operator.Operator, name string) (value T) {
	config := reflect.Indirect(reflect.ValueOf(op))
	if config.Kind() != reflect.Struct {
		return value
	}
	if field, exists := config.Type().FieldByName(name); exists {
		if found, err := config.FieldByIndexErr(field.Index); err == nil {
			value, _ = found.Interface().(T)
		}
	}
	return value
}

// typecheckAside keeps a source's mistakes out of tc, since they may only be that its input is not here.
func typecheckAside(tc *operator.Typecheck, op operator.Operator) (operator.Plan, error) {
	aside := &operator.Typecheck{Environment: tc.Environment, Name: tc.Name}
	plan, err := op.Typecheck(aside)
	if aside.Report("", err); aside.Failed() {
		return operator.Plan{}, setting.NewRedactor(op).Err(aside.Err())
	}
	return plan, nil
}

// adopt adds what a source's own plan says.
func adopt(outline *source.Outline, own operator.Plan) {
	last := &own
	for last.Then != nil {
		last = last.Then
	}
	if len(last.Outputs) == 0 {
		return
	}
	outline.Schema, outline.Supply = last.Outputs[0].Schema, source.Stored
	if output := last.Outputs[0]; output.Mode == operator.Changing {
		outline.Changes = source.Changes{Form: source.ChangeLog}
		for _, column := range output.Key {
			outline.Changes.Key = append(outline.Changes.Key, output.Schema.Field(column).Name)
		}
	}
	if own.Source.Endless {
		outline.Supply = source.Endless
	}
	rules, t := own.Source, &outline.Time
	if t.EventTime == "" && last.Outputs[0].Time == operator.Timed {
		t.MaxDelay, t.MaxAhead, t.MaxJump, t.IdleTimeout, t.FollowClock = rules.MaxDelay, rules.MaxAhead, rules.MaxJump, rules.IdleTimeout, rules.FollowClock
	}
}

// complete adds what the test says of a source, and infers its schema if need be.
func (t *Test) complete(outline *source.Outline, name string) (err error) {
	added := t.Sources[name].value
	switch {
	case outline.Schema != nil && (added.Types != nil || added.Schema != nil && !added.Schema.Equal(outline.Schema)):
		return errors.New("it declares its schema, so the test cannot give it another")
	case added.Schema != nil && added.Types != nil:
		return errors.New("the test gives it types, which guide inference and cannot go with schema")
	case outline.Time.EventTime != "" && added.EventTime != "":
		return errors.New("it has an event_time, so the test cannot give it another")
	case len(outline.Splits) > 0 && added.Splits != nil:
		return errors.New("it names its splits, so the test cannot give it others")
	}
	outline.Time.EventTime = cmp.Or(outline.Time.EventTime, added.EventTime)
	if outline.Splits = slices.Concat(outline.Splits, added.Splits); len(outline.Splits) == 0 {
		outline.Splits = []string{name}
	}
	if outline.Schema = cmp.Or(outline.Schema, added.Schema); outline.Schema == nil {
		outline.Schema, err = t.infer(name, outline.Types, added.Types)
	}
	return err
}

// infer goes by the rows that the test sends to a source, or if there are none by those of the whole file.
func (t *Test) infer(name string, types ...*tuple.Schema) (*tuple.Schema, error) {
	var fixed []tuple.Field
	for _, some := range types {
		if some != nil {
			fixed = append(fixed, some.Fields()...)
		}
	}
	records := recordsSent(name, t)
	if records == nil {
		records = recordsSent(name, t.suite.Tests...)
	}
	if records == nil {
		return nil, fmt.Errorf("no test sends it rows to infer its columns from; send some, or write sources: {%s: {schema: …}}", name)
	}
	inferrer := jsonl.Format{}.NewInferrer(format.DecodeOptions{Inferred: true, Fixed: fixed})
	inferrer.Add(format.Chunk{Data: records})
	return inferrer.Schema()
}

func recordsSent(name string, tests ...*Test) (records []byte) {
	for _, t := range tests {
		for _, s := range t.steps {
			if s.verb == send && s.subject.value == name {
				for _, row := range s.rows.items {
					records = appendRecord(records, row, nil)
				}
			}
		}
	}
	return records
}
