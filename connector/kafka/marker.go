package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/connector"
)

// marker says how far a writer's transactions have got. It is kept as the offset of a
// group of the writer's own, for the topic's first partition, since Kafka can commit
// that together with messages.
type marker struct {
	committed int64  // how many messages
	epoch     uint64 // of the run that set it
}

// readMarker returns nil if there is none. If settled, it waits for the outcome of a
// transaction that is ending.
func (p *producer) readMarker(ctx context.Context, settled bool) (found *marker, err error) {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group, request.RequireStable = p.id, settled
	request.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: p.topic, Partitions: []int32{0}}}
	err = whileSettling(ctx, func() error {
		response, err := request.RequestWith(ctx, p.client)
		if err != nil || response.ErrorCode == kerr.GroupIDNotFound.Code {
			return err
		}
		if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
			return err
		}
		for _, topic := range response.Topics {
			for _, offset := range topic.Partitions {
				if err := kerr.ErrorForCode(offset.ErrorCode); err != nil || offset.Offset < 0 {
					return err
				}
				if found, err = parseMarker(offset); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the offset of the group %s: %w", p.id, err)
	}
	return found, nil
}

func parseMarker(offset kmsg.OffsetFetchResponseTopicPartition) (*marker, error) {
	if offset.Metadata != nil {
		if epoch, err := strconv.ParseUint(*offset.Metadata, 10, 64); err == nil {
			return &marker{offset.Offset, epoch}, nil
		}
	}
	return nil, nil // someone else set the offset, so it says nothing
}

// stageMarker adds the marker to the open transaction, or opens one.
func (p *producer) stageMarker(ctx context.Context, m marker) error {
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.Group, add.ProducerID, add.ProducerEpoch = p.id, p.id, p.producerID, p.producerEpoch
	err := whileSettling(ctx, func() error {
		response, err := add.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	if err != nil {
		return fmt.Errorf("adding the group %s to the transaction: %w", p.id, err)
	}
	offset := kmsg.NewTxnOffsetCommitRequestTopicPartition()
	offset.Offset, offset.Metadata = m.committed, new(strconv.FormatUint(m.epoch, 10))
	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.Group, commit.ProducerID, commit.ProducerEpoch = p.id, p.id, p.producerID, p.producerEpoch
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: p.topic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{offset}}}
	err = whileSettling(ctx, func() error {
		response, err := commit.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return errors.New("the broker did not answer for it")
		}
		return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
	})
	if err != nil {
		return fmt.Errorf("setting the offset of the group %s: %w", p.id, err)
	}
	return nil
}

// commitAlone commits a marker without messages, a transaction that the client would not end.
func (p *producer) commitAlone(ctx context.Context, m marker) error {
	if err := p.stageMarker(ctx, m); err != nil {
		return err
	}
	end := kmsg.NewPtrEndTxnRequest()
	end.TransactionalID, end.ProducerID, end.ProducerEpoch, end.Commit = p.id, p.producerID, p.producerEpoch, true
	return whileSettling(ctx, func() error {
		response, err := end.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
}

// whileSettling repeats a request while the broker is still writing out the last transaction's end.
func whileSettling(ctx context.Context, request func() error) error {
	for {
		err := request()
		if !errors.Is(err, kerr.ConcurrentTransactions) && !errors.Is(err, kerr.UnstableOffsetCommit) {
			return err
		}
		if connector.Sleep(ctx, 20*time.Millisecond) != nil {
			return err
		}
	}
}
