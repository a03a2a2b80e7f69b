package kafka_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/connector/connectortest"
	"github.com/weirstream/weir/internal/kafkatest"
	"github.com/weirstream/weir/operator"
)

const fetches = kmsg.Fetch

// refuse answers a kind of request with an error that asks for another try, until it is removed.
func refuse(s *kafkatest.Server, key kmsg.Key, partitions ...int32) *kfake.FaultHandle {
	cause := kerr.ConcurrentTransactions
	if key == fetches {
		cause = kerr.OffsetNotAvailable
	}
	return s.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Partitions: partitions, Err: cause, Count: -1})
}

func hasOpenTransaction(s *kafkatest.Server) bool {
	info := s.Cluster.PartitionInfo("out", 0)
	return info.LastStableOffset < info.HighWatermark
}

func transactionalID(t *testing.T, s *kafkatest.Server) string {
	t.Helper()
	listed, err := s.Admin().ListTransactions(t.Context(), nil, nil)
	must(t, err)
	return listed.TransactionalIDs()[0]
}

// killBeforeCommit leaves 0 committed, and some of 1 to 9 in a checkpoint and in an open transaction.
func killBeforeCommit(t *testing.T, s *kafkatest.Server, p *connectortest.Pipeline) {
	t.Helper()
	kill := p.Spawn()
	s.Put("in", 0, "0")
	expectOutput(t, s, "0")
	id := transactionalID(t, s)
	described, err := s.Admin().DescribeTransactions(t.Context(), id)
	must(t, err)
	// This producer is refused for good, since its last request may be served after its death.
	commits := s.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.ConcurrentTransactions, Count: -1, When: func(r kmsg.Request) bool {
		end, ok := r.(*kmsg.EndTxnRequest)
		return ok && end.ProducerEpoch == described[id].ProducerEpoch
	}})
	s.Put("in", 0, numbers(1, 10)...)
	connectortest.Await(t, "a commit", func() bool { return commits.Hits() > 0 })
	kill()
}

func TestRowsOfAnExpiredTransactionAreSentAgain(t *testing.T) {
	s := serve(t, 1)
	p := relay(t, s, "", "transaction_timeout: 2s")
	killBeforeCommit(t, s, p)
	connectortest.Await(t, "the transaction to expire", func() bool { return !hasOpenTransaction(s) })
	job := p.Start()
	expectOutput(t, s, numbers(0, 10)...)
	stop(t, job)
	expectOutput(t, s, numbers(0, 10)...)
}

func TestResumingEndsAnOpenTransactionAtOnce(t *testing.T) {
	s := serve(t, 1)
	p := relay(t, s, "", "transaction_timeout: 10m")
	killBeforeCommit(t, s, p)
	if !hasOpenTransaction(s) {
		t.Fatal("the kill left no transaction open")
	}
	p.Config.Parallelism = 3
	p.Start()
	expectOutput(t, s, numbers(0, 10)...)
}

func TestALostMarkerFailsTheRun(t *testing.T) {
	s := serve(t, 1)
	p := relay(t, s, "", "")
	killBeforeCommit(t, s, p)
	_, err := s.Admin().DeleteGroup(t.Context(), transactionalID(t, s))
	must(t, err)
	_ = expectFailure(t, p, "has expired or was deleted", "guarantee: at_least_once")

	advised := relay(t, s, "", "guarantee: at_least_once")
	advised.Config.State = p.Config.State
	advised.Start()
	expectOutput(t, s, numbers(0, 10)...)
}

// A stop's checkpoint holds the rows that are committed after it, as does that of a kill after a commit.
func TestCommittedRowsOfACheckpointAreNotSentAgain(t *testing.T) {
	s := serve(t, 1)
	p := relay(t, s, "", "")
	p.Config.CheckpointInterval = time.Hour
	for _, end := range []int{5, 10} {
		s.Put("in", 0, numbers(end-5, end)...)
		job := p.Start()
		connectortest.Await(t, "the rows", func() bool { return statusOf(job, "sink").RowsIn == int64(end) })
		if got := output(s); len(got) != end-5 || hasOpenTransaction(s) {
			t.Fatalf("rows were sent before their checkpoint: %q", got)
		}
		stop(t, job)
		expectOutput(t, s, numbers(0, end)...)
	}
}

func TestACommitWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	s := serve(t, 1)
	s.Put("in", 0, "0")
	job := relay(t, s, "", "").Start()
	expectOutput(t, s, "0")
	// With this error the server commits all the same.
	s.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.RequestTimedOut})
	takeovers := s.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, Observe: true, Count: -1})
	s.Put("in", 0, "1")
	connectortest.Await(t, "a new producer", func() bool { return takeovers.Hits() > 0 })
	s.Put("in", 0, "2")
	expectOutput(t, s, numbers(0, 3)...)
	stop(t, job)
	expectOutput(t, s, numbers(0, 3)...)
}

func TestAFencedProducerRepeatsNothing(t *testing.T) {
	s := serve(t, 1)
	s.Put("in", 0, "0")
	job := relay(t, s, "", "").Start()
	expectOutput(t, s, "0")
	commits := refuse(s, kmsg.EndTxn)
	s.Put("in", 0, numbers(1, 10)...)
	connectortest.Await(t, "a commit", func() bool { return commits.Hits() > 0 })
	_, _, err := s.Client(kgo.TransactionalID(transactionalID(t, s))).ProducerID(t.Context())
	must(t, err)
	commits.Remove()
	expectOutput(t, s, numbers(0, 10)...)
	stop(t, job)
	expectOutput(t, s, numbers(0, 10)...)
}

// The first run goes on with a store of its own, as a frozen one does that has yet to find its lease gone.
func TestAReplacedRunIsFenced(t *testing.T) {
	s := serve(t, 1)
	s.Put("in", 0, "0")
	first, second := relay(t, s, "", ""), relay(t, s, "", "")
	first.Config.Lease, second.Config.Standby = time.Second, true
	zombie := first.Start()
	s.Put("in", 0, "1")
	expectOutput(t, s, "0", "1")
	must(t, zombie.Suspend(t.Context(), "source"))
	must(t, zombie.Checkpoint(t.Context(), ""))
	connectortest.Await(t, "a whole copy of the state", func() bool { // the run may delete a file meanwhile
		copied := filepath.Join(second.Folder, "state")
		return os.RemoveAll(copied) == nil && os.CopyFS(copied, os.DirFS(filepath.Join(first.Folder, "state"))) == nil
	})
	successor := second.Start()
	connectortest.Await(t, "the source to resume", func() bool {
		return successor.Resume(t.Context(), "source") == nil && statusOf(successor, "source").State == operator.Started
	})
	s.Put("in", 0, "2")
	expectOutput(t, s, "0", "1", "2")

	must(t, zombie.Resume(t.Context(), "source"))
	expectError(t, outcome(t, zombie), "a later run of this pipeline has taken over")
	s.Put("in", 0, "3")
	expectOutput(t, s, numbers(0, 4)...)
}

func TestAnOlderCheckpointIsRefusedUntilItsStateIsDropped(t *testing.T) {
	s := serve(t, 1)
	p := relay(t, s, "", "")
	s.Put("in", 0, "0")
	job := p.Start()
	expectOutput(t, s, "0")
	must(t, job.Checkpoint(t.Context(), "early"))
	s.Put("in", 0, "1", "2")
	expectOutput(t, s, "0", "1", "2")
	stop(t, job)
	p.Config.From = "early"
	_ = expectFailure(t, p, "out holds 2 messages from after this checkpoint")
	p.Config.DropState = []string{"sink"}
	p.Start()
	expectOutput(t, s, "0", "1", "2", "1", "2")
}

func TestCommandsAnswerWhileTheServerIsDown(t *testing.T) {
	t.Parallel()
	for _, guarantee := range []string{"exactly_once", "at_least_once"} {
		t.Run(guarantee, func(t *testing.T) {
			s := serve(t, 1)
			p := relay(t, s, "", "guarantee: "+guarantee)
			s.Put("in", 0, "0")
			job := p.Start()
			expectOutput(t, s, "0")
			must(t, job.Suspend(t.Context(), "sink"))
			s.Put("in", 0, "1")
			connectortest.Await(t, "the row to be read", func() bool { return statusOf(job, "source").RowsOut == 2 })
			s.Stop()
			must(t, job.Resume(t.Context(), "sink"))
			connectortest.Await(t, "the outage to be logged", func() bool { return strings.Contains(p.Log(), "out of reach") })
			must(t, job.Suspend(t.Context(), "source"))
			must(t, job.Resume(t.Context(), "source"))
			must(t, job.Restart(t.Context(), "source", weir.RestartOptions{}))
			must(t, job.Restart(t.Context(), "sink", weir.RestartOptions{}))
			stop(t, job)
			s.Start()
			p.Start()
			expectOutput(t, s, "0", "1")
		})
	}
}

func TestTopicsAreAddedAndRemovedWithoutLosingPositions(t *testing.T) {
	t.Parallel()
	s := kafkatest.New(t, kafkatest.Config{Topics: map[string]int32{"in": 2, "more": 2, "out": 1}})
	reading := func(topics string) string {
		return `operators:
  source: {type: kafka_read, brokers: ["` + s.Address + `"], topics: ` + topics + `, format: lines, start_at: latest}
  sink: {type: kafka_write, from: source, brokers: ["` + s.Address + `"], topic: out, format: raw, columns: [line]}
`
	}
	p := connectortest.NewPipeline(t, reading("[in]"))
	run := func(topics string, partitions int64, topic string, want ...string) {
		p.Edit(reading(topics))
		job := p.Start()
		connectortest.Await(t, "the partitions", func() bool { return statusOf(job, "source").Gauges["partitions"] == partitions })
		s.Put(topic, 1, want[len(want)-1])
		connectortest.Await(t, "the rows", func() bool { return len(output(s)) >= len(want) })
		stop(t, job)
		if got := slices.Sorted(slices.Values(output(s))); !slices.Equal(got, want) {
			t.Fatalf("reading %s gave %q", topics, got)
		}
	}
	s.Put("more", 0, "before its start")
	run("[in]", 2, "in", "1")
	s.Put("in", 0, "2")
	run("[in, more]", 4, "more", "1", "2", "3")
	s.Put("in", 0, "5")
	run("[more]", 2, "more", "1", "2", "3", "4")
	run("[in, more]", 4, "in", "1", "2", "3", "4", "5", "6")
	p.Edit(reading("[out]"))
	_ = expectFailure(t, p, "its saved state would be lost")
}
