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
	columns []column
}

// column is one of its columns. A domain counts as the type that it is built on.
type column struct {
	name     string
	sqlType  string // for a cast; it has no length, which would cut values short
	element  string // the short name of the type, or of an array's elements
	isArray  bool
	modifier int // a numeric's precision and scale
	comment  string
	primary  bool // it is part of the primary key
}

const columnsQuery = `
WITH RECURSIVE typed AS (
	SELECT attrelid, attnum, attname, atttypid AS type, atttypmod AS modifier
	FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
	UNION ALL
	SELECT attrelid, attnum, attname, typbasetype, greatest(modifier, typtypmod)
	FROM typed JOIN pg_type ON oid = type AND typtype = 'd'
)
SELECT attname, format_type(type, -1), coalesce(e.typname, t.typname), e.oid IS NOT NULL, modifier,
	col_description(attrelid, attnum),
	EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p' AND attnum = ANY (conkey))
FROM typed JOIN pg_type t ON t.oid = type AND t.typtype <> 'd'
LEFT JOIN pg_type e ON e.typarray = t.oid AND e.typdelim = ','
ORDER BY attnum`

var errNoTable = errors.New("there is no such table")

// describe fails with errNoTable if there is none.
func describe(ctx context.Context, conn *connection, name tableName) (*table, error) {
	rows, err := conn.query(ctx, columnsQuery, name.String())
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, connector.Permanent(fmt.Errorf("%s: %w; letter case counts", name, errNoTable))
	}
	t := &table{name: name}
	for _, row := range rows {
		modifier, err := strconv.Atoi(row[4])
		if err != nil {
			return nil, err
		}
		t.columns = append(t.columns, column{row[0], row[1], row[2], row[3] == "t", modifier, row[5], row[6] == "t"})
	}
	return t, nil
}

// find returns the named columns. Its error is permanent.
func (t *table) find(names ...string) ([]column, error) {
	found := make([]column, len(names))
	for i, name := range names {
		at := slices.IndexFunc(t.columns, func(c column) bool { return c.name == name })
		if at < 0 {
			return nil, connector.Permanent(fmt.Errorf("table %s has no column %s; it has %s", t.name, quote(name), quoteAll("", t.names())))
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
func (s Server) learnSchema(tc *operator.Typecheck, name tableName) (*tuple.Schema, map[string]string, error) {
	if tc.Remembered["table"] == name.String() {
		schema, err := tuple.ParseSchema(tc.Remembered["schema"])
		return schema, tc.Remembered, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*connectTimeout)
	defer cancel()
	conn, err := s.connect(ctx, readerName)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot learn its columns, which schema can also declare: %w", err)
	}
	defer conn.close()
	t, err := describe(ctx, conn, name)
	if err != nil {
		return nil, nil, err
	}
	schema, err := t.schema()
	if err != nil {
		return nil, nil, err
	}
	return schema, map[string]string{"table": name.String(), "schema": schema.String()}, nil
}

// typeComment starts the comment of a column whose SQL type does not tell its Weir type.
const typeComment = "weir type: "

var weirTypes = map[string]tuple.Type{
	"bool": tuple.Bool, "int2": tuple.Int, "int4": tuple.Int, "int8": tuple.Int, "oid": tuple.Int,
	"float4": tuple.Float, "float8": tuple.Float, "bytea": tuple.Bytes, "date": tuple.Date,
	"timestamp": tuple.Timestamp, "timestamptz": tuple.Timestamp, "interval": tuple.Duration,
	"json": tuple.JSON, "jsonb": tuple.JSON,
}

func (c column) weirType() tuple.Type {
	if spelled, ok := strings.CutPrefix(c.comment, typeComment); ok {
		if t, err := tuple.ParseType(spelled); err == nil {
			return t
		}
	}
	t, known := weirTypes[c.element]
	if c.element == "numeric" {
		t = numericType(c.modifier)
	} else if !known {
		t = tuple.String
	}
	if c.isArray {
		return tuple.ListOf(t)
	}
	return t
}

// numericType returns string for a numeric that no decimal can hold.
func numericType(modifier int) tuple.Type {
	const header = 4 // added to each modifier
	precision, scale := tuple.MaxPrecision, 9
	if modifier >= header {
		precision, scale = (modifier-header)>>16, (modifier-header)&0xffff
	}
	t, err := tuple.DecimalOf(precision, scale)
	if err != nil {
		return tuple.String
	}
	return t
}

var sqlTypes = map[tuple.Kind]string{
	tuple.KindBool: "boolean", tuple.KindInt: "bigint", tuple.KindFloat: "double precision",
	tuple.KindString: "text", tuple.KindBytes: "bytea", tuple.KindDate: "date",
	tuple.KindTimestamp: "timestamptz", tuple.KindDuration: "interval", tuple.KindJSON: "json",
}

// sqlTypeOf returns the type of a new column, and whether it reads back as t unaided.
// It is json and not jsonb, which would reorder keys and respell numbers.
func sqlTypeOf(t tuple.Type) (sql string, evident bool) {
	switch t.Kind() {
	case tuple.KindDecimal:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision(), t.Scale()), true
	case tuple.KindTimestampNanos:
		return "text", false // timestamptz would round
	case tuple.KindStruct:
		return "json", false
	case tuple.KindList:
		if element, evident := sqlTypeOf(t.Element()); evident && t.Element().Kind() != tuple.KindList {
			return element + "[]", true
		}
		return "json", false
	}
	return sqlTypes[t.Kind()], true
}

// createTable must run in a transaction.
func createTable(ctx context.Context, conn *connection, name tableName, schema *tuple.Schema, key []string) error {
	var definitions []string
	statements := []string{""}
	for _, field := range schema.Fields() {
		sql, evident := sqlTypeOf(field.Type)
		definitions = append(definitions, quote(field.Name)+" "+sql)
		if evident {
			continue
		}
		literal, err := conn.value(ctx, "SELECT quote_literal($1::text)", typeComment+field.Type.String()) // COMMENT takes no parameter
		if err != nil {
			return err
		}
		statements = append(statements, fmt.Sprintf("COMMENT ON COLUMN %s.%s IS %s", name, quote(field.Name), literal))
	}
	if len(key) > 0 {
		definitions = append(definitions, fmt.Sprintf("PRIMARY KEY (%s)", quoteAll("", key)))
	}
	statements[0] = fmt.Sprintf("CREATE TABLE %s (%s)", name, strings.Join(definitions, ", "))
	return conn.run(ctx, strings.Join(statements, "; "))
}

// ensureTable describes a table, which create makes first if there is none. It must run
// in a transaction, whose end lets another writer that wants the same table go on.
func ensureTable(ctx context.Context, conn *connection, name tableName, create func() error) (*table, error) {
	t, err := describe(ctx, conn, name)
	if !errors.Is(err, errNoTable) {
		return t, err
	}
	if _, err := conn.query(ctx, "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", "weir creates "+name.String()); err != nil {
		return nil, err
	}
	// Unlike a lock, a statement on a table makes the session notice new tables.
	if err := conn.run(ctx, "SELECT FROM pg_class LIMIT 0"); err != nil {
		return nil, err
	}
	if t, err = describe(ctx, conn, name); !errors.Is(err, errNoTable) {
		return t, err
	}
	if err := create(); err != nil {
		return nil, fmt.Errorf("creating table %s: %w", name, err)
	}
	return describe(ctx, conn, name)
}
