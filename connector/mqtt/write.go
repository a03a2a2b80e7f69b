package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/background"
	"github.com/weirstream/weir/tuple"
)

const (
	waitingBatches = 4
	// lookEvery is how often a sink that gets no input looks at what became of the last.
	lookEvery = 100 * time.Millisecond
)

// Write is the mqtt_write operator.
type Write struct {
	Broker
	Topic     string   `weir:"topic" doc:"The topic of every message."`
	TopicFrom expr.SQL `weir:"topic_from" doc:"Gives each row its topic, in place of topic. A row is rejected if that is null or not a valid topic."`
	Retain    bool     `weir:"retain" doc:"Has the broker keep each topic's last message for new subscribers."`
	ClientID  string   `weir:"client_id" doc:"The client id, which no other client may use; by default a random one."`
	connector.Encoding
}

// Define implements [operator.Operator].
func (Write) Define() operator.Definition {
	return operator.Definition{
		Type: "mqtt_write", Display: "MQTT sink", Inputs: operator.In(),
		Doc: "Publishes each row to an MQTT 5 broker, in order and at least once.",
	}
}

// Typecheck implements [operator.Operator].
func (w Write) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	w.check(tc, w.ClientID)
	if (w.Topic == "") == (w.TopicFrom == "") {
		tc.Report("topic", errors.New("give either topic or topic_from"))
	} else if w.Topic != "" {
		tc.Report("topic", checkTopic(w.Topic))
	}
	topics, encoder := connector.CheckText(tc, "topic_from", w.TopicFrom), w.Check(tc)
	return operator.Plan{
		Inputs: []operator.Input{{Prune: true, Reads: slices.Concat(encoder.Reads(), topics.Reads())}},
		Pinned: true, Exclusive: w.exclusive(w.ClientID),
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			if c.Recovery().Standby {
				return operator.Instance{}, nil
			}
			publisher, err := operator.Session(c, func() (*publisher, error) { return w.newPublisher(c) })
			if err != nil {
				return operator.Instance{}, err
			}
			drain, err := background.OpenDrain(c, func() (background.Consumer[[]outgoing], error) {
				return background.Consumer[[]outgoing]{Take: publisher.publish, Close: publisher.close, Limit: waitingBatches}, nil
			})
			writer := &writer{context: c, publisher: publisher, drain: drain, encoder: encoder, topic: w.Topic, topics: topics.NewEvaluator()}
			return operator.Instance{Batch: writer.batch, Flush: writer.flush, Finish: writer.finish}, err
		},
	}, tc.Err()
}

func (w Write) newPublisher(info operator.Info) (*publisher, error) {
	endpoint, err := w.endpoint()
	if err != nil {
		return nil, err
	}
	hello := endpoint.hello(cmp.Or(w.ClientID, randomID()))
	hello.CleanStart = true
	return &publisher{endpoint: endpoint, hello: hello, retain: w.Retain, retrier: w.NewRetrier(info)}, nil
}

// writer is one instance of [Write].
type writer struct {
	context   operator.Context
	publisher *publisher
	drain     *background.Drain[[]outgoing]
	encoder   *connector.Encoder
	topic     string
	topics    *connector.TextEvaluator // nil if the topic is fixed
	watching  bool
}

func (w *writer) batch(_ context.Context, _ int, b *tuple.Batch) error {
	if err := w.report(w.drain.Ready()); err != nil {
		return err
	}
	payloads := tuple.NewVector(tuple.Bytes)
	if err := w.encoder.Each(payloads, b); err != nil {
		return err
	}
	var failed expr.Failures
	topics := w.topicsOf(b, &failed)
	messages := make([]outgoing, 0, b.Len)
	for row, topic := range topics {
		if !failed.Has(row) {
			messages = append(messages, outgoing{topic: topic, payload: payloads.BytesAt(row)})
		}
	}
	for row, cause := range failed.All() {
		if err := w.context.RejectRow(b.Row(row), operator.Failed, fmt.Errorf("topic_from: %w", cause)); err != nil {
			return err
		}
	}
	w.drain.Put([][]outgoing{messages})
	return w.watch()
}

func (w *writer) topicsOf(b *tuple.Batch, failed *expr.Failures) []string {
	if w.topics == nil {
		return slices.Repeat([]string{w.topic}, b.Len)
	}
	topics, computed := make([]string, b.Len), w.topics.Eval(b, failed)
	for row := range topics {
		if computed.IsNull(row) {
			failed.Add(row, errors.New("it is null"))
			continue
		}
		topics[row] = string(computed.BytesAt(row))
		if err := checkTopic(topics[row]); err != nil {
			failed.Add(row, fmt.Errorf("%.200q: %w", topics[row], err))
		}
	}
	return topics
}

// watch sees to it that refusals and failures show even if no more input comes.
func (w *writer) watch() error {
	if w.watching {
		return nil
	}
	w.watching = true
	_, err := w.context.Schedule(operator.Schedule{After: lookEvery, Incidental: true}, func(ctx context.Context) error {
		w.watching = false
		err := w.flush(ctx)
		if _, busy := errors.AsType[operator.Later](err); busy {
			return w.watch()
		}
		return err
	})
	return err
}

func (w *writer) flush(ctx context.Context) error  { return w.report(w.drain.Flush(ctx)) }
func (w *writer) finish(ctx context.Context) error { return w.report(w.drain.Finish(ctx)) }

// report rejects what the broker has refused, and then returns the drain's outcome.
func (w *writer) report(outcome error) error {
	for _, reject := range w.publisher.takeRefused() {
		if err := w.context.Reject(reject); err != nil {
			return err
		}
	}
	return outcome
}
