package postgres

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// directSink is postgres_write in a run without checkpoints. A finite input is one
// transaction, and an endless one has a transaction for each batch. It is session state,
// so that a restart of the operator leaves the transaction as it is.
type directSink struct {
	target  target
	endless bool
	client  *client
	offer   *offer

	// For the one goroutine that has the client.
	loader      *loader
	open        bool     // the loader's connection is in a transaction
	holds       bool     // that has rows which the engine has let go of
	unconfirmed *receipt // of a commit that got no answer
	last        *receipt // of the last commit
}

func newDirectSink(c operator.Context, server Server, target target, endless bool) (operator.Instance, error) {
	s, err := operator.Session(c, func() (*directSink, error) {
		return &directSink{target: target, endless: endless, client: server.newClient(c, writerName)}, nil
	})
	return operator.Instance{
		Batch:   func(_ context.Context, _ int, b *tuple.Batch) error { return s.take(c, b) },
		Dropped: func(context.Context) error { return s.offer.disown() },
		Commit: func(ctx context.Context, _ uint64) error {
			if s.offer != nil { // its rows were dropped, but it still has the client
				select {
				case <-s.offer.Done():
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			_, err := s.write(ctx, tuple.NewBatch(target.schema), true)
			return err
		},
	}, err
}

func (s *directSink) take(c operator.Context, b *tuple.Batch) error {
	if s.offer == nil {
		s.offer = startOffer(c, b, func(ctx context.Context, rows *tuple.Batch) ([]refused, error) { return s.write(ctx, rows, s.endless) })
	}
	if !s.offer.Finished() {
		return operator.Later{Wait: operator.UntilWoken}
	}
	finished := s.offer
	s.offer = nil
	return finished.settle(c, b.Len)
}

// write adds rows to the transaction, and commits that if asked to.
func (s *directSink) write(ctx context.Context, rows *tuple.Batch, commit bool) (bad []refused, err error) {
	var lost error // why the last attempt failed
	err = s.client.do(ctx, func(conn *connection) (err error) {
		defer func() { lost = err }()
		if s.unconfirmed != nil {
			committed, err := s.unconfirmed.committed(ctx, conn)
			if err != nil {
				return err
			}
			if committed {
				s.last, s.unconfirmed, s.holds = s.unconfirmed, nil, false
				return nil
			}
			s.unconfirmed = nil
			if s.holds {
				return errLoadLost(lost)
			}
		}
		if bad, err = s.attempt(ctx, conn, rows, commit); err != nil && s.holds && s.unconfirmed == nil {
			return errLoadLost(err)
		}
		return err
	})
	return bad, err
}

func errLoadLost(cause error) error {
	return connector.Permanentf("%w; no row was committed, and only a run with checkpoints can go on from there", cause)
}

func (s *directSink) attempt(ctx context.Context, conn *connection, rows *tuple.Batch, commit bool) (bad []refused, err error) {
	fresh := s.loader == nil || s.loader.conn != conn
	if fresh || !s.open {
		if err := conn.begin(ctx); err != nil {
			return nil, err
		}
		s.open = true
	}
	if fresh {
		if s.loader, err = s.target.open(ctx, conn); err != nil {
			return nil, err
		}
	}
	if bad, err = s.loader.load(ctx, rows); err != nil {
		return nil, err
	}
	if !commit {
		s.holds = true
		return bad, nil
	}
	if s.unconfirmed, err = nextReceipt(ctx, conn, s.target.name, s.last); err != nil {
		return nil, err
	}
	if err := conn.run(ctx, "COMMIT"); err != nil {
		return bad, err
	}
	s.last, s.unconfirmed, s.open, s.holds = s.unconfirmed, nil, false, false
	return bad, nil
}

// Close ends the run's use of the server, and with it any transaction that is not committed.
func (s *directSink) Close() error {
	if s.offer != nil {
		s.offer.Stop()
	}
	s.client.close()
	return nil
}

// receipt names a transaction, so that another connection can ask how it ended.
type receipt struct {
	id string
	// statistics is when the server last reset them, as it does after a crash. A crash can
	// give the id of a transaction that left no trace to another.
	statistics string

	history history
	table   string
}

const statisticsReset = "(SELECT stats_reset FROM pg_stat_bgwriter)"

// nextReceipt returns that of the open transaction. It fails for good if the last one, which may be nil, has been lost.
func nextReceipt(ctx context.Context, conn *connection, table tableName, last *receipt) (*receipt, error) {
	now, row, err := queryHistory(ctx, conn, "pg_current_xact_id(), "+statisticsReset+", "+tableID, table.String())
	if err != nil {
		return nil, err
	}
	if last != nil {
		why := now.breachSince(last.history)
		if why == "" && row[2] != last.table {
			why = "the table was dropped"
		}
		if why != "" {
			return nil, connector.Permanentf("rows that were written to %s may be missing: %s; run again to go on", table, why)
		}
	}
	now.Written++ // the commit is yet to be
	return &receipt{row[0], row[1], now, row[2]}, nil
}

// committed makes sure that the transaction has ended, and reports how.
func (r *receipt) committed(ctx context.Context, conn *connection) (bool, error) {
	for {
		rows, err := conn.query(ctx, "SELECT CASE WHEN $1 < pg_current_xact_id() THEN pg_xact_status($1) ELSE 'aborted' END, "+statisticsReset, r.id)
		switch {
		case err != nil:
			return false, err
		case rows[0][0] == "aborted":
			return false, nil
		case rows[0][1] != r.statistics || rows[0][0] == "":
			return false, connector.Permanent(errors.New("the server crashed during a commit, and cannot say whether it took effect; " +
				"look at the table, and use checkpoints to have this settled by itself"))
		case rows[0][0] == "committed":
			return true, nil
		}
		_, err = conn.query(ctx, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_xid = xid($1::xid8)", r.id)
		if err := cmp.Or(err, connector.Sleep(ctx, 20*time.Millisecond)); err != nil {
			return false, err
		}
	}
}
