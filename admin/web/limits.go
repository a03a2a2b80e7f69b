package web

import (
	"net"
	"time"
)

// The limits on clients. None bounds a whole answer, since a tap has no end and a
// command may wait for an operator.
const (
	headerTimeout  = 10 * time.Second // also for the TLS handshake
	requestTimeout = time.Minute      // with its body
	writeTimeout   = 30 * time.Second // for each piece of an answer
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 32 << 10
	// maxConnections leaves the pipeline its file descriptors.
	maxConnections = 256
)

// deadlineListener drops the clients that stop reading.
type deadlineListener struct{ net.Listener }

func (l deadlineListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return deadlineConn{conn}, nil
}

type deadlineConn struct{ net.Conn }

func (c deadlineConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
