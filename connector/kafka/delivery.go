package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// mostRefusals ends a delivery early, since each takes several requests to find.
const mostRefusals = 64

// delivery is the messages of an outbox's leading segments, and what became of them.
type delivery struct {
	segments int
	records  []*kgo.Record
	stored   []*kgo.Record
	refused  map[*kgo.Record]error
}

func newDelivery(segments int) *delivery {
	return &delivery{segments: segments, refused: map[*kgo.Record]error{}}
}

// isMessageFault reports whether a batch was refused for what is in it.
func isMessageFault(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge) || errors.Is(err, kerr.InvalidRecord)
}

// send produces some of the delivery's records. A broker refuses a whole batch, also one that
// only grew too large when it compressed that again. So what fails is sent again in halves,
// and only a message that fails alone counts as refused.
func (d *delivery) send(ctx context.Context, p *producer, records []*kgo.Record) error {
	if len(records) == 0 || len(d.refused) >= mostRefusals {
		return nil
	}
	var failed []*kgo.Record
	failures := p.produce(ctx, records)
	d.stored = slices.Grow(d.stored, len(records))
	for _, record := range records {
		switch err := failures[record]; {
		case err == nil:
			d.stored = append(d.stored, record)
		case !isMessageFault(err):
			return err
		case len(records) == 1:
			d.refused[record] = err
		default:
			failed = append(failed, record)
		}
	}
	for half := range slices.Chunk(failed, max(1, (len(failed)+1)/2)) {
		if err := d.send(ctx, p, half); err != nil {
			return err
		}
	}
	return nil
}

// settled says, for each message, whether it was stored or refused.
func (d *delivery) settled() []bool {
	stored := make(map[*kgo.Record]bool, len(d.stored))
	for _, record := range d.stored {
		stored[record] = true
	}
	settled := make([]bool, len(d.records))
	for i, record := range d.records {
		settled[i] = stored[record] || d.refused[record] != nil
	}
	return settled
}
