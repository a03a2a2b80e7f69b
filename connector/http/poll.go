package http

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
)

const defaultMaxReply = 16 << 20

// Poll is a source that fetches a URL at intervals.
type Poll struct {
	Remote
	Every   time.Duration `weir:"every,required" doc:"The time from the start of one poll to the start of the next. The first is at once."`
	MaxBody setting.Size  `weir:"max_body" doc:"The largest reply, after gzip is undone; by default 16MiB. A larger one fails the run."`
	Records string        `weir:"records" doc:"Where the records are in a json reply, as keys with dots between them, such as data.items. By default they are the whole reply."`
	Cursor  *Cursor       `weir:"cursor" doc:"Has each poll ask for the records after the last one so far, which the server must give oldest first. Only then can the source replay."`
	connector.Decoding
}

// Cursor says how a [Poll] tells its server where to go on from.
type Cursor struct {
	Field     string `weir:"field,required" doc:"The key of a JSON record that holds its cursor, with dots if it is nested. It need not be in the schema."`
	Parameter string `weir:"parameter,required" doc:"The query parameter that carries the cursor."`
	Start     string `weir:"start" doc:"The cursor of the first poll; by default the parameter is left out."`
	Unchecked bool   `weir:"unchecked" doc:"Goes on after a resume or an outage without making sure that the server still has the last record."`
}

// Define implements [operator.Operator].
func (Poll) Define() operator.Definition {
	return operator.Definition{
		Type: "http_poll", Display: "HTTP poll", Outputs: operator.Out(),
		Doc: "Fetches a URL at intervals, and reads the rows of each reply that has changed. Its metadata is received_at.",
	}
}

// page is the records of one reply.
type page struct {
	records  []byte
	received time.Time
}

var pages = connector.Messages[page]{
	Payload:  func(p page) ([]byte, bool) { return p.records, true },
	Position: func(p page) string { return "reply of " + p.received.UTC().Format(time.RFC3339) },
	Properties: []connector.Property[page]{
		{Name: "received_at", Type: tuple.Timestamp, Append: func(column *tuple.Vector, p page) {
			column.Ints = append(column.Ints, p.received.UnixMicro())
		}},
	},
}

// Outline implements [source.Outliner].
func (p Poll) Outline(tc *operator.Typecheck) source.Outline {
	return connector.Outline(tc, p.Decoding, pages, source.Endless)
}

// Typecheck implements [operator.Operator].
func (p Poll) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	address := p.check(tc)
	decodable := connector.CheckDecoding(tc, p.Decoding, pages)
	if p.Every <= 0 {
		tc.Report("every", errors.New("it must be a positive duration"))
	}
	connector.CheckNotNegative(tc, "max_body", p.MaxBody)
	p.MaxBody, p.Format = cmp.Or(p.MaxBody, defaultMaxReply), cmp.Or(p.Format, connector.JSON)
	if p.Records != "" && p.Format != connector.JSON {
		tc.Report("records", fmt.Errorf("it is for json, but the format is %s", p.Format))
	}
	p.checkCursor(tc, address)
	if tc.Failed() {
		return operator.Plan{}, tc.Err()
	}
	plan := decodable.Plan(source.Endless)
	plan.Source.Replays, plan.Source.Input = p.Cursor != nil, p.input(address)
	if plan.Source.Confirms = true; p.Cursor != nil {
		plan.Provided = []string{"the server keeps its records and gives, oldest first, all those after the cursor, " +
			"and does not start its cursors over while it stays within reach"}
	}
	plan.Datasets = datasetAt(address, false)
	plan.New = func(_ context.Context, c operator.Context) (operator.Instance, error) {
		poller, err := p.newPoller(c, decodable)
		if err != nil {
			return operator.Instance{}, err
		}
		return operator.Instance{}, c.Go(operator.Goroutine{Run: poller.run, Interruptible: true})
	}
	return plan, nil
}

func (p Poll) checkCursor(tc *operator.Typecheck, address *url.URL) {
	switch {
	case p.Cursor == nil:
	case p.Format != connector.JSON && p.Format != connector.JSONL:
		tc.Report("cursor", fmt.Errorf("it is for json and jsonl, but the format is %s", p.Format))
	case p.Cursor.Field == "" || p.Cursor.Parameter == "":
		tc.Report("cursor", errors.New("it needs a field and a parameter"))
	case address != nil && address.Query().Has(p.Cursor.Parameter):
		tc.Report("cursor.parameter", errors.New("the URL has it already; give its first value as cursor.start"))
	}
}

// input says what a cursor is a place in. A path may be secret, so it shows as a
// fingerprint; the query is left out, since it may hold a key that is changed now and then.
func (p Poll) input(address *url.URL) string {
	if p.Cursor == nil || address == nil {
		return ""
	}
	sum := sha256.Sum256([]byte(address.Host + address.Path))
	return fmt.Sprintf("the URL with the fingerprint %x, by %s", sum[:3], p.Cursor.Field)
}
