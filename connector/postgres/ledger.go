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

const (
	ledgerColumns = `(history text, operator text, epoch bigint NOT NULL, checkpoint bigint NOT NULL DEFAULT 0, ` +
		`committed_at timestamptz, PRIMARY KEY (history, operator))`
	// evictPatience is how long the session of an older run may take to end.
	evictPatience = 2 * time.Second
)

// ledgerOf names the table of ledgers that lies beside a target.
func ledgerOf(target tableName) tableName { return tableName{target.schema, "weir_commits"} }

// ledger is a sink's row in the table that says which checkpoint it last committed, and
// which epoch may commit the next. The row changes in the transaction that it speaks of.
type ledger struct {
	name, target tableName
	sink         string
	recovery     operator.Recovery
	// noRewind refuses a run that has gone back to before what was committed.
	noRewind bool
	ledgerState
}

// ledgerState is what a sink knows of the database, and must find there again.
type ledgerState struct {
	Known bool // the other fields are; they are not in the first release's state
	// MayRepeat allows for the output of an earlier history.
	MayRepeat bool
	Committed uint64 // the last checkpoint that was
	// Table is the oid of the target, or anyTable. Ledger identifies the table of ledgers,
	// which is another too if both were dumped and restored.
	Table, Ledger string
}

const anyTable = "?"

var errReplaced = connector.Permanent(errors.New("a newer run of the pipeline has taken over the table"))

// query binds $1 and $2 to the row's key, and $3 to the epoch.
func (l *ledger) query(ctx context.Context, conn *connection, sql string, more ...string) ([][]string, error) {
	params := append([]string{l.recovery.ID, l.sink, strconv.FormatUint(l.recovery.Epoch, 10)}, more...)
	return conn.query(ctx, fmt.Sprintf(sql, l.name), params...)
}

// claim keeps older runs from committing. It leaves a transaction open, which must commit for that to hold.
func (l *ledger) claim(ctx context.Context, conn *connection) error {
	if err := l.ensure(ctx, conn); err != nil {
		return err
	}
	if err := l.begin(ctx, conn); err != nil {
		return err
	}
	_, err := l.query(ctx, conn, `INSERT INTO %s AS l (history, operator, epoch) VALUES ($1, $2, $3)
		ON CONFLICT (history, operator) DO UPDATE SET epoch = $3 WHERE l.epoch < $3`)
	switch {
	case err != nil:
		return err
	case l.Committed > 0:
		return l.mark(ctx, conn)
	}
	return l.refuseEarlierOutput(ctx, conn)
}

func (l *ledger) ensure(ctx context.Context, conn *connection) error {
	if err := conn.begin(ctx); err != nil {
		return err
	}
	_, err := ensureTable(ctx, conn, l.name, func() error {
		if err := probeLedger(ctx, conn, l.name); err != nil {
			return err
		}
		return conn.run(ctx, fmt.Sprintf("CREATE TABLE %s %s", l.name, ledgerColumns))
	})
	if err == nil {
		err = probeLedger(ctx, conn, l.name)
	}
	if err != nil {
		return err
	}
	return conn.run(ctx, "COMMIT")
}

// probeLedger fails for good unless the role can use the table of ledgers, or create it.
func probeLedger(ctx context.Context, conn *connection, name tableName) error {
	t, err := describe(ctx, conn, name)
	if errors.Is(err, errNoTable) {
		if err = mayCreate(ctx, conn, name); err != nil {
			return fmt.Errorf("%w; or have the schema's owner run CREATE TABLE %s %s, and GRANT SELECT, INSERT, UPDATE on that", err, name, ledgerColumns)
		}
		return nil
	} else if err != nil {
		return err
	}
	for _, privilege := range []string{"SELECT", "INSERT", "UPDATE"} {
		if t.require(privilege, t.names()...) != nil {
			return connector.Permanentf("the role needs GRANT SELECT, INSERT, UPDATE ON %s TO %s, where commits are recorded", name, t.role)
		}
	}
	return nil
}

// begin starts a transaction that has the sink's advisory lock, in a database that is as the
// sink left it. It ends the session that has the lock: one of a frozen run, or one whose
// loss the server has not noticed. That could otherwise keep rows locked for ever.
func (l *ledger) begin(ctx context.Context, conn *connection) error {
	key := "weir writes " + l.recovery.ID + " " + l.sink
	for began := time.Now(); ; {
		if err := conn.begin(ctx); err != nil {
			return err
		}
		locked, err := conn.value(ctx, "SELECT pg_try_advisory_xact_lock(hashtextextended($1, 0))", key)
		if err == nil {
			err = l.verify(ctx, conn)
		}
		if err != nil || locked == "t" {
			return err
		}
		// The first release locked a whole session, which a pooler may since have lent to another client.
		_, err = conn.query(ctx, `SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
			WHERE locktype = 'advisory' AND granted AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = hashtextextended($1, 0)
			AND database = datid AND datname = current_database() AND application_name = '`+writerName+`'`, key)
		switch forbidden, overdue := failedWith(err, "42501"), time.Since(began) > evictPatience; {
		case err != nil && !forbidden:
			return err
		case overdue && forbidden:
			return connector.Permanentf("an older run's session is still open under another role; end it, or GRANT pg_signal_backend to this one: %w", err)
		case overdue:
			return errors.New("another session has the sink's advisory lock")
		}
		if err := cmp.Or(conn.run(ctx, "ROLLBACK"), connector.Sleep(ctx, 20*time.Millisecond)); err != nil {
			return err
		}
	}
}

// verify fails if this run has been replaced, if the database has lost rows that were
// committed, or if rows would be appended a second time. Otherwise it updates the ledgerState.
func (l *ledger) verify(ctx context.Context, conn *connection) error {
	found, err := conn.query(ctx, "SELECT "+tableID+", "+databaseID+" || '/' || to_regclass($2)::oid", l.target.String(), l.name.String())
	if err != nil {
		return err
	}
	table, ledger := found[0][0], found[0][1]
	if ledger == "" {
		return fmt.Errorf("%s has gone", l.name) // claiming it again tells what that means
	}
	rows, err := l.query(ctx, conn, "SELECT epoch > $3, epoch < $3, checkpoint FROM %s WHERE history = $1 AND operator = $2")
	if err != nil {
		return err
	}
	row := append(rows, []string{"f", "f", "0"})[0]
	committed, err := strconv.ParseUint(row[2], 10, 64)
	switch {
	case err != nil:
		return err
	case row[0] == "t":
		return errReplaced
	case committed < l.Committed:
		return l.lost(fmt.Sprintf("checkpoint %d was committed, but %s has gone back to %d, as after a restore or a failover, or in another database",
			l.Committed, l.name, committed))
	case committed > 0 && l.Table != "" && table == "":
		return l.lost("the table has gone")
	case committed > 0 && l.Table != anyTable && table != l.Table && ledger == l.Ledger:
		return l.lost("the table was dropped and made again")
	case row[1] == "t" && committed > l.recovery.Restored && l.noRewind:
		return connector.Permanentf("the table has the rows of checkpoint %d, and going on from checkpoint %d would append some again; "+
			"--drop-state %s allows that", committed, l.recovery.Restored, l.sink)
	}
	l.Committed, l.Table, l.Ledger = committed, table, ledger
	if table == "" {
		l.Ledger = "" // the table is yet to be created
	}
	return nil
}

// tableID identifies the table that $1 names. A view can be made again at no loss, and so is anyTable.
const tableID = "(SELECT CASE WHEN relkind IN ('r', 'p') THEN oid::text ELSE '" + anyTable + "' END FROM pg_class WHERE oid = to_regclass($1))"

func (l *ledger) lost(why string) error {
	return connector.Permanentf("rows that were written to %s are missing: %s; "+
		"put them back, or write everything again with --fresh, or go on as it is with --drop-state %s", l.target, why, l.sink)
}

// record notes, in the open transaction, that this commits a checkpoint.
func (l *ledger) record(ctx context.Context, conn *connection, checkpoint uint64) error {
	if l.Committed == 0 {
		if err := l.refuseRival(ctx, conn); err != nil {
			return err
		}
		if err := l.mark(ctx, conn); err != nil {
			return err
		}
	}
	rows, err := l.query(ctx, conn, `UPDATE %s SET checkpoint = $4, committed_at = clock_timestamp()
		WHERE history = $1 AND operator = $2 AND epoch = $3 AND checkpoint < $4 RETURNING true`, strconv.FormatUint(checkpoint, 10))
	if err == nil && len(rows) == 0 {
		return fmt.Errorf("the sink's row in %s has changed", l.name) // claiming it again tells why
	}
	return err
}
