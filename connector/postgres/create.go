package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/tuple"
)

// createTable must run in a transaction. The key, if there is one, is its primary key.
func createTable(ctx context.Context, conn *connection, name tableName, schema *tuple.Schema, key []string) error {
	if err := mayCreate(ctx, conn, name); err != nil {
		return err
	}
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
	// The key leaves out the schema, which two writers of one table may spell in two ways.
	if err := conn.lock(ctx, "weir creates "+quote(name.table)); err != nil {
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
		return nil, err
	}
	return describe(ctx, conn, name)
}

// mayCreate fails unless the role could create the table.
func mayCreate(ctx context.Context, conn *connection, name tableName) error {
	rows, err := conn.query(ctx, `SELECT has_schema_privilege(oid, 'CREATE'), quote_ident(nspname), quote_ident(current_user)
		FROM pg_namespace WHERE nspname = coalesce(nullif($1, ''), current_schema())`, name.schema)
	switch {
	case err != nil:
		return err
	case len(rows) == 0 && name.schema == "":
		return connector.Permanentf("there is no table %s, and the role may use no schema of its search_path", name)
	case len(rows) == 0:
		return connector.Permanentf("schema %s does not exist", quote(name.schema))
	case rows[0][0] != "t":
		return connector.Permanentf("there is no table %s, and creating it needs GRANT CREATE ON SCHEMA %s TO %s", name, rows[0][1], rows[0][2])
	}
	return nil
}
