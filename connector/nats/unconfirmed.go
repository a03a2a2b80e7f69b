package nats

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/weirstream/weir/connector"
)

// dropStored removes from the outbox the due messages that the stream has taken already.
// The server would drop them too, but only within its duplicate window, and the next
// run may come days later.
func (p *publisher) dropStored(conn *connection, stream *jetstream.StreamInfo, marked *marker) error {
	if marked != nil && p.holds {
		last := slices.IndexFunc(p.outbox.due(), func(m message) bool { return m.ID == marked.Last.ID })
		p.outbox.remove(slices.Repeat([]bool{true}, last+1), marked.Last.Sequence)
	}
	messages := p.outbox.due()
	if len(messages) == 0 || uint64(messages[0].After) >= stream.State.LastSeq {
		p.sentAt.Store(0)
		return nil
	}
	stored, sure := []bool(nil), false
	if stream.Config.Retention == jetstream.LimitsPolicy { // reading any other takes its messages away
		err := conn.ifPermitted(func(conn *connection) (err error) {
			stored, sure, err = findStored(conn, stream, messages)
			return err
		})
		if err != nil && !errors.Is(err, errDenied) {
			return fmt.Errorf("looking for messages that are stored already: %w", err)
		}
	}
	if p.outbox.remove(stored, 0); sure {
		p.sentAt.Store(0)
		return nil
	}
	return p.trustWindow(stream.Config)
}

// trustWindow decides about due messages that the stream may have taken, and does not show.
func (p *publisher) trustWindow(stream jetstream.StreamConfig) error {
	// A tenth of the window is left for sending them.
	if sent := p.sentAt.Load(); p.holds && !p.allowRepeats && sent != 0 && time.Since(time.Unix(0, sent)) > stream.Duplicates*9/10 {
		return connector.Permanentf("stream %s may have taken up to %d messages that are still to be published: it does not show what it has gained, "+
			"and its duplicate window of %v has passed; set allow_repeats to publish them all the same",
			stream.Name, len(p.outbox.due()), stream.Duplicates)
	}
	p.context.Logger().Warn("the stream does not show what it has gained, so only its duplicate window keeps out repeats", "window", stream.Duplicates)
	return nil
}

// findStored reads the ids that the stream has gained since the first message could be
// published. It is sure if it has found them all, or has seen all that was gained.
func findStored(conn *connection, stream *jetstream.StreamInfo, messages []message) (stored []bool, sure bool, err error) {
	stored, missing := make([]bool, len(messages)), make(map[string][]int, len(messages))
	for i, m := range messages {
		missing[m.ID] = append(missing[m.ID], i)
	}
	passed, last, whole := uint64(messages[0].After), stream.State.LastSeq, true
	config := from(passed + 1)
	config.HeadersOnly = true
	c, err := conn.openCursor(stream.Config.Name, config, fetchWait)
	if err != nil {
		return nil, false, err
	}
	for len(missing) > 0 && passed < last {
		found, err := c.next()
		if err == nil && len(found) == 0 {
			var waiting uint64
			if waiting, err = c.waiting(); err == nil && waiting == 0 {
				return stored, false, nil // the last messages were deleted
			}
		}
		if err != nil {
			return nil, false, err
		}
		for _, each := range found {
			id := each.Headers().Get(jetstream.MsgIDHeader)
			for _, i := range missing[id] {
				stored[i] = each.sequence > uint64(messages[i].After)
			}
			delete(missing, id)
			whole, passed = whole && each.sequence == passed+1, each.sequence
		}
	}
	return stored, whole || len(missing) == 0, nil
}
