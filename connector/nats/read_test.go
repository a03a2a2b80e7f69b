package nats_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	natsio "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/connector/connectortest"
)

// awaitFetch waits until the source has settled its place, and asks for messages.
func (b *broker) awaitFetch(job *weir.Job) {
	await(b.t, job, "a fetch", func() bool {
		for _, consumer := range b.consumers() {
			if consumer.NumWaiting > 0 {
				return true
			}
		}
		return false
	})
}

func (b *broker) consumers() (consumers []*jetstream.ConsumerInfo) {
	stream, err := b.js.Stream(b.t.Context(), "IN")
	must(b.t, err)
	for consumer := range stream.ListConsumers(b.t.Context()).Info() {
		consumers = append(consumers, consumer)
	}
	return consumers
}

func (b *broker) discardBefore(sequence uint64) {
	must(b.t, b.stream(jetstream.StreamConfig{Name: "IN"}).Purge(b.t.Context(), jetstream.WithPurgeSequence(sequence)))
}

func TestMetadata(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.publish("in.other", `{"id":1}`)
	_, err := b.js.PublishMsg(t.Context(), &natsio.Msg{Subject: "in.a.b", Data: []byte(`{"id":2}`), Header: natsio.Header{"Via": {"x", `"y"`}}})
	must(t, err)
	stored, err := b.stream(jetstream.StreamConfig{Name: "IN"}).GetMsg(t.Context(), 2)
	must(t, err)
	p := pipe(t, b.source(fmt.Sprintf(`subjects: [in.a.*], metadata: {h: headers, n: sequence, s: subject, t: timestamp}, where: "epoch_us(t) = %d"`,
		stored.Time.UnixMicro())), toFile)
	await(t, p.Start(), "a row", func() bool { return len(output(p)()) > 0 })
	if got, want := output(p)()[0], `{"id":2,"h":{"Via":"x, \"y\""},"n":2,"s":"in.a.b","t":`; !strings.HasPrefix(got, want) {
		t.Errorf("got %s, want %s…", got, want)
	}
}

func TestStartCountsOnTheFirstRunOnly(t *testing.T) {
	t.Parallel()
	for start, first := range map[string]int{"earliest": 2, "latest": 5, "4": 4, "a time": 3} {
		t.Run(start, func(t *testing.T) {
			t.Parallel()
			b := newBroker(t)
			b.publish("in.rows", numbered(1, 2)...)
			if start == "a time" {
				start = time.Now().Format(time.RFC3339Nano)
			}
			b.publish("in.rows", numbered(3, 4)...)
			b.discardBefore(2)
			p := pipe(t, b.source(fmt.Sprintf("start_at: %q", start)), toFile)
			job := p.Start()
			b.awaitFetch(job)
			stop(t, job)
			b.publish("in.rows", numbered(5, 6)...)
			expect(t, p.Start(), output(p), numbered(first, 6))
		})
	}
}

func TestTheResolvedStartIsSavedAtOnce(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.publish("in.rows", numbered(1, 2)...)
	p := pipe(t, b.source("start_at: latest"), toFile)
	p.Config.CheckpointInterval = time.Hour
	job := p.Start()
	await(t, job, "a checkpoint", func() bool { return job.Status().Checkpoint.Number > 0 })
	must(t, job.Shutdown(t.Context(), weir.Whole))
	<-job.Done()
	b.publish("in.rows", numbered(3, 3)...)
	p.Config.CheckpointInterval = 50 * time.Millisecond
	expect(t, p.Start(), output(p), numbered(3, 3))
}

func TestAGapIsNamed(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		change func(*broker)
		want   string
	}{
		"retention has passed": {func(b *broker) {
			b.publish("in.rows", numbered(5, 9)...)
			b.discardBefore(9)
		}, "discarded sequences 5 to 8 before they were read"},
		"made anew": {func(b *broker) {
			must(b.t, b.js.DeleteStream(b.t.Context(), "IN"))
			b.stream(jetstream.StreamConfig{Name: "IN"})
			b.publish("in.rows", numbered(1, 9)...)
		}, "whatever the earlier one held from sequence 5 on is lost"},
		"deleted": {func(b *broker) { must(b.t, b.js.DeleteStream(b.t.Context(), "IN")) }, "no stream IN"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBroker(t)
			p := pipe(t, b.source(""), toFile)
			job := p.Start()
			b.publish("in.rows", numbered(1, 4)...)
			expect(t, job, output(p), numbered(1, 4))
			must(t, job.Suspend(t.Context(), "source"))
			test.change(b)
			_ = job.Resume(t.Context(), "source") // the run may fail before it answers
			mentions(t, ending(t, job), test.want)

			job, err := p.TryStart()
			if err == nil {
				_ = job.Resume(t.Context(), "source")
				err = ending(t, job)
			}
			mentions(t, err, test.want)
			same(t, output(p)(), numbered(1, 4))
		})
	}
}

func TestAGapBehindBackPressureIsNamed(t *testing.T) {
	t.Parallel()
	const count = 400
	b := newBroker(t)
	p := pipe(t, fmt.Sprintf("type: nats_read, url: %q, stream: IN, format: lines", b.url()), toFile+", start: manual")
	for range count {
		b.publish("in.rows", strings.Repeat("x", 64<<10))
	}
	job := p.Start()
	await(t, job, "a row", func() bool { return job.Status().Operators[0].RowsOut > 0 })
	if delivered := b.consumers()[0].Delivered.Stream; delivered > count/2 {
		t.Errorf("%d messages were fetched for a sink that takes none", delivered)
	}
	b.discardBefore(count)
	_ = job.Resume(t.Context(), "sink") // the run may fail before it answers
	mentions(t, ending(t, job), fmt.Sprintf("to %d before they were read", count-1))
}

func TestAllowGaps(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.publish("in.rows", numbered(1, 5)...)
	b.discardBefore(4)
	mentions(t, failure(t, pipe(t, b.source("start_at: 2"), toFile)), "sequences 2 to 3")
	mentions(t, failure(t, pipe(t, b.source("start_at: 7"), toFile)), "ends at 5")
	p := pipe(t, b.source("start_at: 2, allow_gaps: true"), toFile)
	expect(t, p.Start(), output(p), numbered(4, 5))
	if !strings.Contains(p.Log(), "from=2 to=3") {
		t.Errorf("no warning names the gap: %s", p.Log())
	}
}

func TestTheExpiryOfOtherSubjectsIsNoGap(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.publish("in.wanted", numbered(1, 1)...)
	b.publish("in.other", numbered(100, 109)...)
	fetches, err := b.conn.SubscribeSync("$JS.API.CONSUMER.MSG.NEXT.IN.*")
	must(t, err)
	must(t, b.conn.Flush())
	p := pipe(t, b.source("subjects: [in.wanted]"), toFile)
	job := p.Start()
	for range 2 { // the second follows the end of the first
		_, err := fetches.NextMsg(time.Minute)
		must(t, err)
	}
	stop(t, job)
	b.discardBefore(12)
	b.publish("in.wanted", numbered(2, 2)...)
	expect(t, p.Start(), output(p), numbered(1, 2))
}

// The server forgets the consumer of a source that is held up for long, or at a restart.
func TestHeldMessagesAreNeitherRepeatedNorLost(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	p := pipe(t, b.source(""), toFile)
	job := p.Start()
	must(t, job.Suspend(t.Context(), "sink"))
	b.publish("in.rows", numbered(1, 3)...)
	await(t, job, "three rows to be held", func() bool { return job.Status().Operators[0].RowsOut == 3 })
	must(t, b.js.DeleteConsumer(t.Context(), "IN", b.consumers()[0].Name))
	b.awaitFetch(job)
	must(t, job.Suspend(t.Context(), "source"))
	b.restart()
	must(t, job.Resume(t.Context(), weir.Whole))
	expect(t, job, output(p), numbered(1, 3))
	b.publish("in.rows", numbered(4, 4)...)
	expect(t, job, output(p), numbered(1, 4))
}

func TestAKillLosesNothingThatABlockedSinkHeld(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.publish("in.rows", numbered(1, 100)...)
	p := pipe(t, b.source(""), toFile+", start: manual")
	kill := p.Spawn()
	connectortest.Await(t, "the delivery", func() bool {
		consumers := b.consumers()
		return len(consumers) > 0 && consumers[0].Delivered.Stream == 100
	})
	kill()
	job := p.Start()
	must(t, job.Resume(t.Context(), "sink"))
	expect(t, job, output(p), numbered(1, 100))
}

func TestAStreamThatDiscardsWhatWasReadIsRefused(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	must(t, b.js.DeleteStream(t.Context(), "IN"))
	b.stream(jetstream.StreamConfig{Name: "IN", Retention: jetstream.WorkQueuePolicy})
	mentions(t, failure(t, pipe(t, b.source(""), toFile)), "retention policy WorkQueue")
}

func TestFilteredSubjectsAreReadWholeAcrossFetches(t *testing.T) {
	t.Parallel()
	const count = 2500 // more than one fetch takes
	b := newBroker(t)
	p := pipe(t, b.source("subjects: [in.a, in.b.>]"), toFile)
	job := p.Start()
	for first := 1; first < count; first += 250 {
		b.publish("in.a", numbered(first, first+124)...)
		b.publish("in.other", numbered(-10, -1)...)
		b.publish("in.b.c", numbered(first+125, first+249)...)
	}
	expect(t, job, output(p), numbered(1, count))
}
