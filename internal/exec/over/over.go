// Package over is the operator that a query's window functions run in.
//
// Its first step stays where the rows are, and computes their keys, sort keys and arguments. The
// second owns the keys, and has a [kernel] work through each key's rows in order. Rows get there in
// one of two ways. They are gathered until their window or the input ends, and then sorted. Or they
// are taken as they come or as the watermark passes them, and kept only while some frame needs them.
package over

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

// Over adds the results of window functions to its rows. The planner has brought them down to
// row_number, rank, dense_rank, nth_value and aggregates, with frames of ROWS or RANGE.
type Over struct {
	By      expr.List    `weir:"by" doc:"PARTITION BY."`
	OrderBy expr.OrderBy `weir:"order_by" doc:"ORDER BY."`
	Add     []expr.SQL   `weir:"add,required" doc:"The calls, each with its frame and its name."`
	Take    Take         `weir:"take" doc:"When rows are taken; by default at the end of their window, or of the input."`
	Window  *window.Spec `weir:"window" doc:"Tumbling windows that no key's rows cross."`
}

// Take says when rows are taken.
type Take string

// The ways to take rows, besides the default.
const (
	// OnArrival is for rows that arrive in order.
	OnArrival Take = "on_arrival"
	// OnTime is for an order that begins with the event time.
	OnTime Take = "on_time"
	// AsChanges keeps the results current as changing rows.
	AsChanges Take = "as_changes"
)

// Define implements [operator.Operator].
func (Over) Define() operator.Definition {
	return operator.Definition{Type: "over", Inputs: operator.In(), Outputs: operator.Out()}
}

// query is a checked [Over].
type query struct {
	take    Take
	windows *window.Plan // or nil
	scope   expr.Scope
	keys    []expr.Named
	// columns is what an entry has after its keys: the input's columns, and then computed ones.
	columns     []expr.Named
	time, order int // among the columns
	ordering    expr.Ordering
	calls       []call

	entries *tuple.Schema
	timed   bool // whether the results are
}

// Typecheck implements [operator.Operator].
func (o Over) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	in := tc.Inputs[0]
	q := &query{take: o.Take, scope: expr.ScopeOf(tc, in), columns: expr.Copies(in.Schema)}
	var err error
	q.keys, err = expr.CompileList(o.By, q.scope)
	if tc.Report("by", err); o.OrderBy != "" {
		q.ordering, err = expr.CompileOrder(o.OrderBy, q.scope)
		tc.Report("order_by", err)
	}
	if o.Window != nil {
		q.windows = new(o.Window.Typecheck(tc, "window", in))
	}
	if o.Take == OnTime && !in.Timed {
		tc.Report("take", errors.New("the rows have no event time"))
	}
	if tc.Failed() {
		return operator.Plan{}, nil
	}
	time := expr.SQL("timestamp '1970-01-01'")
	if in.Timed && o.Take != AsChanges {
		time = "event_time()"
	}
	q.time, q.order = q.columnOf(expr.NewBuilder(q.scope).Parse(time)), q.columnOf(q.ordering.SortKey())
	for _, text := range o.Add {
		tc.Report("add", q.addCall(tc, text))
	}
	if tc.Failed() {
		return operator.Plan{}, nil
	}
	q.timed = q.windows != nil || q.take != "" && q.take != AsChanges && in.Timed && !slices.ContainsFunc(q.calls, q.waitsForRows)
	for i := range q.keys {
		q.keys[i].Name = "$key" + strconv.Itoa(i)
	}
	first, err := expr.PlanProjection(slices.Concat(q.keys, q.columns))
	if err != nil {
		return operator.Plan{}, err
	}
	q.entries = first.Outputs[0].Schema
	second, err := q.secondStep(in.Schema)
	first.Then = &second
	return first, err
}

// columnOf returns the column that has a program's value, adding one if there is none.
func (q *query) columnOf(program *expr.Program) int {
	if column, plain := program.Column(); plain {
		return column
	}
	name := "$" + program.String()
	if i := slices.IndexFunc(q.columns, func(c expr.Named) bool { return c.Name == name }); i >= 0 {
		return i
	}
	q.columns = append(q.columns, expr.Named{Name: name, Program: program, Setting: program.String()})
	return len(q.columns) - 1
}

// reads returns the columns that the second step needs whichever results are used.
func (q *query) reads() (columns []int) {
	for i := q.scope.Schema.Len(); i < len(q.columns); i++ {
		columns = append(columns, i)
	}
	for _, c := range q.calls {
		if columns = append(columns, c.Args...); c.Filter >= 0 {
			columns = append(columns, c.Filter)
		}
	}
	return columns
}

// layout says how entries are kept, given which of the output's columns are used.
func (q *query) layout(used []bool) statestore.RowLayout {
	kept := make([]bool, len(q.columns))
	copy(kept, used[:q.scope.Schema.Len()])
	for _, column := range q.reads() {
		kept[column] = true
	}
	return statestore.RowLayout{Saved: q.entries, Keys: len(q.keys), Used: kept}
}

const (
	heldState     = "rows"
	waitingState  = "waiting rows"
	progressState = "progress"
)

func (q *query) secondStep(input *tuple.Schema) (_ operator.Plan, err error) {
	needs := operator.Input{Prune: true, RejectsLate: q.windows != nil || q.take == OnTime}
	if q.take != OnArrival && q.ordering != nil {
		needs.Order = operator.AnyOrder
	}
	for _, column := range q.reads() {
		needs.Reads = append(needs.Reads, len(q.keys)+column)
	}
	output, fields := operator.Output{Time: operator.Untimed}, slices.Clone(input.Fields())
	for column := range fields {
		output.Origins = append(output.Origins, operator.CopyOf(len(q.keys)+column))
	}
	for _, c := range q.calls {
		fields, output.Origins = append(fields, c.field), append(output.Origins, operator.Origin{})
	}
	if output.Schema, err = tuple.NewSchema(fields...); q.timed {
		output.Time = operator.Timed
	}
	held := state.Spec{Name: heldState, Schema: q.entries, Keys: len(q.keys), Meaning: q.meaning()}
	for key := range q.keys {
		needs.Distribution, needs.Keys, held.Scope = operator.ByHash, append(needs.Keys, key), state.Keyed
	}
	plan := operator.Plan{Inputs: []operator.Input{needs}, Outputs: []operator.Output{output}, State: []state.Spec{held}, New: q.newGatherer}
	if q.take == "" || err != nil {
		return plan, err
	} else if q.take == AsChanges {
		return q.maintained(plan), nil
	}
	waiting, progress := held, held
	waiting.Name, progress.Name = waitingState, progressState
	progress.Schema, err = q.progressSchema()
	plan.State, plan.New = append(plan.State, waiting, progress), q.newFollower
	return plan, err
}

// meaning says what the saved rows and progress are of.
func (q *query) meaning() string {
	parts := []string{fmt.Sprintf("in order of %s, taken %q", q.ordering, q.take)}
	for _, key := range q.keys {
		parts = append(parts, "by "+key.Program.String())
	}
	if q.windows != nil {
		parts = append(parts, "window "+q.windows.String())
	}
	for i := 0; i < len(q.calls) && q.take != ""; i++ {
		parts = append(parts, q.calls[i].text)
	}
	return strings.Join(parts, "; ")
}
