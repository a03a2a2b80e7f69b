package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

const (
	surveyTimeout = 15 * time.Second
	noEpoch       = -1 // from brokers that are too old to number their leaders
)

// logBounds is what the brokers say of a partition's log.
type logBounds struct {
	topicID [16]byte
	first   int64 // the oldest offset that is kept
	stable  int64 // the first of an open transaction, or else the end
	end     int64
	start   int64 // where start_at points
	epoch   int32 // of the leader
}

// isSameTopic gives brokers that are too old for topic ids the benefit of the doubt.
func isSameTopic(a, b [16]byte) bool { return a == b || a == [16]byte{} || b == [16]byte{} }

// survey returns the bounds of every partition of the topics.
func survey(ctx context.Context, admin *kadm.Client, topics []string, start startTime) (map[address]logBounds, error) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	details, err := describeTopics(ctx, admin, topics...)
	if err != nil {
		return nil, err
	}
	// The bounds only rise, so asking in this order keeps first <= stable <= end.
	lists := []func(context.Context, ...string) (kadm.ListedOffsets, error){
		admin.ListStartOffsets, admin.ListCommittedOffsets, admin.ListEndOffsets,
	}
	if start >= 0 {
		lists = append(lists, func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error) {
			return admin.ListOffsetsAfterMilli(ctx, int64(start), topics...)
		})
	}
	offsets := map[address][]kadm.ListedOffset{}
	for _, list := range lists {
		listed, err := list(ctx, topics...)
		if err != nil {
			return nil, fmt.Errorf("listing offsets: %w", err)
		}
		for topic, detail := range details {
			for index := range detail.Partitions {
				at := address{topic, index}
				found, ok := listed.Lookup(topic, index)
				if found.Err != nil {
					return nil, fmt.Errorf("listing the offsets of %s: %w", at, found.Err)
				} else if !ok || found.Offset < 0 {
					return nil, fmt.Errorf("no broker gave the offsets of %s", at)
				}
				offsets[at] = append(offsets[at], found)
			}
		}
	}
	logs := make(map[address]logBounds, len(offsets))
	for at, found := range offsets {
		e := logBounds{topicID: details[at.topic].ID, first: found[0].Offset, stable: found[1].Offset, end: found[2].Offset, epoch: found[2].LeaderEpoch}
		switch start {
		case earliest:
			e.start = e.first
		case latest:
			e.start = e.stable
		default:
			e.start = found[3].Offset
		}
		logs[at] = e
	}
	return logs, nil
}

// describeTopics fails unless every one of the topics is there.
func describeTopics(ctx context.Context, admin *kadm.Client, topics ...string) (kadm.TopicDetails, error) {
	metadata, err := admin.Metadata(ctx, topics...)
	if err != nil {
		return nil, fmt.Errorf("asking the brokers for %v: %w", topics, err)
	}
	for _, topic := range topics {
		if detail := metadata.Topics[topic]; detail.Err != nil {
			return nil, fmt.Errorf("topic %s: %w", topic, detail.Err)
		} else if len(detail.Partitions) == 0 {
			return nil, fmt.Errorf("topic %s has no partitions", topic)
		}
	}
	return metadata.Topics, nil
}
