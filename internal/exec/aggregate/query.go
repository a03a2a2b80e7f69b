package aggregate

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/exec/accumulate"
	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// query is what the instances of both steps work from. It is immutable.
type query struct {
	timing
	gap int64 // of sessions, or 0

	keys     int      // how many of the columns are keys
	columns  []column // what is evaluated for each row
	deltas   []int    // the columns that delta policies measure
	calls    []call   // those of select, then lacking if groups are saved, changes if results come early, and spans for sessions
	selected []expr.Named
	reread   []string // the calls that a change has computed anew

	rows     *tuple.Schema // columns
	partials *tuple.Schema // keys, the pane's last instant, then each call's partial form
	grouped  *tuple.Schema // bounds, keys, then the result of each of select's calls
	output   *tuple.Schema // bounds, keys, then selected

	timed, ordered, growing, preAggregates bool
}

// column is a key, an argument or a filter.
type column struct {
	name    string
	program *expr.Program
	// guards has the filter of each call that reads the column. A failure in it counts
	// only for rows that pass one of them.
	guards []int
}

type call struct {
	accumulate.Call       // over the query's columns
	partial         int   // where its partial form starts, among those of all calls
	kept            *kept // or nil
}

func newCall(plan agg.Plan) call {
	return call{Call: accumulate.Call{Plan: plan, Filter: accumulate.EveryRow}}
}

func newQuery(c compiled, when timing, input operator.Stream) (*query, error) {
	q := &query{timing: when, timed: input.Timed, keys: len(c.by), selected: c.selected, grouped: c.grouped}
	for _, key := range c.by {
		q.columns = append(q.columns, column{key.Name, key.Program, []int{accumulate.EveryRow}})
	}
	names := c.callNames()
	for i, use := range c.calls {
		if err := q.addCall(c.library, use, names[i]); err != nil {
			return nil, err
		}
	}
	if q.isMaintained { // its last call counts the rows
		if err := q.addCall(agg.Standard(), expr.AggregateCall{Name: "count"}, ""); err != nil {
			return nil, err
		} else if q.hasDeletes {
			q.addWeights()
		}
		q.preAggregates = !q.ordered && !q.growing && !slices.ContainsFunc(q.calls, func(c call) bool { return c.kept != nil })
		return q, q.setSchemas(append(names, "rows"))
	}
	if q.policies == nil || q.policies.Tumbles() {
		q.calls, names = append(q.calls, newCall(lackingPlan())), append(names, lackingName)
	}
	if q.every > 0 {
		q.calls, names = append(q.calls, newCall(changesPlan())), append(names, changesName)
	}
	if q.policies != nil {
		return q, q.setPolicies(names)
	}
	if q.windows != nil {
		if gap, sessions := q.windows.Gap(); sessions {
			q.gap, q.calls, names = gap, append(q.calls, newCall(spanPlan())), append(names, spanName)
		}
	}
	// A session may close on the rows of a pane that is still open, so none can be held back.
	// Nor can rows that an early result should show.
	q.preAggregates = !q.ordered && !q.growing && (q.gap == 0 || !input.Watermarked) && q.every == 0
	return q, q.setSchemas(names)
}

// setPolicies moves the policy window from the input to the evaluated rows.
func (q *query) setPolicies(callNames []string) error {
	for _, delta := range q.policies.Deltas() {
		q.deltas = append(q.deltas, q.columnOf(delta, accumulate.EveryRow))
	}
	if err := q.setSchemas(callNames); err != nil {
		return err
	}
	var key []*expr.Program
	for _, column := range q.columns[:q.keys] {
		key = append(key, column.program)
	}
	q.policies = new(q.policies.Over(q.rows, key, q.deltas))
	return nil
}

// needsTimes reports whether the second step reads event times.
func (q *query) needsTimes() bool { return q.windows != nil || q.policies != nil || q.ordered }

func (q *query) addCall(library agg.Library, use expr.AggregateCall, name string) error {
	if q.hasDeletes {
		return q.addCallWithDeletes(library, use, name)
	}
	plan, inputs, err := library.Prepare(use)
	if err == nil {
		q.appendCall(newCall(plan), use.Filter, inputs)
	}
	return err
}

func (q *query) appendCall(added call, filter *expr.Program, inputs []*expr.Program) {
	if filter != nil {
		added.Filter = q.columnOf(filter, accumulate.EveryRow)
	}
	for _, arg := range inputs {
		added.Args = append(added.Args, q.columnOf(arg, added.Filter))
	}
	q.calls, q.ordered, q.growing = append(q.calls, added), q.ordered || added.Ordered, q.growing || added.Growing
}

// columnOf returns the column that evaluates program, adding one if there is none.
func (q *query) columnOf(program *expr.Program, guard int) int {
	i := slices.IndexFunc(q.columns, func(c column) bool {
		return c.program.String() == program.String() && c.program.Type().Equal(program.Type())
	})
	if i < 0 {
		i, q.columns = len(q.columns), append(q.columns, column{name: program.String(), program: program})
	}
	q.columns[i].guards = append(q.columns[i].guards, guard)
	return i
}

func (q *query) setSchemas(callNames []string) (err error) {
	var rows []tuple.Field
	for _, c := range q.columns {
		rows = append(rows, tuple.Field{Name: c.name, Type: c.program.Type()})
	}
	partials := append(slices.Clone(rows[:q.keys]), tuple.Field{Name: "pane", Type: tuple.Timestamp})
	for i := range q.calls {
		q.calls[i].partial = len(partials) - q.keys - 1
		for k, t := range q.calls[i].Partial {
			partials = append(partials, tuple.Field{Name: fmt.Sprintf("%s #%d", callNames[i], k), Type: t})
		}
	}
	output := slices.Clone(q.grouped.Fields()[:q.bounds()+q.keys])
	for _, item := range q.selected {
		output = append(output, tuple.Field{Name: item.Name, Type: item.Program.Type()})
	}
	if q.hasDeletes {
		rows = append(rows, tuple.Field{Name: "weight", Type: tuple.Int})
	}
	q.rows, q.partials = changes.UniquelyNamed(rows), changes.UniquelyNamed(partials)
	q.output, err = tuple.NewSchema(output...)
	return err
}

// bounds returns how many columns the window's bounds take.
func (q *query) bounds() int {
	if q.windows == nil {
		return 0
	}
	return 2
}

// selectCalls returns how many of the calls are those of select.
func (q *query) selectCalls() int { return q.grouped.Len() - q.bounds() - q.keys }

// partialForms returns the calls' columns in a batch of partials.
func (q *query) partialForms(partials *tuple.Batch) []*tuple.Vector {
	return partials.Columns[q.keys+1:]
}

// own returns the call's part of the partial forms of all calls.
func (c *call) own(forms []*tuple.Vector) []*tuple.Vector { return forms[c.partial:][:len(c.Partial)] }
