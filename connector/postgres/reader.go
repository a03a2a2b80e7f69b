package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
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
	client  *client
	split   operator.Split
	stamper *source.Stamper

	// The place in the table: every row before at was read, and of those at it, the ties.
	// They change only inside Gate.Do.
	at     position
	ties   *state.List[identity]
	tiesBy *[]string // the columns that those are hashes of
	origin *origin

	// What is known of the table, for one connection.
	known   *connection
	table   *table
	decoder *rowDecoder
	cursor  cursor
	settled anchor // the last up to which all rows were read
}

func (r *reader) run(gate operator.Gate) error {
	defer r.client.close()
	for gate.ShouldRun() {
		ctx := gate.Context()
		err := r.client.do(ctx, func(conn *connection) error { return r.poll(ctx, gate, conn) })
		switch {
		case ctx.Err() != nil:
		case err != nil:
			return err
		case r.Once:
			return gate.Do(func() error { r.split.Finish(); return nil })
		default:
			_ = connector.Sleep(ctx, cmp.Or(r.Every, time.Second)) // the gate tells what cut it short
		}
	}
	return nil
}

func (r *reader) poll(ctx context.Context, gate operator.Gate, conn *connection) error {
	err := errRedefined
	if r.known == conn {
		err = r.catchUp(ctx, gate, conn)
	}
	if errors.Is(err, errRedefined) {
		if err = r.inspect(ctx, conn); err == nil {
			err = r.catchUp(ctx, gate, conn)
		}
	}
	if r.at != "" && (errors.Is(err, errNoTable) || failedWith(err, "42P01")) {
		return r.lost("there is no such table any more")
	}
	return err
}

func (r *reader) catchUp(ctx context.Context, gate operator.Gate, conn *connection) error {
	asked := time.Now()
	found, err := r.survey(ctx, conn)
	if err != nil {
		return err
	}
	grown := !r.Once && found.Rows != "" && found.anchor != r.settled
	if grown {
		if err := awaitOpenTransactions(ctx, conn, r.c, r.cursor.isTimed()); err != nil {
			return err
		}
	}
	now, err := r.prove(ctx, conn, found)
	if err != nil {
		return err
	}
	if !reflect.DeepEqual(now, *r.origin) {
		if err := gate.Do(func() error { *r.origin = now; return nil }); err != nil {
			return connector.Permanent(err)
		}
	}
	if r.Once {
		return r.scan(ctx, gate, conn, "")
	}
	if grown {
		if err := r.scan(ctx, gate, conn, positionOf([]byte(found.Cursor))); err != nil {
			return err
		}
	}
	r.settled = found.anchor
	r.split.CaughtUp(asked)
	return nil
}

// inspect checks the table against the settings.
func (r *reader) inspect(ctx context.Context, conn *connection) (err error) {
	if r.table, err = describe(ctx, conn, r.name); err != nil {
		return err
	}
	if r.decoder, err = newRowDecoder(r.schema, r.table); err != nil {
		return err
	}
	if r.cursor, err = r.vet(ctx, conn, r.table, r.schema); err != nil {
		return err
	}
	if r.known = conn; r.Once {
		return nil
	}
	waiting, err := conn.value(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s t WHERE %s IS NULL)", r.name, r.cursor.sql()))
	if waiting == "t" {
		r.c.Logger().Warn("some rows have a null cursor, and are not read until they get one", "cursor", r.Cursor)
	}
	return err
}
