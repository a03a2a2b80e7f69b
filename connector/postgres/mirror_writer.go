package postgres

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// mirrorWriter is a mirrorSink's side of the server. One call at a time uses it.
type mirrorWriter struct {
	mirror
	mayReplace bool // the table's earlier rows
	client     *client
	logger     *slog.Logger
	log        commitLog

	conn      *connection // that has claimed the table
	applier   *applier    // of that connection, once it has found the table
	unindexed bool        // the open transaction has made the table, and not yet its index
	warned    bool
}

// commitLog knows which of a sink's numbered commits have taken effect.
type commitLog interface {
	// claim readies a new connection, and leaves no transaction open.
	claim(ctx context.Context, conn *connection) error
	begin(ctx context.Context, conn *connection) error
	commit(ctx context.Context, conn *connection, number uint64, isFirst bool) error
	committed() uint64
}

// rowReader returns at least one and at most so many of a sink's rows, from a place on.
type rowReader func(ctx context.Context, place, most int64) (*tuple.Batch, error)

// write commits some stretches in one transaction, but for those that are already. With none, it
// only claims the table, and with isNew makes sure that this may be replaced.
func (w *mirrorWriter) write(ctx context.Context, due []stretch, isNew bool, read rowReader) error {
	return w.client.do(ctx, func(conn *connection) error {
		if w.conn != conn {
			if err := w.claim(ctx, conn, isNew); err != nil {
				return err
			}
		}
		if len(due) == 0 {
			return nil
		}
		if err := w.log.begin(ctx, conn); err != nil {
			return err
		}
		done := through(due, w.log.committed())
		rest := due[len(done):]
		if len(rest) == 0 {
			return conn.run(ctx, "ROLLBACK")
		}
		if err := w.apply(ctx, rest, countRows(done), read); err != nil {
			return err
		}
		return w.applier.explain(w.log.commit(ctx, conn, due[len(due)-1].Number, rest[0].First))
	})
}

func (w *mirrorWriter) claim(ctx context.Context, conn *connection, isNew bool) error {
	_, checkpoints := w.log.(*ledgerLog)
	if err := w.log.claim(ctx, conn); err != nil {
		return err
	}
	if err := w.probe(ctx, conn, checkpoints); err != nil {
		return err
	}
	if isNew {
		if err := w.refuseRows(ctx, conn); err != nil {
			return err
		}
	}
	w.conn, w.applier = conn, nil
	return nil
}

func (w *mirrorWriter) refuseRows(ctx context.Context, conn *connection) error {
	if w.mayReplace {
		return nil
	}
	if empty, err := isEmpty(ctx, conn, w.name); err != nil || empty {
		return err
	}
	return connector.Permanent(operator.EarlierOutput(fmt.Sprintf("table %s has rows already, which the result would replace", w.name)))
}

// apply writes each stretch's deletes, then its updates and then its inserts, so that what a row gives up is free for another.
func (w *mirrorWriter) apply(ctx context.Context, stretches []stretch, place int64, read rowReader) error {
	if err := w.ready(ctx, stretches[0].First); err != nil {
		return err
	}
	for _, s := range stretches {
		for kind, change := range changeKinds {
			if s.count(kind) == 0 {
				continue
			} else if change != operator.Insert {
				if err := w.index(ctx); err != nil {
					return err
				}
			}
			for at, end := place, place+s.rows(); at < end; {
				rows, err := read(ctx, at, end-at)
				if err == nil {
					at += int64(rows.Len)
					err = w.applier.take(ctx, change, rows)
				}
				if err != nil {
					return err
				}
				w.client.retrier.Succeeded() // a long commit may be what ends an outage
			}
			if err := w.applier.flush(ctx, change); err != nil {
				return err
			}
		}
		place += s.rows()
	}
	return w.index(ctx)
}

// ready finds the table. The first commit makes it, or else deletes its rows, which unlike TRUNCATE leaves them for those who are reading.
func (w *mirrorWriter) ready(ctx context.Context, isFirst bool) error {
	w.unindexed = false
	if isFirst {
		if err := w.conn.lock(ctx, "weir replaces "+quote(w.name.table)); err != nil {
			return err
		}
		if err := w.refuseRows(ctx, w.conn); err != nil {
			return err
		}
	}
	if w.applier == nil || isFirst {
		found, err := ensureTable(ctx, w.conn, w.name, func() error {
			if w.unindexed = true; !isFirst {
				return connector.Permanentf("table %s has gone; write everything again with --fresh", w.name)
			}
			return w.create(ctx, w.conn)
		})
		if err == nil {
			err = w.openApplier(ctx, found)
		}
		if err != nil {
			return err
		}
	}
	if isFirst {
		if err := w.conn.run(ctx, "SET CONSTRAINTS ALL DEFERRED; DELETE FROM "+w.name.String()); err != nil {
			return w.applier.explain(err)
		}
	}
	return w.conn.run(ctx, "SET CONSTRAINTS ALL DEFERRED; "+w.applier.planning())
}

func (w *mirrorWriter) openApplier(ctx context.Context, found *table) (err error) {
	m := w.mirror
	m.enforced = m.enforced && !w.unindexed
	if w.applier, err = m.open(ctx, w.conn, found, false); err != nil || w.unindexed || w.warned || w.applier.match.hasIndex() {
		return err
	}
	w.warned = true
	w.logger.Warn("the table has no index to find rows by, so each delete or update scans it", "table", w.name, "remedy", w.applier.match.indexSQL(w.name, false, w.conn))
	return nil
}

// index gives a new table its index.
func (w *mirrorWriter) index(ctx context.Context) error {
	if !w.unindexed {
		return nil
	}
	w.unindexed = false
	if err := w.conn.run(ctx, w.applier.match.indexSQL(w.name, w.enforced, w.conn)); err != nil {
		return w.applier.explain(err)
	}
	if err := w.openApplier(ctx, w.applier.table); err != nil {
		return err
	}
	return w.conn.run(ctx, w.applier.planning())
}

// ledgerLog is the commitLog of a run with checkpoints, whose numbers are theirs.
type ledgerLog struct{ ledger }

func (l *ledgerLog) committed() uint64 { return l.Committed }

func (l *ledgerLog) claim(ctx context.Context, conn *connection) error {
	if err := l.ledger.claim(ctx, conn); err != nil {
		return err
	}
	return conn.run(ctx, "COMMIT")
}

func (l *ledgerLog) commit(ctx context.Context, conn *connection, number uint64, isFirst bool) error {
	if isFirst {
		if err := l.supplant(ctx, conn); err != nil {
			return err
		}
	}
	if err := l.record(ctx, conn, number); err != nil {
		return err
	}
	if err := conn.run(ctx, "COMMIT"); err != nil {
		return err
	}
	if l.Committed = number; isFirst {
		l.Table, l.Ledger = "", ""
		return l.verify(ctx, conn) // which learns the table that was made
	}
	return nil
}

// receiptLog is the commitLog of a run without, which asks the server how a commit that got no answer has ended.
// It is session state, so that it outlasts a restart of the operator.
type receiptLog struct {
	table             tableName
	last, unconfirmed *receipt
	number, asked     uint64 // of those
}

func (l *receiptLog) committed() uint64 { return l.number }

func (l *receiptLog) claim(ctx context.Context, conn *connection) error {
	if l.unconfirmed == nil {
		return nil
	}
	committed, err := l.unconfirmed.committed(ctx, conn)
	if err != nil {
		return err
	} else if committed {
		l.last, l.number = l.unconfirmed, l.asked
	}
	l.unconfirmed = nil
	return nil
}

func (l *receiptLog) begin(ctx context.Context, conn *connection) error { return conn.begin(ctx) }

func (l *receiptLog) commit(ctx context.Context, conn *connection, number uint64, _ bool) (err error) {
	if l.unconfirmed, err = nextReceipt(ctx, conn, l.table, l.last); err != nil {
		return err
	}
	l.asked = number
	if err := conn.run(ctx, "COMMIT"); err != nil {
		return err
	}
	l.last, l.number, l.unconfirmed = l.unconfirmed, number, nil
	return nil
}
