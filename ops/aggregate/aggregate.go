// Package aggregate is the operator that sums up groups of rows, window by window.
//
// It runs in two phases. The first stays where the rows are: it evaluates keys and
// arguments, and aggregates ahead of the shuffle where that shrinks the data. The
// second owns the keys. It keeps a table of groups for each pane, a stretch of time
// that no window's bound cuts, and fires windows as the watermark reaches them.
package aggregate

import (
	"errors"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/window"
)

// Aggregate gives one row for each key in each window:
//
//	aggregate.Aggregate{
//		Window: window.Tumbling(time.Minute),
//		By:     expr.Select("symbol"),
//		Select: expr.Select("sum(qty) as volume", "sum(price * qty) / sum(qty) as vwap"),
//	}
type Aggregate struct {
	Window *window.Spec `weir:"window" doc:"The windows of event time. Without it, all of the input is one window."`
	By     expr.List    `weir:"by" doc:"The columns or expressions that make a row's key. Null is a key like any other."`
	Select expr.List    `weir:"select" doc:"Expressions over aggregates, the columns of by, window_start and window_end."`
}

// Define implements [operator.Operator].
func (Aggregate) Define() operator.Definition {
	return operator.Definition{
		Type: "aggregate",
		Doc: "Gives one row for each key in each window. " +
			"Its columns are window_start and window_end if there is a window, then by, then select. " +
			"A window fires when the watermark reaches its end, or at the end of input; an empty one gives no row.",
		Inputs:  operator.In(),
		Outputs: operator.Out(),
	}
}

// The ports between the phases. There is no second if the query cannot pre-aggregate.
const (
	rowsPort = iota
	partialsPort
)

const stateName = "groups"

// Typecheck implements [operator.Operator].
func (a Aggregate) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	if err := tc.RequireInputs(1); err != nil {
		return operator.Plan{}, err
	}
	var windows *window.Plan
	if a.Window != nil {
		windows = new(a.Window.Typecheck(tc, "window", tc.Inputs[0]))
	} else if tc.Inputs[0].Endless {
		tc.Report("", errors.New("the input is endless, so without a window there would never be a result; add one such as window: {tumble: 1m}"))
	}
	if len(a.By)+len(a.Select) == 0 {
		tc.Report("", errors.New("an aggregate needs select, by or both"))
	}
	parsed := a.compile(tc)
	if tc.Failed() {
		return operator.Plan{}, nil
	}
	q, err := newQuery(parsed, windows, tc.Inputs[0])
	if err != nil {
		return operator.Plan{}, err
	}
	first, second := q.firstPhase(), q.secondPhase(parsed.meaning(a.Window))
	first.Then = &second
	return first, nil
}

func (q *query) firstPhase() operator.Plan {
	input := operator.Input{Distribution: operator.Any, Order: operator.AnyOrder, Prune: true}
	if q.ordered {
		input.Order = operator.KeepOrder
	}
	rows := operator.Output{Schema: q.rows, Time: operator.Untimed}
	if q.windows != nil || q.ordered {
		rows.Time = operator.TimedAsInput
	}
	for _, column := range q.columns {
		origin := operator.Origin{Columns: column.program.Reads()}
		_, origin.Copied = column.program.Column()
		rows.Origins, input.Reads = append(rows.Origins, origin), append(input.Reads, origin.Columns...)
	}
	plan := operator.Plan{Inputs: []operator.Input{input}, Outputs: []operator.Output{rows}, New: q.newPreparer}
	if q.preAggregates {
		origins := make([]operator.Origin, q.partials.Len())
		copy(origins, rows.Origins[:q.keys])
		plan.Outputs = append(plan.Outputs, operator.Output{Schema: q.partials, Time: rows.Time, Origins: origins})
	}
	return plan
}

func (q *query) secondPhase(meaning string) operator.Plan {
	input := operator.Input{Distribution: operator.Single, Order: operator.AnyOrder}
	if q.ordered {
		input.Order = operator.NeedOrder
	}
	groups := state.Spec{Name: stateName, Schema: q.partials, Keys: q.keys, Meaning: meaning}
	output := operator.Output{Schema: q.output, Time: operator.Untimed, Origins: make([]operator.Origin, q.output.Len())}
	if q.windows != nil {
		output.Time = operator.Timed
	}
	for key := range q.keys {
		input.Distribution, input.Keys, groups.Scope = operator.ByHash, append(input.Keys, key), state.Keyed
		output.Origins[q.bounds()+key] = operator.CopyOf(key)
	}
	plan := operator.Plan{
		Inputs: []operator.Input{input}, Outputs: []operator.Output{output}, State: []state.Spec{groups}, New: q.newCombiner,
	}
	if q.preAggregates {
		plan.Inputs = append(plan.Inputs, input)
	}
	return plan
}
