package nats

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
)

// place is where reading goes on. It is part of the checkpoint format. It is state and
// not the split's position, because it also moves over the messages of other subjects,
// and a claim for those would keep the split from falling idle.
type place struct {
	Created int64 // when the stream was made, in nanoseconds; it tells one that was made anew
	Next    int64 // the first sequence that has not been dealt with; 0 until start_at is resolved
}

// reader is the managed goroutine of a [Read].
type reader struct {
	settings Read
	start    jetstream.ConsumerConfig
	server   endpoint
	context  operator.Context
	retrier  *connector.Retrier
	decoder  *connector.Decoder[received]
	split    operator.Split
	saved    *place // for callbacks only
	place    place  // the goroutine's copy
	// atOldest says that this instance began at whatever is oldest, and has read nothing
	// yet. A full stream discards that message at any moment, which is no gap.
	atOldest bool
}

func (r *reader) run(gate operator.Gate) error {
	for gate.ShouldRun() {
		ctx := gate.Context()
		err := r.retrier.Do(ctx, func(ctx context.Context) error {
			return r.server.use(ctx, func(l *link) error { return r.follow(gate, l) })
		})
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// follow reads until the link or its consumer is gone. If they had worked, that is not
// yet an outage: the server also drops a consumer that back-pressure has kept waiting.
func (r *reader) follow(gate operator.Gate, l *link) error {
	c, err := r.open(gate, l)
	if err != nil {
		return err
	}
	for worked := false; ; worked = true {
		if err := r.read(gate, c); err != nil {
			if worked && !isLasting(err) {
				return nil
			}
			return err
		}
		r.retrier.Succeeded()
	}
}

func (r *reader) open(gate operator.Gate, l *link) (*cursor, error) {
	stream, err := l.stream(r.settings.Stream)
	if err != nil {
		return nil, err
	}
	if err := r.checkStream(stream.Config); err != nil {
		return nil, err
	}
	resolved, config := r.place.Next > 0, r.start
	if resolved {
		config = from(uint64(r.place.Next))
	}
	config.FilterSubjects = r.settings.Subjects
	c, err := l.openCursor(r.settings.Stream, config)
	if err != nil {
		return nil, err
	}
	at := r.place
	if !resolved {
		at = place{stream.Created.UnixNano(), int64(config.OptStartSeq)}
		if at.Next == 0 {
			at.Next = int64(c.consumer.CachedInfo().Delivered.Stream) + 1
			r.atOldest = config.DeliverPolicy != jetstream.DeliverNewPolicy && uint64(at.Next) <= stream.State.LastSeq
		}
	}
	// Only a look that follows the consumer's making shows which stream that reads.
	if err := r.verify(l, at); err != nil {
		return nil, err
	}
	return c, r.advance(gate, at, func() error {
		if !resolved {
			r.context.RequestCheckpoint()
		}
		return nil
	})
}

func (r *reader) checkStream(config jetstream.StreamConfig) error {
	if config.Retention != jetstream.LimitsPolicy {
		return lasting("stream %s has the retention policy %s, so it discards what was read, which a crash would then lose; "+
			"read a stream with the policy Limits", config.Name, config.Retention)
	}
	if len(config.Subjects) == 0 || len(config.Sources) > 0 || config.SubjectTransform != nil {
		return nil // it holds subjects that its settings do not list
	}
	for _, subject := range r.settings.Subjects {
		if !overlapsAny(subject, config.Subjects) {
			r.context.Logger().Warn("the stream takes no messages of this subject", "subject", subject, "stream_subjects", config.Subjects)
		}
	}
	return nil
}

// read emits what has arrived. At the end of a fetch it moves over other subjects'
// messages, so that their expiry is not later taken for a gap.
func (r *reader) read(gate operator.Gate, c *cursor) error {
	messages, err := c.next()
	if err != nil {
		return err
	}
	next, skipped := uint64(r.place.Next), uint64(0)
	if len(messages) == 0 {
		waiting, err := c.waiting()
		if r.context.Gauge("behind").Store(int64(waiting)); err != nil || waiting > 0 || len(r.settings.Subjects) == 0 {
			return err
		}
		wanted, err := c.link.firstOf(r.settings.Stream, r.settings.Subjects, next)
		if err != nil || wanted == next {
			return err
		}
		next, skipped = wanted, next
	}
	for _, m := range messages {
		if skipped == 0 && m.sequence != next {
			skipped = next
		}
		next = m.sequence + 1
	}
	// The server passes over what has expired without a word.
	if skipped > 0 {
		if err := r.verify(c.link, place{r.place.Created, int64(skipped)}); err != nil {
			return err
		}
	}
	r.atOldest = false
	return r.advance(gate, place{r.place.Created, int64(next)}, func() error {
		if len(messages) == 0 {
			return nil
		}
		_, err := r.decoder.Emit(r.split.Claim(nil), messages)
		return err
	})
}

// advance saves a place together with what emit sends.
func (r *reader) advance(gate operator.Gate, to place, emit func() error) error {
	err := gate.Do(func() error {
		*r.saved = to
		return emit()
	})
	if err != nil {
		return lastingError{err}
	}
	r.place = to
	return nil
}

// verify fails unless the stream still holds everything from a place on.
func (r *reader) verify(l *link, at place) error {
	const startOver = "to read it as a first run would, give --drop-state "
	name := r.settings.Stream
	stream, err := l.stream(name)
	if err != nil {
		return err
	}
	next, first, last := uint64(at.Next), stream.State.FirstSeq, stream.State.LastSeq
	switch {
	case stream.Created.UnixNano() != at.Created:
		return lasting("stream %s was made anew at %s, so whatever the earlier one held from sequence %d on is lost; %s%s",
			name, stream.Created.UTC().Format(time.RFC3339), next, startOver, r.context.Name())
	case next > last+1 && r.place.Next == 0:
		return lasting("start_at is sequence %d, but stream %s ends at %d", next, name, last)
	case next > last+1:
		return lasting("stream %s ends at sequence %d, so it has lost %d to %d, which were read; %s%s",
			name, last, last+1, next-1, startOver, r.context.Name())
	case first <= next || r.atOldest:
	case r.settings.AllowGaps:
		r.context.Logger().Warn("the stream has discarded messages before they were read", "from", next, "to", first-1)
	default:
		return lasting("stream %s has discarded sequences %d to %d before they were read; its oldest is now %d; "+
			"set allow_gaps to go on without them", name, next, first-1, first)
	}
	return nil
}
