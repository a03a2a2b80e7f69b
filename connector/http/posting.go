package http

import (
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/tuple"
)

// posting is a request whose body has been read.
type posting struct {
	body     []byte
	url      url.URL
	header   http.Header
	client   string
	received time.Time

	// If it has an Idempotency-Key, these are the digests of that and of what it came with.
	keyed        bool
	key, content digest

	room     *reservation
	answered chan *answer
}

func newPosting(r *http.Request, body []byte, room *reservation) *posting {
	client, _, _ := net.SplitHostPort(r.RemoteAddr)
	p := &posting{
		body: body, url: *r.URL, header: r.Header.Clone(), client: client, received: time.Now(),
		room: room, answered: make(chan *answer, 1),
	}
	if key := r.Header.Get(keyHeader); key != "" {
		p.keyed, p.key, p.content = true, digestOf([]byte(key)), digestOf([]byte(r.URL.RequestURI()+"\n"), body)
	}
	return p
}

// settle is called once, by whoever has taken the posting from the queue.
func (p *posting) settle(a *answer) {
	p.room.release()
	p.answered <- a
}

var postings = connector.Messages[*posting]{
	Payload:  func(p *posting) ([]byte, bool) { return p.body, true },
	Position: func(p *posting) string { return "request from " + p.client },
	Properties: []connector.Property[*posting]{
		{Name: "path", Type: tuple.String, Append: func(column *tuple.Vector, p *posting) { column.AppendString(p.url.Path) }},
		{Name: "query", Type: tuple.JSON, Append: func(column *tuple.Vector, p *posting) { connector.AppendHeaders(column, p.url.Query()) }},
		{Name: "headers", Type: tuple.JSON, Append: func(column *tuple.Vector, p *posting) { connector.AppendHeaders(column, p.plainHeaders()) }},
		{Name: "client", Type: tuple.String, Append: func(column *tuple.Vector, p *posting) { column.AppendString(p.client) }},
		{Name: "idempotency_key", Type: tuple.String, Append: func(column *tuple.Vector, p *posting) {
			if p.keyed {
				column.AppendString(p.header.Get(keyHeader))
			} else {
				column.AppendNull()
			}
		}},
		{Name: "received_at", Type: tuple.Timestamp, Append: func(column *tuple.Vector, p *posting) {
			column.Ints = append(column.Ints, p.received.UnixMicro())
		}},
	},
}

// plainHeaders returns the headers by their names in lower case, without credentials.
func (p *posting) plainHeaders() map[string][]string {
	plain := map[string][]string{}
	for name, values := range p.header {
		if name != "Authorization" && name != "Proxy-Authorization" && name != "Cookie" {
			plain[strings.ToLower(name)] = values
		}
	}
	return plain
}
