package nats

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	natsio "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/weirstream/weir/connector"
)

// answerWithin is how long a server may take over one request before it counts as gone.
const answerWithin = 5 * time.Second

// connection does not reconnect by itself: whoever makes the next one
// must first see what became of the stream meanwhile.
type connection struct {
	client *natsio.Conn
	js     jetstream.JetStream
	// ctx ends with the connection, or when the server denies something, and has the cause.
	ctx context.Context
	// denied, while it is set, takes a denial in place of ctx.
	denied *atomic.Pointer[context.CancelCauseFunc]
}

// use runs work on a new connection, and closes that. An error that no retry would mend is
// marked as [connector.Permanent].
func (e endpoint) use(ctx context.Context, work func(*connection) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	denied := new(atomic.Pointer[context.CancelCauseFunc])
	client, err := natsio.Connect(e.addresses, slices.Concat(e.options, []natsio.Option{
		natsio.NoReconnect(), natsio.Timeout(answerWithin), natsio.FlusherTimeout(answerWithin),
		natsio.SkipHostLookup(), natsio.SetCustomDialer(dialer{ctx}),
		natsio.ErrorHandler(func(_ *natsio.Conn, _ *natsio.Subscription, err error) {
			if deny := denied.Load(); deny != nil && errors.Is(err, natsio.ErrPermissionViolation) {
				(*deny)(fmt.Errorf("%w: %s", errDenied, err.Error()))
			} else {
				end(err)
			}
		}),
		natsio.ClosedHandler(func(client *natsio.Conn) {
			end(fmt.Errorf("the connection was lost: %w", cmp.Or(client.LastError(), natsio.ErrConnectionClosed)))
		}),
	})...)
	if err != nil {
		return classify(fmt.Errorf("connecting: %w", err))
	}
	defer client.Close()
	defer end(nil) // first, so that Close does not wait for a server that hangs
	js, err := jetstream.New(client, jetstream.WithDefaultTimeout(answerWithin), jetstream.WithPublishAsyncMaxPending(mostInFlight))
	if err != nil {
		return err
	}
	defer js.CleanupPublisher()
	if err = work(&connection{client, js, ctx, denied}); errors.Is(err, context.Canceled) {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return classify(err)
}

var errDenied = errors.New("this user may not do that")

// ifPermitted runs work that can be done without. If the server denies it, the error is
// [errDenied] and the connection lives on.
func (conn *connection) ifPermitted(work func(*connection) error) error {
	ctx, deny := context.WithCancelCause(conn.ctx)
	defer deny(nil)
	conn.denied.Store(&deny)
	defer conn.denied.Store(nil)
	err := work(&connection{conn.client, conn.js, ctx, conn.denied})
	if cause := context.Cause(ctx); errors.Is(cause, errDenied) {
		return cause
	}
	return err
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

func classify(err error) error {
	if isPermanent(err) {
		return connector.Permanent(err)
	}
	return err
}

// The server's errors that the client has no names for.
const (
	clusterUnavailable jetstream.ErrorCode = 10008
	tooManyConsumers   jetstream.ErrorCode = 10026 // ours of an earlier connection may have yet to expire
)

func isPermanent(err error) bool {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.Code == http.StatusBadRequest && refusal.ErrorCode != tooManyConsumers
	}
	return connector.IsPermanent(err) || connector.IsUntrusted(err) || slices.ContainsFunc([]error{
		natsio.ErrAuthorization, natsio.ErrAuthRevoked, natsio.ErrPermissionViolation, natsio.ErrSecureConnWanted, natsio.ErrMaxPayload,
	}, func(target error) bool { return errors.Is(err, target) })
}

var errNoStream = errors.New("the server has no stream")

// explainLoss adds the ways on if a stream that was in use is gone.
func explainLoss(err error, wasThere bool, operator string) error {
	if !wasThere || !errors.Is(err, errNoStream) {
		return err
	}
	return fmt.Errorf("%w any more; restore it, or make it again and give --drop-state %s", err, operator)
}

// stream returns a stream's settings and state as they are now.
func (conn *connection) stream(name string) (*jetstream.StreamInfo, error) {
	stream, err := conn.js.Stream(conn.ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, connector.Permanentf("%w %s", errNoStream, name)
	}
	if err != nil {
		return nil, fmt.Errorf("asking JetStream about stream %s: %w", name, err)
	}
	return stream.CachedInfo(), nil
}

// firstOf returns the least sequence, from a given one on, that a message of these
// subjects has or may yet get.
func (conn *connection) firstOf(name string, subjects []string, from uint64) (uint64, error) {
	stream, err := conn.stream(name)
	if err != nil {
		return 0, err
	}
	first := max(from, stream.State.LastSeq+1)
	for i := 0; i < len(subjects) && first > from; i++ {
		found, err := conn.get(name, messageQuery{Sequence: from, NextOf: subjects[i]})
		if err != nil {
			return 0, err
		}
		if found != nil {
			first = min(first, found.Sequence)
		}
	}
	return first, nil
}

// messageQuery asks for the message of a sequence, the next of a subject from there on, or
// the last of a subject.
type messageQuery struct {
	Sequence uint64 `json:"seq,omitempty"`
	NextOf   string `json:"next_by_subj,omitempty"`
	LastOf   string `json:"last_by_subj,omitempty"`
}

type storedMessage struct {
	Sequence uint64    `json:"seq"`
	Time     time.Time `json:"time"`
	Headers  []byte    `json:"hdrs"`
	Data     []byte    `json:"data"`
}

// get returns nil if there is no such message. It asks the stream's leader: the client's
// GetMsg would let a replica answer that is behind.
func (conn *connection) get(stream string, query messageQuery) (*storedMessage, error) {
	ctx, cancel := context.WithTimeout(conn.ctx, answerWithin)
	defer cancel()
	request, _ := json.Marshal(query) // numbers and strings cannot fail
	reply, err := conn.client.RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"STREAM.MSG.GET."+stream, request)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Error   *jetstream.APIError
		Message *storedMessage
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return nil, err
	}
	if answer.Error != nil && answer.Error.ErrorCode != jetstream.JSErrCodeMessageNotFound {
		return nil, answer.Error
	}
	return answer.Message, nil
}
