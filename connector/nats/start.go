package nats

import (
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Start is where a first run begins: [Earliest], [Latest], a sequence, or a time in the
// form of RFC 3339. The zero value is Earliest.
type Start string

// The starts that have names.
const (
	Earliest Start = "earliest"
	Latest   Start = "latest"
)

// delivery returns the start as a consumer's setting.
func (s Start) delivery() (jetstream.ConsumerConfig, error) {
	switch s {
	case "", Earliest:
		return jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverAllPolicy}, nil
	case Latest:
		return jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverNewPolicy}, nil
	}
	if sequence, err := strconv.ParseUint(string(s), 10, 63); err == nil && sequence > 0 {
		return from(sequence), nil
	}
	if at, err := time.Parse(time.RFC3339, string(s)); err == nil {
		return jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverByStartTimePolicy, OptStartTime: &at}, nil
	}
	return jetstream.ConsumerConfig{}, fmt.Errorf("%q is not earliest, latest, a sequence from 1 up, or a time such as 2026-01-31T09:00:00Z", s)
}

func from(sequence uint64) jetstream.ConsumerConfig {
	return jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: sequence}
}
