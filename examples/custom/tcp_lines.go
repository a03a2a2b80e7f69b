package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
)

// TCPLines is a blocking source. It has no positions, since a socket cannot be read again.
type TCPLines struct {
	Address string `weir:"address,required" doc:"The server, as host:port. A restart connects to it anew."`
	source.Time
}

// Define implements [operator.Operator].
func (TCPLines) Define() operator.Definition {
	return operator.Definition{Type: "tcp_lines", Doc: "Reads lines from a TCP server until it hangs up.", Outputs: operator.Out()}
}

// Typecheck implements [operator.Operator].
func (t TCPLines) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	_, _, err := net.SplitHostPort(t.Address)
	tc.Report("address", err)
	return source.Blocking[Line]{Open: t.open, Time: t.Time}.Typecheck(tc)
}

func (t TCPLines) open(ctx context.Context, _ operator.Info, _ string) (source.Reader[Line], error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", t.Address)
	if err != nil {
		return source.Reader[Line]{}, err
	}
	reader := &lineReader{conn: conn, text: bufio.NewReader(conn)}
	return source.Reader[Line]{Next: reader.next, Close: conn.Close}, nil
}

type lineReader struct {
	conn  net.Conn
	text  *bufio.Reader
	begun string // the part of a line that came before an interruption
}

func (r *lineReader) next(ctx context.Context) (lines []Line, _ string, _ error) {
	defer interruptReads(ctx, r.conn)()
	for len(lines) == 0 || r.hasWholeLine() {
		part, err := r.text.ReadString('\n')
		if r.begun += part; err == nil || err == io.EOF && r.begun != "" {
			lines, r.begun = append(lines, Line{strings.TrimRight(r.begun, "\r\n")}), ""
		}
		if err != nil {
			return lines, "", err
		}
	}
	return lines, "", nil
}

func (r *lineReader) hasWholeLine() bool {
	waiting, _ := r.text.Peek(r.text.Buffered())
	return bytes.ContainsRune(waiting, '\n')
}

// interruptReads makes reads fail once ctx is cancelled, until undo is called. It sets a
// deadline and does not close the connection, which has to outlast a suspension.
func interruptReads(ctx context.Context, conn net.Conn) (undo func()) {
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = conn.SetReadDeadline(time.Now()) // this fails only if reads do too
		close(interrupted)
	})
	return func() {
		if !stop() {
			<-interrupted
			_ = conn.SetReadDeadline(time.Time{})
		}
	}
}
