package connectortest

import (
	"net"
	"sync"
	"testing"
)

// Link is a proxy on loopback that stands for the network between a connector and its
// server. It is safe for concurrent use, and ends with its test.
type Link struct {
	// Address is the host:port that leads to the server.
	Address string

	server  string
	mu      sync.Mutex
	changed *sync.Cond
	state   linkState
	sockets map[net.Conn]bool
}

type linkState uint8

const (
	whole linkState = iota
	cut
	frozen
)

// NewLink returns a link to the server at a host:port, which need not be listening yet.
func NewLink(t testing.TB, server string) *Link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	l := &Link{Address: listener.Addr().String(), server: server, sockets: map[net.Conn]bool{}}
	l.changed = sync.NewCond(&l.mu)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.connect(client)
		}
	}()
	t.Cleanup(func() {
		_ = listener.Close() // it is open
		l.Cut()
	})
	return l
}

// Cut closes every connection, and hangs up on new ones.
func (l *Link) Cut() { l.set(cut) }

// Freeze keeps connections open and takes new ones, but holds back all that they carry.
func (l *Link) Freeze() { l.set(frozen) }

// Mend undoes [Link.Cut] or [Link.Freeze].
func (l *Link) Mend() { l.set(whole) }

func (l *Link) set(state linkState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state = state; state == cut {
		for socket := range l.sockets {
			l.drop(socket)
		}
	}
	l.changed.Broadcast()
}

// drop is called with the lock held.
func (l *Link) drop(socket net.Conn) {
	_ = socket.Close() // it may be closed already
	delete(l.sockets, socket)
}

// admit reports whether the link keeps the socket. It closes one that it does not.
func (l *Link) admit(socket net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sockets[socket] = true; l.state == cut {
		l.drop(socket)
	}
	return l.state != cut
}

func (l *Link) connect(client net.Conn) {
	if !l.admit(client) {
		return
	}
	server, err := net.Dial("tcp", l.server)
	if err == nil && l.admit(server) {
		var both sync.WaitGroup
		both.Go(func() { l.carry(client, server) })
		both.Go(func() { l.carry(server, client) })
		both.Wait()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.drop(client); server != nil {
		l.drop(server)
	}
}

// carry passes on what one side sends, and then its end.
func (l *Link) carry(from, to net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		l.awaitThaw()
		if err == nil {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			_ = to.(*net.TCPConn).CloseWrite() // it may be closed already
			return
		}
	}
}

func (l *Link) awaitThaw() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.state == frozen {
		l.changed.Wait()
	}
}
