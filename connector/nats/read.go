package nats

import (
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Read is the source nats_read.
type Read struct {
	Server
	Stream    string   `weir:"stream,required" doc:"The stream to read, whose retention policy must be limits."`
	Subjects  []string `weir:"subjects" doc:"Reads only these of its subjects, which may have the wildcards * and >; by default all."`
	StartAt   Start    `weir:"start_at" doc:"Where the first run begins: earliest, which is the default, latest, a sequence, or a time such as 2026-01-31T09:00:00Z. Later runs go on from the checkpoint."`
	AllowGaps bool     `weir:"allow_gaps" doc:"Goes on with a warning when the stream has discarded messages before they were read. By default the run fails."`
	connector.Decoding
}

// Define implements [operator.Operator].
func (Read) Define() operator.Definition {
	return operator.Definition{
		Type: "nats_read", Display: "NATS source", Outputs: operator.Out(),
		Doc: "Reads a NATS JetStream stream in order, and resumes by sequence. Its metadata can be subject, sequence, timestamp and headers.",
	}
}

// Outline implements [source.Outliner].
func (r Read) Outline(tc *operator.Typecheck) source.Outline {
	return connector.Outline(tc, r.Decoding, r.messages(), source.Endless)
}

// Sample implements [source.Sampler]. Its consumer acknowledges nothing, and expires.
func (r Read) Sample() (operator.Operator, error) {
	r.StartAt = ""
	return r, nil
}

// Typecheck implements [operator.Operator].
func (r Read) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	r.check(tc)
	tc.Report("stream", checkStreamName(r.Stream))
	for i, subject := range r.Subjects {
		if !tc.Report("subjects", checkFilter(subject)) && overlapsAny(subject, r.Subjects[:i]) {
			tc.Report("subjects", fmt.Errorf("%q overlaps a subject before it", subject))
		}
	}
	start, err := r.StartAt.delivery()
	tc.Report("start_at", err)
	decodable := connector.CheckDecoding(tc, r.Decoding, r.messages())
	saved, err := state.DeclareValue[place]("place", state.Unkeyed)
	seen, seenErr := state.DeclareValue[anchor]("witness", state.Unkeyed)
	if tc.Report("", errors.Join(err, seenErr)) || tc.Failed() {
		return operator.Plan{}, tc.Err()
	}
	saved.Meaning = "NATS stream " + r.Stream
	seen.Meaning = saved.Meaning
	plan := decodable.Plan(source.Endless)
	plan.Source.Replays, plan.Source.Input, plan.State = true, saved.Meaning, []state.Spec{saved.Spec, seen.Spec}
	plan.Source.Confirms, plan.Datasets = true, r.dataset(r.Stream, false)
	plan.Provided = []string{"no message is removed from the middle of stream " + r.Stream + " before it is read, as max_msgs_per_subject may do"}
	plan.New = func(_ context.Context, c operator.Context) (operator.Instance, error) {
		server, err := r.endpoint(c)
		if err != nil {
			return operator.Instance{}, err
		}
		decoder, err := decodable.NewDecoder(c)
		if err != nil {
			return operator.Instance{}, err
		}
		reading := &reader{
			settings: r, start: start, server: server, context: c, retrier: r.NewRetrier(c),
			decoder: decoder, split: c.Split(r.Stream), savedPlace: saved.Open(c.Store()), savedAnchor: seen.Open(c.Store()),
		}
		reading.at = bookmark{*reading.savedPlace, *reading.savedAnchor}
		return operator.Instance{}, c.Go(operator.Goroutine{Run: reading.run, Interruptible: true})
	}
	return plan, nil
}

func (r Read) messages() connector.Messages[received] {
	return connector.Messages[received]{
		Payload:  func(m received) ([]byte, bool) { return m.Data(), true },
		Position: func(m received) string { return fmt.Sprintf("stream %s, sequence %d", r.Stream, m.sequence) },
		Properties: []connector.Property[received]{
			{Name: "subject", Type: tuple.String, Append: func(column *tuple.Vector, m received) { column.AppendString(m.Subject()) }},
			{Name: "sequence", Type: tuple.Int, Append: func(column *tuple.Vector, m received) {
				column.Ints = append(column.Ints, int64(m.sequence))
			}},
			{Name: "timestamp", Type: tuple.Timestamp, Append: func(column *tuple.Vector, m received) {
				column.Ints = append(column.Ints, m.stored.UnixMicro())
			}},
			{Name: "headers", Type: tuple.JSON, Append: func(column *tuple.Vector, m received) { connector.AppendHeaders(column, m.Headers()) }},
		},
	}
}
