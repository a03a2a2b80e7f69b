package studio

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/weirstream/weir/admin/internal/httpapi"
	"github.com/weirstream/weir/internal/pipetest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/runtime"
	"github.com/weirstream/weir/internal/testkit"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/tuple"
)

const (
	previewTime             = 2 * time.Second
	shownRows, shownRejects = 1000, 100
)

type previewRequest struct {
	Text string `json:"text"`
	// Stream is NAME.PORT, or for a sink its name.
	Stream string `json:"stream"`
	// Given has JSON Lines that take the place of a source's own rows.
	Given map[string]string `json:"given"`
}

type previewed struct {
	Columns []plan.Column     `json:"columns"`
	Rows    []json.RawMessage `json:"rows"`
	Count   int               `json:"count"`
	Rejects []rejected        `json:"rejects"`
	// Rejected is how many there are in all.
	Rejected int             `json:"rejected"`
	Sources  []sampledSource `json:"sources"`
	Changing bool            `json:"changing"`
	Cut      bool            `json:"cut"`
	Failure  string          `json:"failure,omitempty"`
}

type rejected struct {
	Operator string          `json:"operator"`
	Reason   operator.Reason `json:"reason"`
	Message  string          `json:"message"`
	Position string          `json:"position"`
	Data     string          `json:"data"`
}

type sampledSource struct {
	Name string `json:"name"`
	// Note says what it has given, and Lacking that it has given nothing, and why.
	Note    string `json:"note"`
	Lacking bool   `json:"lacking"`
	isWhole bool
}

// trial is a preview, with all that went into it.
type trial struct {
	pipetest.Trial
	pipetest.Outcome
	sources []sampledSource
	unread  []rejected // the rejects of taking the samples
	failure error
}

func (s *Studio) try(ctx context.Context, request previewRequest) (t trial, err error) {
	file, err := s.load(request.Text)
	if err != nil {
		return t, errors.New("the text cannot be read")
	}
	name := operatorOf(request.Stream)
	t.Environment, t.Graph, t.Stream = s.environment, file.Graph, request.Stream
	t.Graph.Nodes = upTo(name, file.Nodes())
	d := s.sketch(file, withoutSink(name, t.Graph.Nodes))
	for _, node := range withoutSink(name, t.Graph.Nodes) {
		if _, passed := d.Outputs[node.Name]; !passed {
			return t, fmt.Errorf("there are rows once %s has no mistake", firstToFail(d, node.Name))
		}
	}
	for _, from := range d.Sources {
		if _, isSampler := from.Operator.(source.Sampler); isSampler || !pipetest.IsSelfContained(from.Operator) {
			t.feed(ctx, &s.samples, pipetest.Feed{SketchedSource: from, Outputs: d.Outputs[from.Name]}, request.Given[from.Name])
		}
	}
	ctx, cancel := context.WithTimeout(ctx, previewTime)
	defer cancel()
	if t.Outcome, t.failure = t.Run(ctx); t.Schema == nil {
		return t, t.failure
	}
	return t, nil
}

// withoutSink lets a sink's rows be seen before it has its settings.
func withoutSink(name string, nodes []operator.Node) []operator.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(node operator.Node) bool {
		return node.Name == name && node.Operator != nil && len(node.Operator.Define().Outputs) == 0 && len(node.From) > 0
	})
}

func firstToFail(d draft, failed string) string {
	for _, p := range d.Problems {
		if slices.ContainsFunc(upTo(failed, d.Nodes()), func(node operator.Node) bool { return node.Name == operatorOf(p.Operator) }) {
			return operatorOf(p.Operator)
		}
	}
	return failed
}

func (t *trial) feed(ctx context.Context, kept *samples, feed pipetest.Feed, given string) {
	described := sampledSource{Name: feed.Name}
	sampler, isSampler := feed.Operator.(source.Sampler)
	if strings.TrimSpace(given) != "" {
		feed.Records, described.Note = []byte(given), "the rows that you gave"
	} else if !isSampler {
		described.Note, described.Lacking = "no rows, since it cannot be read without leaving a trace", true
	} else if taken, err := kept.of(ctx, feed.SketchedSource, sampler); err != nil {
		described.Note, described.Lacking = "no rows: "+err.Error(), true
	} else {
		feed.Records, described.isWhole, described.Lacking = taken.records, taken.isWhole, taken.rows == 0
		described.Note = map[bool]string{true: "all ", false: "the first "}[taken.isWhole] + english.Plural(taken.rows, "row", "")
		for _, row := range taken.rejects {
			t.unread = append(t.unread, rejectedOf(row, feed.Name))
		}
	}
	t.Feeds, t.sources = append(t.Feeds, feed), append(t.sources, described)
}

func (s *Studio) preview(ctx context.Context, request previewRequest) (previewed, error) {
	t, err := s.try(ctx, request)
	if err != nil {
		return previewed{}, err
	}
	p := previewed{
		Columns: columnsOf(t.Schema), Rows: []json.RawMessage{}, Count: len(t.Rows), Rejects: append([]rejected{}, t.unread...),
		Sources: append([]sampledSource{}, t.sources...), Changing: t.IsChanging, Cut: t.IsCut,
	}
	if t.failure != nil {
		p.Failure = t.failure.Error()
	}
	for _, row := range t.Rows[:min(len(t.Rows), shownRows)] {
		p.Rows = append(p.Rows, httpapi.AppendCells(nil, row))
	}
	for _, row := range t.Rejects {
		p.Rejects = append(p.Rejects, rejectedOf(row, ""))
	}
	own := operatorOf(request.Stream)
	slices.SortStableFunc(p.Rejects, func(a, b rejected) int { return cmp.Compare(placeOf(a, own), placeOf(b, own)) })
	p.Rejected, p.Rejects = len(p.Rejects), p.Rejects[:min(len(p.Rejects), shownRejects)]
	return p, nil
}

// placeOf puts an operator's own rejects before those from further up.
func placeOf(r rejected, own string) int {
	if operatorOf(r.Operator) == own {
		return 0
	}
	return 1
}

// rejectedOf takes the name of the operator, unless the row has the right one.
func rejectedOf(row tuple.Row, name string) rejected {
	by, reject := testkit.RejectOf(row)
	return rejected{cmp.Or(name, by), reject.Reason, runtime.Shorten(reject.Message), reject.Position, runtime.Shorten(reject.Data)}
}

func columnsOf(schema *tuple.Schema) []plan.Column {
	columns := []plan.Column{}
	for _, f := range schema.Fields() {
		columns = append(columns, plan.Column{Name: f.Name, Type: f.Type.String()})
	}
	return columns
}
