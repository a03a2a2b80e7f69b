// Package postgres reads from, writes to and looks rows up in PostgreSQL tables.
//
// Values cross the wire in PostgreSQL's text forms, so the server's own input functions
// decide what a column takes, whatever its type.
package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// Server is the settings that say how to reach a database.
type Server struct {
	URL setting.Secret `weir:"url,required" doc:"The database, as postgres://USER:PASSWORD@HOST:5432/NAME, with any of libpq's options. Write a password as ${env:NAME}."`
	TLS connector.TLS  `weir:"tls" doc:"Insists on TLS and verifies the server, whatever the URL's sslmode says."`
	connector.Retry
}

const connectTimeout = 10 * time.Second

// The names under which connections show in pg_stat_activity.
const (
	readerName = "weir reader" // never writes, so no cursor waits for it
	writerName = "weir writer"
)

// textForms fixes the spelling of values, whatever the server's defaults are.
const textForms = `SET DateStyle = ISO; SET IntervalStyle = postgres; SET TimeZone = 'UTC';
	SET extra_float_digits = 3; SET bytea_output = hex; SET default_transaction_isolation = 'read committed'`

// check reports the mistakes in the settings, and returns whether there are none.
func (s Server) check(tc *operator.Typecheck) bool {
	_, badTLS := s.TLS.Client()
	tc.Report("tls", badTLS)
	if _, err := s.URL.Reveal(); err != nil {
		return false // the check reports an unset variable itself
	}
	_, badURL := s.parse()
	return !tc.Report("url", badURL) && badTLS == nil
}

func (s Server) parse() (*pgconn.Config, error) {
	url, err := s.URL.Reveal()
	if err != nil {
		return nil, err
	}
	if url == "" {
		return nil, errors.New("it is empty")
	}
	config, err := pgconn.ParseConfig(url)
	if unparsed, ok := errors.AsType[*pgconn.ParseConfigError](err); ok && errors.Is(err, fs.ErrNotExist) {
		return nil, unparsed.Unwrap()
	} else if err != nil {
		// The library's message quotes the URL, and cannot always find the password in it.
		return nil, errors.New("expected postgres://USER:PASSWORD@HOST:5432/NAME?OPTION=VALUE, with valid options, and with %40 for @ and so on in the password")
	}
	return config, nil
}

// connect opens a connection that shows under the given name.
func (s Server) connect(ctx context.Context, name string) (*connection, error) {
	config, err := s.parse()
	if err != nil {
		return nil, connector.Permanent(err)
	}
	secure, err := s.TLS.Client()
	if err != nil {
		return nil, connector.Permanent(err)
	}
	if secure != nil {
		config.TLSConfig = forHost(secure, config.Host)
		for _, fallback := range config.Fallbacks {
			fallback.TLSConfig = forHost(secure, fallback.Host)
		}
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	maps.Copy(config.RuntimeParams, map[string]string{"application_name": name, "client_encoding": "UTF8"})
	raw, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	conn := &connection{raw}
	if err := conn.run(ctx, textForms); err != nil {
		conn.close()
		return nil, err
	}
	return conn, nil
}

func forHost(config *tls.Config, host string) *tls.Config {
	config = config.Clone()
	config.ServerName = cmp.Or(config.ServerName, host)
	return config
}

// connection is one session on the server. Values are in text form, and nil is null.
type connection struct{ *pgconn.PgConn }

// run sends statements that have no parameters.
func (c *connection) run(ctx context.Context, sql string) error { return c.Exec(ctx, sql).Close() }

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
	result := c.ExecParams(ctx, sql, bound, nil, nil, nil)
	for result.NextRow() {
		if err := take(result.Values()); err != nil {
			c.close()
			return err
		}
	}
	_, err := result.Close()
	return err
}

// close ends the session, which rolls back its transaction.
func (c *connection) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.Close(ctx) // the socket is closed in any case
}

// link is a connection that is made again when it is lost. One goroutine at a time uses it.
type link struct {
	server  Server
	name    string
	retrier *connector.Retrier
	conn    *connection // nil while there is none
	failing atomic.Bool // the last attempt failed; safe on any goroutine
}

func (s Server) newLink(info operator.Info, name string) *link {
	return &link{server: s, name: name, retrier: s.NewRetrier(info)}
}

// do calls attempt until it succeeds or fails for good. Each failure ends the connection.
func (l *link) do(ctx context.Context, attempt func(conn *connection) error) error {
	return l.retrier.Do(ctx, func(ctx context.Context) (err error) {
		if l.conn == nil {
			l.conn, err = l.server.connect(ctx, l.name)
		}
		if err == nil {
			l.failing.Store(false)
			err = attempt(l.conn)
		}
		if err != nil {
			l.failing.Store(true)
			l.close()
		}
		return classify(err)
	})
}

func (l *link) close() {
	if l.conn != nil {
		l.conn.close()
		l.conn = nil
	}
}

// classify marks the errors that another try would not mend.
func classify(err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return connector.Permanent(err)
	}
	answer, ok := errors.AsType[*pgconn.PgError](err)
	// A lost connection, a deadlock, too many connections, a shutdown or cancelled statement,
	// a lock or idle timeout, and a primary that has become a replica.
	if !ok || hasCode(answer, "08", "40", "53300", "57", "55P03", "25P03", "25006") {
		return err
	}
	return connector.Permanent(err)
}

// refusal returns the server's complaint if the error is the fault of some row's values.
func refusal(err error) error {
	answer, ok := errors.AsType[*pgconn.PgError](err)
	// Bad data, a constraint, a view's check, a value past a limit, and a trigger's exception.
	// A server that has run out of transaction ids speaks of a limit too.
	if !ok || !hasCode(answer, "22", "23", "44", "54000", "P0") || answer.Routine == "GetNewTransactionId" {
		return nil
	}
	message := answer.Message
	if _, column, found := strings.Cut(answer.Where, ", column "); found {
		name, _, _ := strings.Cut(column, ": ")
		message = fmt.Sprintf("column %s: %s", name, message)
	}
	return fmt.Errorf("%s (SQLSTATE %s)", message, answer.Code)
}

func hasCode(answer *pgconn.PgError, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(answer.Code, prefix) })
}

// pause waits for d, or until ctx ends.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
