package mqtt

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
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
	settled bool // the broker has taken it, or never will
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

// publisher sends messages until the broker has answered for each. One goroutine calls
// publish and close. It asks for no session: it sends again by itself, which also works
// with a broker that has forgotten everything.
type publisher struct {
	endpoint endpoint
	hello    *packets.Connect
	retain   bool
	retrier  *connector.Retrier
	link     *link // nil while there is none
	lastID   uint16

	mu      sync.Mutex
	refused []operator.Reject
}

// publish returns once every message is settled.
func (p *publisher) publish(ctx context.Context, batches [][]outgoing) error {
	messages := slices.Concat(batches...)
	return p.retrier.Do(ctx, func(ctx context.Context) error {
		if p.link == nil {
			l, err := p.endpoint.dial(ctx, p.hello)
			if err != nil {
				return err
			}
			p.link = l
		}
		defer context.AfterFunc(ctx, p.link.abort)()
		err := p.exchange(messages)
		if err != nil {
			p.link.abort()
			p.link = nil
		}
		return err
	})
}

// exchange sends, in order, the messages that are not settled, and takes in the answers.
func (p *publisher) exchange(messages []outgoing) error {
	window, largest, limits := mostInFlight, largestPacket, p.link.granted.Properties
	if limits.ReceiveMaximum != nil {
		window = min(window, max(1, int(*limits.ReceiveMaximum)))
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
		case message.settled:
		case message.packetSize() > largest:
			p.refuse(message, fmt.Errorf("its packet has %d bytes, and the broker takes at most %d", message.packetSize(), largest))
		default:
			for p.lastID++; p.lastID == 0 || inFlight[p.lastID] != nil; {
				p.lastID++
			}
			inFlight[p.lastID] = message
			p.link.send(&packets.Publish{
				PacketID: p.lastID, QoS: 1, Retain: p.retain, Topic: message.topic, Payload: message.payload, Properties: &packets.Properties{},
			})
		}
	}
	return nil
}

func (p *publisher) takeAnswer(inFlight map[uint16]*outgoing) error {
	packet, err := p.link.receive()
	answer, ok := packet.(*packets.Puback)
	if !ok || inFlight[answer.PacketID] == nil {
		return err
	}
	message := inFlight[answer.PacketID]
	if code := reason(answer.ReasonCode); code.refuses() {
		err := code.errorOf(fmt.Sprintf("refused a message to %.200q", message.topic), answer.Properties)
		if code.remedy() != rejectMessage {
			return err
		}
		p.refuse(message, err)
	}
	message.settled = true
	delete(inFlight, answer.PacketID)
	p.retrier.Succeeded()
	return nil
}

func (p *publisher) refuse(message *outgoing, cause error) {
	message.settled = true
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refused = append(p.refused, operator.Reject{
		Reason: operator.Failed, Message: cause.Error(), Position: message.topic, Data: string(message.payload),
	})
}

// takeRefused returns the messages that were refused since the last call. Any goroutine may call it.
func (p *publisher) takeRefused() (refused []operator.Reject) {
	p.mu.Lock()
	defer p.mu.Unlock()
	refused, p.refused = p.refused, nil
	return refused
}

func (p *publisher) close(bool) error {
	if p.link != nil {
		p.link.leave(&packets.Properties{})
		p.link.awaitClose()
	}
	return nil
}
