package nats

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
)

// progress is how far a sink has published to its stream, by which it knows that stream again. It is
// part of the checkpoint format.
type progress struct {
	// Target is the stream or subject that the settings name. It is empty until the sink has
	// been allowed to begin.
	Target  string
	Created int64  // when the stream was made
	Last    anchor // the last message that it acknowledged
	// SentAt is a time, in nanoseconds, before which no message of the outbox was published.
	// It is 0 if that is not known.
	SentAt int64
}

func (p *publisher) target() string { return cmp.Or(p.stream, p.subject) }

// isKnown reports whether the sink has been allowed to begin with its present settings.
func (p *publisher) isKnown() bool { return p.progress.Load().Target == p.target() }

// refuseEarlierOutput is for a sink that has no saved state.
func (p *publisher) refuseEarlierOutput(m *markers) error {
	if p.isKnown() || p.outbox.Size() > 0 || p.context.Recovery().Fresh || m.current == nil || m.own() != nil {
		return nil
	}
	return connector.Permanent(operator.EarlierOutput("an earlier run of this pipeline has published to stream " + m.stream.Config.Name))
}

// verify fails unless the stream has taken all that was acknowledged.
func (p *publisher) verify(conn *connection, stream *jetstream.StreamInfo) error {
	var last anchor
	if published := p.progress.Load(); p.isKnown() && published.Last.Sequence > 0 {
		if err := conn.recognize(stream, published.Created, published.Last); err != nil {
			return p.withAdvice(err)
		}
		last = published.Last
	}
	last.Time = max(last.Time, lastOf(stream).Time)
	p.progress.Store(&progress{Target: p.target(), Created: stream.Created.UnixNano(), Last: last})
	return nil
}

// extend adds a message that was just stored, which cannot lie before earlier ones.
func (p *progress) extend(ack *jetstream.PubAck, id string) error {
	if int64(ack.Sequence) <= p.Last.Sequence {
		return changedError(fmt.Sprintf("stream %s has gone back from sequence %d to %d, or was made anew", ack.Stream, p.Last.Sequence, ack.Sequence-1))
	}
	p.Last.Sequence, p.Last.ID = int64(ack.Sequence), id
	return nil
}

func (p *publisher) withAdvice(err error) error {
	if _, changed := errors.AsType[changedError](err); !changed {
		return err
	}
	_, all := p.outbox.Items()
	return connector.Permanentf("%w, so it lacks what was published; to go on regardless, give --drop-state %s, which also discards the messages that it holds (now %d)",
		err, p.context.Name(), len(all))
}
