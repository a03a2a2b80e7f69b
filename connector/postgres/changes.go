package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

// Changes is the postgres_changes operator.
//
// A feed does all the work on the server, beside the instance's callbacks. It reads a snapshot and
// then the log, and sends steps: decoded edits, with the progress that they bring. The instance applies
// each step to its copies of the tables in one callback, so the copies and the progress are saved together.
type Changes struct {
	Server
	Tables              []string                 `weir:"tables,required" doc:"The tables, each as NAME or SCHEMA.NAME; letter case counts. Each has an output called NAME, or SCHEMA_NAME if that is taken."`
	Schema              map[string]*tuple.Schema `weir:"schema" doc:"The columns to read, with their types, by table. By default all that a table has when the pipeline first runs."`
	Publication         string                   `weir:"publication" doc:"An existing publication that has the tables, for a role that does not own them. By default Weir makes its own."`
	SnapshotConnections int                      `weir:"snapshot_connections" doc:"How many connections read the snapshot side by side; by default 4."`
}

// Define implements [operator.Operator].
func (c Changes) Define() operator.Definition {
	return operator.Definition{
		Type: "postgres_changes", Display: "PostgreSQL changes", Outputs: c.ports(),
		Doc: "Follows the inserts, updates and deletes of PostgreSQL tables, in whole transactions. " +
			"It reads a snapshot and then logical replication, and has an output of changing rows for each table.",
	}
}

// ports names an output for each table. The typecheck reports those that are still not told apart.
func (c Changes) ports() (ports []string) {
	if len(c.Tables) == 0 {
		return operator.Out()
	}
	names, claims := make([]tableName, len(c.Tables)), map[string]int{operator.ErrorsPort: 1, operator.LatePort: 1}
	for i, text := range c.Tables {
		if names[i], _ = parseTableName(text); names[i].table == "" {
			names[i].table = text
		}
		claims[names[i].table]++
	}
	for _, name := range names {
		if claims[name.table] > 1 {
			name.table = name.schemaOrPublic() + "_" + name.table
		}
		ports = append(ports, name.table)
	}
	return ports
}

// followed is a table as the check found it. Its exported fields are remembered, so that a resumed run
// neither needs the server for its check, nor sees columns that were added since.
type followed struct {
	Columns  *tuple.Schema
	Identity []string // the columns by which the log names a row; none if it has no key
	Key      []string // the same, if they tell the rows apart as Weir reads them too
	Rows     float64

	name tableName
	spec source.TableSpec
}

// Typecheck implements [operator.Operator].
func (c Changes) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	tables := c.checkSettings(tc)
	if !c.checkAddress(tc) || tc.Failed() {
		return operator.Plan{}, nil
	}
	saved, err := state.DeclareValue[changesProgress]("progress", state.Unkeyed)
	plan := operator.Plan{State: []state.Spec{saved.Spec}, Remember: map[string]string{}}
	if plan.Notes = c.learn(tc, tables, plan.Remember); err != nil || tc.Failed() {
		return operator.Plan{}, err
	}
	var names []string
	for _, t := range tables {
		var key []tuple.Type
		if len(t.Identity) > 0 {
			key = []tuple.Type{tuple.Bytes}
		}
		t.spec = source.DeclareTable("rows of "+t.name.String(), t.Columns, key)
		output := t.spec.Output(t.keyPlaces(), t.Rows)
		output.Time = operator.Timed
		plan.Outputs, plan.State = append(plan.Outputs, output), append(plan.State, t.spec.Spec)
		plan.Datasets, names = append(plan.Datasets, c.dataset(t.name, t.Columns, false)...), append(names, t.name.String())
	}
	slices.Sort(names)
	plan.Source = operator.Source{Endless: true, Replays: true, Lossless: true, OwnWatermark: true, Input: "the changes of " + strings.Join(names, ", ")}
	if c.Publication != "" {
		plan.Source.Input += " through the publication " + quote(c.Publication)
	}
	isNew := tc.Remembered == nil
	plan.Probe = func(ctx context.Context, _ bool) error {
		return c.visit(ctx, func(ctx context.Context, conn *connection) error { return c.probe(ctx, conn, tables, isNew) })
	}
	plan.New = func(_ context.Context, instance operator.Context) (operator.Instance, error) {
		return newChangesSource(instance, c, tables, saved.Open(instance.Store()))
	}
	return plan, nil
}

func (c Changes) checkSettings(tc *operator.Typecheck) (tables []*followed) {
	if len(c.Tables) == 0 {
		tc.Report("tables", errors.New("name at least one table"))
	}
	ports := c.ports()
	for i, text := range c.Tables {
		name, err := parseTableName(text)
		if first := slices.Index(ports, ports[i]); err == nil && first < i {
			err = fmt.Errorf("%s and %s would both have the output %s; name each table once", c.Tables[first], text, ports[i])
		}
		tc.Report("tables", err)
		tables = append(tables, &followed{name: name})
	}
	for _, table := range slices.Sorted(maps.Keys(c.Schema)) {
		if !slices.Contains(c.Tables, table) {
			tc.Report("schema", suggest.Unknown("table", table, c.Tables))
		}
	}
	tc.Report("publication", checkName(c.Publication))
	if c.SnapshotConnections < 0 {
		tc.Report("snapshot_connections", errors.New("it cannot be negative"))
	}
	return tables
}

// learn fills the tables in, from what was remembered or else from the server.
func (c Changes) learn(tc *operator.Typecheck, tables []*followed, remember map[string]string) (notes []string) {
	basis := func(i int) string {
		if declared := c.Schema[c.Tables[i]]; declared != nil {
			return tables[i].name.String() + " as " + declared.String()
		}
		return tables[i].name.String()
	}
	var unknown []int
	for i, t := range tables {
		if remember[basis(i)] = tc.Remembered[basis(i)]; json.Unmarshal([]byte(remember[basis(i)]), t) != nil {
			unknown = append(unknown, i)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	tc.Report("tables", c.visit(context.Background(), func(ctx context.Context, conn *connection) error {
		layouts, err := surveyTables(ctx, conn, tables, "")
		if err != nil {
			return err
		}
		for _, i := range unknown {
			more, err := tables[i].learn(ctx, conn, layouts[i], c.Schema[c.Tables[i]])
			if err != nil && isTransient(err) {
				return err
			}
			tc.Report("tables", err)
			learned, err := json.Marshal(tables[i])
			tc.Report("", err)
			remember[basis(i)], notes = string(learned), append(notes, more...)
		}
		return nil
	}))
	return notes
}

func (f *followed) learn(ctx context.Context, conn *connection, l layout, declared *tuple.Schema) (notes []string, err error) {
	t, err := describe(ctx, conn, f.name)
	if err == nil {
		f.Identity, err = l.identity(f.name)
	}
	if err != nil {
		return nil, err
	}
	t.columns = slices.DeleteFunc(t.columns, func(c column) bool {
		if c.generated {
			notes = append(notes, fmt.Sprintf("%s is generated, so the log does not have it, and it is left out", quote(c.name)))
		}
		return c.generated
	})
	if f.Columns = declared; declared == nil {
		notes = append(notes, t.roundings()...)
		f.Columns, err = t.schema()
	} else {
		notes = nil
	}
	if err == nil {
		_, err = l.attributes(f.name, slices.Concat(f.Columns.Names(), f.Identity))
	}
	if err != nil {
		return nil, connector.Permanent(err)
	}
	if f.Key = l[0].Primary; len(f.Key) == 0 {
		f.Key = f.Identity
	}
	if slices.ContainsFunc(f.Key, func(name string) bool { return !readsExactly(t, f.Columns, name) }) {
		f.Key = nil
	}
	for i, note := range notes {
		notes[i] = fmt.Sprintf("in %s, %s", f.name, note)
	}
	rows, err := conn.value(ctx, "SELECT coalesce(sum(greatest(reltuples, pg_stat_get_live_tuples(oid))), 0) FROM pg_class WHERE oid = ANY ($1)", l.leafArray())
	if err == nil {
		f.Rows, err = strconv.ParseFloat(rows, 64)
	}
	return notes, err
}

// readsExactly reports whether a column is read, and in a way that keeps different values different.
func readsExactly(t *table, schema *tuple.Schema, name string) bool {
	at := slices.Index(schema.Names(), name)
	found, err := t.find(name)
	if at < 0 || err != nil {
		return false
	}
	c, read := found[0], schema.Field(at).Type
	rounds := c.element == "numeric" && c.modifier < 0 || c.element == "interval"
	return read.Kind() == tuple.KindString || !rounds && read.Equal(c.weirType())
}

func (f *followed) keyPlaces() (places []int) {
	for _, name := range f.Key {
		places = append(places, slices.Index(f.Columns.Names(), name))
	}
	return places
}
