package pipetest

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// mostRecorded ends a run that would fill the memory with rows.
const mostRecorded = 1_000_000

// recorder is a sink that keeps its rows until they are taken.
type recorder struct {
	ports  []*plan.OutPort
	schema *tuple.Schema

	mu   sync.Mutex
	rows *tuple.Batch
}

func (*recorder) Define() operator.Definition {
	return operator.Definition{Type: "record", Inputs: operator.In()}
}

func (r *recorder) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	r.schema = tc.Inputs[0].Schema
	r.rows = tuple.NewBatch(r.schema)
	return operator.Plan{New: func(context.Context, operator.Context) (operator.Instance, error) {
		return operator.Instance{Batch: r.add}, nil
	}}, nil
}

func (r *recorder) add(_ context.Context, _ int, b *tuple.Batch) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	untimed := *b // streams that meet here need not all have times
	untimed.Times = nil
	if r.rows.AppendRange(&untimed, 0, b.Len); r.rows.Len > mostRecorded {
		return fmt.Errorf("more than %d rows came that no step has expected", mostRecorded)
	}
	return nil
}

// take returns what has come since it was last called.
func (r *recorder) take() (rows *tuple.Batch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	rows, r.rows = r.rows, tuple.NewBatch(r.schema)
	return rows
}

// takesRejectsOf reports whether it is on the errors port of the named operator.
func (r *recorder) takesRejectsOf(name string) bool {
	return slices.ContainsFunc(r.ports, func(port *plan.OutPort) bool { return isErrors(port) && port.Step.Operator.Name == name })
}

func isErrors(port *plan.OutPort) bool { return port == port.Step.Errors }
