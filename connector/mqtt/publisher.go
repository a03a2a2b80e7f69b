package mqtt

import (
	"context"
	"errors"
	"fmt"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weirstream/weir/connector"
)

const (
	mostInFlight = 4096
	// largestPacket is MQTT's own limit: a type, four bytes of length, and the most that those can count.
	largestPacket = 1 + 4 + 1<<28 - 1
)

// outgoing is a row's message.
type outgoing struct {
	topic   string
	payload []byte
	taken   bool  // by the broker
	fault   error // why it never will be
}

// packetSize returns the size of its packet, which has a packet id and no properties.
func (m outgoing) packetSize() int {
	body := 2 + len(m.topic) + 2 + 1 + len(m.payload)
	size := 2 + body
	for ; body >= 1<<7; body >>= 7 {
		size++
	}
	return size
}

// publisher sends messages until the broker has answered for each. One goroutine uses
// it. It asks for no session: it sends again by itself, which also works
// with a broker that has forgotten everything.
type publisher struct {
	endpoint endpoint
	hello    *packets.Connect
	retain   bool
	retrier  *connector.Retrier
	conn     *connection // nil while there is none
	lastID   uint16
	// singly sends one message at a time, to find the one for which the broker hangs up.
	singly bool
}

// publishAll returns once every message is taken or has a fault.
func (p *publisher) publishAll(ctx context.Context, batches [][]outgoing) error {
	for _, messages := range batches {
		if err := p.publish(ctx, messages); err != nil {
			return err
		}
	}
	return nil
}

func (p *publisher) publish(ctx context.Context, messages []outgoing) error {
	p.singly = false
	return p.retrier.Do(ctx, func(ctx context.Context) error {
		if p.conn == nil {
			conn, err := p.endpoint.dial(ctx, p.hello)
			if err != nil {
				return err
			}
			p.conn = conn
		}
		defer context.AfterFunc(ctx, p.conn.abort)()
		err := p.exchange(messages)
		if err != nil {
			p.conn.abort()
			p.conn = nil
		}
		return err
	})
}

// exchange sends, in order, the messages that have no answer yet, and takes in the answers.
func (p *publisher) exchange(messages []outgoing) error {
	window, largest, limits := mostInFlight, largestPacket, p.conn.granted.Properties
	if limits.ReceiveMaximum != nil {
		window = min(window, max(1, int(*limits.ReceiveMaximum)))
	}
	if p.singly {
		window = 1
	}
	if limits.MaximumPacketSize != nil {
		largest = int(min(*limits.MaximumPacketSize, largestPacket))
	}
	if p.retain && limits.RetainAvailable != nil && *limits.RetainAvailable == 0 {
		return reason(packets.DisconnectRetainNotSupported).errorOf("does not allow retain", nil)
	}
	inFlight := map[uint16]*outgoing{}
	for next := 0; next < len(messages) || len(inFlight) > 0; {
		if next == len(messages) || len(inFlight) == window {
			if err := p.takeAnswer(inFlight); err != nil {
				return err
			}
			continue
		}
		message := &messages[next]
		switch next++; {
		case message.taken || message.fault != nil:
		case message.packetSize() > largest:
			message.fault = fmt.Errorf("its packet has %d bytes, and the broker takes at most %d", message.packetSize(), largest)
		default:
			for p.lastID++; p.lastID == 0 || inFlight[p.lastID] != nil; {
				p.lastID++
			}
			inFlight[p.lastID] = message
			p.conn.send(&packets.Publish{
				PacketID: p.lastID, QoS: 1, Retain: p.retain, Topic: message.topic, Payload: message.payload, Properties: &packets.Properties{},
			})
		}
	}
	return nil
}

func (p *publisher) takeAnswer(inFlight map[uint16]*outgoing) error {
	packet, err := p.conn.receive()
	if goodbye, ok := errors.AsType[refusal](err); ok && goodbye.code.remedy() == rejectMessage {
		return p.blame(inFlight, goodbye)
	}
	answer, ok := packet.(*packets.Puback)
	if !ok || inFlight[answer.PacketID] == nil {
		return err
	}
	message := inFlight[answer.PacketID]
	if code := reason(answer.ReasonCode); code.refuses() {
		err := code.errorOf(fmt.Sprintf("refused a message to %.200q", message.topic), answer.Properties)
		if code == packets.PubackNotAuthorized {
			return fmt.Errorf("%w; permit that topic, or have topic_from give null in its place, which rejects the row", err)
		} else if code.remedy() != rejectMessage {
			return err
		}
		message.fault = err
	}
	message.taken = message.fault == nil
	delete(inFlight, answer.PacketID)
	p.retrier.Succeeded()
	return nil
}

// blame follows a goodbye for some message's fault. Its error has the publisher connect again.
func (p *publisher) blame(inFlight map[uint16]*outgoing, goodbye refusal) error {
	if p.singly = true; len(inFlight) == 1 {
		for _, message := range inFlight {
			message.fault = goodbye
		}
		p.retrier.Succeeded()
	}
	return goodbye
}

func (p *publisher) close(bool) error {
	if p.conn != nil {
		p.conn.leave(&packets.Properties{})
		p.conn.awaitClose()
	}
	return nil
}
