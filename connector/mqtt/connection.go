package mqtt

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/ops/background"
)

const (
	connectTimeout = 10 * time.Second
	// closeGrace is how long a goodbye may take.
	closeGrace     = 2 * time.Second
	readBufferSize = 64 << 10
)

// connection is a socket to a broker. One goroutine receives from it and closes it, and any
// may send. It pings by itself, so it lives on while nothing is received.
type connection struct {
	granted *packets.Connack

	socket  net.Conn
	in      *bufio.Reader
	silence time.Duration // the longest that a read may wait
	work    chan struct{}
	broken  chan struct{} // closed when nothing more can be written

	mu     sync.Mutex
	unsent *bytes.Buffer
	// One ping at a time is timed: the one with this number, or none if it is 0.
	pings, pongs, timed int
	timedAt             time.Time
}

// dial connects and waits for the broker to accept hello.
func (e endpoint) dial(ctx context.Context, hello *packets.Connect) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	if e.tls != nil {
		dial = (&tls.Dialer{Config: e.tls}).DialContext
	}
	socket, err := dial(ctx, "tcp", e.address)
	if connector.IsUntrusted(err) {
		return nil, connector.Permanent(err)
	} else if err != nil {
		return nil, err
	}
	conn := &connection{socket: socket, silence: connectTimeout, work: make(chan struct{}, 1), broken: make(chan struct{}), unsent: new(bytes.Buffer)}
	conn.in = bufio.NewReaderSize(timedReader{conn}, readBufferSize)
	defer context.AfterFunc(ctx, conn.abort)()
	if err := conn.greet(hello); err != nil {
		conn.abort()
		return nil, err
	}
	keepAlive := e.keepAlive
	if imposed := conn.granted.Properties.ServerKeepAlive; imposed != nil && *imposed > 0 {
		keepAlive = time.Duration(*imposed) * time.Second
	}
	conn.silence = keepAlive * 3 / 2
	go conn.write(min(keepAlive/3, cmp.Or(e.pingEvery, keepAlive)))
	return conn, nil
}

func (conn *connection) greet(hello *packets.Connect) error {
	var encoded bytes.Buffer
	if _, err := hello.WriteTo(&encoded); err != nil {
		return connector.Permanent(err)
	}
	_, err := conn.socket.Write(encoded.Bytes())
	var answer *packets.ControlPacket
	if err == nil {
		answer, err = packets.ReadPacket(conn.in)
	}
	if err != nil {
		return fmt.Errorf("no MQTT 5 answer from %s; is that its port, and does it want TLS or a certificate? %w", conn.socket.RemoteAddr(), err)
	}
	var ok bool
	if conn.granted, ok = answer.Content.(*packets.Connack); !ok {
		return connector.Permanentf("the server at %s does not speak MQTT 5", conn.socket.RemoteAddr())
	}
	if code := reason(conn.granted.ReasonCode); code != packets.ConnackSuccess {
		return code.errorOf("refused the connection", conn.granted.Properties)
	}
	if most := conn.granted.Properties.MaximumQOS; most != nil && *most == 0 {
		return connector.Permanent(errors.New("the broker allows only QoS 0, which can lose messages"))
	}
	return nil
}

// timedReader gives each read the whole time, so that neither a large message nor a pause
// in receiving counts as silence.
type timedReader struct{ *connection }

func (r timedReader) Read(p []byte) (int, error) {
	if err := r.socket.SetReadDeadline(time.Now().Add(r.silence)); err != nil {
		return 0, err
	}
	return r.socket.Read(p)
}

// receive waits for the next packet.
func (conn *connection) receive() (packets.Packet, error) {
	packet, err := packets.ReadPacket(conn.in)
	if err != nil {
		return nil, fmt.Errorf("the connection to %s was lost: %w", conn.socket.RemoteAddr(), err)
	}
	if goodbye, ok := packet.Content.(*packets.Disconnect); ok {
		return nil, reason(goodbye.ReasonCode).errorOf("closed the connection", goodbye.Properties)
	}
	return packet.Content, nil
}

// send queues a packet, and does not block. A failure shows in receive.
func (conn *connection) send(packet packets.Packet) {
	conn.mu.Lock()
	_, err := packet.WriteTo(conn.unsent)
	conn.mu.Unlock()
	if err != nil {
		conn.abort()
	}
	background.Signal(conn.work)
}

func (conn *connection) ping() {
	conn.mu.Lock()
	if conn.pings++; conn.timed == 0 {
		conn.timed, conn.timedAt = conn.pings, time.Now()
	}
	conn.mu.Unlock()
	conn.send(&packets.Pingreq{})
}

// pong takes in the answer to a ping, and returns when that was sent if it was timed.
func (conn *connection) pong() (asked time.Time, timed bool) {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	if conn.pongs++; conn.pongs != conn.timed {
		return time.Time{}, false
	}
	conn.timed = 0
	return conn.timedAt, true
}

func (conn *connection) write(pingEvery time.Duration) {
	defer close(conn.broken)
	pings := time.NewTicker(pingEvery)
	defer pings.Stop()
	sending := new(bytes.Buffer)
	for {
		select {
		case <-pings.C:
			conn.ping()
		case <-conn.work:
			conn.mu.Lock()
			sending, conn.unsent = conn.unsent, sending
			conn.mu.Unlock()
			if _, err := conn.socket.Write(sending.Bytes()); err != nil {
				return
			}
			sending.Reset()
		}
	}
}

// abort drops the connection, which ends a receive. Any goroutine may call it.
func (conn *connection) abort() {
	_ = conn.socket.Close()      // it may be closed already
	background.Signal(conn.work) // the writer fails, and ends
}

// leave says goodbye after all that was sent, and has the connection dropped if the broker
// is slow to close it. Any goroutine may call it.
func (conn *connection) leave(properties *packets.Properties) {
	conn.send(&packets.Disconnect{Properties: properties})
	time.AfterFunc(closeGrace, conn.abort)
}

// awaitClose follows leave. Closing with input unread would reset the connection, and the
// broker might then never read the last acknowledgements.
func (conn *connection) awaitClose() {
	_, _ = io.Copy(io.Discard, conn.in) // however it ends
	conn.abort()
}
