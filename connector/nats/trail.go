package nats

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
)

// trail is what a sink has left in its stream, by which it knows that stream again. It is
// part of the checkpoint format.
type trail struct {
	// Target is the stream or subject that the settings name. It is empty until the sink has
	// been allowed to begin.
	Target  string
	Created int64   // when the stream was made
	Last    witness // the last message that it acknowledged
	// SentAt is a time, in nanoseconds, before which no message of the outbox was published.
	// It is 0 if that is not known.
	SentAt int64
}

func (p *publisher) target() string { return cmp.Or(p.stream, p.subject) }

// isKnown reports whether the sink has been allowed to begin with its present settings.
func (p *publisher) isKnown() bool { return p.trail.Load().Target == p.target() }

// refuseEarlierOutput is for a sink that has no saved state.
func (p *publisher) refuseEarlierOutput(m *markers) error {
	if p.isKnown() || p.outbox.Size() > 0 || p.context.Recovery().Fresh || m.current == nil || m.own() != nil {
		return nil
	}
	return connector.Permanent(operator.EarlierOutput("an earlier run of this pipeline has published to stream " + m.stream.Config.Name))
}

// verify fails unless the stream has taken all that was acknowledged.
func (p *publisher) verify(l *link, stream *jetstream.StreamInfo) error {
	var last witness
	if left := p.trail.Load(); p.isKnown() && left.Last.Sequence > 0 {
		if err := l.recognize(stream, left.Created, left.Last); err != nil {
			return p.withWayOn(err)
		}
		last = left.Last
	}
	last.Time = max(last.Time, lastOf(stream).Time)
	p.trail.Store(&trail{Target: p.target(), Created: stream.Created.UnixNano(), Last: last})
	return nil
}

// extend adds a message that was just stored, which cannot lie before earlier ones.
func (t *trail) extend(ack *jetstream.PubAck, id string) error {
	if int64(ack.Sequence) <= t.Last.Sequence {
		return changedError(fmt.Sprintf("stream %s has gone back from sequence %d to %d, or was made anew", ack.Stream, t.Last.Sequence, ack.Sequence-1))
	}
	t.Last.Sequence, t.Last.ID = int64(ack.Sequence), id
	return nil
}

func (p *publisher) withWayOn(err error) error {
	if _, changed := errors.AsType[changedError](err); !changed {
		return err
	}
	_, all := p.outbox.Items()
	return connector.Permanentf("%w, so it lacks what was published; to go on regardless, give --drop-state %s, which also discards the messages that it holds (now %d)",
		err, p.context.Name(), len(all))
}
