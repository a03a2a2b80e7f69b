package postgres

import (
	"context"
	"fmt"
	"strings"
)

// anchor is the row with the greatest cursor. It is zero if there is none.
type anchor struct {
	Cursor  string
	Rows    string // how many have that cursor
	Columns string // that Content is a hash of
	Content string
	Version string // the transaction that wrote it; "" in a view
}

// survey is what a poll finds before it reads.
type survey struct {
	anchor
	ended  string // every transaction before this one had
	behind bool   // the row has come since the last poll, and yet is before the position
}

func (r *reader) columnsSQL() string { return quoteAll("t.", r.schema.Names()) }

func (r *reader) versionSQL() string {
	if r.table.isStored() && r.table.readable {
		return "t.xmin"
	}
	return "NULL::xid"
}

func hashSQL(columns string) string { return "hashtextextended(ROW(" + columns + ")::text, 0)" }

func (r *reader) survey(ctx context.Context, conn *connection) (survey, error) {
	if r.Once && !r.table.isStored() {
		return survey{}, nil // a view would be computed twice
	}
	eligible, behind := "IS NOT NULL", "false"
	if r.cursor.isTimed() && !r.Once {
		// A row from the future would hide all that come before its time. The margin is for
		// a session that has read the clock, and does not yet show as running.
		eligible = "<= now() - interval '100 ms'"
	}
	var params []string
	if at, ok := r.at.value(); ok && !r.Once && r.table.isStored() && r.origin.Type == r.cursor.sqlType {
		behind, params = "top < $1", []string{at}
		if before := r.origin.Anchor; before.Rows != "" {
			behind, params = "top < $1 AND top > $2", []string{at, before.Cursor}
		}
	}
	aliases := make([]string, r.schema.Len())
	for i := range aliases {
		aliases[i] = fmt.Sprint("c", i)
	}
	content := strings.Join(aliases, ", ")
	rows, err := conn.query(ctx, fmt.Sprintf(`
		SELECT top, (SELECT count(*) FROM %[1]s t WHERE %[2]s = top.top), %[3]s, version, xid(pg_snapshot_xmin(pg_current_snapshot())), %[4]s
		FROM (SELECT %[2]s, %[5]s, %[6]s FROM %[1]s t WHERE %[2]s %[7]s ORDER BY 1 DESC LIMIT 1) top (top, version, %[8]s)`,
		r.name, r.cursor.sql(), hashSQL(content), behind, r.versionSQL(), r.columnsSQL(), eligible, content), params...)
	if err != nil || len(rows) == 0 {
		return survey{}, err
	}
	row := rows[0]
	return survey{anchor{row[0], row[1], r.columnsSQL(), row[2], row[3]}, row[4], row[5] == "t"}, nil
}

// anchorState is what has become of an anchor.
type anchorState struct {
	alike  bool // a row with its values is there
	intact bool // that is the very row
	// supplanted says that another row has its cursor, from a transaction that had ended
	// when the anchor was seen. No update can bring that about.
	supplanted bool
}

func (r *reader) findAnchor(ctx context.Context, conn *connection, a anchor, ended string) (anchorState, error) {
	if a.Rows == "" {
		return anchorState{}, nil
	}
	rows, err := conn.query(ctx, fmt.Sprintf(`
		SELECT bool_or(alike), bool_or(alike AND coalesce(version::text, '') = $4) AND count(*) <= $5,
			$5 = 1 AND bool_or(version::text = $4 OR age(version) > age($6::xid))
		FROM (SELECT $2 OR %s = $3, %s FROM %s t WHERE %s = $1) found (alike, version)`,
		hashSQL(r.columnsSQL()), r.versionSQL(), r.name, r.cursor.sql()),
		a.Cursor, fmt.Sprint(a.Columns != r.columnsSQL()), a.Content, a.Version, a.Rows, ended)
	if refusal(err) != nil { // the cursor has another type now
		return anchorState{}, nil
	} else if err != nil {
		return anchorState{}, err
	}
	alike := rows[0][0] == "t"
	return anchorState{alike, rows[0][1] == "t", !alike && rows[0][2] == "t"}, nil
}
