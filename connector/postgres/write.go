package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Write is the postgres_write operator.
type Write struct {
	Server
	Table string   `weir:"table,required" doc:"The table, as NAME or SCHEMA.NAME; letter case counts. If it is missing, it is made with the input's columns."`
	Key   []string `weir:"key" doc:"Upserts by these columns, so that the last row of each key stands. They need a primary key or unique index, which a new table gets. By default rows are appended. Changing rows need no key, but may be given one in which no two of them agree."`
}

// Define implements [operator.Operator].
func (w Write) Define() operator.Definition {
	log := &operator.Log{Updates: true}
	for _, name := range w.Key {
		log.Key = append(log.Key, quote(name))
	}
	return operator.Definition{
		Type: "postgres_write", Display: "PostgreSQL sink", Inputs: operator.In(), Log: log,
		Doc: "Appends or upserts rows into a PostgreSQL table, or keeps it equal to a changing result, exactly once. " +
			"Columns are matched by name. A row that the table refuses is rejected, or fails the run if the rows are changing.",
	}
}

// Typecheck implements [operator.Operator].
func (w Write) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	if err := tc.RequireInputs(1); err != nil {
		return operator.Plan{}, err
	}
	name, _ := w.check(tc, w.Table)
	input := tc.Inputs[0]
	for _, column := range input.Schema.Names() {
		tc.Report("", checkName(column))
	}
	if input.Logged {
		return w.planMirror(tc, name)
	}
	target := target{name: name, schema: input.Schema, key: w.keyColumns(tc, input.Schema)}
	progress, badProgress := state.DeclareValue[progress]("progress", state.Unkeyed)
	known, badKnown := state.DeclareValue[ledgerState]("standing", state.Unkeyed)
	if err := cmp.Or(badProgress, badKnown); err != nil {
		return operator.Plan{}, err
	}
	pendingSpec := state.Spec{
		Name: "pending", Schema: segmentSchema,
		Meaning: fmt.Sprintf("rows of {%s} for table %s with key (%s)", input.Schema, name, quoteAll("", target.keyNames())),
	}
	order := operator.KeepOrder
	if len(target.key) > 0 {
		order = operator.NeedOrder
	}
	return connector.Overflowing(operator.Plan{
		Inputs: []operator.Input{{Order: order}}, State: []state.Spec{pendingSpec, progress.Spec, known.Spec}, Commits: true, Pinned: true,
		Datasets: w.dataset(name, input.Schema, true),
		Probe: func(ctx context.Context, checkpoints bool) error {
			return w.visit(ctx, func(ctx context.Context, conn *connection) error { return target.probe(ctx, conn, checkpoints) })
		},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			pending := newJournal()
			c.Store().Bind(pendingSpec.Name, pending)
			progress, known := progress.Open(c.Store()), known.Open(c.Store())
			if c.Recovery().Enabled {
				return newJournalSink(c, w.Server, target, pending, progress, known), nil
			}
			return newDirectSink(c, w.Server, target, input.Endless)
		},
	}, input), nil
}

func (w Write) keyColumns(tc *operator.Typecheck, schema *tuple.Schema) (key []int) {
	for _, name := range w.Key {
		at, err := schema.Find(name)
		if err == nil && slices.Contains(key, at) {
			err = fmt.Errorf("it names %s twice", name)
		}
		if !tc.Report("key", err) {
			key = append(key, at)
		}
	}
	return key
}
