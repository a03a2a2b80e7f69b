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

// link is one connection to a broker. One goroutine receives from it and closes it, and any
// may send. It pings by itself, so it lives on while nothing is received.
type link struct {
	granted *packets.Connack

	conn    net.Conn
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
func (e endpoint) dial(ctx context.Context, hello *packets.Connect) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	if e.tls != nil {
		dial = (&tls.Dialer{Config: e.tls}).DialContext
	}
	conn, err := dial(ctx, "tcp", e.address)
	if connector.IsUntrusted(err) {
		return nil, connector.Permanent(err)
	} else if err != nil {
		return nil, err
	}
	l := &link{conn: conn, silence: connectTimeout, work: make(chan struct{}, 1), broken: make(chan struct{}), unsent: new(bytes.Buffer)}
	l.in = bufio.NewReaderSize(timedReader{l}, readBufferSize)
	defer context.AfterFunc(ctx, l.abort)()
	if err := l.greet(hello); err != nil {
		l.abort()
		return nil, err
	}
	keepAlive := e.keepAlive
	if imposed := l.granted.Properties.ServerKeepAlive; imposed != nil && *imposed > 0 {
		keepAlive = time.Duration(*imposed) * time.Second
	}
	l.silence = keepAlive * 3 / 2
	go l.write(min(keepAlive/3, cmp.Or(e.pingEvery, keepAlive)))
	return l, nil
}

func (l *link) greet(hello *packets.Connect) error {
	var encoded bytes.Buffer
	if _, err := hello.WriteTo(&encoded); err != nil {
		return connector.Permanent(err)
	}
	_, err := l.conn.Write(encoded.Bytes())
	var answer *packets.ControlPacket
	if err == nil {
		answer, err = packets.ReadPacket(l.in)
	}
	if err != nil {
		return fmt.Errorf("no MQTT 5 answer from %s; is that its port, and does it want TLS or a certificate? %w", l.conn.RemoteAddr(), err)
	}
	var ok bool
	if l.granted, ok = answer.Content.(*packets.Connack); !ok {
		return connector.Permanentf("the server at %s does not speak MQTT 5", l.conn.RemoteAddr())
	}
	if code := reason(l.granted.ReasonCode); code != packets.ConnackSuccess {
		return code.errorOf("refused the connection", l.granted.Properties)
	}
	if most := l.granted.Properties.MaximumQOS; most != nil && *most == 0 {
		return connector.Permanent(errors.New("the broker allows only QoS 0, which can lose messages"))
	}
	return nil
}

// timedReader gives each read the whole time, so that neither a large message nor a pause
// in receiving counts as silence.
type timedReader struct{ *link }

func (r timedReader) Read(p []byte) (int, error) {
	if err := r.conn.SetReadDeadline(time.Now().Add(r.silence)); err != nil {
		return 0, err
	}
	return r.conn.Read(p)
}

// receive waits for the next packet.
func (l *link) receive() (packets.Packet, error) {
	packet, err := packets.ReadPacket(l.in)
	if err != nil {
		return nil, fmt.Errorf("the connection to %s was lost: %w", l.conn.RemoteAddr(), err)
	}
	if goodbye, ok := packet.Content.(*packets.Disconnect); ok {
		return nil, reason(goodbye.ReasonCode).errorOf("closed the connection", goodbye.Properties)
	}
	return packet.Content, nil
}

// send queues a packet, and does not block. A failure shows in receive.
func (l *link) send(packet packets.Packet) {
	l.mu.Lock()
	_, err := packet.WriteTo(l.unsent)
	l.mu.Unlock()
	if err != nil {
		l.abort()
	}
	background.Signal(l.work)
}

func (l *link) ping() {
	l.mu.Lock()
	if l.pings++; l.timed == 0 {
		l.timed, l.timedAt = l.pings, time.Now()
	}
	l.mu.Unlock()
	l.send(&packets.Pingreq{})
}

// pong takes in the answer to a ping, and returns when that was sent if it was timed.
func (l *link) pong() (asked time.Time, timed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pongs++; l.pongs != l.timed {
		return time.Time{}, false
	}
	l.timed = 0
	return l.timedAt, true
}

func (l *link) write(pingEvery time.Duration) {
	defer close(l.broken)
	pings := time.NewTicker(pingEvery)
	defer pings.Stop()
	sending := new(bytes.Buffer)
	for {
		select {
		case <-pings.C:
			l.ping()
		case <-l.work:
			l.mu.Lock()
			sending, l.unsent = l.unsent, sending
			l.mu.Unlock()
			if _, err := l.conn.Write(sending.Bytes()); err != nil {
				return
			}
			sending.Reset()
		}
	}
}

// abort drops the connection, which ends a receive. Any goroutine may call it.
func (l *link) abort() {
	_ = l.conn.Close()        // it may be closed already
	background.Signal(l.work) // the writer fails, and ends
}

// leave says goodbye after all that was sent, and has the connection dropped if the broker
// is slow to close it. Any goroutine may call it.
func (l *link) leave(properties *packets.Properties) {
	l.send(&packets.Disconnect{Properties: properties})
	time.AfterFunc(closeGrace, l.abort)
}

// awaitClose follows leave. Closing with input unread would reset the connection, and the
// broker might then never read the last acknowledgements.
func (l *link) awaitClose() {
	_, _ = io.Copy(io.Discard, l.in) // however it ends
	l.abort()
}
