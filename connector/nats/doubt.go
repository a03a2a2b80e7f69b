package nats

import (
	"context"
	"errors"
	"fmt"
	"math"

	natsio "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// errMayNotRead ends a link on which the server refused the search. The next does without.
var errMayNotRead = errors.New("this user may not read the stream")

// dropStored removes from the outbox the due messages that are in the stream already.
// The server would drop them too, but only within its duplicate window, and the next
// run may come days later.
func (p *publisher) dropStored(l *link, stream *jetstream.StreamInfo) error {
	messages := p.outbox.peek(math.MaxInt)
	if stream.Config.Retention == jetstream.LimitsPolicy { // reading any other takes its messages away
		stored, err := findStored(l, stream, messages)
		if cause := context.Cause(l.ctx); errors.Is(cause, natsio.ErrPermissionViolation) {
			p.context.Logger().Warn("this user may not read the stream, so only its duplicate window keeps out repeats",
				"window", stream.Config.Duplicates, "cause", cause)
			p.inDoubt = false
			return errMayNotRead
		}
		if err != nil {
			return fmt.Errorf("looking for messages that are stored already: %w", err)
		}
		p.outbox.remove(stored)
	}
	p.inDoubt = false
	return nil
}

// findStored reads the ids that the stream has gained since the first message was made.
func findStored(l *link, stream *jetstream.StreamInfo, messages []message) ([]bool, error) {
	stored, missing := make([]bool, len(messages)), make(map[string][]int, len(messages))
	passed, last := stream.State.LastSeq, stream.State.LastSeq
	for i, m := range messages {
		missing[m.ID], passed = append(missing[m.ID], i), min(passed, uint64(m.After))
	}
	if passed == last {
		return stored, nil
	}
	config := from(passed + 1)
	config.HeadersOnly = true
	c, err := l.openCursor(stream.Config.Name, config)
	if err != nil {
		return nil, err
	}
	for len(missing) > 0 && passed < last {
		found, err := c.next()
		if err == nil && len(found) == 0 {
			var waiting uint64
			if waiting, err = c.waiting(); err == nil && waiting == 0 {
				break // the last messages were deleted
			}
		}
		if err != nil {
			return nil, err
		}
		for _, each := range found {
			id := each.Headers().Get(jetstream.MsgIDHeader)
			for _, i := range missing[id] {
				stored[i] = each.sequence > uint64(messages[i].After)
			}
			delete(missing, id)
			passed = each.sequence
		}
	}
	return stored, nil
}
