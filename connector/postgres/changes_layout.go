package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strconv"

	"github.com/weirstream/weir/connector"
)

// layout is what the catalog says of a followed table, and after it of its partitions at any depth.
// It is empty if there is no such table.
type layout []relation

// relation is a table or a partition.
type relation struct {
	Oid  uint32
	Name string // as SQL, with its schema
	Kind string // as in pg_class.relkind
	// Version changes if it has been attached again or published again, and so may have changed unseen.
	Version string
	File    uint32 // which changes when it is emptied or rewritten

	Primary, Identity []string // the columns of its primary key, and of its replica identity's index
	Full              bool     // its replica identity is the whole row
	HasDefault        bool     // partition
	Logged            bool

	Readable, Secured, Owned bool
	Attributes               []attribute // only the table itself has them
}

// attribute is a column as the catalog has it.
type attribute struct {
	Name               string
	Number             int
	Type               uint32
	Modifier           int32
	IsArray, Generated bool
	Version            string // changes with any ALTER of it
}

// layoutQuery takes no lock on the tables, and in a snapshot gives them as they were then.
const layoutQuery = `
WITH RECURSIVE publication AS (SELECT oid, xmin FROM pg_publication WHERE pubname = $2),
tree AS (
	SELECT place, to_regclass(name)::oid AS member, 0 AS depth, coalesce((SELECT oid || '.' || xmin FROM publication), '') AS above
	FROM unnest($1::text[]) WITH ORDINALITY named (name, place)
	UNION ALL
	SELECT place, inhrelid, depth + 1, concat_ws(' ', above, i.xmin, (SELECT r.oid FROM pg_publication_rel r, publication p WHERE prrelid = member AND prpubid = p.oid))
	FROM tree JOIN pg_inherits i ON inhparent = member
)
SELECT place - 1, json_build_object(
	'oid', c.oid::bigint, 'name', format('%I.%I', nspname, relname), 'kind', relkind, 'file', relfilenode::bigint,
	'version', concat_ws(' ', above, (SELECT r.oid FROM pg_publication_rel r, publication p WHERE prrelid = member AND prpubid = p.oid)),
	'primary', (SELECT json_agg(attname ORDER BY attname) ` + indexColumns + ` AND indisprimary),
	'identity', (SELECT json_agg(attname ORDER BY attname) ` + indexColumns + ` AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END),
	'full', relreplident = 'f', 'logged', relpersistence = 'p',
	'hasdefault', EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = c.oid AND partdefid <> 0),
	'readable', has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE'),
	'secured', row_security_active(c.oid), 'owned', pg_has_role(relowner, 'USAGE'),
	'attributes', (SELECT json_agg(json_build_object('name', attname, 'number', attnum, 'type', atttypid::bigint, 'modifier', atttypmod,
			'isarray', typcategory = 'A', 'generated', attgenerated <> '', 'version', a.xmin::text) ORDER BY attnum)
		FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND depth = 0))
FROM tree JOIN pg_class c ON c.oid = member JOIN pg_namespace n ON n.oid = relnamespace ORDER BY place, depth, c.oid`

// indexColumns leaves out an index that is deferrable, by which the log cannot name a row.
const indexColumns = `FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1])
	WHERE indrelid = c.oid AND indimmediate AND indisvalid`

// surveyTables returns a layout for each table.
func surveyTables(ctx context.Context, conn *connection, tables []*followed, publication string) ([]layout, error) {
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.name.String()
	}
	layouts := make([]layout, len(tables))
	return layouts, conn.each(ctx, layoutQuery, []string{arrayOf(names), publication}, func(values [][]byte) error {
		var r relation
		place, err := strconv.Atoi(string(values[0]))
		if err := errors.Join(err, json.Unmarshal(values[1], &r)); err != nil {
			return connector.Permanent(err)
		}
		layouts[place] = append(layouts[place], r)
		return nil
	})
}

func (l layout) isPartitioned() bool { return len(l) > 0 && l[0].Kind == "p" }

// leaves returns the relations that hold rows.
func (l layout) leaves() []relation {
	return slices.DeleteFunc(slices.Clone(l), func(r relation) bool { return r.Kind == "p" })
}

// leafArray returns their oids as an array.
func (l layout) leafArray() string {
	var oids []string
	for _, r := range l.leaves() {
		oids = append(oids, strconv.FormatUint(uint64(r.Oid), 10))
	}
	return arrayOf(oids)
}

// matches reports whether the two differ at most in their files, which each TRUNCATE changes.
func (l layout) matches(other layout) bool {
	return slices.EqualFunc(l, other, func(a, b relation) bool {
		a.File = b.File
		return reflect.DeepEqual(a, b)
	})
}

// identity returns the columns by which the log names the table's rows, or none if it gives them whole.
// It fails for good if the table cannot be followed, or if a publication would make its updates and deletes fail.
func (l layout) identity(name tableName) (key []string, err error) {
	if len(l) == 0 {
		return nil, connector.Permanentf("%s: %w; letter case counts", name, errNoTable)
	}
	root := l[0]
	if key = root.Identity; root.Full || root.Kind == "p" {
		key = root.Primary
	}
	switch {
	case root.Kind != "r" && root.Kind != "p":
		return nil, connector.Permanentf("%s is no table of this database, so the log does not have its changes; follow the tables that it is made of", name)
	case root.Kind == "r" && len(l) > 1:
		return nil, connector.Permanentf("%s has tables that inherit from it, whose keys may clash; follow those, or use declarative partitions", name)
	case root.Kind == "p" && len(key) == 0:
		return nil, connector.Permanentf("partitioned table %s needs a primary key that is not deferrable; "+
			"without one, updates and deletes would start to fail in each new partition once it is published", name)
	}
	for _, leaf := range l.leaves() {
		switch {
		case leaf.Kind != "r":
			return nil, connector.Permanentf("the partition %s is a foreign table, so the log does not have its changes", leaf.Name)
		case !leaf.Logged:
			return nil, connector.Permanentf("table %s is unlogged, so the log does not have its changes; use ALTER TABLE %[1]s SET LOGGED", leaf.Name)
		case leaf.Full:
		case len(leaf.Identity) == 0:
			return nil, connector.Permanentf("table %s has no replica identity, so its updates and deletes would start to fail once it is published; "+
				"give it a primary key that is not deferrable and REPLICA IDENTITY DEFAULT, or use ALTER TABLE %[1]s REPLICA IDENTITY FULL", leaf.Name)
		case slices.ContainsFunc(key, func(column string) bool { return !slices.Contains(leaf.Identity, column) }):
			return nil, connector.Permanentf("the replica identity of the partition %s lacks some of the primary key; use ALTER TABLE %[1]s REPLICA IDENTITY DEFAULT", leaf.Name)
		}
	}
	return key, nil
}

// attributes returns the named columns, and fails for good unless the log has them all.
func (l layout) attributes(table tableName, names []string) (found []attribute, err error) {
	for _, name := range names {
		at := slices.IndexFunc(l[0].Attributes, func(a attribute) bool { return a.Name == name })
		if at < 0 {
			return nil, connector.Permanentf("table %s has no column %s", table, quote(name))
		} else if l[0].Attributes[at].Generated {
			return nil, connector.Permanentf("the column %s of table %s is generated, so the log does not have it", quote(name), table)
		}
		found = append(found, l[0].Attributes[at])
	}
	return found, nil
}

// checkReadable fails for good unless a snapshot would give the role every row, as the log does.
func (l layout) checkReadable(role string) error {
	for _, leaf := range l.leaves() {
		if !leaf.Readable {
			return connector.Permanentf("the role needs GRANT SELECT ON %s TO %s, and USAGE on its schema", leaf.Name, role)
		}
	}
	if at := slices.IndexFunc(l, func(r relation) bool { return r.Secured }); at >= 0 {
		return connector.Permanentf("table %s has row-level security, which the log does not obey; the role needs ALTER ROLE %s BYPASSRLS", l[at].Name, role)
	}
	return nil
}

// checkApart fails for good if two tables share rows.
func checkApart(tables []*followed, layouts []layout) error {
	owners := map[uint32]int{}
	for i, l := range layouts {
		for _, r := range l {
			if other, taken := owners[r.Oid]; taken && other != i {
				return connector.Permanentf("%s and %s both have the rows of %s; name only one of them", tables[other].name, tables[i].name, r.Name)
			}
			owners[r.Oid] = i
		}
	}
	return nil
}
