package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/weirstream/weir/connector"
)

// origin is what a reader's position is a position in. Each poll compares it with what it
// finds. Where they differ, only the anchor can show that the rows are still the same.
type origin struct {
	History  history
	Tables   []string // oids
	Files    []file   // if nothing but the rows themselves keeps the cursor rising
	Sequence file
	Issued   string // the sequence's last value, if the role may see it
	Type     string // of the cursor
	Anchor   anchor `weir:"witness"`
	Ended    string // as of the anchor
}

// errRedefined says that the table is no longer as it was described.
var errRedefined = errors.New("the table has changed")

// originColumns locks the table, and so waits for whatever is dropping or emptying it.
const originColumns = `NOT EXISTS (SELECT FROM %s WHERE false) AND to_regclass($1)::oid = $2 AND NOT EXISTS (
		SELECT FROM unnest($3::oid[], $4::oid[]) f (relation, node) WHERE pg_relation_filenode(relation) IS DISTINCT FROM node),
	has_sequence_privilege(nullif($5, '')::oid, 'SELECT, USAGE'),
	CASE WHEN has_sequence_privilege(nullif($5, '')::oid, 'SELECT, USAGE') AND NOT pg_is_in_recovery() THEN pg_sequence_last_value(nullif($5, '')::oid) END,
	now() < nullif($6, '')::timestamptz`

// prove returns the origin as it is now, or fails for good if the position means nothing there.
// It follows the survey, so that the new anchor is from no later table than the one it looks at.
func (r *reader) prove(ctx context.Context, conn *connection, found survey) (origin, error) {
	before := *r.origin
	now := origin{Tables: r.cursor.tables(), Sequence: r.cursor.sequence, Type: r.cursor.sqlType, Anchor: found.anchor, Ended: found.ended}
	var oids, nodes []string
	for _, f := range append(r.cursor.files(), now.Sequence) {
		if f.Oid != "" {
			oids, nodes = append(oids, f.Oid), append(nodes, f.Node)
		}
	}
	if now.Sequence.Oid == "" && !r.cursor.isTimed() {
		now.Files = r.cursor.files()
	}
	var readUntil string
	if at, ok := r.at.value(); ok && r.cursor.isTimed() && !r.Once && before.Type == now.Type {
		readUntil = at
	}
	var facts []string
	var err error
	now.History, facts, err = queryHistory(ctx, conn, fmt.Sprintf(originColumns, r.name), r.name.String(), r.table.oid,
		arrayOf(oids), arrayOf(nodes), now.Sequence.Oid, readUntil)
	if err != nil {
		return before, err
	}
	if facts[0] != "t" {
		return before, errRedefined
	}
	now.Issued = facts[2]
	if r.at != "" && before.Type != "" {
		if err := r.compare(ctx, conn, before, now, facts[1] == "t"); err != nil {
			return before, err
		}
	}
	switch {
	case !r.Once && now.Issued != before.Issued && r.isBehind(now.Issued):
		return before, r.lost("the sequence behind the cursor has given " + now.Issued + ", which is before the position")
	case found.behind:
		return before, r.lost("a row has come with the cursor " + found.Cursor + ", which is before the position")
	case facts[3] == "t":
		return before, r.lost("the server's clock has gone back")
	}
	if now.Anchor == before.Anchor && !now.History.restartedSince(before.History) {
		// Later writes are to other tables, and need not outlast a failover.
		now.History.Written, now.Ended = before.History.Written, before.Ended
	}
	return now, nil
}

func (r *reader) isBehind(issued string) bool {
	at, _ := r.at.value()
	position, badPosition := strconv.ParseInt(at, 10, 64)
	value, badValue := strconv.ParseInt(issued, 10, 64)
	return badPosition == nil && badValue == nil && value < position
}

// compare looks for the anchor if anything shows that the table may have changed.
func (r *reader) compare(ctx context.Context, conn *connection, before, now origin, seesSequence bool) error {
	var (
		breach    = now.History.breachSince(before.History)
		restarted = now.History.restartedSince(before.History)
		replaced  = !slices.Equal(before.Tables, now.Tables)
		wiped     = restarted && now.History.Replayed != 0 && slices.ContainsFunc(r.cursor.bases, func(b base) bool { return b.unlogged })
		reset     = before.Sequence != now.Sequence && before.Sequence.Oid != "" && now.Sequence.Oid != ""
		retyped   = before.Type != now.Type // which rewrites the table, and the sequence of an identity
		rewritten = slices.ContainsFunc(now.Files, func(f file) bool {
			return slices.ContainsFunc(before.Files, func(old file) bool { return old.Oid == f.Oid && old.Node != f.Node })
		})
	)
	if breach == "" && !restarted && !replaced && !reset && !rewritten {
		return nil
	}
	found, err := r.findAnchor(ctx, conn, before.Anchor, before.Ended)
	switch {
	case err != nil:
		return err
	case breach != "" && !found.intact:
		return r.lost(breach)
	case replaced && !found.intact:
		return r.lost("the table was dropped and made again")
	case wiped && !found.intact:
		return r.lost("the table is unlogged, and a crash has emptied it")
	case reset && !found.intact && (!retyped || !found.alike):
		return r.lost("the sequence behind the cursor was restarted, as by TRUNCATE ... RESTART IDENTITY")
	case reset && !retyped && !seesSequence:
		return r.lost("the sequence behind the cursor was altered, and the role cannot tell whether it went back without SELECT on it")
	case rewritten && !found.alike:
		return r.lost("the table was emptied, as by TRUNCATE")
	case restarted && !retyped && found.supplanted:
		return r.lost("the server has gone back, as after a restore")
	}
	return nil
}

// lost says why the position cannot be trusted, and how to go on.
func (r *reader) lost(why string) error {
	advice := "--drop-state " + r.c.Name() + " reads the table from its start"
	if at, ok := r.at.value(); ok {
		advice += fmt.Sprintf(", and a where can then pass over the rows that were read, up to %s = %s", quote(r.cursor.name), at)
	}
	return connector.Permanentf("cannot go on reading %s without missing rows: %s; %s", r.name, why, advice)
}
