package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// Filter sorts rows by a condition.
type Filter struct {
	Where expr.SQL `weir:"where,required" doc:"The condition, such as price * qty > 1000."`
	// WhereProgram, if set, takes the place of Where. It was built over the input, with an [expr.Builder].
	WhereProgram *expr.Program
}

const (
	portOut = iota
	portElse
)

// Define implements [operator.Operator].
func (Filter) Define() operator.Definition {
	return operator.Definition{
		Type: "filter",
		Doc: "Keeps the rows for which a condition is true. " +
			"They leave by the out port, and those for which it is false or null by the else port. " +
			"A row for which it fails is rejected, and leaves by neither.",
		Inputs:  operator.In(),
		Outputs: []string{portOut: "out", portElse: "else"},
	}
}

// Typecheck implements [operator.Operator].
func (f Filter) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	if err := tc.RequireInputs(1); err != nil {
		return operator.Plan{}, err
	}
	if f.Where == "" && f.WhereProgram == nil {
		tc.Report("where", errors.New("a condition is required"))
		return operator.Plan{}, nil
	}
	where, err := expr.Item{SQL: f.Where, Program: f.WhereProgram}.CompileAs(tuple.Bool, inputScope(tc))
	if tc.Report("where", err) {
		return operator.Plan{}, nil
	}
	output := operator.InOrder(tc.Inputs[0])
	return operator.Plan{
		Inputs:  []operator.Input{{Distribution: operator.Any, Prune: true, Reads: where.Reads()}},
		Outputs: []operator.Output{output, output},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			instance := &filter{emitter: c, where: where.NewEvaluator(), outputs: newSelector(c, 2)}
			return operator.Instance{Batch: instance.process}, nil
		},
	}, nil
}

func inputScope(tc *operator.Typecheck) expr.Scope {
	return expr.ScopeOf(tc, tc.Inputs[0])
}

type filter struct {
	emitter        operator.Emitter
	where          *expr.Evaluator
	failed         expr.Failures
	passed, others []int32
	outputs        selector
}

func (f *filter) process(_ context.Context, _ int, b *tuple.Batch) error {
	f.failed.Reset()
	f.passed = expr.TrueRows(f.where.Eval(b, &f.failed), f.passed)
	for row, cause := range f.failed.All() {
		if err := f.emitter.RejectRow(b.Row(row), operator.Failed, fmt.Errorf("where: %w", cause)); err != nil {
			return err
		}
	}
	if err := f.outputs.emit(portOut, b, f.passed); err != nil || !f.emitter.Connected(portElse) {
		return err
	}
	f.others = f.others[:0]
	passed := f.passed
	for row := range int32(b.Len) {
		if len(passed) > 0 && passed[0] == row {
			passed = passed[1:]
		} else if !f.failed.Has(int(row)) {
			f.others = append(f.others, row)
		}
	}
	return f.outputs.emit(portElse, b, f.others)
}
