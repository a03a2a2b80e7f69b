// Package retime is the operator by which a query's plan gives rows another event time.
package retime

import (
	"context"
	"errors"
	"time"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// Retime sets each row's event time.
type Retime struct {
	To   expr.SQL       `weir:"to,required" doc:"The new time, which is never null."`
	Back *time.Duration `weir:"back" doc:"The most that it is before the old one. Without this, the watermark waits for the end of input."`
}

// Define implements [operator.Operator].
func (Retime) Define() operator.Definition {
	return operator.Definition{Type: "retime", Inputs: operator.In(), Outputs: operator.Out()}
}

// Typecheck implements [operator.Operator].
func (r Retime) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	to, err := expr.CompileAs(r.To, tuple.Timestamp, expr.ScopeOf(tc, tc.Inputs[0]))
	if tc.Report("to", err) {
		return operator.Plan{}, nil
	}
	output := operator.InOrder(tc.Inputs[0])
	output.Time = operator.Timed
	return operator.Plan{
		Inputs: []operator.Input{{Distribution: operator.Any, Prune: true, Reads: to.Reads()}}, Outputs: []operator.Output{output},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			i := &instance{Retime: r, c: c, to: to.NewEvaluator(), survivors: c.NewBatch(0)}
			i.hold(c.Watermark())
			return operator.Instance{Batch: i.process, Watermark: func(_ context.Context, watermark int64) error { i.hold(watermark); return nil }}, nil
		},
	}, nil
}

type instance struct {
	Retime
	c         operator.Context
	to        *expr.Evaluator
	failed    expr.Failures
	rows      []int32
	survivors *tuple.Batch
}

func (i *instance) hold(watermark int64) {
	switch {
	case watermark == tuple.AfterTime:
	case i.Back == nil || watermark < tuple.MinTimestamp:
		watermark = tuple.BeforeTime
	default:
		watermark -= i.Back.Microseconds()
	}
	i.c.HoldWatermark(watermark)
}

var errNoTime = errors.New("the row's time is null")

func (i *instance) process(_ context.Context, _ int, b *tuple.Batch) error {
	i.failed.Reset()
	times, retimed := i.to.Eval(b, &i.failed), *b
	if retimed.Times = times.Ints[:b.Len]; !times.Nulls.Any() {
		return i.c.Emit(0, &retimed)
	}
	for row := range b.Len {
		if times.IsNull(row) {
			i.failed.Add(row, errNoTime)
		}
	}
	if err := i.failed.Reject(i.c, b); err != nil {
		return err
	}
	i.rows = i.failed.Survivors(b.Len, i.rows)
	i.survivors.Reset()
	i.survivors.AppendRows(&retimed, i.rows)
	return i.c.Emit(0, i.survivors)
}
