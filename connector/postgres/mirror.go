package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/spill"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// mirror is a table that a postgres_write keeps equal to a changing stream.
type mirror struct {
	target
	// enforced says that the key is the user's, so only a unique index can tell that no two rows share one.
	enforced bool
}

func (w Write) planMirror(tc *operator.Typecheck, name tableName) (operator.Plan, error) {
	input := tc.Inputs[0]
	schema, err := tuple.NewSchema(input.Schema.Fields()[1:]...)
	if err != nil {
		return operator.Plan{}, err
	}
	m := mirror{target{name: name, schema: schema, key: w.keyColumns(tc, schema)}, len(w.Key) > 0}
	for i := 0; i < len(input.Key) && !m.enforced; i++ {
		m.key = append(m.key, input.Key[i]-1)
	}
	rows := state.Spec{Name: "changes", Schema: input.Schema, Meaning: "changes to table " + name.String()}
	backlog, err := state.DeclareValue[backlog]("backlog", state.Unkeyed)
	// The backlog is always saved, so an edit that the table's rows would not fit is refused.
	backlog.Meaning = fmt.Sprintf("changing rows of {%s} for table %s with key (%s)", schema, name, quoteAll("", m.keyNames()))
	return operator.Plan{
		Inputs: []operator.Input{{Order: operator.NeedOrder}}, State: []state.Spec{rows, backlog.Spec}, Commits: true, Pinned: true,
		Datasets: w.dataset(name, schema, true),
		Probe: func(ctx context.Context, checkpoints bool) error {
			return w.visit(ctx, func(ctx context.Context, conn *connection) error { return m.probe(ctx, conn, checkpoints) })
		},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			return newMirrorSink(c, w.Server, m, spill.Open(c.Store(), rows.Name), backlog.Open(c.Store()))
		},
	}, err
}

// probe fails if a run could not keep the table.
func (m mirror) probe(ctx context.Context, conn *connection, checkpoints bool) error {
	found, err := describe(ctx, conn, m.name)
	if errors.Is(err, errNoTable) {
		err = mayCreate(ctx, conn, m.name)
	} else if err == nil {
		_, err = m.open(ctx, conn, found, checkpoints)
	}
	if checkpoints && (err == nil || !isTransient(err)) {
		err = errors.Join(err, probeLedger(ctx, conn, ledgerOf(m.name)))
	}
	return err
}

// open fails for good if the role could not keep the table.
func (m mirror) open(ctx context.Context, conn *connection, found *table, checkpoints bool) (*applier, error) {
	switch {
	case !found.isStored():
		return nil, connector.Permanentf("%s is no table of this database, which changing rows need", m.name)
	case found.secured:
		return nil, connector.Permanentf("row-level security may hide rows of %s, so it cannot be kept equal to the result; the role needs ALTER ROLE %s BYPASSRLS", m.name, found.role)
	case checkpoints && found.unlogged:
		return nil, checkLogged(found)
	}
	barred, err := conn.value(ctx, "SELECT string_agg(p, ', ') FROM unnest('{SELECT, INSERT, DELETE}'::text[]) p WHERE NOT has_table_privilege($1::oid, p)", found.oid)
	if err != nil {
		return nil, err
	} else if barred != "" {
		return nil, connector.Permanentf("the role needs GRANT %s ON %s TO %s", barred, m.name, found.role)
	}
	l, err := target{name: m.name, schema: m.schema}.newLoader(ctx, conn, found)
	if err != nil {
		return nil, err
	}
	if l.key = m.key; len(m.key) > 0 {
		err = found.require("UPDATE", m.schema.Names()...)
	}
	a := &applier{loader: l}
	if err == nil {
		a.match, err = m.findMatch(ctx, conn, found, l.columns)
	}
	if err == nil && m.enforced && !a.match.unique {
		err = connector.Permanentf("key: table %s needs a primary key or unique index on (%s)", m.name, quoteAll("", m.keyNames()))
	}
	return a, err
}

// identifying returns the places of the columns by which a row is found.
func (m mirror) identifying() (places []int) {
	if len(m.key) > 0 {
		return slices.Sorted(slices.Values(m.key))
	}
	for i := range m.schema.Len() {
		places = append(places, i)
	}
	return places
}

// create makes the table with no index, which is quicker to build after its first rows. A key may be null, so it is
// no primary key. Without a replica identity, a publication of all tables would make its deletes fail.
func (m mirror) create(ctx context.Context, conn *connection) error {
	if err := createTable(ctx, conn, m.name, m.schema, nil); err != nil {
		return err
	}
	return conn.run(ctx, fmt.Sprintf("ALTER TABLE %s REPLICA IDENTITY FULL", m.name))
}
