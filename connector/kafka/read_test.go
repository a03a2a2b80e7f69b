package kafka_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/connector/connectortest"
	"github.com/weirstream/weir/internal/kafkatest"
)

func awaitReading(t *testing.T, job *weir.Job, partitions int64) {
	t.Helper()
	connectortest.Await(t, "the partitions to be read", func() bool { return statusOf(job, "source").Gauges["partitions"] == partitions })
}

func addPartition(t *testing.T, s *kafkatest.Server, index int32, value string) {
	t.Helper()
	_, err := s.Admin().UpdatePartitions(t.Context(), int(index)+1, "in")
	must(t, err)
	client := s.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "in", Partition: index, Value: []byte(value)}).FirstErr())
}

func TestStartCountsOnceAndNewPartitionsStartAtTheirBeginning(t *testing.T) {
	s := serve(t, 2)
	s.Put("in", 0, "old")
	s.Put("in", 1, "old")
	p := relay(t, s, "start_at: latest", "")
	p.Config.Parallelism, p.Config.CheckpointInterval = 3, time.Hour // only the source's own request saves the start
	job := p.Start()
	awaitReading(t, job, 2)
	must(t, job.Shutdown(t.Context(), weir.Whole))
	<-job.Done()

	s.Put("in", 0, "while down")
	addPartition(t, s, 2, "added while down")
	p.Config.Parallelism, p.Config.CheckpointInterval = 2, 50*time.Millisecond
	job = p.Start()
	awaitReading(t, job, 3)
	addPartition(t, s, 3, "added while up")
	expectOutput(t, s, "while down", "added while down", "added while up")
}

func TestACheckpointBetweenTwoReadersStartsSkipsNothing(t *testing.T) {
	s := serve(t, 2)
	s.Put("in", 0, "old")
	s.Put("in", 1, "old")
	// A survey ends by asking for the ends, uncommitted messages included. Only one gets that answer.
	var first *kmsg.ListOffsetsRequest
	late := s.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.OffsetNotAvailable, Count: -1, When: func(r kmsg.Request) bool {
		list, ok := r.(*kmsg.ListOffsetsRequest)
		if !ok || list.Topics[0].Topic != "in" || list.IsolationLevel != 0 || list.Topics[0].Partitions[0].Timestamp != -1 {
			return false
		}
		if first == nil {
			first = list
		}
		return list != first
	}})
	p := relay(t, s, "start_at: latest", "")
	job := p.Start()
	awaitReading(t, job, 1)
	must(t, job.Shutdown(t.Context(), weir.Whole))
	<-job.Done()
	late.Remove()
	s.Put("in", 0, "0")
	s.Put("in", 1, "1")
	p.Start()
	expectOutput(t, s, "0", "1")
}

func TestStartAtATimestamp(t *testing.T) {
	s := serve(t, 2)
	noon := time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)
	for i, value := range numbers(0, 4) {
		s.Produce(&kgo.Record{Topic: "in", Value: []byte(value), Timestamp: noon.Add(time.Duration(i) * time.Hour)})
	}
	s.Produce(&kgo.Record{Topic: "in", Partition: 1, Value: []byte("old"), Timestamp: noon})
	must(t, outcome(t, relay(t, s, "start_at: '2026-01-31T14:00:00Z', until: end", "").Start()))
	expectOutput(t, s, "2", "3")
}

func TestGapsFailAndAreNamed(t *testing.T) {
	t.Parallel()
	recreate := func(t *testing.T, s *kafkatest.Server) {
		must(t, s.Cluster.DeleteTopic("in"))
		must(t, s.Cluster.CreateTopic("in", 1, nil))
		client := s.Client()
		for _, value := range numbers(100, 110) {
			must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "in", Value: []byte(value)}).FirstErr())
		}
	}
	expire := func(t *testing.T, s *kafkatest.Server) {
		s.Put("in", 0, numbers(5, 12)...)
		must(t, s.Cluster.DeleteRecords("in", 0, 9))
	}
	const expired, recreated = "in/0 is to be read from offset 5, but the oldest that is kept is 9: offsets 5 to 8", "deleted and created again"
	begin := func(t *testing.T) (*kafkatest.Server, *connectortest.Pipeline, *weir.Job) {
		s := serve(t, 1)
		s.Put("in", 0, numbers(0, 5)...)
		p := relay(t, s, "", "")
		job := p.Start()
		expectOutput(t, s, numbers(0, 5)...)
		return s, p, job
	}
	t.Run("expired while down", func(t *testing.T) {
		s, p, job := begin(t)
		stop(t, job)
		expire(t, s)
		_ = expectFailure(t, p, expired, "--drop-state")
		p.Config.DropState = []string{"source"}
		p.Start()
		expectOutput(t, s, append(numbers(0, 5), numbers(9, 12)...)...)
	})
	t.Run("expired while up", func(t *testing.T) {
		s, _, job := begin(t)
		release := refuse(s, fetches)
		connectortest.Await(t, "a fetch to be refused", func() bool { return release.Hits() > 0 })
		expire(t, s)
		release.Remove()
		expectError(t, outcome(t, job), expired)
	})
	t.Run("recreated while down", func(t *testing.T) {
		s, p, job := begin(t)
		stop(t, job)
		recreate(t, s)
		_ = expectFailure(t, p, "in/0 was read up to offset 5", recreated)
	})
	t.Run("recreated while up", func(t *testing.T) {
		s, _, job := begin(t)
		recreate(t, s)
		expectError(t, outcome(t, job), "in/0 was read up to offset 5", recreated)
	})
}

func TestOnlyCommittedMessagesAreRead(t *testing.T) {
	s := serve(t, 1)
	client := s.Client(kgo.TransactionalID("other"))
	open := func(value string) {
		must(t, client.BeginTransaction())
		must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "in", Value: []byte(value)}).FirstErr())
	}
	open("committed")
	must(t, client.EndTransaction(t.Context(), kgo.TryCommit))
	open("aborted")
	must(t, client.EndTransaction(t.Context(), kgo.TryAbort))
	open("open")
	p := relay(t, s, "until: end", "")
	p.Config.State = nil
	must(t, outcome(t, p.Start()))
	expectOutput(t, s, "committed")
}

func TestMetadataAndTombstones(t *testing.T) {
	s := serve(t, 2)
	at := time.Date(2026, 1, 31, 12, 0, 0, 5e6, time.UTC)
	headers := []kgo.RecordHeader{{Key: "a", Value: []byte("1")}, {Key: "a", Value: []byte("2")}, {Key: "b"}}
	s.Produce(&kgo.Record{Topic: "in", Partition: 1, Key: []byte("k"), Value: []byte(`{"n":1}`), Timestamp: at, Headers: headers},
		&kgo.Record{Topic: "in", Partition: 1, Key: []byte("gone"), Timestamp: at})
	want := []string{
		`{"n":1,"a":"2","dead":false,"h":{"a":"2","b":null},"k":"k","o":0,"p":1,"t":"in","ts":"2026-01-31T12:00:00.005Z"}`,
		`{"n":null,"a":null,"dead":true,"h":{},"k":"gone","o":1,"p":1,"t":"in","ts":"2026-01-31T12:00:00.005Z"}`,
	}
	for keep, want := range map[bool][]string{false: want[:1], true: want} {
		p := connectortest.NewPipeline(t, fmt.Sprintf(`operators:
  source:
    type: kafka_read
    brokers: [%q]
    topics: [in]
    until: end
    schema: "n: int"
    keep_tombstones: %v
    metadata: {a: header.a, dead: tombstone, h: headers, k: key, o: offset, p: partition, t: topic, ts: timestamp}
  sink: {type: write, from: source, path: "${here}/out.jsonl"}
`, s.Address, keep))
		must(t, outcome(t, p.Start()))
		if got := p.Lines("out.jsonl"); !slices.Equal(got, want) {
			t.Errorf("with keep_tombstones: %v, got %s", keep, got)
		}
	}
}

func TestTheGroupGetsOnlySafeOffsets(t *testing.T) {
	s := serve(t, 1)
	committed := func() int64 {
		offsets, _ := s.Admin().FetchOffsets(t.Context(), "watchers")
		offset, _ := offsets.Lookup("in", 0)
		return offset.At
	}
	s.Put("in", 0, numbers(0, 7)...)
	p := relay(t, s, "group: watchers", "guarantee: at_least_once")
	p.Config.CheckpointInterval = time.Hour
	job := p.Start()
	expectOutput(t, s, numbers(0, 7)...)
	must(t, job.Shutdown(t.Context(), weir.Whole))
	<-job.Done()
	if at := committed(); at != 0 {
		t.Fatalf("offset %d was committed before a checkpoint held it", at)
	}
	job = p.Start()
	connectortest.Await(t, "the rows to be read again", func() bool { return len(output(s)) == 14 })
	must(t, job.Checkpoint(t.Context(), ""))
	connectortest.Await(t, "the group's offset", func() bool { return committed() == 7 })
}

func TestASampleLeavesTheGroupAlone(t *testing.T) {
	s := serve(t, 1)
	s.Put("in", 0, `{"id": 0, "text": ""}`)
	connectortest.NewPipeline(t, fmt.Sprintf(`operators:
  source: {type: kafka_read, brokers: [%q], topics: [in], schema: "id: int, text: string", group: watchers}`, s.Address)).Sample(1)
	if offsets, _ := s.Admin().FetchOffsets(t.Context(), "watchers"); len(offsets) > 0 {
		t.Errorf("the group has the offsets %v", offsets)
	}
}

// One partition cannot be fetched for longer than idle_timeout. The other must wait for it, and no row may be late.
func TestAPartitionThatIsAheadWaitsForTheSlowest(t *testing.T) {
	s := serve(t, 2)
	const count = 100_000
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Topic: "in", Value: []byte("x"), Timestamp: time.UnixMilli(int64(1000 + i))}
	}
	s.Produce(append(records, &kgo.Record{Topic: "in", Partition: 1, Value: []byte("slow"), Timestamp: time.UnixMilli(1000)})...)
	stuck := refuse(s, fetches, 1)
	p := connectortest.NewPipeline(t, fmt.Sprintf(`operators:
  source:
    {type: kafka_read, brokers: [%q], topics: [in], format: lines, metadata: {ts: timestamp}, event_time: ts, max_delay: 0s, idle_timeout: 1s}
  windows: {type: aggregate, from: source, window: {tumble: 1s}, select: {n: count(*)}}
  sink: {type: kafka_write, from: windows, brokers: [%[1]q], topic: out}
`, s.Address))
	p.Config.Parallelism = 1
	job := p.Start()
	connectortest.Await(t, "a pause", func() bool { return statusOf(job, "source").Counters["pauses"] > 0 })
	time.Sleep(1500 * time.Millisecond) // past idle_timeout
	if source := statusOf(job, "source"); source.RowsOut >= count || source.Watermark != nil {
		t.Fatalf("%d rows were read, and the watermark is %v", source.RowsOut, source.Watermark)
	}
	stuck.Remove()
	connectortest.Await(t, "every row", func() bool { return statusOf(job, "windows").RowsIn == count+1 })
	if rejected := job.Status().Rejected; rejected > 0 {
		t.Errorf("%d rows were late", rejected)
	}
}
