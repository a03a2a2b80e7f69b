package postgres

import (
	"bufio"
	"context"
	"errors"
	"io"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/weirstream/weir/connector"
)

// lastingForms is textForms for a whole session, which a snapshot may keep busy or idle for hours.
const lastingForms = `SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'; SET TimeZone = 'UTC'; SET extra_float_digits = 3; SET bytea_output = 'hex';
	SET row_security = off; SET wal_sender_timeout = '1min'; SELECT set_config(name, '0', false) FROM pg_settings
	WHERE name IN ('statement_timeout', 'lock_timeout', 'idle_in_transaction_session_timeout', 'idle_session_timeout', 'transaction_timeout')`

const (
	// logSilence is how long the server may say nothing. It answers within half of wal_sender_timeout, however busy it is.
	logSilence = 90 * time.Second
	// The server sends each change by itself. Waking for each would cost both sides more than the change does,
	// so the reader lets them gather for a moment whenever it has caught up.
	logLinger = 500 * time.Microsecond
	logBuffer = 512 << 10
)

// logLink is a replication connection. Once it streams, one goroutine may receive while another reports.
type logLink struct {
	*connection
	socket    io.Reader
	buffer    *bufio.Reader
	streaming bool
	lingers   bool
	caughtUp  bool // the last read emptied the socket
}

func (s Server) connectToLog(ctx context.Context, name, role string) (*logLink, error) {
	link := new(logLink)
	conn, err := s.connect(ctx, name, func(config *pgconn.Config) {
		config.RuntimeParams["replication"] = "database"
		config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
			link.socket, link.buffer = r, bufio.NewReaderSize(link, logBuffer)
			return pgproto3.NewFrontend(link.buffer, w)
		}
	})
	if failedWith(err, "42501") {
		return nil, connector.Permanentf("the role needs ALTER ROLE %s REPLICATION", role)
	} else if err != nil {
		return nil, err
	}
	link.connection = conn
	if err := conn.run(ctx, lastingForms); err != nil {
		conn.close()
		return nil, err
	}
	return link, nil
}

// start has the server stream the transactions that commit at a position or later.
func (l *logLink) start(ctx context.Context, slot, publication string, from lsn) error {
	err := pglogrepl.StartReplication(ctx, l.PgConn, slot, from, pglogrepl.StartReplicationOptions{
		Mode: pglogrepl.LogicalReplication, PluginArgs: []string{"proto_version '1'", "publication_names " + quoteLiteral(quote(publication))},
	})
	// A Unix socket has too little room for changes to gather in.
	l.streaming, l.lingers = true, l.Conn().RemoteAddr().Network() != "unix"
	return err
}

// Read fills the link's buffer.
func (l *logLink) Read(p []byte) (int, error) {
	if !l.streaming {
		return l.socket.Read(p)
	}
	if l.caughtUp && l.lingers {
		time.Sleep(logLinger)
	}
	if err := l.Conn().SetReadDeadline(time.Now().Add(logSilence)); err != nil {
		return 0, err
	}
	n, err := l.socket.Read(p)
	l.caughtUp = n < len(p)/8
	return n, err
}

// isDrained reports whether the next message may have to be waited for.
func (l *logLink) isDrained() bool {
	return l.Frontend().ReadBufferLen() == 0 && l.buffer.Buffered() == 0
}

// receive returns the next message of the replication protocol, which is valid until the next call.
func (l *logLink) receive() ([]byte, error) {
	for {
		message, err := l.Frontend().Receive()
		if err != nil {
			return nil, err
		}
		switch message := message.(type) {
		case *pgproto3.CopyData:
			if len(message.Data) > 0 {
				return message.Data, nil
			}
		case *pgproto3.ErrorResponse:
			return nil, pgconn.ErrorResponseToPgError(message)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return nil, errors.New("the server has ended the replication")
		}
	}
}

// report lets the server forget the log before a position, which must not be 0, and asks how far it has come.
func (l *logLink) report(confirmed lsn, patience time.Duration) error {
	if err := l.Conn().SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	return pglogrepl.SendStandbyStatusUpdate(context.Background(), l.PgConn, pglogrepl.StandbyStatusUpdate{WALWritePosition: confirmed, ReplyRequested: true})
}
