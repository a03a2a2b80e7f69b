package mqtt

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
)

const (
	subscribeID   = 1
	unsubscribeID = 2
)

// subscriber keeps a session with the broker, and fills an inbox. It runs beside the
// source's instances, so the connection lasts through suspensions and restarts.
type subscriber struct {
	*inbox
	endpoint  endpoint
	hello     *packets.Connect
	subscribe *packets.Subscribe
	// earlier is the filters that the session is known to have had.
	earlier []string
	// ephemeral says that no later run could resume the session, so it ends with this one.
	ephemeral bool
	allowGaps bool
	// asksDrops says that the next subscription is to take in [dropsTopic]. Some brokers hang
	// up on a filter that they forbid, so it is left out after a subscription that had no answer.
	asksDrops, watchesDrops bool
	retrier                 *connector.Retrier
	logger                  *slog.Logger
	lost                    *atomic.Int64 // counts sessions

	instance   atomic.Pointer[operator.Context]
	subscribed atomic.Bool
	drops      atomic.Pointer[int64] // the broker's latest count, until it is taken
	// call is that of run. Stopping it returns once the acknowledgements so far have gone out.
	call *connector.Call
}

func (s *subscriber) wake() { (*s.instance.Load()).Wake() }

func (s *subscriber) run(ctx context.Context) error {
	return s.retrier.Do(ctx, func(ctx context.Context) error {
		conn, err := s.endpoint.dial(ctx, s.hello)
		if err != nil {
			return err
		}
		defer conn.abort()
		if err := s.checkSession(conn); err != nil {
			return err
		}
		s.attach(conn)
		defer s.attach(nil)
		s.renew(conn)
		defer context.AfterFunc(ctx, func() { conn.leave(s.disconnectProperties()) })()
		if err = s.listen(ctx, conn); ctx.Err() != nil {
			conn.awaitClose()
		}
		return err
	})
}

func (s *subscriber) disconnectProperties() *packets.Properties {
	if s.ephemeral {
		return &packets.Properties{SessionExpiryInterval: new(uint32(0))}
	}
	return &packets.Properties{}
}

var errSessionLost = errors.New("the broker has forgotten the session, so messages may have been missed")

// checkSession fails if the session has gone. It ends the one that the broker has made in
// its place, which the next run would take for the old.
func (s *subscriber) checkSession(conn *connection) error {
	if conn.granted.SessionPresent || len(s.earlier) == 0 && !s.subscribed.Load() {
		return nil
	}
	if s.lost.Add(1); s.allowGaps {
		s.logger.Warn(errSessionLost.Error()+"; subscribing again", "client_id", s.hello.ClientID)
		return nil
	}
	conn.leave(&packets.Properties{SessionExpiryInterval: new(uint32(0))})
	conn.awaitClose()
	return connector.Permanentf("%w: it has restarted without persistence, or the session has expired; "+
		"to subscribe again, give --drop-state %s once, or set allow_gaps", errSessionLost, (*s.instance.Load()).Name())
}

// renew subscribes even if the session is there, since the last connection may have been
// lost before it could. That brings no retained message again.
func (s *subscriber) renew(conn *connection) {
	asked, granted := s.hello.Properties.SessionExpiryInterval, conn.granted.Properties.SessionExpiryInterval
	if granted != nil && *granted < *asked && !s.subscribed.Load() {
		s.logger.Warn("the broker keeps sessions for less than session_expiry", "kept_for", time.Duration(*granted)*time.Second)
	}
	dropped := slices.DeleteFunc(slices.Clone(s.earlier), func(filter string) bool {
		return slices.ContainsFunc(s.subscribe.Subscriptions, func(each packets.SubOptions) bool { return each.Topic == filter })
	})
	subscribe := *s.subscribe
	if s.asksDrops {
		subscribe.Subscriptions = append(slices.Clip(subscribe.Subscriptions), packets.SubOptions{Topic: dropsTopic})
	}
	conn.send(&subscribe)
	if len(dropped) > 0 {
		conn.send(&packets.Unsubscribe{PacketID: unsubscribeID, Topics: dropped, Properties: &packets.Properties{}})
	}
}

// listen returns only when the connection is lost or ctx ends.
func (s *subscriber) listen(ctx context.Context, conn *connection) error {
	askedDrops := s.asksDrops
	s.asksDrops = false
	for working, granted := false, false; ctx.Err() == nil; {
		packet, err := conn.receive()
		if goodbye, ok := errors.AsType[refusal](err); ok && askedDrops && !granted && goodbye.code != packets.DisconnectSessionTakenOver {
			return goodbye // which is transient
		} else if err != nil {
			return err
		}
		switch packet := packet.(type) {
		case *packets.Suback:
			if err := s.checkGrants(packet); err != nil {
				return err
			}
			if granted, s.asksDrops = true, s.watchesDrops; !s.subscribed.Swap(true) {
				s.logger.Info("subscribed", "client_id", s.hello.ClientID)
				s.wake()
			}
		case *packets.Publish:
			if s.watchesDrops && packet.Topic == dropsTopic && packet.QoS == 0 {
				s.noteDrops(packet.Payload)
			} else if s.put(packet) {
				s.wake()
			}
		case *packets.Pingresp:
			if asked, timed := conn.pong(); timed && granted && s.endpoint.pingEvery > 0 && s.confirm(asked) {
				s.wake()
			}
			continue
		default:
			continue
		}
		if !working {
			working = true
			s.retrier.Succeeded()
		}
		if err := s.awaitRoom(ctx, conn); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *subscriber) noteDrops(payload []byte) {
	if count, err := strconv.ParseInt(string(payload), 10, 64); err == nil {
		s.drops.Store(&count)
		s.wake()
	}
}

func (s *subscriber) awaitRoom(ctx context.Context, conn *connection) error {
	for s.isFull() {
		select {
		case <-s.room:
		case <-conn.broken:
			return fmt.Errorf("the connection to %s was lost", s.endpoint.address)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *subscriber) checkGrants(answer *packets.Suback) error {
	asked := s.subscribe.Subscriptions
	if len(answer.Reasons) < len(asked) {
		return fmt.Errorf("the broker answered %d of %d subscriptions", len(answer.Reasons), len(asked))
	}
	for i, code := range answer.Reasons[:len(asked)] {
		if reason(code).refuses() {
			return reason(code).errorOf(fmt.Sprintf("refused the subscription to %q", asked[i].Topic), answer.Properties)
		}
		if code == packets.SubackGrantedQoS0 {
			return connector.Permanentf("the broker grants only QoS 0 for %q, which can lose messages", asked[i].Topic)
		}
	}
	return nil
}
