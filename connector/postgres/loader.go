package postgres

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/tuple"
)

// loader writes batches into a table, within the transactions of one connection.
type loader struct {
	target
	conn    *connection
	table   *table
	columns []column // those of the input
	insert  string   // the statement for one row; "" to use COPY
	upsert  string   // the statement for a set of rows, if that does the same
	// blind are the constraints on columns that no row has a say in.
	blind []string

	spelled spelledRows
	set     rowSet
	buffer  []byte
}

// refused is a row that the table would not take.
type refused struct {
	row   int32
	cause error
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
	if l.insert != "" {
		send = l.insertEach
	}
	if l.upsert != "" && len(rows) > 1 {
		send = l.upsertAll
	}
	err := send(ctx, rows)
	switch {
	case err == nil:
		return l.conn.run(ctx, "RELEASE attempt")
	case refusal(err) != nil:
		return cmp.Or(l.conn.run(ctx, "ROLLBACK TO attempt; RELEASE attempt"), l.blameTable(ctx, err), err)
	}
	return err
}

var greatestInts = map[string]string{"int2": "32767", "int4": "2147483647"}

// blameTable returns an error if a refusal is over a column that the input lacks, and so would meet any row.
func (l *loader) blameTable(ctx context.Context, refused error) error {
	answer, _ := errors.AsType[*pgconn.PgError](refused)
	atFault := slices.Contains(l.blind, answer.ConstraintName)
	for _, c := range l.omitted(l.table) {
		atFault = atFault || answer.Code == "23502" && answer.ColumnName == c.name && !l.table.rewrites
		if greatest := greatestInts[c.element]; answer.Code == "22003" && c.sequence != "" && greatest != "" {
			outgrown, err := l.conn.value(ctx, "SELECT pg_sequence_last_value($1::oid) > $2 WHERE has_sequence_privilege($1::oid, 'SELECT, USAGE')", c.sequence, greatest)
			if err != nil {
				return err
			}
			atFault = atFault || outgrown == "t"
		}
	}
	if !atFault {
		return nil
	}
	return connector.Permanentf("table %s refuses rows for a column that the input lacks, so mend its default or sequence: %s", l.name, answer.Error())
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

// upsertAll tries the rows as a set. That fails on two of one key, and only the server knows which keys
// are equal; nor does it say which column is at fault. So after a failure they are sent one by one.
func (l *loader) upsertAll(ctx context.Context, rows []int32) error {
	l.set.reset(len(l.columns))
	for _, row := range l.lastOfEachKey(rows) {
		l.set.add(l.spelled.row(row))
	}
	err := l.set.send(ctx, l.conn, l.upsert, nil)
	if err == nil || isTransient(err) {
		return err
	}
	if err := l.conn.run(ctx, "ROLLBACK TO attempt"); err != nil {
		return err
	}
	return l.insertEach(ctx, rows)
}

// insertEach sends one statement for each row, in one round trip.
func (l *loader) insertEach(ctx context.Context, rows []int32) error {
	// A statement with a name would stay behind in a pooled session.
	if _, err := l.conn.Prepare(ctx, "", l.insert, nil); err != nil {
		return err
	}
	if len(l.key) > 0 {
		rows = l.lastOfEachKey(rows)
	}
	var statements pgconn.Batch
	for _, row := range rows {
		statements.ExecPrepared("", l.spelled.row(row), nil, nil)
	}
	return l.conn.ExecBatch(ctx, &statements).Close()
}

// lastOfEachKey leaves out the rows that are sure to be overwritten, since each version of a key slows down the next.
func (l *loader) lastOfEachKey(rows []int32) []int32 {
	last := make(map[string]int32, len(rows))
	for _, row := range rows {
		l.buffer = l.buffer[:0]
		for _, column := range l.key {
			l.buffer = appendKey(l.buffer, l.spelled.row(row)[column])
		}
		last[string(l.buffer)] = row
	}
	return slices.Sorted(maps.Values(last))
}
