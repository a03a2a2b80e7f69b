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
func (p *publisher) round(l *link, markers *markers, messages []message) error {
	for i := range messages {
		if err := p.limits.Load().admit(&messages[i]); err != nil {
			return connector.Permanentf("a message that was accepted earlier no longer fits: %w; "+
				"change the stream to take it, or run once more with the settings under which it was accepted", err)
		}
	}
	left := *p.trail.Load()
	if markers.own() == nil {
		if err := markers.set(left.Last); err != nil {
			return err
		}
	}
	p.sentAt.CompareAndSwap(0, time.Now().UnixNano())
	stored, err := p.exchange(l, messages, &left)
	p.trail.Store(&left)
	// The checkpoint that holds these may be the last, so the next run must learn that they left.
	drained := err == nil && len(messages) == len(p.outbox.due())
	if marked := markers.own(); drained && marked != nil && (p.holds || marked.Last.Sequence == 0) {
		err = markers.set(left.Last)
	}
	if p.outbox.remove(stored, left.Last.Sequence); len(stored) < len(messages) {
		p.inDoubt = true
	} else {
		p.sentAt.Store(0)
	}
	return p.withWayOn(err)
}

// exchange sends messages without waiting. It says which were stored, up to the first whose
// fate is not known.
func (p *publisher) exchange(l *link, messages []message, left *trail) (stored []bool, err error) {
	answers := make([]jetstream.PubAckFuture, len(messages))
	for i := range messages {
		// The client's own retry would put a message behind later ones.
		if answers[i], err = l.js.PublishMsgAsync(messages[i].wire(), jetstream.WithRetryAttempts(0)); err != nil {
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
			} else if err := left.extend(ack, messages[i].ID); err != nil {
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
		case <-l.ctx.Done():
			return stored, l.ctx.Err()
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
