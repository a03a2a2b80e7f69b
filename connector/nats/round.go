package nats

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	natsio "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/weirstream/weir/connector"
)

// round publishes the first due messages, and removes from the outbox those that the
// server acknowledges.
func (p *publisher) round(conn *connection, markers *markers, messages []message) error {
	for i := range messages {
		if err := p.limits.Load().admit(&messages[i]); err != nil {
			return connector.Permanentf("a message that was accepted earlier no longer fits: %w; "+
				"change the stream to take it, or run once more with the settings under which it was accepted", err)
		}
	}
	published := *p.progress.Load()
	if markers.own() == nil {
		if err := markers.set(published.Last); err != nil {
			return err
		}
	}
	p.sentAt.CompareAndSwap(0, time.Now().UnixNano())
	stored, err := p.exchange(conn, messages, &published)
	p.progress.Store(&published)
	// The checkpoint that holds these may be the last, so the next run must learn that they left.
	drained := err == nil && len(messages) == len(p.outbox.due())
	if marked := markers.own(); drained && marked != nil && (p.holds || marked.Last.Sequence == 0) {
		err = markers.set(published.Last)
	}
	if p.outbox.remove(stored, published.Last.Sequence); len(stored) < len(messages) {
		p.unconfirmed = true
	} else {
		p.sentAt.Store(0)
	}
	return p.withAdvice(err)
}

// exchange sends messages without waiting. It says which were stored, up to the first whose
// fate is not known.
func (p *publisher) exchange(conn *connection, messages []message, published *progress) (stored []bool, err error) {
	answers := make([]jetstream.PubAckFuture, len(messages))
	for i := range messages {
		// The client's own retry would put a message behind later ones.
		if answers[i], err = conn.js.PublishMsgAsync(messages[i].wire(), jetstream.WithRetryAttempts(0)); err != nil {
			return nil, err
		}
	}
	silence := time.NewTimer(answerWithin)
	defer silence.Stop()
	var refusal error
	for i, answer := range answers {
		select {
		case ack := <-answer.Ok():
			if ack.Duplicate {
				p.context.Counter("duplicates").Add(1)
			} else if err := published.extend(ack, messages[i].ID); err != nil {
				return stored, err
			} else {
				p.reached.Store(ack.Sequence)
			}
			stored = append(stored, true)
		case err := <-answer.Err():
			if about, refused := errors.AsType[*jetstream.APIError](err); !refused || about.ErrorCode == clusterUnavailable {
				return stored, err
			}
			stored, refusal = append(stored, false), cmp.Or(refusal, err)
		case <-silence.C:
			return stored, fmt.Errorf("no acknowledgement came within %v", answerWithin)
		case <-conn.ctx.Done():
			return stored, conn.ctx.Err()
		}
		silence.Reset(answerWithin)
	}
	return stored, refusal
}

func (m *message) wire() *natsio.Msg {
	headers := natsio.Header{jetstream.MsgIDHeader: {m.ID}}
	for pair := range slices.Chunk(m.Headers, 2) {
		headers.Set(pair[0], pair[1])
	}
	return &natsio.Msg{Subject: m.Subject, Header: headers, Data: m.Payload}
}
