// Package top is the operator that ranks rows, window by window.
//
// It runs in two steps. The first stays where the rows are, and puts their keys and
// sort keys in front of them. The second owns the keys. It keeps each key's best rows
// for each pane, a stretch of time that no window's bound cuts, and ranks those of a
// window's panes when the watermark reaches its end.
package top

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

// Top gives the best rows of each key in each window:
//
//	top.Top{Window: window.Tumbling(time.Minute), By: expr.Select("game"), OrderBy: "score desc", Limit: 3}
type Top struct {
	Window  *window.Spec  `weir:"window" doc:"Tumbling or hopping windows of event time. Without it, all of the input is one window."`
	By      expr.List     `weir:"by" doc:"The columns or expressions that make a row's key. Null is a key like any other."`
	OrderBy expr.OrderBy  `weir:"order_by,required" doc:"The order, best first. Ties go to the earlier event time, and then to the lesser row, column by column."`
	Limit   int           `weir:"limit,required" doc:"How many rows to give for each key in each window."`
	Every   time.Duration `weir:"every" doc:"Also sends the whole ranking so far of each key for which it has changed, this often by the wall clock. An aggregate, top or join further on takes it in place of the one before."`
	Changes bool          `weir:"changes" doc:"Gives changing rows that keep the rankings current, as it always does if its input has changing rows. It cannot go with a window."`
}

// Define implements [operator.Operator].
func (Top) Define() operator.Definition {
	return operator.Definition{
		Type: "top",
		Doc: "Gives the best rows of each key in each window. " +
			"Its columns are the input's, and then rank, which counts from 1 and is never shared. " +
			"A window fires when the watermark reaches its end, or at the end of input.",
		Inputs:  operator.In(),
		Outputs: operator.Out(),
	}
}

const (
	stateName = "best"
	rankName  = "rank"
	maxLimit  = math.MaxInt32 / 8 // leaves the row numbers room for deleted rows
)

// query is a checked [Top].
type query struct {
	windows  *window.Plan // or nil
	by       []expr.Named
	ordering expr.Ordering
	limit    int
	every    time.Duration

	takes        operator.Changes
	mode         operator.Mode // of the results
	isMaintained bool          // they follow the input epoch by epoch

	input *tuple.Schema
	// entries is the rows between the steps, and in the state: the keys, whether
	// the row has yet to be sent early, its sort key, its time, and the input's columns.
	entries *tuple.Schema
	early   changes.BagSpec
}

// Typecheck implements [operator.Operator].
func (t Top) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	if err := tc.RequireInputs(1); err != nil {
		return operator.Plan{}, err
	}
	in := tc.Inputs[0]
	q := &query{limit: t.Limit, every: t.Every, input: in.Schema}
	if q.takes, q.mode, q.isMaintained = changes.Choose(tc, t.Changes, t.Window != nil, t.Every > 0); !q.isMaintained {
		q.windows = t.checkWindow(tc)
	}
	var err error
	q.by, err = expr.CompileList(t.By, expr.ScopeOf(tc, in))
	tc.Report("by", err)
	q.ordering, err = expr.CompileOrder(t.OrderBy, expr.ScopeOf(tc, in))
	tc.Report("order_by", err)
	if t.Limit < 1 || t.Limit > maxLimit {
		tc.Report("limit", fmt.Errorf("it must be 1 to %d", maxLimit))
	}
	if t.Every < 0 {
		tc.Report("every", errors.New("it cannot be negative"))
	}
	if slices.Contains(in.Schema.Names(), rankName) {
		tc.Report("", fmt.Errorf("the input already has a column %q; rename or drop it with a map", rankName))
	}
	if tc.Failed() {
		return operator.Plan{}, nil
	}
	if q.isMaintained {
		q.breakTies(tc)
	}
	first, err := q.firstStep()
	if err != nil {
		return operator.Plan{}, err
	}
	second, err := q.secondStep(t.meaning(q))
	if in.Endless && t.Window == nil && len(q.by) > 0 && q.takes != operator.TakeChanges {
		second.Notes = []string{"its state grows without bound, by each new key; set a window"}
	}
	first.Then = &second
	return first, err
}

func (t Top) checkWindow(tc *operator.Typecheck) *window.Plan {
	unfit := errors.New("top takes windows such as {tumble: 1m} and {slide: 1m, every: 10s}, and no sessions or policies")
	switch {
	case t.Window == nil:
		if tc.Inputs[0].Endless && t.Every == 0 {
			tc.Report("", errors.New("the input is endless, so there would never be a result; add window: {tumble: 1m}, every: 1s or changes: true"))
		}
		return nil
	case t.Window.IsPolicy():
		tc.Report("window", unfit)
		return nil
	}
	plan := t.Window.Typecheck(tc, "window", tc.Inputs[0])
	if _, sessions := plan.Gap(); sessions {
		tc.Report("window", unfit)
	}
	return &plan
}

// meaning says what saved rows are the best of.
func (t Top) meaning(q *query) string {
	meaning := fmt.Sprintf("top %d in order of %s", q.limit, q.ordering)
	for _, key := range q.by {
		meaning += "; by " + key.Program.String()
	}
	if q.windows != nil {
		meaning += "; window " + q.windows.String()
	}
	return meaning
}

// firstStep also sets the schema of the entries. Nothing is pruned, since any column may break a tie.
func (q *query) firstStep() (_ operator.Plan, err error) {
	var fields []tuple.Field
	origins := make([]operator.Origin, len(q.by)+inputColumns)
	for i, key := range q.by {
		fields = append(fields, tuple.Field{Name: "$key" + strconv.Itoa(i), Type: key.Program.Type()})
		if column, plain := key.Program.Column(); plain {
			origins[i] = operator.CopyOf(column)
		}
	}
	fields = append(fields,
		tuple.Field{Name: "$unsent", Type: tuple.Bool}, tuple.Field{Name: "$order", Type: tuple.Bytes}, tuple.Field{Name: "$time", Type: tuple.Int})
	q.entries, err = tuple.NewSchema(append(fields, q.input.Fields()...)...)
	input := operator.Input{Distribution: operator.Any, Order: operator.AnyOrder, RejectsLate: q.windows != nil, Changes: q.takes}
	if q.takes == operator.TakeChanges {
		input.Changes = operator.PassChanges
	}
	return operator.Plan{
		Inputs:  []operator.Input{input},
		Outputs: []operator.Output{{Schema: q.entries, Origins: append(origins, make([]operator.Origin, q.input.Len())...)}},
		New:     q.newPreparer,
	}, err
}

func (q *query) secondStep(meaning string) (operator.Plan, error) {
	schema, err := tuple.NewSchema(append(q.input.Fields(), tuple.Field{Name: rankName, Type: tuple.Int})...)
	// The first step rejects late rows by its own watermark, which trails this one after it was idle.
	input := operator.Input{Order: operator.AnyOrder, RejectsLate: q.windows != nil}
	for column := range q.input.Len() {
		input.Optional = append(input.Optional, len(q.by)+inputColumns+column)
	}
	output := operator.Output{Schema: schema, Mode: q.mode, Time: operator.Untimed, Origins: make([]operator.Origin, q.input.Len()+1)}
	if q.windows != nil {
		output.Time = operator.Timed
	}
	best := state.Spec{Name: stateName, Schema: q.entries, Keys: len(q.by), Meaning: meaning}
	for i, key := range q.by {
		input.Distribution, input.Keys, best.Scope = operator.ByHash, append(input.Keys, i), state.Keyed
		if column, plain := key.Program.Column(); plain {
			output.Origins[column] = operator.CopyOf(i)
		}
	}
	plan := operator.Plan{Inputs: []operator.Input{input}, Outputs: []operator.Output{output}, State: []state.Spec{best.ByColumnName()}, New: q.newRanker}
	switch {
	case err != nil:
	case q.isMaintained:
		q.maintain(&plan, meaning)
	case q.every > 0:
		q.early = changes.DeclareReviser(q.keyTypes(), schema)
		plan.State = append(plan.State, q.early.Spec)
	}
	return plan, err
}

func (q *query) keyTypes() (types []tuple.Type) {
	for _, key := range q.by {
		types = append(types, key.Program.Type())
	}
	return types
}
