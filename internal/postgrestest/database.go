package postgrestest

import (
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// Database is one database of a [Server]. Its methods fail the test for any error.
type Database struct {
	t testing.TB
	// URL has the password, and asks for no TLS.
	URL string
	// Address is the host:port in it.
	Address string

	programs string // the folder of the server's
}

// Through returns the database as it is reached by way of a proxy.
func (d Database) Through(address string) Database {
	d.URL, d.Address = strings.Replace(d.URL, d.Address, address, 1), address
	return d
}

func (d Database) isUp() bool {
	conn, err := pgconn.Connect(context.Background(), d.URL)
	return err == nil && conn.Close(context.Background()) == nil
}

// Exec runs statements in a session of their own, and returns the rows of the last, each
// as its values with | between them. A null is NULL.
func (d Database) Exec(sql string) []string {
	d.t.Helper()
	session := d.Connect()
	defer session.Close()
	return session.Exec(sql)
}

// Session is one connection, in which a transaction can be left open.
type Session struct {
	t    testing.TB
	conn *pgconn.PgConn
}

// Connect opens a session, which lasts until the test ends at most.
func (d Database) Connect() Session {
	d.t.Helper()
	conn, err := pgconn.Connect(context.Background(), d.URL)
	must(d.t, err)
	session := Session{d.t, conn}
	d.t.Cleanup(session.Close)
	return session
}

// Exec is like [Database.Exec].
func (s Session) Exec(sql string) (rows []string) {
	s.t.Helper()
	results, err := s.conn.Exec(context.Background(), sql).ReadAll()
	if err != nil {
		s.t.Fatalf("%.200s: %v", sql, err)
	}
	for _, row := range results[len(results)-1].Rows {
		values := make([]string, len(row))
		for i, value := range row {
			if values[i] = string(value); value == nil {
				values[i] = "NULL"
			}
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	return rows
}

// Close ends the session.
func (s Session) Close() { _ = s.conn.Close(context.Background()) } // the server may have gone
