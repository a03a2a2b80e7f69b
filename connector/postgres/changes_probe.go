package postgres

import (
	"context"
	"errors"
	"slices"

	"github.com/weirstream/weir/connector"
)

// probe fails if a run could not follow the tables. IsNew says that it would make a slot.
func (c Changes) probe(ctx context.Context, conn *connection, tables []*followed, isNew bool) error {
	role, err := checkServer(ctx, conn)
	if role == "" {
		return err
	}
	layouts, failure := surveyTables(ctx, conn, tables, c.Publication)
	if failure != nil {
		return failure
	}
	problems := []error{err, checkApart(tables, layouts)}
	for i, l := range layouts {
		_, err := l.identity(tables[i].name)
		problems = append(problems, err, l.checkReadable(role))
	}
	if c.Publication != "" {
		problems = append(problems, checkPublication(ctx, conn, c.Publication, layouts))
	} else if isNew {
		problems = append(problems, mayPublish(ctx, conn, layouts, role))
	}
	if isNew {
		problems = append(problems, checkFreeSlot(ctx, conn))
	}
	link, err := c.connectToLog(ctx, readerName, role)
	if err == nil {
		link.close()
	}
	return errors.Join(append(problems, err)...)
}

// checkServer fails for good if the server's settings do not allow logical replication, or would let it hold
// up commits. It returns the role as SQL, if the server has answered.
func checkServer(ctx context.Context, conn *connection) (role string, err error) {
	rows, err := conn.query(ctx, `SELECT quote_ident(current_user), current_setting('server_version_num')::int < 140000,
		current_setting('wal_level') <> 'logical', pg_is_in_recovery(), current_setting('synchronous_standby_names') LIKE '%*%'`)
	if err != nil {
		return "", err
	}
	for i, problem := range []string{
		"postgres_changes needs PostgreSQL 14 or later",
		"the server needs ALTER SYSTEM SET wal_level = logical, and a restart",
		"the server is a replica; name its primary in the URL",
		"synchronous_standby_names has a *, so commits could be made to wait for Weir; name the standbys in it",
	} {
		if rows[0][i+1] == "t" {
			err = errors.Join(err, connector.Permanent(errors.New(problem)))
		}
	}
	return rows[0][0], err
}

// checkFreeSlot counts an unused slot of Weir's as free, since starting over may drop it.
func checkFreeSlot(ctx context.Context, conn *connection) error {
	full, err := conn.value(ctx, `SELECT count(*) >= current_setting('max_replication_slots')::int FROM pg_replication_slots
		WHERE NOT (starts_with(slot_name, 'weir_') AND database = current_database() AND NOT active)`)
	if full == "t" {
		return connector.Permanentf("the server has no free replication slot; raise max_replication_slots, or drop one that is unused")
	}
	return err
}

// mayPublish fails for good unless the role could make a publication of the tables.
func mayPublish(ctx context.Context, conn *connection, layouts []layout, role string) error {
	const otherWay = "; or have the owner run CREATE PUBLICATION, and name that in the setting publication"
	barred, err := conn.value(ctx, "SELECT quote_ident(current_database()) WHERE NOT has_database_privilege(current_database(), 'CREATE')")
	if barred != "" {
		err = connector.Permanentf("making a publication needs GRANT CREATE ON DATABASE %s TO %s"+otherWay, barred, role)
	}
	for _, l := range layouts {
		if len(l) > 0 && !l[0].Owned {
			err = errors.Join(err, connector.Permanentf("to publish %s, the role %s must own it, or be a member of the role that does"+otherWay, l[0].Name, role))
		}
	}
	return err
}

var errNoPublication = errors.New("there is no such publication")

// checkPublication fails for good unless a publication has every change of the tables.
func checkPublication(ctx context.Context, conn *connection, name string, layouts []layout) error {
	rows, err := conn.query(ctx, "SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate, pubviaroot FROM pg_publication WHERE pubname = $1", name)
	switch {
	case err != nil:
		return err
	case len(rows) == 0:
		return connector.Permanentf("%s: %w", quote(name), errNoPublication)
	case rows[0][0] != "t":
		return connector.Permanentf("the publication leaves some changes out; use ALTER PUBLICATION %s SET (publish = 'insert, update, delete, truncate')", quote(name))
	case rows[0][1] == "t" && slices.ContainsFunc(layouts, layout.isPartitioned):
		return connector.Permanentf("the publication hides the TRUNCATE of a partition; use ALTER PUBLICATION %s SET (publish_via_partition_root = false)", quote(name))
	}
	unfiltered := map[string]bool{}
	err = conn.each(ctx, "SELECT format('%I.%I', schemaname, tablename), to_jsonb(t) ->> 'rowfilter' IS NULL FROM pg_publication_tables t WHERE pubname = $1",
		[]string{name}, func(values [][]byte) error {
			unfiltered[string(values[0])] = string(values[1]) == "t"
			return nil
		})
	if err != nil {
		return err
	}
	for _, l := range layouts {
		for _, leaf := range l.leaves() {
			if !unfiltered[leaf.Name] {
				return connector.Permanentf("the publication lacks rows of %s; use ALTER PUBLICATION %s ADD TABLE %s, with no WHERE", leaf.Name, quote(name), l[0].Name)
			}
		}
	}
	return nil
}
