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
		if condition, err := route.CompileAs(tuple.Bool, inputScope(tc)); !tc.Report("routes."+route.Name, err) {
			conditions, reads = append(conditions, condition), append(reads, condition.Reads()...)
		}
	}
	return operator.Plan{
		Inputs:  []operator.Input{{Distribution: operator.Any, Prune: true, Reads: reads}},
		Outputs: slices.Repeat([]operator.Output{operator.InOrder(tc.Inputs[0])}, len(r.Routes)+1),
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			instance := &router{Route: r, emitter: c, outputs: newSelector(c, len(r.Routes)+1)}
			for _, condition := range conditions {
				instance.conditions = append(instance.conditions, condition.NewEvaluator())
			}
			return operator.Instance{Batch: instance.process}, nil
		},
	}, nil
}

type router struct {
	Route
	emitter       operator.Emitter
	conditions    []*expr.Evaluator
	outputs       selector
	failed        expr.Failures
	left, matched []int32
}

func (r *router) process(_ context.Context, _ int, b *tuple.Batch) error {
	r.left = append(r.left[:0], statestore.UpTo(b.Len)...)
	for port := 0; port < len(r.conditions) && len(r.left) > 0; port++ {
		r.failed.Reset()
		holds := r.conditions[port].Eval(b, &r.failed)
		unmatched, doomed := r.left[:0], tuple.Bitmap(nil)
		r.matched = r.matched[:0]
		for _, row := range r.left {
			switch {
			case !holds.IsNull(int(row)) && holds.Bools[row]:
				r.matched = append(r.matched, row)
			case r.failed.Has(int(row)):
				doomed.Add(int(row))
			default:
				unmatched = append(unmatched, row)
			}
		}
		r.left = unmatched
		for row, cause := range r.failed.All() {
			if !doomed.Has(row) {
				continue
			}
			if err := r.emitter.RejectRow(b.Row(row), operator.Failed, fmt.Errorf("routes.%s: %w", r.Routes[port].Name, cause)); err != nil {
				return err
			}
		}
		if err := r.outputs.emit(port, b, r.matched); err != nil {
			return err
		}
	}
	return r.outputs.emit(len(r.conditions), b, r.left)
}
