package postgres

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/tuple"
)

// target is where a postgres_write puts its rows.
type target struct {
	name   tableName
	schema *tuple.Schema
	key    []int // empty to append
}

func (t target) keyNames() (names []string) {
	for _, column := range t.key {
		names = append(names, t.schema.Field(column).Name)
	}
	return names
}

// begin starts a transaction in which a row is refused when it is written, not at the commit.
// Its waits for locks have an end, since the server cannot see a deadlock between two sinks
// that are to commit together.
const begin = "BEGIN; SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL lock_timeout = '1min'"

// loader writes batches into a table, within the transactions of one connection.
type loader struct {
	target
	conn    *connection
	columns []column
	spelled spelledRows
	buffer  []byte
}

// refused is a row that the table would not take.
type refused struct {
	row   int32
	cause error
}

const upsertStatement = "weir_upsert"

// open creates the table if it is missing. It must run in a transaction.
func (t target) open(ctx context.Context, conn *connection) (*loader, error) {
	found, err := ensureTable(ctx, conn, t.name, func() error { return createTable(ctx, conn, t.name, t.schema, t.keyNames()) })
	if err != nil {
		return nil, err
	}
	l := &loader{target: t, conn: conn}
	if l.columns, err = found.find(t.schema.Names()...); err != nil || len(t.key) == 0 {
		return l, err
	}
	_, err = conn.Prepare(ctx, upsertStatement, t.upsertSQL(), nil)
	return l, err
}

func (t target) upsertSQL() string {
	var params, changes []string
	for i, name := range t.schema.Names() {
		if params = append(params, fmt.Sprint("$", i+1)); !slices.Contains(t.key, i) {
			changes = append(changes, fmt.Sprintf("%s = excluded.%[1]s", quote(name)))
		}
	}
	action := "NOTHING"
	if len(changes) > 0 {
		action = "UPDATE SET " + strings.Join(changes, ", ")
	}
	// As with COPY, a value for an identity column counts.
	return fmt.Sprintf("INSERT INTO %s AS t (%s) OVERRIDING SYSTEM VALUE VALUES (%s) ON CONFLICT (%s) DO %s",
		t.name, quoteAll("", t.schema.Names()), strings.Join(params, ", "), quoteAll("", t.keyNames()), action)
}

// load writes the rows that the table takes, and returns the others in order.
func (l *loader) load(ctx context.Context, b *tuple.Batch) ([]refused, error) {
	l.spelled.fill(b.Columns, b.Len, l.columns)
	var bad []refused
	rows := make([]int32, 0, b.Len)
	for row := range int32(b.Len) {
		if cause := l.check(l.spelled.row(row)); cause != nil {
			bad = append(bad, refused{row, cause})
		} else {
			rows = append(rows, row)
		}
	}
	err := sift(rows, func(rows []int32) error { return l.try(ctx, rows) }, func(row int32, cause error) {
		bad = append(bad, refused{row, fmt.Errorf("table %s refuses the row: %w", l.name, cause)})
	})
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok && answer.Code == "42P10" {
		err = connector.Permanent(fmt.Errorf("key: table %s needs a primary key or unique index on exactly (%s)", l.name, quoteAll("", l.keyNames())))
	}
	slices.SortFunc(bad, func(a, b refused) int { return cmp.Compare(a.row, b.row) })
	return bad, err
}

// check finds the faults that need no server.
func (l *loader) check(values [][]byte) error {
	for i, value := range values {
		if bytes.IndexByte(value, 0) >= 0 {
			return fmt.Errorf("column %s has a NUL character, which PostgreSQL cannot store in text", quote(l.columns[i].name))
		}
		if value == nil && slices.Contains(l.key, i) {
			return fmt.Errorf("the key column %s is null", quote(l.columns[i].name))
		}
	}
	return nil
}

// sift calls try for the rows in order. Where the server refuses some, it halves them
// until it has found those at fault.
func sift[T any](rows []T, try func([]T) error, refuse func(row T, cause error)) error {
	if len(rows) == 0 {
		return nil
	}
	err := try(rows)
	switch cause := refusal(err); {
	case cause == nil:
		return err
	case len(rows) == 1:
		refuse(rows[0], cause)
		return nil
	}
	if err := sift(rows[:len(rows)/2], try, refuse); err != nil {
		return err
	}
	return sift(rows[len(rows)/2:], try, refuse)
}

// try writes all of the rows or none. After a refusal the transaction can go on.
func (l *loader) try(ctx context.Context, rows []int32) error {
	if err := l.conn.run(ctx, "SAVEPOINT attempt"); err != nil {
		return err
	}
	send := l.copy
	if len(l.key) > 0 {
		send = l.upsert
	}
	err := send(ctx, rows)
	switch {
	case err == nil:
		return l.conn.run(ctx, "RELEASE attempt")
	case refusal(err) != nil:
		return cmp.Or(l.conn.run(ctx, "ROLLBACK TO attempt; RELEASE attempt"), err)
	}
	return err
}

func (l *loader) copy(ctx context.Context, rows []int32) error {
	l.buffer = l.buffer[:0]
	for _, row := range rows {
		for _, value := range l.spelled.row(row) {
			l.buffer = append(appendCopyField(l.buffer, value), '\t')
		}
		l.buffer[len(l.buffer)-1] = '\n'
	}
	_, err := l.conn.CopyFrom(ctx, bytes.NewReader(l.buffer), fmt.Sprintf("COPY %s (%s) FROM STDIN", l.name, quoteAll("", l.schema.Names())))
	return err
}

// upsert sends one statement for each row, in one round trip. A statement with several rows
// would fail on two of one key, and only the server knows which keys are equal. Rows that are
// sure to be overwritten are left out, since each version of a key slows down the next.
func (l *loader) upsert(ctx context.Context, rows []int32) error {
	keys, last := make([]string, len(rows)), make(map[string]int32, len(rows))
	for i, row := range rows {
		l.buffer = l.buffer[:0]
		for _, column := range l.key {
			l.buffer = appendKey(l.buffer, l.spelled.row(row)[column])
		}
		keys[i] = string(l.buffer)
		last[keys[i]] = row
	}
	var statements pgconn.Batch
	for i, row := range rows {
		if last[keys[i]] == row {
			statements.ExecPrepared(upsertStatement, l.spelled.row(row), nil, nil)
		}
	}
	return l.conn.ExecBatch(ctx, &statements).Close()
}
