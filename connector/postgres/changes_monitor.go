package postgres

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/tuple"
)

const (
	pollEvery    = time.Second
	pollPatience = 30 * time.Second
)

// sample says that all which had committed by a time of the server's clock is in the log before a position.
type sample struct {
	at    lsn
	clock int64
}

// monitor watches what the log does not tell: the server's clock, the lag, and the layout of the tables.
// It also ends the session when the server shuts down, which would otherwise wait for the log to be confirmed.
type monitor struct {
	*feed
	layouts []layout
	known   changesProgress // as of those
	began   time.Time

	mu     sync.Mutex // guards conn
	conn   *connection
	latest atomic.Pointer[sample] // the layouts were seen to hold after it
}

// run polls until it fails or the context ends.
func (m *monitor) run(ctx context.Context) error {
	for {
		began := time.Now()
		if err := m.poll(ctx); err != nil {
			return err
		}
		// Thousands of partitions take a while to survey.
		if err := connector.Sleep(ctx, min(max(pollEvery, 10*time.Since(began)), 10*pollEvery)); err != nil {
			return err
		}
	}
}

// use lends the monitor's connection.
func (m *monitor) use(ctx context.Context, ask func(context.Context, *connection) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, pollPatience)
	defer cancel()
	return ask(ctx, m.conn)
}

// poll returns errRedefined if the layout has changed.
func (m *monitor) poll(ctx context.Context) error {
	return m.use(ctx, func(ctx context.Context, conn *connection) error {
		now, err := m.measure(ctx, conn)
		if err != nil {
			return err
		}
		layouts, err := m.survey(ctx, conn, m.known)
		if err != nil {
			return err
		} else if !slices.EqualFunc(layouts, m.layouts, layout.matches) {
			return errRedefined
		}
		if m.Publication != "" {
			if err := checkPublication(ctx, conn, m.Publication, layouts); err != nil {
				return err
			}
		}
		m.latest.Store(&now)
		return nil
	})
}

// measure sets the gauges.
func (m *monitor) measure(ctx context.Context, conn *connection) (sample, error) {
	rows, err := conn.query(ctx, `SELECT (extract(epoch FROM statement_timestamp()) * 1e6)::bigint, pg_current_wal_flush_lsn(),
		coalesce((SELECT greatest(pg_current_wal_lsn() - restart_lsn, 0) FROM pg_replication_slots WHERE slot_name = $1), 0)`, m.known.Slot)
	if err != nil {
		return sample{}, err
	}
	clock, badClock := strconv.ParseInt(rows[0][0], 10, 64)
	at, badAt := pglogrepl.ParseLSN(rows[0][1])
	held, badHeld := strconv.ParseInt(rows[0][2], 10, 64)
	applied, behind := lsn(m.applied.Load()), time.Duration(0)
	if reached, before := m.clock.Load(), m.latest.Load(); reached == tuple.MinTimestamp {
		behind = time.Since(m.began)
	} else if applied < at && (before == nil || applied < before.at) {
		behind = time.Duration(clock-reached) * time.Microsecond
	}
	m.c.Gauge("held_log_bytes").Store(held)
	m.c.Gauge("lag_bytes").Store(int64(at - min(max(applied, m.known.At), at)))
	m.c.Gauge("lag_ms").Store(max(behind.Milliseconds(), 0))
	return sample{at, clock}, cmp.Or(badClock, badAt, badHeld)
}
