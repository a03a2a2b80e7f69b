package nats

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// anchor is a message by which a stream is known again. The time of a stream's making is not
// enough: a restore from a backup keeps that, and a server before 2.15 changes it when the
// stream is edited between two restarts. It is part of the checkpoint format.
type anchor struct {
	Sequence int64
	// Time is when it was stored, in nanoseconds, or with ID some time at which the stream
	// was there. It is 0 if that is not known.
	Time int64
	ID   string
}

// lastOf returns the last message that a stream has had.
func lastOf(stream *jetstream.StreamInfo) anchor {
	if stream.State.Msgs == 0 {
		return anchor{Sequence: int64(stream.State.LastSeq)}
	}
	return anchor{Sequence: int64(stream.State.LastSeq), Time: stream.State.LastTime.UnixNano()}
}

// changedError says that a stream is not the one that it was, or has gone back.
type changedError string

func (e changedError) Error() string { return string(e) }

// recognize returns a [changedError] unless this is the stream that was made at created and
// had the anchor.
func (conn *connection) recognize(stream *jetstream.StreamInfo, created int64, a anchor) error {
	name, state, sameAge := stream.Config.Name, stream.State, stream.Created.UnixNano() == created
	changed := fmt.Sprintf("stream %s was made anew at %s", name, stream.Created.UTC().Format(time.RFC3339))
	if sameAge {
		changed = fmt.Sprintf("stream %s has gone back to before sequence %d, as by a restore from a backup", name, a.Sequence)
	}
	switch {
	case uint64(a.Sequence) > state.LastSeq:
		return changedError(changed)
	case a.Sequence > 0 && uint64(a.Sequence) < state.FirstSeq: // it has come as far, and kept nothing to compare
		return nil
	case a.Time != 0 && a == lastOf(stream):
		return nil
	}
	if same, known, err := conn.compare(name, a); err != nil || same {
		return err
	} else if known {
		return changedError(changed)
	}
	oldest := stream.Created
	if state.Msgs > 0 && state.FirstTime.Before(oldest) {
		oldest = state.FirstTime
	}
	// A stream that was made anew has nothing from before the anchor, or from before its making.
	if sameAge || oldest.UnixNano() <= a.Time || a.Time == 0 && oldest.Before(stream.Created) {
		return nil
	}
	return changedError(changed + " (or a server before 2.15 has forgotten its age, and no message is left to show that)")
}

// compare looks at the message that has the anchor's sequence, if it is there and may be read.
func (conn *connection) compare(stream string, a anchor) (same, known bool, err error) {
	if a.Sequence == 0 || a.Time == 0 && a.ID == "" {
		return false, false, nil
	}
	var found *storedMessage
	err = conn.ifPermitted(func(conn *connection) (err error) {
		found, err = conn.get(stream, messageQuery{Sequence: uint64(a.Sequence)})
		return err
	})
	switch {
	case errors.Is(err, errDenied):
		return false, false, nil
	case found == nil:
		return false, false, err
	case a.ID != "":
		return bytes.Contains(found.Headers, []byte("\r\n"+jetstream.MsgIDHeader+": "+a.ID+"\r\n")), true, nil
	default:
		return found.Time.UnixNano() == a.Time, true, nil
	}
}
