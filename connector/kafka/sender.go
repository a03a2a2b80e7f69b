package kafka

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
)

const (
	sendBytes = 4 << 20 // in one transaction
	// renewEvery keeps the marker of an idle writer from expiring.
	renewEvery = time.Hour
)

// sender delivers an outbox's released parcels, on a goroutine of its own. That is not a
// managed one, because a stop's last checkpoint releases parcels just before the shutdown.
type sender struct {
	Write
	c             operator.Context
	outbox        *outbox
	retrier       *connector.Retrier
	transactional bool
	epoch         uint64

	rules    atomic.Pointer[topicRules] // nil until the topic has been reached, and the marker set
	cancel   context.CancelFunc         // nil until it is started
	done     chan struct{}
	err      error     // set before done is closed
	producer *producer // nil after any failure
}

func newSender(c operator.Context, settings Write, box *outbox) *sender {
	return &sender{
		Write: settings, c: c, outbox: box, retrier: settings.NewRetrier(c), done: make(chan struct{}),
		transactional: settings.Guarantee == ExactlyOnce && c.Recovery().Enabled, epoch: c.Recovery().Epoch,
	}
}

// start does nothing the second time.
func (s *sender) start() {
	if s.cancel != nil {
		return
	}
	var ctx context.Context
	ctx, s.cancel = context.WithCancel(context.Background())
	go func() {
		if err := s.run(ctx); ctx.Err() == nil {
			s.err = err
		}
		s.disconnect()
		close(s.done)
		s.c.Wake()
	}()
}

// stop gives what has been released a moment to be delivered, so that a run that is
// stopped shows its output.
func (s *sender) stop() {
	if s.cancel == nil {
		return
	}
	defer time.AfterFunc(farewell, s.cancel).Stop()
	for waiting := true; waiting && s.outbox.measure().released > 0; {
		select {
		case <-s.outbox.drained:
		case <-s.done:
			waiting = false
		}
	}
	s.cancel()
	<-s.done
	if from, to := s.outbox.span(); s.outbox.measure().released > 0 {
		s.c.Logger().Warn("messages have not reached Kafka, and stay in the operator's state", "messages", to-from)
	}
}

func (s *sender) failure() error {
	select {
	case <-s.done:
		return s.err
	default:
		return nil
	}
}

func (s *sender) run(ctx context.Context) error {
	for {
		if err := s.retrier.Do(ctx, s.attempt); err != nil {
			return err
		}
		if s.c.Wake(); s.outbox.measure().released > 0 {
			continue
		}
		select {
		case <-s.outbox.ready:
		case <-time.After(renewEvery):
			s.disconnect()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// attempt sends one lot. After a failure the producer is not trusted: the next one
// aborts what it left open, and learns from the marker whether it had got through.
func (s *sender) attempt(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.TransactionTimeout)
	defer cancel()
	err := s.send(ctx)
	if err == nil {
		return nil
	}
	if s.disconnect(); ctx.Err() != nil {
		return fmt.Errorf("writing to %s: no answer within %v: %w", s.Topic, s.TransactionTimeout, err)
	}
	return s.classify(err)
}

func (s *sender) send(ctx context.Context) error {
	if s.producer == nil {
		if err := s.connect(ctx); err != nil {
			return err
		}
	}
	parcels := s.outbox.peek(sendBytes)
	if len(parcels) == 0 {
		return nil
	}
	records, err := recordsOf(parcels, s.Topic)
	if err != nil {
		return connector.Permanent(err)
	}
	end := parcels[len(parcels)-1].End
	if s.transactional {
		err = s.producer.transact(ctx, records, marker{end, s.epoch})
	} else {
		err = s.producer.produce(ctx, records)
	}
	if err != nil {
		return fmt.Errorf("writing to %s: %w", s.Topic, err)
	}
	s.outbox.confirm(end)
	return nil
}

func (s *sender) connect(ctx context.Context) (err error) {
	id := ""
	if s.transactional {
		id = s.outbox.id
	}
	if s.producer, err = newProducer(s.Write, id); err != nil {
		return connector.Permanent(err)
	}
	rules, err := s.producer.learnRules(ctx)
	if err == nil && s.transactional {
		err = s.takeOver(ctx)
	}
	if err == nil {
		s.rules.Store(&rules)
	}
	return err
}

// takeOver fences earlier producers, and drops from the outbox what they committed.
func (s *sender) takeOver(ctx context.Context) error {
	// The first look keeps a run that was replaced from fencing its successor.
	if _, err := s.readMarker(ctx, false); err != nil {
		return err
	}
	if err := s.producer.fence(ctx); err != nil {
		return err
	}
	found, err := s.readMarker(ctx, true)
	if err != nil {
		return err
	}
	// No row is taken before a marker is set, so rows without one mean that it was lost.
	switch from, to := s.outbox.span(); {
	case found == nil && from < to:
		return connector.Permanent(fmt.Errorf("the offset of the group %s has expired or was deleted, so it is not known whether the last %d "+
			"messages reached %s; run once with guarantee: at_least_once to send them again, or give --drop-state for this operator to leave them out",
			s.outbox.id, to-from, s.Topic))
	case found == nil:
	case found.committed > to:
		return connector.Permanent(fmt.Errorf("%s holds %d messages from after this checkpoint, which would be written again; "+
			"give --drop-state for this operator to allow that", s.Topic, found.committed-to))
	default:
		s.outbox.confirm(found.committed)
	}
	delivered, _ := s.outbox.span()
	return s.producer.transact(ctx, nil, marker{delivered, s.epoch})
}

func (s *sender) readMarker(ctx context.Context, settled bool) (*marker, error) {
	found, err := s.producer.readMarker(ctx, settled)
	if found != nil && found.epoch > s.epoch {
		return nil, connector.Permanent(fmt.Errorf("a later run of this pipeline has taken over writing to %s", s.Topic))
	}
	return found, err
}

func (s *sender) disconnect() {
	if s.producer != nil {
		s.producer.close()
		s.producer = nil
	}
}
