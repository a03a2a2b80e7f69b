package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// Route sends each row to one of many outputs.
type Route struct {
	Routes expr.List `weir:"routes,required" doc:"A mapping of port names to conditions, which are tried in order."`
}

// Define implements [operator.Operator].
func (r Route) Define() operator.Definition {
	var ports []string
	for _, route := range r.Routes {
		ports = append(ports, route.Name)
	}
	return operator.Definition{
		Type: "route",
		Doc: "Sends each row to the port of the first route whose condition is true, or to else. " +
			"A row is rejected if a condition fails before one has matched.",
		Inputs: operator.In(), Outputs: append(ports, "else"),
	}
}

// Typecheck implements [operator.Operator].
func (r Route) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	if len(r.Routes) == 0 {
		tc.Report("routes", errors.New("at least one is required"))
	}
	taken := []string{"", "else", operator.ErrorsPort}
	var conditions []*expr.Program
	var reads []int
	for _, route := range r.Routes {
		if slices.Contains(taken, route.Name) || strings.Contains(route.Name, ".") {
			tc.Report("routes", fmt.Errorf("each route needs a name of its own, with no dot, and not else or errors; %q will not do", route.Name))
		}
		taken = append(taken, route.Name)
		if program, err := route.CompileAs(tuple.Bool, inputScope(tc)); !tc.Report("routes."+route.Name, err) {
			conditions, reads = append(conditions, program), append(reads, program.Reads()...)
		}
	}
	return operator.Plan{
		Inputs:  []operator.Input{{Distribution: operator.Any, Prune: true, Reads: reads, Changes: operator.PassChanges}},
		Outputs: slices.Repeat([]operator.Output{operator.InOrder(tc.Inputs[0])}, len(r.Routes)+1),
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			tests := make([]*condition, len(conditions))
			for i, program := range conditions {
				tests[i] = newCondition("routes."+r.Routes[i].Name, program)
			}
			return newRouter(c, tests...), nil
		},
	}, nil
}

// router has an output for each condition, and a last one for the rows that match none.
type router struct {
	emitter       operator.Emitter
	conditions    []*condition
	outputs       selector
	left, matched []int32
}

func newRouter(emitter operator.Emitter, conditions ...*condition) operator.Instance {
	r := &router{emitter: emitter, conditions: conditions, outputs: newSelector(emitter, len(conditions)+1)}
	return operator.Instance{Batch: r.process}
}

func (r *router) process(_ context.Context, _ int, b *tuple.Batch) error {
	r.left = append(r.left[:0], statestore.UpTo(b.Len)...)
	for port := 0; port < len(r.conditions) && len(r.left) > 0; port++ {
		holds, failed := r.conditions[port].eval(b), &r.conditions[port].failed
		unmatched := r.left[:0]
		r.matched = r.matched[:0]
		for _, row := range r.left {
			switch {
			case !holds.IsNull(int(row)) && holds.Bools[row]:
				r.matched = append(r.matched, row)
			case failed.Has(int(row)):
				if err := r.emitter.RejectRow(b.Row(int(row)), operator.Failed, failed.Of(int(row))); err != nil {
					return err
				}
			default:
				unmatched = append(unmatched, row)
			}
		}
		r.left = unmatched
		if err := r.outputs.emit(port, b, r.matched); err != nil {
			return err
		}
	}
	return r.outputs.emit(len(r.conditions), b, r.left)
}
