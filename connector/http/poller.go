package http

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
)

// position is where a [Poll] stands.
type position struct {
	Cursor  string  `json:"cursor,omitempty"`
	Version version `json:"version,omitzero"` // of the last reply, if the next request is the same
	// Unsettled says that the reply was made in the second that it last changed, and so
	// may change again under the same Last-Modified.
	Unsettled bool `json:"unsettled,omitempty"`
}

// version identifies a reply that had a validator.
type version struct {
	URL      digest `json:"url"`
	ETag     string `json:"etag,omitempty"`
	Modified string `json:"modified,omitempty"`
	Content  digest `json:"content"`
}

// poller is the managed goroutine of a [Poll].
type poller struct {
	settings  Poll
	context   operator.Context
	client    *client
	decoder   *connector.Decoder[page]
	split     operator.Split
	at        position
	warnStuck func()
}

func (p Poll) newPoller(c operator.Context, decodable *connector.Decodable[page]) (made *poller, err error) {
	made = &poller{settings: p, context: c, split: c.Split("replies"), warnStuck: sync.OnceFunc(func() {
		c.Logger().Warn("the server gave records and the cursor did not move, so they may be repeats; check cursor.parameter")
	})}
	if saved := made.split.Position(); saved != nil {
		if err := json.Unmarshal(saved, &made.at); err != nil {
			return nil, fmt.Errorf("the saved position: %w", err)
		}
	} else if p.Cursor != nil {
		made.at.Cursor = p.Cursor.Start
	}
	if made.client, err = p.newClient(c); err == nil {
		made.decoder, err = decodable.NewDecoder(c)
	}
	return made, err
}

func (p *poller) run(gate operator.Gate) error {
	for due := time.Now(); gate.ShouldRun(); {
		ctx := gate.Context()
		select {
		case <-time.After(time.Until(due)):
		case <-ctx.Done():
			continue
		}
		began := time.Now()
		records, next, err := p.fetch(ctx)
		switch {
		case err == nil:
			p.client.retrier.Succeeded()
			due, err = began.Add(p.settings.Every), p.deliver(gate, records, next)
		case ctx.Err() != nil:
			continue
		default:
			var pause time.Duration
			pause, err = p.client.failed(err)
			due = time.Now().Add(pause)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// deliver emits records with the position after them. A position alone waits for the next
// records, since claiming it would keep a silent split from falling idle.
func (p *poller) deliver(gate operator.Gate, records []byte, next position) error {
	if p.at = next; len(records) == 0 {
		return nil
	}
	received := time.Now()
	saved, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return gate.Do(func() error {
		_, err := p.decoder.Emit(p.split.Claim(saved), []page{{records, received}})
		return err
	})
}

// fetch polls once. It returns no records if there is nothing new.
func (p *poller) fetch(ctx context.Context) (records []byte, next position, err error) {
	address := p.address()
	asked := digestOf([]byte(address.Host + address.RequestURI()))
	p.context.Counter("requests").Add(1)
	response, err := p.client.do(ctx, http.MethodGet, address, p.conditions(asked), nil)
	if err != nil {
		return nil, p.at, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNotModified {
		return nil, p.at, nil
	}
	body, err := p.readBody(response)
	if err != nil {
		return nil, p.at, err
	}
	next = positionAfter(response.Header, asked, body)
	if next.Cursor = p.at.Cursor; next.Version != (version{}) && next.Version == p.at.Version {
		return nil, next, nil
	}
	if p.settings.Format == connector.JSON {
		if body, err = recordsAt(body, p.settings.Records); err != nil {
			return nil, p.at, err
		}
	}
	if cursor := p.settings.Cursor; cursor != nil && len(body) > 0 {
		if next.Cursor, err = lastCursor(body, p.settings.Format, cursor.Field); err == nil && next.Cursor == p.at.Cursor {
			p.warnStuck()
		}
	}
	return body, next, err
}

// address returns the URL with the cursor. The rest of the query stays as it was written.
func (p *poller) address() *url.URL {
	address := *p.client.url
	if cursor := p.settings.Cursor; cursor != nil && p.at.Cursor != "" {
		address.RawQuery = strings.TrimPrefix(address.RawQuery+"&"+url.Values{cursor.Parameter: {p.at.Cursor}}.Encode(), "&")
	}
	return &address
}

// conditions returns the headers that spare an unchanged reply. A validator holds only for its own URL.
func (p *poller) conditions(asked digest) http.Header {
	switch last := p.at.Version; {
	case last.URL != asked:
	case last.ETag != "":
		return http.Header{"If-None-Match": {last.ETag}}
	case !p.at.Unsettled:
		return http.Header{"If-Modified-Since": {last.Modified}}
	}
	return nil
}

func (p *poller) readBody(response *http.Response) ([]byte, error) {
	if !isSuccess(response) {
		status := newStatusError(response)
		if status.isPassing() {
			return nil, status
		}
		return nil, connector.Permanent(status)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, int64(p.settings.MaxBody)))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, connector.Permanent(fmt.Errorf("the reply is over the limit of %d bytes; see max_body", p.settings.MaxBody))
	} else if err != nil {
		return nil, fmt.Errorf("reading the reply: %w", err)
	}
	return body, nil
}

func positionAfter(header http.Header, asked digest, body []byte) position {
	seen := version{URL: asked, ETag: header.Get("ETag"), Modified: header.Get("Last-Modified")}
	if seen.ETag == "" && seen.Modified == "" {
		return position{}
	}
	seen.Content = digestOf(body)
	modified, err := http.ParseTime(seen.Modified)
	sent, _ := http.ParseTime(header.Get("Date"))
	return position{Version: seen, Unsettled: err != nil || !sent.After(modified)}
}
