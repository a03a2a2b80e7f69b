package nats

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
)

const (
	markerStream   = "WEIR_MARKERS"
	markerSubjects = "$WEIR.MARKERS."
	markerBytes    = 1 << 20 // of them all
)

// marker is a sink's note of how far it has published. It tells a run without state of an
// earlier one's output, and a resumed run what the stream has taken and may have discarded
// since. Its JSON form stays readable, as a checkpoint does.
type marker struct {
	History string // of the checkpoints
	Created int64  // when the stream was made
	Last    anchor // every message up to this one was stored
}

// markers is one sink's hold on its marker, for the time of one connection. A sink does without
// if it keeps no checkpoints, or the server will not keep its marker.
type markers struct {
	conn    *connection
	info    operator.Info
	stream  *jetstream.StreamInfo // that the sink publishes to
	subject string

	current *marker // nil if there is none
	exists  bool    // the stream of markers does
	off     bool
}

// openMarkers reads the marker. It passes over one that was left for another stream of that
// name, or for messages that this one has lost.
func openMarkers(conn *connection, info operator.Info, stream *jetstream.StreamInfo) (*markers, error) {
	m := &markers{
		conn: conn, info: info, stream: stream, off: !info.Recovery().Enabled,
		subject: markerSubjects + stream.Config.Name + "." + connector.Identity(info),
	}
	var found *storedMessage
	err := m.try(func(conn *connection) (err error) {
		found, err = conn.get(markerStream, messageQuery{LastOf: m.subject})
		if m.exists = err == nil; errors.Is(err, jetstream.ErrStreamNotFound) {
			return nil
		}
		return err
	})
	var saved marker
	if found == nil || json.Unmarshal(found.Data, &saved) != nil {
		return m, err
	}
	if err = conn.recognize(stream, saved.Created, saved.Last); err == nil {
		m.current = &saved
	} else if _, changed := errors.AsType[changedError](err); changed {
		err = nil
	}
	return m, err
}

// own returns the marker if this history of checkpoints has left it, and otherwise nil.
func (m *markers) own() *marker {
	if m.current == nil || m.current.History != m.info.Recovery().ID {
		return nil
	}
	return m.current
}

func (m *markers) set(last anchor) error {
	next := marker{m.info.Recovery().ID, m.stream.Created.UnixNano(), last}
	return m.try(func(conn *connection) error {
		if !m.exists {
			_, err := conn.js.CreateStream(conn.ctx, jetstream.StreamConfig{
				Name: markerStream, Description: "How far Weir's sinks have published", Subjects: []string{markerSubjects + ">"},
				MaxMsgsPerSubject: 1, MaxBytes: markerBytes, Storage: m.stream.Config.Storage, Replicas: m.stream.Config.Replicas,
			})
			if m.exists = err == nil || errors.Is(err, jetstream.ErrStreamNameAlreadyInUse); !m.exists {
				return err
			}
		}
		data, _ := json.Marshal(next) // numbers and strings cannot fail
		_, err := conn.js.Publish(conn.ctx, m.subject, data, jetstream.WithExpectStream(markerStream))
		if err == nil {
			m.current = &next
		}
		return err
	})
}

func (m *markers) try(work func(*connection) error) error {
	if m.off {
		return nil
	}
	err := m.conn.ifPermitted(work)
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	if errors.Is(err, errDenied) || refused && refusal.ErrorCode != clusterUnavailable {
		m.info.Logger().Warn("the server will not keep this sink's marker, so a run without state cannot know of its output",
			"stream", markerStream, "cause", err)
		m.off = true
	} else if err != nil {
		return fmt.Errorf("the marker in stream %s: %w", markerStream, err)
	}
	return nil
}
