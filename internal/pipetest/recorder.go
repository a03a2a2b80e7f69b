package pipetest

import (
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testkit"
	"github.com/weirstream/weir/tuple"
)

// mostRecorded ends a run that would fill the memory with rows.
const mostRecorded = 1_000_000

// recorder is the sink of a stream that steps expect rows at.
type recorder struct {
	*testkit.Recorder
	ports []*plan.OutPort
	// all has the rows that have been taken, if keepsAll is set.
	all      []tuple.Row
	keepsAll bool
}

func (r *recorder) take() []tuple.Row {
	rows := r.Take()
	if r.keepsAll {
		r.all = append(r.all, rows...)
	}
	return rows
}

// takesRejectsOf reports whether it is on the errors port of the named operator.
func (r *recorder) takesRejectsOf(name string) bool {
	return slices.ContainsFunc(r.ports, func(port *plan.OutPort) bool { return isErrors(port) && port.Step.Operator.Name == name })
}

func isErrors(port *plan.OutPort) bool { return port == port.Step.Errors }
