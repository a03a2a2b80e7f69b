package nats

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	natsio "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
)

// publisher empties an outbox of what is due, on a goroutine of its own. It is not a
// managed one, since it must go on for a moment after a stop's last commit.
type publisher struct {
	server          endpoint
	stream, subject string // either may be empty
	inFlight        int
	context         operator.Context
	retrier         *connector.Retrier
	outbox          *outbox
	// inDoubt says that some due messages may be in the stream already.
	inDoubt bool

	limits  atomic.Pointer[limits] // nil until the server has answered
	reached atomic.Uint64          // a sequence that the stream has reached
	working atomic.Bool            // it has started, and its last attempt has not failed
	failed  atomic.Pointer[error]

	stop    context.CancelFunc
	running sync.WaitGroup
}

func (p *publisher) start() {
	var ctx context.Context
	ctx, p.stop = context.WithCancel(context.Background())
	p.working.Store(true)
	p.running.Go(func() {
		if err := p.run(ctx); ctx.Err() == nil {
			p.failed.Store(&err)
		}
		p.setWorking(false)
	})
}

// Close ends the goroutine, if it was started.
func (p *publisher) Close() error {
	if p.stop != nil {
		p.stop()
	}
	p.running.Wait()
	return nil
}

// failure returns why the publisher has given up, or nil.
func (p *publisher) failure() error {
	if err := p.failed.Load(); err != nil {
		return *err
	}
	return nil
}

// setWorking also has the sink look again at whatever it waits for.
func (p *publisher) setWorking(working bool) {
	p.working.Store(working)
	p.context.Wake()
}

func (p *publisher) run(ctx context.Context) error {
	for {
		err := p.retrier.Do(ctx, func(ctx context.Context) error {
			err := p.server.use(ctx, p.serve)
			if errors.Is(err, errMayNotRead) {
				err = p.server.use(ctx, p.serve)
			}
			p.setWorking(err == nil)
			return err
		})
		if err != nil {
			return err
		}
		if !p.awaitDue(ctx) {
			return ctx.Err()
		}
	}
}

func (p *publisher) awaitDue(ctx context.Context) bool {
	for due, _ := p.outbox.sizes(); due == 0; due, _ = p.outbox.sizes() {
		select {
		case <-p.outbox.hasDue:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// serve publishes until something fails. A link that ends with nothing due is no failure.
func (p *publisher) serve(l *link) error {
	stream, err := p.learn(l)
	if err != nil {
		return err
	}
	if p.inDoubt {
		if err := p.dropStored(l, stream); err != nil {
			return err
		}
	}
	for {
		if messages := p.outbox.peek(p.inFlight); len(messages) > 0 {
			if err := p.publish(l, messages); err != nil {
				p.inDoubt = true
				return fmt.Errorf("publishing to stream %s: %w", stream.Config.Name, err)
			}
		}
		p.retrier.Succeeded()
		if p.setWorking(true); !p.awaitDue(l.ctx) {
			return nil
		}
	}
}

// learn finds the stream, and what it takes.
func (p *publisher) learn(l *link) (_ *jetstream.StreamInfo, err error) {
	name := p.stream
	if name == "" {
		if name, err = l.js.StreamNameBySubject(l.ctx, p.subject); errors.Is(err, jetstream.ErrStreamNotFound) {
			return nil, lasting("the server has no stream that takes the subject %q", p.subject)
		} else if err != nil {
			return nil, fmt.Errorf("asking JetStream for the stream of %q: %w", p.subject, err)
		}
	}
	stream, err := l.stream(name)
	if err != nil {
		return nil, err
	}
	if stream.Config.NoAck {
		return nil, lasting("stream %s has no_ack set, so nothing would show that a message was stored", name)
	}
	found := &limits{stream: name, subjects: stream.Config.Subjects, size: int(l.conn.MaxPayload())}
	if most := int(stream.Config.MaxMsgSize); most > 0 {
		found.size = min(found.size, most)
	}
	if err := found.admitSubject(p.subject); p.subject != "" && err != nil {
		return nil, lastingError{err}
	}
	p.reached.Store(stream.State.LastSeq)
	p.limits.Store(found)
	p.context.Wake()
	return stream, nil
}

// publish sends the first due messages without waiting, and then removes from the
// outbox those that the server acknowledges.
func (p *publisher) publish(l *link, messages []message) error {
	answers := make([]jetstream.PubAckFuture, len(messages))
	for i := range messages {
		err := p.limits.Load().admit(&messages[i])
		if err != nil {
			return lasting("a message that was accepted earlier no longer fits: %w; change the stream to take it", err)
		}
		// The client's own retry would put a message behind later ones.
		if answers[i], err = l.js.PublishMsgAsync(messages[i].wire(), jetstream.WithRetryAttempts(0)); err != nil {
			return err
		}
	}
	stored := make([]bool, 0, len(messages))
	defer func() { p.outbox.remove(stored) }()
	silence := time.NewTimer(answerWithin)
	defer silence.Stop()
	for _, answer := range answers {
		select {
		case ack := <-answer.Ok():
			if stored = append(stored, true); ack.Duplicate {
				p.context.Counter("duplicates").Add(1)
			} else {
				p.reached.Store(ack.Sequence)
			}
			silence.Reset(answerWithin)
		case err := <-answer.Err():
			return err
		case <-silence.C:
			return fmt.Errorf("no acknowledgement came within %v", answerWithin)
		case <-l.ctx.Done():
			return l.ctx.Err()
		}
	}
	return nil
}

func (m *message) wire() *natsio.Msg {
	headers := natsio.Header{jetstream.MsgIDHeader: {m.ID}}
	for pair := range slices.Chunk(m.Headers, 2) {
		headers.Set(pair[0], pair[1])
	}
	return &natsio.Msg{Subject: m.Subject, Header: headers, Data: m.Payload}
}
