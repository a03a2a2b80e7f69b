package nats

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	natsio "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/weirstream/weir/connector"
)

// answerWithin is how long a server may take over one request before it counts as gone.
const answerWithin = 5 * time.Second

// link is one connection. It does not reconnect by itself: whoever makes the next one
// must first see what became of the stream meanwhile.
type link struct {
	conn *natsio.Conn
	js   jetstream.JetStream
	// ctx ends with the connection, or when the server denies something, and has the cause.
	ctx context.Context
}

// use runs work on a new link, and closes that. An error that no retry would mend is
// marked as [connector.Permanent].
func (e endpoint) use(ctx context.Context, work func(*link) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	conn, err := natsio.Connect(e.addresses, slices.Concat(e.options, []natsio.Option{
		natsio.NoReconnect(), natsio.Timeout(answerWithin), natsio.FlusherTimeout(answerWithin),
		natsio.SkipHostLookup(), natsio.SetCustomDialer(dialer{ctx}),
		natsio.ErrorHandler(func(_ *natsio.Conn, _ *natsio.Subscription, err error) { end(err) }),
		natsio.ClosedHandler(func(conn *natsio.Conn) {
			end(fmt.Errorf("the connection was lost: %w", cmp.Or(conn.LastError(), natsio.ErrConnectionClosed)))
		}),
	})...)
	if err != nil {
		return classify(fmt.Errorf("connecting: %w", err))
	}
	defer conn.Close()
	defer end(nil) // first, so that Close does not wait for a server that hangs
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(answerWithin), jetstream.WithPublishAsyncMaxPending(mostInFlight))
	if err != nil {
		return err
	}
	defer js.CleanupPublisher()
	if err = work(&link{conn, js, ctx}); errors.Is(err, context.Canceled) {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return classify(err)
}

// dialer makes sockets that close when its context ends, which interrupts the client
// wherever it waits.
type dialer struct{ ctx context.Context }

func (d dialer) Dial(network, address string) (net.Conn, error) {
	socket, err := (&net.Dialer{Timeout: answerWithin}).DialContext(d.ctx, network, address)
	if err == nil {
		context.AfterFunc(d.ctx, func() { _ = socket.Close() })
	}
	return socket, err
}

// lastingError is a fault in what the server holds, which another try would find again.
type lastingError struct{ error }

func (e lastingError) Unwrap() error { return e.error }

func lasting(format string, args ...any) error { return lastingError{fmt.Errorf(format, args...)} }

func classify(err error) error {
	if isLasting(err) {
		return connector.Permanent(err)
	}
	return err
}

func isLasting(err error) bool {
	const tooManyConsumers jetstream.ErrorCode = 10026 // ours of an earlier link may have yet to expire
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.Code == http.StatusBadRequest && refusal.ErrorCode != tooManyConsumers
	}
	_, found := errors.AsType[lastingError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return found || untrusted || slices.ContainsFunc([]error{
		natsio.ErrAuthorization, natsio.ErrAuthRevoked, natsio.ErrPermissionViolation, natsio.ErrSecureConnWanted, natsio.ErrMaxPayload,
	}, func(target error) bool { return errors.Is(err, target) })
}

// stream returns a stream's settings and state as they are now.
func (l *link) stream(name string) (*jetstream.StreamInfo, error) {
	stream, err := l.js.Stream(l.ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, lasting("the server has no stream %s", name)
	}
	if err != nil {
		return nil, fmt.Errorf("asking JetStream about stream %s: %w", name, err)
	}
	return stream.CachedInfo(), nil
}

// firstOf returns the least sequence, from a given one on, that a message of these
// subjects has or may yet get.
func (l *link) firstOf(name string, subjects []string, from uint64) (uint64, error) {
	stream, err := l.stream(name)
	if err != nil {
		return 0, err
	}
	first := max(from, stream.State.LastSeq+1)
	for i := 0; i < len(subjects) && first > from; i++ {
		sequence, found, err := l.nextOf(name, subjects[i], from)
		if err != nil {
			return 0, err
		}
		if found {
			first = min(first, sequence)
		}
	}
	return first, nil
}

// nextOf asks the stream's leader. The client's GetMsg would let a replica answer that
// is behind, and a message that it lacks would be passed over.
func (l *link) nextOf(name, subject string, from uint64) (sequence uint64, found bool, err error) {
	ctx, cancel := context.WithTimeout(l.ctx, answerWithin)
	defer cancel()
	request, _ := json.Marshal(struct { // a number and a string cannot fail
		From    uint64 `json:"seq"`
		Subject string `json:"next_by_subj"`
	}{from, subject})
	reply, err := l.conn.RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"STREAM.MSG.GET."+name, request)
	if err != nil {
		return 0, false, err
	}
	var answer struct {
		Error   *jetstream.APIError
		Message struct{ Seq uint64 }
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return 0, false, err
	}
	if answer.Error != nil && answer.Error.ErrorCode != jetstream.JSErrCodeMessageNotFound {
		return 0, false, answer.Error
	}
	return answer.Message.Seq, answer.Error == nil, nil
}
