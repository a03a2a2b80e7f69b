package runtime

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/weirstream/weir/tuple"
)

// frameSize is the bytes of messages after which a frame takes no more.
const frameSize = 256 << 10

// laneID tells apart the queues that lead to one task.
type laneID struct{ Edge, Producer uint32 }

// destination is the queues that lead to one other task.
type destination struct {
	place  Place
	queues []*queue
}

// envelope is a message as it travels, before Length bytes of rows. Both ends are one
// binary, and none is ever stored, so its form is free to change.
type envelope struct {
	Lane               laneID
	Kind               messageKind
	Idle, Echo, Silent bool
	Chunk              uint64
	Watermark          int64
	Length             uint64
}

var envelopeSize = binary.Size(envelope{})

func (h *Host) laneOf(q *queue) laneID {
	return laneID{uint32(h.edges[q.edge]), uint32(q.producer.place.Partition)}
}

func (h *Host) findQueues() {
	h.inbound = map[laneID]*queue{}
	if in := h.task.inbox; in != nil {
		for _, l := range in.lanes {
			h.inbound[h.laneOf(l.queue)] = l.queue
		}
		in.starved = func() {
			if !h.starved.Swap(true) {
				h.signal()
			}
		}
	}
	places := map[Place]int{}
	for _, n := range h.task.nodes {
		for _, out := range n.outputs {
			for _, r := range out.routes {
				for _, q := range r.queues {
					at, known := places[q.consumer.place]
					if !known {
						at, h.outbound = len(h.outbound), append(h.outbound, destination{place: q.consumer.place})
					}
					places[q.consumer.place], h.outbound[at].queues = at, append(h.outbound[at].queues, q)
				}
			}
		}
	}
}

// Drain gives send one frame for each task that has messages waiting, and reports whether
// there were any. Buffer is memory to reuse.
func (h *Host) Drain(buffer *[]byte, send func(to Place, frame []byte) error) (sent bool, err error) {
	for i := range h.outbound {
		d, frame := &h.outbound[i], (*buffer)[:0]
		for _, q := range d.queues {
			frame = h.appendMessages(frame, q)
		}
		if *buffer = frame; len(frame) == 0 {
			continue
		}
		if sent, err = true, send(d.place, frame); err != nil {
			break
		}
	}
	return sent, err
}

func (h *Host) appendMessages(frame []byte, q *queue) []byte {
	for limit := len(frame) + frameSize; len(frame) < limit; {
		m, ok := q.pop(^uint64(0), true)
		if !ok {
			break
		}
		if m.kind == barrierMessage { // the cluster sends its own
			continue
		}
		start := len(frame)
		if frame = slices.Grow(frame, envelopeSize)[:start+envelopeSize]; m.kind == rowsMessage {
			frame = tuple.AppendBatch(frame, m.batch)
			frame, _ = binary.Append(frame, binary.LittleEndian, m.batch.Weights) // they have a fixed size
			frame = binary.LittleEndian.AppendUint64(frame, uint64(len(m.batch.Weights)))
			q.recycle(m.batch)
		}
		_, _ = binary.Encode(frame[start:], binary.LittleEndian, envelope{ // there is room
			h.laneOf(q), m.kind, m.idle, m.echo, m.silent, m.chunk, m.watermark, uint64(len(frame) - start - envelopeSize),
		})
	}
	return frame
}

var errStrayFrame = errors.New("a frame came that is not for this task")

// Deliver takes in a frame that another task's Drain gave. It never waits, so the
// cluster must hold back while WantsInput is false.
func (h *Host) Deliver(frame []byte) error {
	for len(frame) > 0 {
		var e envelope
		_, err := binary.Decode(frame, binary.LittleEndian, &e)
		q := h.inbound[e.Lane]
		if err != nil || q == nil || e.Length > uint64(len(frame)-envelopeSize) {
			return errStrayFrame
		}
		frame = frame[envelopeSize:]
		m := message{kind: e.Kind, idle: e.Idle, echo: e.Echo, silent: e.Silent, chunk: e.Chunk, watermark: e.Watermark}
		if m.kind == rowsMessage {
			if m.batch, err = decodeRows(frame[:e.Length], q.edge.To.Schema); err != nil {
				return err
			}
		}
		frame = frame[e.Length:]
		q.push(m, nil)
		h.starved.Store(false)
		q.producer.wakeConsumers()
	}
	h.signal()
	return nil
}

// decodeRows reads a batch, its weights, and how many those are.
func decodeRows(body []byte, schema *tuple.Schema) (*tuple.Batch, error) {
	end := len(body) - 8
	if end < 0 || binary.LittleEndian.Uint64(body[end:]) > uint64(end/8) {
		return nil, errStrayFrame
	}
	weights := make([]int64, binary.LittleEndian.Uint64(body[end:]))
	start := end - 8*len(weights)
	b, err := tuple.DecodeBatch(body[:start], schema)
	if err == nil {
		_, err = binary.Decode(body[start:end], binary.LittleEndian, weights)
		b.Weights = weights
	}
	return b, err
}

// WantsInput reports whether no queue is full, or the task waits for one that is empty.
// All its input comes one way, so it must then take more of the others' too.
func (h *Host) WantsInput() bool {
	for _, q := range h.inbound {
		if q.full() {
			return h.starved.Load()
		}
	}
	return true
}
