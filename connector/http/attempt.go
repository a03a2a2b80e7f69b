package http

import (
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/connector"
)

// attempt is one try at sending a body, on a goroutine of its own. It is not a managed
// one, because a suspension should let it end: a request that is cut off has to be repeated.
type attempt struct {
	*connector.Call
	began time.Time
	// sent counts the times that the request went out. net/http sends it again if its connection is lost.
	sent atomic.Int32
}

func (c *client) start(method string, header http.Header, body []byte, wake func()) *attempt {
	a := &attempt{began: time.Now()}
	trace := &httptrace.ClientTrace{WroteHeaders: func() { a.sent.Add(1) }}
	a.Call = connector.StartCall(wake, func(ctx context.Context) error {
		return c.send(httptrace.WithClientTrace(ctx, trace), method, header, body)
	})
	return a
}

func (c *client) send(ctx context.Context, method string, header http.Header, body []byte) error {
	response, err := c.do(ctx, method, c.url, header, body)
	if err != nil {
		return err
	}
	defer func() {
		_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection can be used again
		_ = response.Body.Close()
	}()
	if isSuccess(response) || response.StatusCode == http.StatusSeeOther {
		return nil
	}
	status := newStatusError(response)
	if status.blamesRows() {
		status.excerpt = c.excerpt(response)
	} else if !status.isTransient() {
		return connector.Permanent(status)
	}
	return status
}
