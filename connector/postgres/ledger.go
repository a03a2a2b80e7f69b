package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
)

const ledgerTable = "weir_commits"

// ledger is a sink's row in the table that says which checkpoint it last committed, and
// which epoch may commit the next. The row changes in the transaction that it speaks of.
type ledger struct {
	name     tableName
	sink     string
	recovery operator.Recovery
	// noRewind refuses a run that has gone back to before what was committed.
	noRewind bool
}

func newLedger(target tableName, info operator.Info, noRewind bool) *ledger {
	return &ledger{tableName{target.schema, ledgerTable}, info.Name(), info.Recovery(), noRewind}
}

var errReplaced = connector.Permanent(errors.New("a newer run of the pipeline has taken over the table"))

// query binds $1 and $2 to the row's key, and $3 to the epoch.
func (l *ledger) query(ctx context.Context, conn *connection, sql string, more ...string) ([][]string, error) {
	params := append([]string{l.recovery.ID, l.sink, strconv.FormatUint(l.recovery.Epoch, 10)}, more...)
	return conn.query(ctx, fmt.Sprintf(sql, l.name), params...)
}

// claim makes conn the only connection that can commit, and returns the last checkpoint committed.
func (l *ledger) claim(ctx context.Context, conn *connection) (committed uint64, err error) {
	if err := l.ensure(ctx, conn); err != nil {
		return 0, err
	}
	if err := l.evictOthers(ctx, conn); err != nil {
		return 0, err
	}
	rows, err := l.query(ctx, conn, `INSERT INTO %s AS l (history, operator, epoch) VALUES ($1, $2, $3)
		ON CONFLICT (history, operator) DO UPDATE SET epoch = $3 WHERE l.epoch <= $3 RETURNING checkpoint`)
	if err != nil {
		return 0, err
	}
	if len(rows) == 0 {
		return 0, errReplaced
	}
	return strconv.ParseUint(rows[0][0], 10, 64)
}

func (l *ledger) ensure(ctx context.Context, conn *connection) error {
	if err := conn.run(ctx, "BEGIN"); err != nil {
		return err
	}
	_, err := ensureTable(ctx, conn, l.name, func() error {
		return conn.run(ctx, fmt.Sprintf(`CREATE TABLE %s (history text, operator text, epoch bigint NOT NULL,
			checkpoint bigint NOT NULL DEFAULT 0, committed_at timestamptz, PRIMARY KEY (history, operator))`, l.name))
	})
	if err != nil {
		return err
	}
	return conn.run(ctx, "COMMIT")
}

// evictOthers takes the sink's advisory lock. It ends the session that has it: one of a
// frozen run, or one whose loss the server has not noticed. That session's transaction
// could otherwise keep rows locked for ever.
func (l *ledger) evictOthers(ctx context.Context, conn *connection) error {
	key := "weir writes " + l.recovery.ID + " " + l.sink
	for {
		if err := l.checkStanding(ctx, conn); err != nil {
			return err
		}
		locked, err := conn.value(ctx, "SELECT pg_try_advisory_lock(hashtextextended($1, 0))", key)
		if err != nil {
			return err
		}
		if locked == "t" {
			return l.checkStanding(ctx, conn) // the other may have committed meanwhile
		}
		_, err = conn.query(ctx, `SELECT pg_terminate_backend(pid) FROM pg_locks
			WHERE locktype = 'advisory' AND granted AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = hashtextextended($1, 0)
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, key)
		if err := cmp.Or(err, pause(ctx, 20*time.Millisecond)); err != nil {
			return err
		}
	}
}

// checkStanding fails if this run has been replaced, or would append rows a second time.
func (l *ledger) checkStanding(ctx context.Context, conn *connection) error {
	rows, err := l.query(ctx, conn, "SELECT epoch > $3, epoch < $3 AND checkpoint > $4, checkpoint FROM %s WHERE history = $1 AND operator = $2",
		strconv.FormatUint(l.recovery.Restored, 10))
	switch {
	case err != nil || len(rows) == 0:
		return err
	case rows[0][0] == "t":
		return errReplaced
	case rows[0][1] == "t" && l.noRewind:
		return connector.Permanent(fmt.Errorf("the table has the rows of checkpoint %s, and going on from checkpoint %d would append some again; "+
			"--drop-state %s allows that", rows[0][2], l.recovery.Restored, l.sink))
	}
	return nil
}

// record notes, in the open transaction, that this commits a checkpoint.
func (l *ledger) record(ctx context.Context, conn *connection, checkpoint uint64) error {
	rows, err := l.query(ctx, conn, `UPDATE %s SET checkpoint = $4, committed_at = clock_timestamp()
		WHERE history = $1 AND operator = $2 AND epoch = $3 AND checkpoint < $4 RETURNING true`, strconv.FormatUint(checkpoint, 10))
	if err == nil && len(rows) == 0 {
		return fmt.Errorf("the sink's row in %s has changed", l.name) // claiming it again tells why
	}
	return err
}
