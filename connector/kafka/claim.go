package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
)

// claim tells a run without state that its pipeline has written to the topic before. It is
// the offset of a group that is named for the pipeline and the operator, with the name of
// the history of checkpoints as its metadata. Kafka deletes it with the topic.
//
// A user who may not use the group does without, which only at_least_once can.
type claim struct {
	group, topic string
	recovery     operator.Recovery
}

func newClaim(settings Write, info operator.Info) claim {
	return claim{settings.TransactionPrefix + "-" + connector.Identity(info), settings.Topic, info.Recovery()}
}

// check is for a writer that has no saved state.
func (c claim) check(ctx context.Context, admin *kadm.Client) error {
	if !c.recovery.Enabled || c.recovery.Fresh {
		return nil
	}
	offsets, err := admin.FetchOffsets(ctx, c.group)
	found, _ := offsets.Lookup(c.topic, 0)
	if err == nil {
		err = found.Err
	}
	if err != nil {
		return c.unlessDenied(err)
	}
	if found.Metadata != "" && found.Metadata != c.recovery.ID {
		return connector.Permanent(operator.EarlierOutput(fmt.Sprintf("an earlier run of this pipeline has written to the topic %s", c.topic)))
	}
	return nil
}

// record comes before the first message, and again before the brokers would let the offset expire.
func (c claim) record(ctx context.Context, admin *kadm.Client) error {
	if !c.recovery.Enabled {
		return nil
	}
	offsets := kadm.Offsets{}
	offsets.Add(kadm.Offset{Topic: c.topic, LeaderEpoch: noEpoch, Metadata: c.recovery.ID})
	return c.unlessDenied(admin.CommitAllOffsets(ctx, c.group, offsets))
}

func (c claim) unlessDenied(err error) error {
	if err == nil || errors.Is(err, kerr.GroupIDNotFound) ||
		errors.Is(err, kerr.GroupAuthorizationFailed) || errors.Is(err, kerr.TopicAuthorizationFailed) {
		return nil
	}
	return fmt.Errorf("the offset of the group %s: %w", c.group, err)
}
