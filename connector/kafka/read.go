package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/tuple/text"
)

// Read is the kafka_read operator.
type Read struct {
	Cluster
	Topics         []string         `weir:"topics,required" doc:"The topics to read, which must exist."`
	StartAt        string           `weir:"start_at" doc:"Where the first run starts: earliest (the default), latest or a timestamp. Later runs go on from their checkpoint, and partitions that are added start at their beginning."`
	Until          Until            `weir:"until" doc:"With end, reading stops where each partition ended when the first run began. By default it never stops."`
	Group          string           `weir:"group" doc:"A consumer group to which checkpointed offsets are committed, for tools that watch lag. It is never joined or read."`
	KeepTombstones bool             `weir:"keep_tombstones" doc:"Makes a row of each message that has no value, null but for its metadata. By default they are counted and passed over."`
	DiscoverEvery  time.Duration    `weir:"discover_every" doc:"How often to look for new partitions, measure the lag and commit to the group; by default 5s. A short max_delay or idle_timeout has it look more often."`
	Changes        source.Changes   `weir:"changes" doc:"Takes the messages for changes to a table: Debezium's events, upserts by a key, where a tombstone deletes, or a log with the column _change."`
	KeyFormat      connector.Format `weir:"key_format" doc:"Says that keys are avro, protobuf or json, with their schemas in the registry under TOPIC-key. The metadata key is then what a key holds."`
	connector.Decoding
}

// PayloadSettings names subjects after the first topic.
func (r Read) PayloadSettings() connector.Decoding {
	if len(r.Topics) > 0 {
		r.Topic = r.Topics[0]
	}
	return r.Decoding
}

// Until says where reading stops. The zero value means Never.
type Until string

// The places to stop.
const (
	Never Until = "never"
	End   Until = "end"
)

// Choices lists them, for package setting.
func (Until) Choices() []string { return []string{string(Never), string(End)} }

// Define implements [operator.Operator].
func (Read) Define() operator.Definition {
	return operator.Definition{
		Type: "kafka_read", Display: "Kafka source", Outputs: operator.Out(),
		Doc: "Reads the committed messages of Kafka topics. Metadata can name topic, partition, offset, timestamp, " +
			"key, key_bytes, headers, header.NAME, header_bytes.NAME and tombstone.",
	}
}

// Outline implements [source.Outliner].
func (r Read) Outline(tc *operator.Typecheck) source.Outline {
	return connector.Outline(tc, r.PayloadSettings(), r.messages(), r.supply())
}

// Sample implements [source.Sampler].
func (r Read) Sample() (operator.Operator, error) {
	r.Group, r.StartAt = "", ""
	return r, nil
}

// Typecheck implements [operator.Operator].
func (r Read) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	r.check(tc)
	r.Decoding = r.PayloadSettings()
	if r.Topics = slices.Compact(slices.Sorted(slices.Values(r.Topics))); len(r.Topics) == 0 {
		tc.Report("topics", errors.New("name at least one"))
	}
	for _, topic := range r.Topics {
		tc.Report("topics", checkTopic(topic))
	}
	start, err := parseStart(r.StartAt)
	tc.Report("start_at", err)
	checkChoice(tc, "until", string(cmp.Or(r.Until, Never)), r.Until.Choices())
	if r.Until == End && start == latest {
		tc.Report("until", errors.New("nothing lies between latest and the end"))
	}
	r.DiscoverEvery = cmp.Or(r.DiscoverEvery, 5*time.Second)
	connector.CheckNotNegative(tc, "discover_every", r.DiscoverEvery)
	if r.KeepTombstones && r.Changes.Form != "" {
		tc.Report("keep_tombstones", errors.New("with changes a tombstone is no row, so leave it out"))
	}
	r.KeepTombstones = r.KeepTombstones || r.Changes.Form == source.Upserts
	decodable := connector.CheckDecoding(tc, r.Decoding, r.messages())
	if tc.Failed() {
		return operator.Plan{}, tc.Err()
	}
	plan := decodable.Plan(r.supply())
	plan.Source.Parallel, plan.Source.ManySplits, plan.Source.Replays, plan.Source.Input = true, true, true, r.input()
	plan.Source.Extends = r.sharesTopicWith
	decodable.Qualify(&plan.Source)
	plan.Source.Independent, plan.Source.Confirms, plan.Datasets = true, true, r.datasets(false, r.Topics...)
	plan.New = func(_ context.Context, c operator.Context) (operator.Instance, error) {
		return newReader(c, r, start, decodable)
	}
	return plan, nil
}

func (r Read) messages() connector.Messages[*kgo.Record] {
	described := messages(r.Metadata)
	described.Key, described.KeyFormat = func(record *kgo.Record) []byte { return record.Key }, r.KeyFormat
	described.Changes, described.Describe = r.Changes, func(record *kgo.Record) source.Message {
		micros, _ := timeOf(record)
		return source.Message{Key: record.Key, Time: micros, IsTombstone: record.Value == nil}
	}
	return described
}

const inputPrefix, finiteSuffix = "the Kafka topics ", " until their end"

func (r Read) input() string {
	if r.Until == End {
		return inputPrefix + strings.Join(r.Topics, ", ") + finiteSuffix
	}
	return inputPrefix + strings.Join(r.Topics, ", ")
}

func (r Read) sharesTopicWith(saved string, _ []string) bool {
	topics, finite := strings.CutSuffix(strings.TrimPrefix(saved, inputPrefix), finiteSuffix)
	return finite == (r.Until == End) && slices.ContainsFunc(strings.Split(topics, ", "), r.reads)
}

func (r Read) reads(topic string) bool { return slices.Contains(r.Topics, topic) }

func (r Read) supply() source.Supply {
	if r.Until == End {
		return source.Stored
	}
	return source.Endless
}

// startTime is milliseconds since 1970, or one of the protocol's special values.
type startTime int64

const (
	latest   startTime = -1
	earliest startTime = -2
)

func parseStart(start string) (startTime, error) {
	switch start {
	case "", "earliest":
		return earliest, nil
	case "latest":
		return latest, nil
	}
	micros, ok := text.ParseTimestamp([]byte(start), time.UTC)
	if !ok {
		return earliest, fmt.Errorf("%q is not earliest, latest or a timestamp such as 2026-01-31T08:00:00Z", start)
	}
	return startTime(max(0, micros+999) / 1000), nil
}
