package kafka

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// progress is how far a writer has written its topic, by which it knows that topic again. It is
// part of the checkpoint format, and is never changed in place.
type progress struct {
	TopicID    string              // in hex; empty until the writer has been allowed to begin
	Partitions []partitionProgress // by index
}

// partitionProgress is how far a writer has written one partition.
type partitionProgress struct {
	End int64 // the offset after its last message
	// The log had reached Seen by the end of the leader epoch SeenIn.
	Seen   int64
	SeenIn int32
}

// changedError says that a topic no longer holds what was written to it.
type changedError string

func (e changedError) Error() string { return string(e) }

func cutBack(at address, written, end int64) error {
	return changedError(fmt.Sprintf("%s was written up to offset %d, but has since been cut back to %d, "+
		"as by an unclean election or a restore from a backup", at, written, end))
}

// extend adds messages that were just stored, which cannot lie before earlier ones.
func (p progress) extend(stored []*kgo.Record) (progress, error) {
	longer := progress{p.TopicID, slices.Clone(p.Partitions)}
	for _, record := range stored {
		index := int(record.Partition)
		if index < len(p.Partitions) && record.Offset >= 0 && record.Offset < p.Partitions[index].End {
			return p, cutBack(address{record.Topic, record.Partition}, p.Partitions[index].End, record.Offset)
		}
		for len(longer.Partitions) <= index {
			longer.Partitions = append(longer.Partitions, partitionProgress{})
		}
		longer.Partitions[index].End = max(longer.Partitions[index].End, record.Offset+1)
	}
	return longer, nil
}

// verify fails unless the topic still has what was written. It returns the progress with the leader epochs of now.
func (p progress) verify(ctx context.Context, admin *kadm.Client, topic string) (progress, error) {
	logs, err := survey(ctx, admin, []string{topic}, earliest)
	if err != nil {
		return p, err
	}
	id := logs[address{topic, 0}].topicID
	if saved, _ := hex.DecodeString(p.TopicID); len(saved) == len(id) && !isSameTopic([16]byte(saved), id) {
		return p, changedError(fmt.Sprintf("the topic %s has been deleted and created again, or is another cluster's, so it lacks what was written", topic))
	}
	seen := progress{hex.EncodeToString(id[:]), slices.Clone(p.Partitions)}
	for index, written := range p.Partitions {
		at := address{topic, int32(index)}
		if e, listed := logs[at]; !listed {
			return p, fmt.Errorf("the brokers do not list %s", at)
		} else if err := written.verify(ctx, admin, at, e); err != nil {
			return p, err
		}
		seen.Partitions[index].Seen, seen.Partitions[index].SeenIn = written.End, logs[at].epoch
	}
	return seen, nil
}

func (p partitionProgress) verify(ctx context.Context, admin *kadm.Client, at address, e logBounds) error {
	switch {
	case e.end < p.End:
		return cutBack(at, p.End, e.end)
	case p.Seen <= e.first || p.SeenIn == e.epoch || p.SeenIn == noEpoch || e.epoch == noEpoch:
		return nil
	case p.SeenIn > e.epoch:
		return changedError(fmt.Sprintf("%s has gone back from leader epoch %d to %d, as by a restore from a backup", at, p.SeenIn, e.epoch))
	}
	// Others may have filled the log again, so ask where the later leaders began (KIP-320).
	answers, err := admin.OffsetForLeaderEpoch(ctx, kadm.OffsetForLeaderEpochRequest{at.topic: {at.index: p.SeenIn}})
	answer, answered := answers[at.topic][at.index]
	if err == nil {
		err = answer.Err
	}
	if err != nil {
		return fmt.Errorf("asking where leader epoch %d of %s ended: %w", p.SeenIn, at, err)
	}
	if answered && answer.EndOffset >= 0 && answer.EndOffset < p.Seen {
		return cutBack(at, p.End, answer.EndOffset)
	}
	return nil
}
