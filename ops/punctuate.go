package ops

import (
	"context"
	"errors"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// Punctuate puts window marks into a stream.
type Punctuate struct {
	Before expr.SQL `weir:"before" doc:"A mark goes before each row for which this is true. Set this or after."`
	After  expr.SQL `weir:"after" doc:"A mark goes after each row for which this is true."`
}

// Define implements [operator.Operator].
func (Punctuate) Define() operator.Definition {
	return operator.Definition{
		Type: "punctuate",
		Doc: "Puts a window mark before or after the rows for which a condition is true. " +
			"Rows, and the marks that were there already, pass unchanged. " +
			"A row for which the condition fails is rejected, and makes no mark.",
		Inputs: operator.In(), Outputs: operator.Out(),
	}
}

// Typecheck implements [operator.Operator].
func (p Punctuate) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	if err := tc.RequireInputs(1); err != nil {
		return operator.Plan{}, err
	}
	setting, sql, offset := "before", p.Before, 0
	switch {
	case p.Before == "" && p.After == "":
		return operator.Plan{}, errors.New("it needs before or after")
	case p.Before == "":
		setting, sql, offset = "after", p.After, 1
	case p.After != "":
		tc.Report("after", errors.New("it cannot go with before; use two operators"))
	}
	program, err := expr.CompileAs(sql, tuple.Bool, inputScope(tc))
	if tc.Report(setting, err) {
		return operator.Plan{}, nil
	}
	output := operator.InOrder(tc.Inputs[0])
	output.OwnMarks = true
	return operator.Plan{
		Inputs:  []operator.Input{{Distribution: operator.Any, Prune: true, Reads: program.Reads()}},
		Outputs: []operator.Output{output},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			instance := &punctuator{emitter: c, out: newSelector(c, 1), wanted: c.UsesMarks(0), condition: newCondition(setting, program), offset: offset}
			return operator.Instance{Batch: instance.process}, nil
		},
	}, nil
}

type punctuator struct {
	emitter   operator.Emitter
	out       selector
	wanted    bool // something downstream uses marks
	condition *condition
	offset    int // from a row to the row that its mark precedes
}

func (p *punctuator) process(_ context.Context, _ int, b *tuple.Batch) error {
	// The condition is tried even if no mark is wanted, so that the same rows are rejected.
	matches, err := p.condition.trueRows(p.emitter, b)
	if err != nil {
		return err
	}
	if !p.wanted {
		matches = nil
	}
	from := 0
	for _, row := range matches {
		to := int(row) + p.offset
		if err := p.emitSurvivors(b, from, to); err != nil {
			return err
		}
		if err := p.emitter.EmitMark(0); err != nil {
			return err
		}
		from = to
	}
	return p.emitSurvivors(b, from, b.Len)
}

// emitSurvivors sends the rows from up to to, but for those that failed.
func (p *punctuator) emitSurvivors(b *tuple.Batch, from, to int) error {
	for row := from; row < to && p.condition.failed.Len() > 0; row++ {
		if p.condition.failed.Has(row) {
			if err := p.out.emitRange(0, b, from, row); err != nil {
				return err
			}
			from = row + 1
		}
	}
	return p.out.emitRange(0, b, from, to)
}
