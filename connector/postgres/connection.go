package postgres

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
)

// textForms fixes the spelling of values, whatever the server's defaults are. It lasts for one
// transaction, since a pooler may give the next to another session, and this one to another client.
const textForms = `SELECT set_config('DateStyle', 'ISO', true), set_config('IntervalStyle', 'postgres', true),
	set_config('TimeZone', 'UTC', true), set_config('extra_float_digits', '3', true), set_config('bytea_output', 'hex', true)`

// connection is one session on the server. Values are in text form, and nil is null.
type connection struct{ *pgconn.PgConn }

// run sends statements that have no parameters.
func (c *connection) run(ctx context.Context, sql string) error { return c.Exec(ctx, sql).Close() }

// begin starts a transaction for writing. A row is refused when it is written, not at the commit,
// and the commit is on disk before it is answered. Waits for locks have an end, since the server
// cannot see a deadlock between two sinks that are to commit together.
func (c *connection) begin(ctx context.Context) error {
	return c.run(ctx, `BEGIN ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL lock_timeout = '1min';
		SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'; `+textForms)
}

// lock waits for an advisory lock, which lasts until the transaction ends.
func (c *connection) lock(ctx context.Context, key string) error {
	_, err := c.query(ctx, "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", key)
	return err
}

// query returns a short result, in which null is "".
func (c *connection) query(ctx context.Context, sql string, params ...string) (rows [][]string, err error) {
	err = c.each(ctx, sql, params, func(values [][]byte) error {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

// value returns the first value of a result, or "" if it has none.
func (c *connection) value(ctx context.Context, sql string, params ...string) (string, error) {
	rows, err := c.query(ctx, sql, params...)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return rows[0][0], nil
}

// each streams a result to take, which must not keep the values. If take fails, the
// connection is closed, so that the rest need not be read.
func (c *connection) each(ctx context.Context, sql string, params []string, take func(values [][]byte) error) error {
	bound := make([][]byte, len(params))
	for i, param := range params {
		bound[i] = append([]byte{}, param...)
	}
	var statements pgconn.Batch
	alone := c.TxStatus() == 'I'
	if alone {
		statements.ExecParams(textForms, nil, nil, nil, nil)
	}
	statements.ExecParams(sql, bound, nil, nil, nil)
	results := c.ExecBatch(ctx, &statements)
	if alone && results.NextResult() {
		_, _ = results.ResultReader().Close() // results has its error too
	}
	for results.NextResult() {
		for result := results.ResultReader(); result.NextRow(); {
			if err := take(result.Values()); err != nil {
				c.close()
				return err
			}
		}
	}
	return results.Close()
}

// close ends the session, which rolls back its transaction.
func (c *connection) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.Close(ctx) // the socket is closed in any case
}

// client is a connection that is made again when it is lost. One goroutine at a time uses it.
type client struct {
	server  Server
	name    string
	retrier *connector.Retrier
	conn    *connection // nil while there is none
	failing atomic.Bool // the last attempt failed, and will be repeated; safe on any goroutine
}

func (s Server) newClient(info operator.Info, name string) *client {
	return &client{server: s, name: name, retrier: s.NewRetrier(info)}
}

// do calls attempt until it succeeds or fails for good. Each failure ends the connection.
func (c *client) do(ctx context.Context, attempt func(conn *connection) error) error {
	return c.retrier.Do(ctx, func(ctx context.Context) (err error) {
		if c.conn == nil {
			c.conn, err = c.server.connect(ctx, c.name)
		}
		if err == nil {
			c.failing.Store(false)
			err = attempt(c.conn)
		}
		if err != nil {
			c.failing.Store(isTransient(err))
			c.close()
		}
		return classify(err)
	})
}

func (c *client) close() {
	if c.conn != nil {
		c.conn.close()
		c.conn = nil
	}
}
