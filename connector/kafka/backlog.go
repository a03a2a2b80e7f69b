package kafka

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/spill"
	"github.com/weirstream/weir/tuple"
)

// An epoch is sent in one transaction, and may be larger than memory. So once an outbox of changes
// is large, it gains segments with no messages. Each stands for the next row of a tape, which the
// writer reads on behalf of the sender.

var tapeSchema = tuple.MustSchema("messages: bytes")

// tapeRequest asks for the messages of a segment, by its place among the outbox's taped ones.
type tapeRequest struct {
	place    int64
	messages chan []byte
}

// taped is the writer's side of that.
type taped struct {
	tape     *spill.Tape
	outbox   *outbox
	requests chan tapeRequest
	watching bool
}

func isTaped(p segment) bool { return len(p.Messages) == 0 }

func (t *taped) add(messages []byte, count int) {
	row := tuple.NewBatch(tapeSchema)
	row.Columns[0].AppendBytes(messages)
	row.Len = 1
	t.tape.Append(row)
	t.outbox.add(nil, count)
}

// watch has a task answer requests, and drop what has been delivered, while the tape has rows. It accepts a nil receiver.
func (t *taped) watch(lifetime operator.Lifetime) error {
	if t == nil || t.watching || t.tape.Len() == 0 {
		return nil
	}
	t.watching = true
	_, err := lifetime.Schedule(operator.Schedule{Every: 2 * time.Millisecond, FixedDelay: true}, func(context.Context) error {
		select {
		case request := <-t.requests:
			t.answer(request)
		default:
			t.trim()
		}
		if t.watching = t.tape.Len() > 0; !t.watching {
			return io.EOF
		}
		return nil
	})
	return err
}

// answer can go by places, since the sender confirms nothing while it waits.
func (t *taped) answer(request tapeRequest) {
	if t.trim(); request.place < t.tape.Len() { // a request may have been given up
		request.messages <- slices.Clone(t.tape.Read(request.place, 1).Columns[0].BytesAt(0))
	}
}

func (t *taped) trim() {
	delivered := t.tape.Len()
	for p := range t.outbox.All() {
		if isTaped(p) {
			delivered--
		}
	}
	if delivered > 0 {
		t.tape.Drop(delivered)
	}
}

// fetch returns the messages of a taped segment.
func (s *sender) fetch(ctx context.Context, place int64) ([]byte, error) {
	request := tapeRequest{place, make(chan []byte, 1)}
	select {
	case s.requests <- request:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case messages := <-request.messages:
		return messages, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
