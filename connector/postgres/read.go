package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Read is the postgres_read operator.
type Read struct {
	Server
	Table  string        `weir:"table,required" doc:"A table or view, as NAME or SCHEMA.NAME. Letter case counts."`
	Cursor string        `weir:"cursor" doc:"A number or timestamptz column whose values rise as rows are added, such as an identity. Rows are read in its order, and may tie. It is needed unless once is set."`
	Once   bool          `weir:"once" doc:"Reads the rows that are there, and finishes."`
	Every  time.Duration `weir:"every" doc:"The pause between polls; by default 1s."`
	Schema *tuple.Schema `weir:"schema" doc:"The columns to read, with their types. By default all that the table has when the pipeline first runs."`
	Where  expr.SQL      `weir:"where" doc:"Rows for which this is not true are passed over, before their event time is taken. Weir evaluates it, not the server."`
	source.Time
}

// Define implements [operator.Operator].
func (Read) Define() operator.Definition {
	return operator.Definition{
		Type: "postgres_read", Display: "PostgreSQL source", Outputs: operator.Out(),
		Doc: "Reads a PostgreSQL table, once or as it grows. " +
			"It polls by a cursor column, and neither misses a row that commits late nor repeats one.",
	}
}

// Outline implements [source.Outliner].
func (r Read) Outline(*operator.Typecheck) source.Outline {
	return source.Outline{Schema: r.Schema, Where: r.Where, Time: r.Time, Supply: r.supply()}
}

// Sample implements [source.Sampler].
func (r Read) Sample() (operator.Operator, error) { return r, nil }

// Typecheck implements [operator.Operator].
func (r Read) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	name, usable := r.check(tc, r.Table)
	r.checkPolling(tc)
	schema := r.Schema
	var remember map[string]string
	var notes []string
	if schema == nil && usable {
		var err error
		schema, remember, err = r.learnSchema(tc, name, func(ctx context.Context, conn *connection, t *table) {
			if notes = t.roundings(); r.Once || slices.Contains(t.names(), r.Cursor) {
				_, err := r.vet(ctx, conn, t, nil)
				tc.Report("", err)
			}
		})
		tc.Report("table", err)
		if r.Cursor != "" && err == nil {
			tc.Report("cursor", checkColumn(schema, r.Cursor))
		}
	}
	rules := r.Check(tc, schema, r.Where)
	ties, badTies := state.DeclareList[identity]("ties", state.Unkeyed)
	tiesBy, badTiesBy := state.DeclareValue[[]string]("columns of the ties", state.Unkeyed)
	origin, badOrigin := state.DeclareValue[origin]("origin", state.Unkeyed)
	if err := cmp.Or(badTies, badTiesBy, badOrigin); err != nil || schema == nil {
		return operator.Plan{}, err
	}

	plan := rules.Plan(r.supply())
	plan.Notes, plan.Remember, plan.State = notes, remember, []state.Spec{ties.Spec, tiesBy.Spec, origin.Spec}
	plan.Source.Replays, plan.Source.Input = true, fmt.Sprintf("table %s by %s", name, cmp.Or(r.Cursor, "its primary key"))
	plan.Source.Confirms, plan.Provided, plan.Datasets = !r.Once, r.conditions(), r.dataset(name, schema, false)
	plan.Probe = func(ctx context.Context, _ bool) error {
		return r.visitTable(ctx, name, func(ctx context.Context, conn *connection, t *table) error {
			_, err := r.vet(ctx, conn, t, schema)
			return err
		})
	}
	plan.New = func(_ context.Context, c operator.Context) (operator.Instance, error) {
		reader := &reader{
			Read: r, name: name, schema: schema, c: c, client: r.newClient(c, readerName),
			split: c.Split(name.String()), stamper: rules.NewStamper(c),
			ties: ties.Open(c.Store()), tiesBy: tiesBy.Open(c.Store()), origin: origin.Open(c.Store()),
		}
		if reader.split.Finished() {
			return operator.Instance{}, nil
		}
		reader.at = position(reader.split.Position())
		return operator.Instance{}, c.Go(operator.Goroutine{Run: reader.run, Interruptible: true})
	}
	return plan, nil
}

// vet fails for good if the role cannot read the table, or the cursor would miss rows.
// A nil schema stands for all columns.
func (r Read) vet(ctx context.Context, conn *connection, t *table, schema *tuple.Schema) (cursor, error) {
	c, err := describeCursor(ctx, conn, t, r.Cursor)
	if err != nil {
		return c, err
	}
	read := t.names()
	if schema != nil {
		read = slices.Concat(schema.Names(), t.primaryKey())
	}
	if c.name != "" {
		read = append(read, c.name)
	}
	if err := t.require("SELECT", read...); err != nil || r.Once {
		return c, err
	}
	return c, c.checkFollowing(ctx, conn, t)
}

func (r Read) conditions() []string {
	if r.Once {
		return []string{"the table does not change while a read of it is interrupted, since PostgreSQL cannot keep the snapshot"}
	}
	return []string{
		"each row gets a " + quote(r.Cursor) + " that is not below any that was committed before its transaction began, " +
			"as from a sequence that is never set back, or from the server's clock",
		"the table has a primary key or a sequence for its cursor, or else its newest rows are not updated",
	}
}

func (r Read) supply() source.Supply {
	if r.Once {
		return source.Stored
	}
	return source.Endless
}

func (r Read) checkPolling(tc *operator.Typecheck) {
	if r.Cursor == "" && !r.Once {
		tc.Report("cursor", errors.New("name a column whose values rise as rows are added, or set once: true"))
	}
	connector.CheckNotNegative(tc, "every", r.Every)
	if r.Every > 0 && r.Once {
		tc.Report("every", errors.New("it cannot go with once"))
	}
}

// checkColumn insists on a column's exact name, as the server will.
func checkColumn(schema *tuple.Schema, name string) error {
	at, err := schema.Find(name)
	if err == nil && schema.Field(at).Name != name {
		return fmt.Errorf("letter case counts: the column is %s", quote(schema.Field(at).Name))
	}
	return err
}
