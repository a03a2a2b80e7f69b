package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// position is the cursor of the last row that was read: "=" and its text, or atNull.
// It is empty before the first row.
type position string

const atNull position = "null"

func positionOf(cursor []byte) position {
	if cursor == nil {
		return atNull
	}
	return "=" + position(cursor)
}

func (p position) value() (string, bool) { return strings.CutPrefix(string(p), "=") }

// reader is the managed goroutine of a postgres_read.
type reader struct {
	Read
	name    tableName
	schema  *tuple.Schema
	c       operator.Context
	link    *link
	split   operator.Split
	stamper *source.Stamper

	// The place in the table: every row before at was read, and of those at it, the ties.
	// They change only inside Gate.Do.
	at   position
	ties *state.List[identity]

	// What is known of the table, for one connection.
	known   *connection
	decoder *rowDecoder
	cursor  string   // as SQL
	timed   bool     // it is a timestamptz
	primary []string // the columns of the primary key
	settled survey   // the last whose rows were all read
}

func (r *reader) run(gate operator.Gate) error {
	defer r.link.close()
	for gate.ShouldRun() {
		ctx := gate.Context()
		err := r.link.do(ctx, func(conn *connection) error { return r.poll(ctx, gate, conn) })
		switch {
		case ctx.Err() != nil:
		case err != nil:
			return err
		case r.Once:
			return gate.Do(func() error { r.split.Finish(); return nil })
		default:
			_ = pause(ctx, cmp.Or(r.Every, time.Second)) // the gate tells what cut it short
		}
	}
	return nil
}

func (r *reader) poll(ctx context.Context, gate operator.Gate, conn *connection) error {
	if r.known != conn {
		if err := r.inspect(ctx, conn); err != nil {
			return err
		}
		r.known = conn
	}
	if r.Once {
		return r.scan(ctx, gate, conn, "")
	}
	found, err := r.survey(ctx, conn)
	if err != nil || found.greatest == atNull || found == r.settled {
		return err
	}
	if err := awaitOpenTransactions(ctx, conn, r.c); err != nil {
		return err
	}
	if err := r.scan(ctx, gate, conn, found.greatest); err != nil {
		return err
	}
	r.settled = found
	return nil
}

// inspect checks the table against the settings.
func (r *reader) inspect(ctx context.Context, conn *connection) error {
	t, err := describe(ctx, conn, r.name)
	if err != nil {
		return err
	}
	if r.decoder, err = newRowDecoder(r.schema, t); err != nil {
		return err
	}
	name := r.Cursor
	if r.primary = t.primaryKey(); name == "" && len(r.primary) == 0 {
		r.cursor = "NULL::int" // every row ties
		return nil
	} else if name == "" {
		name = r.primary[0]
	}
	cursor, err := t.find(name)
	if err != nil {
		return err
	}
	if r.cursor, r.timed = "t."+quote(name), cursor[0].element == "timestamptz"; r.Once {
		return nil
	}
	return r.checkFollowing(ctx, conn)
}

// checkFollowing looks for the evident ways in which a poll could miss rows.
func (r *reader) checkFollowing(ctx context.Context, conn *connection) error {
	rows, err := conn.query(ctx, fmt.Sprintf(`SELECT pg_is_in_recovery(),
		EXISTS (SELECT FROM pg_sequence WHERE seqrelid = pg_get_serial_sequence($1, $2)::regclass AND (seqcache > 1 OR seqincrement < 0)),
		EXISTS (SELECT FROM %s t WHERE %s IS NULL)`, r.name, r.cursor), r.name.String(), r.Cursor)
	switch {
	case err != nil:
		return err
	case rows[0][0] == "t":
		return connector.Permanent(errors.New("the server is a replica, which cannot tell which transactions are still open; poll the primary"))
	case rows[0][1] == "t":
		return connector.Permanent(fmt.Errorf("the sequence behind %s does not give rising values, so rows would be missed; it needs CACHE 1 and a positive INCREMENT", quote(r.Cursor)))
	case rows[0][2] == "t":
		r.c.Logger().Warn("some rows have a null cursor, and are not read until they get one", "cursor", r.Cursor)
	}
	return nil
}

// survey is the greatest cursor in the table, and how many rows have it.
type survey struct {
	greatest position
	rows     string
}

func (r *reader) survey(ctx context.Context, conn *connection) (survey, error) {
	eligible := "IS NOT NULL"
	if r.timed {
		eligible = "<= now()" // or one row from the future would hide all that come before its time
	}
	rows, err := conn.query(ctx, fmt.Sprintf(`SELECT top, (SELECT count(*) FROM %[1]s t WHERE %[2]s = top.top)
		FROM (SELECT %[2]s AS top FROM %[1]s t WHERE %[2]s %[3]s ORDER BY 1 DESC LIMIT 1) top`, r.name, r.cursor, eligible))
	if err != nil || len(rows) == 0 {
		return survey{greatest: atNull}, err
	}
	return survey{"=" + position(rows[0][0]), rows[0][1]}, nil
}
