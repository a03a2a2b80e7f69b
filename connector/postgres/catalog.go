package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// table is what the catalog says of a table or view.
type table struct {
	name    tableName
	oid     string
	kind    string // as in pg_class.relkind
	columns []column

	unlogged  bool
	rewrites  bool   // a trigger may change a row before it is inserted
	secured   bool   // row-level security applies to the role
	uncovered string // the commands for which no policy then lets the role through
	readable  bool   // as a whole, and so its system columns too
	role      string // as SQL
}

// column is one of its columns. A domain counts as the type that it is built on.
type column struct {
	name     string
	sqlType  string // for a cast; it has no length, which would cut values short
	declared string // the type in full
	element  string // the short name of the type, or of an array's elements
	isArray  bool
	modifier int // a numeric's precision and scale
	comment  string
	primary  bool // it is part of the primary key

	byDefault string // as SQL
	sequence  string // the oid of the one that its identity or default draws on
	always    bool   // it is GENERATED ALWAYS AS IDENTITY
	generated bool   // from other columns
	granted   string // the privileges that the role has on it
}

const tableQuery = `
SELECT oid, relkind, relpersistence = 'u',
	EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgtype & 5 = 5 AND tgtype & 66 > 0), row_security_active(oid),
	(SELECT string_agg(command, ' ') FROM (VALUES ('r', 'SELECT'), ('a', 'INSERT'), ('w', 'UPDATE')) commands (letter, command)
	WHERE row_security_active(c.oid) AND NOT EXISTS (
		SELECT FROM pg_policy, unnest(polroles) role WHERE polrelid = c.oid AND polpermissive AND polcmd::text IN ('*', letter)
			AND CASE WHEN role = 0 THEN true ELSE pg_has_role(role, 'USAGE') END)),
	quote_ident(current_user), has_table_privilege(oid, 'SELECT')
FROM pg_class c WHERE oid = to_regclass($1)`

const columnsQuery = `
WITH RECURSIVE typed AS (
	SELECT attnum, atttypid AS type, atttypmod AS modifier
	FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
	UNION ALL
	SELECT attnum, typbasetype, greatest(modifier, typtypmod)
	FROM typed JOIN pg_type ON oid = type AND typtype = 'd'
)
SELECT attname, format_type(type, -1), coalesce(e.typname, t.typname), e.oid IS NOT NULL, modifier,
	col_description(attrelid, attnum),
	EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p' AND attnum = ANY (conkey)),
	pg_get_expr(adbin, adrelid),
	coalesce(
		(SELECT min(objid) FROM pg_depend WHERE classid = 'pg_class'::regclass AND refclassid = classid
			AND refobjid = attrelid AND refobjsubid = attnum AND deptype = 'i' AND attidentity <> ''),
		(SELECT min(refobjid) FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid)),
	attidentity = 'a', attgenerated <> '',
	(SELECT string_agg(p, ' ') FROM unnest('{SELECT, INSERT, UPDATE}'::text[]) p WHERE has_column_privilege(attrelid, attnum, p)),
	format_type(atttypid, atttypmod)
FROM typed JOIN pg_attribute USING (attnum) JOIN pg_type t ON t.oid = type AND t.typtype <> 'd'
LEFT JOIN pg_type e ON e.typarray = t.oid AND e.typdelim = ','
LEFT JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
WHERE attrelid = $1 ORDER BY attnum`

var errNoTable = errors.New("there is no such table")

// describe fails with errNoTable if there is none.
func describe(ctx context.Context, conn *connection, name tableName) (*table, error) {
	rows, err := conn.query(ctx, tableQuery, name.String())
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, connector.Permanentf("%s: %w; letter case counts", name, errNoTable)
	}
	row := rows[0]
	t := &table{
		name: name, oid: row[0], kind: row[1], unlogged: row[2] == "t", rewrites: row[3] == "t",
		secured: row[4] == "t", uncovered: row[5], role: row[6], readable: row[7] == "t",
	}
	t.columns, err = describeColumns(ctx, conn, t.oid)
	return t, err
}

func describeColumns(ctx context.Context, conn *connection, oid string) (columns []column, err error) {
	rows, err := conn.query(ctx, columnsQuery, oid)
	for _, row := range rows {
		modifier, err := strconv.Atoi(row[4])
		if err != nil {
			return nil, err
		}
		columns = append(columns, column{
			name: row[0], sqlType: row[1], element: row[2], isArray: row[3] == "t", modifier: modifier, comment: row[5], primary: row[6] == "t",
			byDefault: row[7], sequence: row[8], always: row[9] == "t", generated: row[10] == "t", granted: row[11], declared: row[12],
		})
	}
	return columns, err
}

// isStored reports whether it is a table of this database, plain or partitioned.
func (t *table) isStored() bool { return t.kind == "r" || t.kind == "p" }

// require fails for good unless the role has a privilege on the named columns.
func (t *table) require(privilege string, names ...string) error {
	columns, err := t.find(names...)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(columns, func(c column) bool { return !strings.Contains(c.granted, privilege) }):
		return connector.Permanentf("the role needs GRANT %s ON %s TO %s", privilege, t.name, t.role)
	case len(columns) > 0 && strings.Contains(t.uncovered, privilege):
		return connector.Permanentf("row-level security keeps the role from every row; it needs CREATE POLICY ... ON %s FOR %s TO %s",
			t.name, privilege, t.role)
	}
	return nil
}

// find returns the named columns. Its error is permanent.
func (t *table) find(names ...string) ([]column, error) {
	found := make([]column, len(names))
	for i, name := range names {
		at := slices.IndexFunc(t.columns, func(c column) bool { return c.name == name })
		if at < 0 {
			return nil, connector.Permanentf("table %s has no column %s; it has %s", t.name, quote(name), quoteAll("", t.names()))
		}
		found[i] = t.columns[at]
	}
	return found, nil
}

func (t *table) names() (names []string) {
	for _, c := range t.columns {
		names = append(names, c.name)
	}
	return names
}

func (t *table) primaryKey() (names []string) {
	for _, c := range t.columns {
		if c.primary {
			names = append(names, c.name)
		}
	}
	return names
}

func (t *table) schema() (*tuple.Schema, error) {
	fields := make([]tuple.Field, len(t.columns))
	for i, c := range t.columns {
		fields[i] = tuple.Field{Name: c.name, Type: c.weirType()}
	}
	return tuple.NewSchema(fields...)
}

// learnSchema returns a table's columns, and what to remember of them: a resumed run
// neither needs the server for its check, nor sees columns that were added since.
// Vet, which may be nil, looks further at a table that had to be asked about.
func (s Server) learnSchema(tc *operator.Typecheck, name tableName, vet func(context.Context, *connection, *table)) (*tuple.Schema, map[string]string, error) {
	if tc.Remembered["table"] == name.String() {
		schema, err := tuple.ParseSchema(tc.Remembered["schema"])
		return schema, tc.Remembered, err
	}
	var t *table
	err := s.visitTable(context.Background(), name, func(ctx context.Context, conn *connection, found *table) error {
		if t = found; vet != nil {
			vet(ctx, conn, t)
		}
		return nil
	})
	if err != nil {
		return nil, nil, fmt.Errorf("cannot learn its columns, which schema can also declare: %w", err)
	}
	schema, err := t.schema()
	if err != nil {
		return nil, nil, err
	}
	return schema, map[string]string{"table": name.String(), "schema": schema.String()}, nil
}
