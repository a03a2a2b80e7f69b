package nats_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/connector/connectortest"
	"github.com/weirstream/weir/operator"
)

const (
	fromCommands   = `type: input, schema: "id: int"`
	shortestWindow = 100 * time.Millisecond
)

func send(t *testing.T, job *weir.Job, records ...string) {
	t.Helper()
	must(t, job.Send(t.Context(), "source", operator.Delivery{Records: []byte(strings.Join(records, "\n") + "\n")}))
}

func fromFile(t *testing.T, schema string, records ...string) string {
	path := filepath.Join(t.TempDir(), "in.jsonl")
	must(t, os.WriteFile(path, []byte(strings.Join(records, "\n")+"\n"), 0o600))
	return fmt.Sprintf("type: read, path: %q, schema: %q", path, schema)
}

func awaitTaken(t *testing.T, job *weir.Job, rows int64) {
	t.Helper()
	await(t, job, "the sink to take the rows", func() bool { return job.Status().Operators[1].RowsIn >= rows })
}

// awaitForgetting waits until OUT no longer knows the ids that it holds now.
func (b *broker) awaitForgetting() {
	b.stream(jetstream.StreamConfig{Name: "CLOCK", Duplicates: 5 * shortestWindow})
	stored := 0
	connectortest.Await(b.t, "the duplicate window to pass", func() bool {
		ack, err := b.js.Publish(b.t.Context(), "clock.tick", nil, jetstream.WithMsgID("tick"))
		if must(b.t, err); !ack.Duplicate {
			stored++
		}
		return stored == 2
	})
}

func TestAFiniteRunPublishesEverythingInOrder(t *testing.T) {
	t.Parallel()
	for _, checkpoints := range []bool{true, false} {
		t.Run(fmt.Sprint("checkpoints=", checkpoints), func(t *testing.T) {
			t.Parallel()
			b := newBroker(t)
			rows := slices.Concat(numbered(1, 1500), numbered(1, 5)) // equal rows are no repeats
			p := pipe(t, fromFile(t, "id: int", rows...), b.sink("subject: out.rows, in_flight: 100"))
			if p.Config.CheckpointInterval = time.Hour; !checkpoints {
				p.Config.State = nil
			}
			must(t, ending(t, p.Start()))
			same(t, b.payloads(), rows)
			p.Config.Fresh = checkpoints
			must(t, ending(t, p.Start()))
			same(t, b.payloads(), slices.Concat(rows, rows))
		})
	}
}

func TestChangingRowsGainAColumn(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	source := fromFile(t, "id: int, v: int", `{"id":1,"v":1}`, `{"id":1,"v":2}`) + ", changes: {upsert: [id]}"
	must(t, ending(t, pipe(t, source, b.sink("subject: out.rows, columns: [v]")).Start()))
	same(t, b.payloads(), []string{`{"_change":"insert","v":2}`})
	mentions(t, failure(t, pipe(t, source, b.sink("subject: out.rows, id: id"))), "leave it out")
}

func TestAReplayInAnotherOrderLosesNoRow(t *testing.T) {
	t.Parallel()
	for name, id := range map[string]string{"made-up ids": "", "ids of the rows": "id: id"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBroker(t)
			p := pipe(t, fromCommands, b.sink("subject: out.rows, "+id))
			p.Config.CheckpointInterval = time.Hour
			job := p.Start()
			send(t, job, `{"id":1}`)
			awaitTaken(t, job, 1)
			must(t, job.Checkpoint(t.Context(), ""))
			send(t, job, `{"id":2}`)
			if awaitTaken(t, job, 2); id != "" {
				expect(t, job, b.payloads, numbered(1, 2))
			}
			_ = job.Shutdown(t.Context(), weir.Whole) // it reports the rows that it cuts short
			<-job.Done()

			job = p.Start()
			send(t, job, `{"id":3}`, `{"id":2}`)
			awaitTaken(t, job, 3)
			stop(t, job)
			same(t, slices.Sorted(slices.Values(b.payloads())), numbered(1, 3))
		})
	}
}

func TestARunAfterTheDuplicateWindowRepeatsNothing(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.stream(jetstream.StreamConfig{Name: "OUT", Duplicates: shortestWindow})
	p := pipe(t, fromCommands, b.sink("subject: out.rows"))
	p.Config.CheckpointInterval = time.Hour
	job := p.Start()
	send(t, job, numbered(1, 50)...)
	awaitTaken(t, job, 50)
	stop(t, job) // its checkpoint holds the messages, which are published after it
	same(t, b.payloads(), numbered(1, 50))
	b.awaitForgetting()
	job = p.Start()
	send(t, job, numbered(51, 51)...)
	awaitTaken(t, job, 51)
	stop(t, job)
	same(t, b.payloads(), numbered(1, 51))
}

func TestAnEarlierCheckpointIsRefused(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	p := pipe(t, b.source(""), b.sink("subject: out.rows"))
	job := p.Start()
	must(t, job.Checkpoint(t.Context(), "early"))
	b.publish("in.rows", numbered(1, 2)...)
	expect(t, job, b.payloads, numbered(1, 2))
	stop(t, job)
	p.Config.From = "early"
	mentions(t, failure(t, p), "allow_repeats")

	allowed := pipe(t, b.source(""), b.sink("subject: out.rows, allow_repeats: true"))
	allowed.Config = p.Config
	expect(t, allowed.Start(), b.payloads, slices.Concat(numbered(1, 2), numbered(1, 2)))
}

func TestCommandsAnswerWhileTheServerIsDown(t *testing.T) {
	t.Parallel()
	for name, id := range map[string]string{"made-up ids": "", "ids of the rows": "id: id"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBroker(t)
			p := connectortest.NewPipeline(t, fmt.Sprintf(
				"operators:\n  source: {%s}\n  sink: {from: [source, stream], %s}\n  stream: {%s}\n",
				fromCommands, b.sink("subject: out.rows, "+id), b.source("")))
			job := p.Start()
			send(t, job, numbered(1, 1)...)
			expect(t, job, b.payloads, numbered(1, 1))
			b.stop()
			send(t, job, numbered(2, 3)...)
			must(t, job.Checkpoint(t.Context(), ""))
			for _, name := range []string{"stream", "sink"} {
				must(t, job.Suspend(t.Context(), name))
				must(t, job.Resume(t.Context(), name))
				must(t, job.Restart(t.Context(), name, weir.RestartOptions{}))
			}
			stop(t, job)
			b.start()
			expect(t, p.Start(), b.payloads, numbered(1, 3))
		})
	}
}

func TestAFullStreamHoldsInputBack(t *testing.T) {
	t.Parallel()
	const count = 600
	b := newBroker(t)
	b.stream(jetstream.StreamConfig{Name: "OUT", MaxMsgs: 10, Discard: jetstream.DiscardNew})
	var rows []string
	for id := range count {
		rows = append(rows, fmt.Sprintf(`{"text":"%d%s"}`, id, strings.Repeat("x", 32<<10)))
	}
	p := pipe(t, fromFile(t, "text: string", rows...), b.sink("subject: out.rows"))
	p.Config.BatchSize = 10
	job := p.Start()
	await(t, job, "the refusal", func() bool { return strings.Contains(p.Log(), "maximum messages exceeded") })
	must(t, job.Checkpoint(t.Context(), ""))
	if taken := job.Status().Operators[1].RowsIn; taken == count {
		t.Errorf("the sink took all %d rows", taken)
	}
	b.stream(jetstream.StreamConfig{Name: "OUT"})
	must(t, ending(t, job))
	same(t, slices.Sorted(slices.Values(b.payloads())), slices.Sorted(slices.Values(rows)))
}

func TestARowThatCannotBeStoredIsRejected(t *testing.T) {
	t.Parallel()
	const limit, headers = 200, len("NATS/1.0\r\nNats-Msg-Id: a\r\nNote: hi\r\n\r\n")
	b := newBroker(t)
	b.stream(jetstream.StreamConfig{Name: "OUT", MaxMsgSize: limit})
	row := func(to, key, note string, size int) string {
		return fmt.Sprintf(`{"dest":%q,"key":%q,"note":%q,"body":%q}`, to, key, note, strings.Repeat("x", size))
	}
	rows, causes := []string{row("out.first", "a", "hi", limit-headers)}, []string{}
	for _, bad := range [][2]string{
		{row("out.a", "b", "hi", limit-headers+1), "has 201 bytes"},
		{row("in.a", "c", "hi", 1), "does not take the subject"},
		{row("out.a b", "d", "hi", 1), "has a space"},
		{row("out.*", "e", "hi", 1), "wildcard"},
		{row("out..a", "f", "hi", 1), "empty part"},
		{row("out."+strings.Repeat("a", 5000), "g", "hi", 1), "longer than the limit"},
		{row("out.a", "a ", "hi", 1), "id: NATS cannot carry"},
		{row("out.a", "", "hi", 1), "id: it is null or empty"},
		{row("out.a", "h", "two\r\nlines", 1), "headers.Note: NATS cannot carry"},
		{`{"key":"i","body":""}`, "subject_from: it is null"},
		{`{"dest":"out.a","key":"j"}`, "the payload is null"},
	} {
		rows, causes = append(rows, bad[0]), append(causes, bad[1])
	}
	rows = append(rows, `{"dest":"out.last","key":"z","body":"end"}`)
	p := pipe(t, fromFile(t, "dest: string, key: string, note: string, body: string", rows...),
		b.sink("stream: OUT, subject_from: dest, id: key, headers: {Note: note}, format: raw, columns: [body]"))
	must(t, ending(t, p.Start()))
	var got []string
	for _, message := range b.messages() {
		got = append(got, fmt.Sprint(message.Subject, " ", message.Header, " ", len(message.Data)))
	}
	same(t, got, []string{fmt.Sprint("out.first map[Nats-Msg-Id:[a] Note:[hi]] ", limit-headers), "out.last map[Nats-Msg-Id:[z]] 3"})
	rejects := p.Lines("rejects.jsonl")
	if len(rejects) != len(causes) {
		t.Fatalf("want %d rejects, got %d", len(causes), len(rejects))
	}
	for i, cause := range causes {
		if !strings.Contains(rejects[i], cause) {
			t.Errorf("want %q in %.300s", cause, rejects[i])
		}
	}
}

func TestASubjectWithoutAStreamFailsTheRun(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	mentions(t, failure(t, pipe(t, fromCommands, b.sink("subject: nowhere"))), `no stream that takes the subject "nowhere"`)
	mentions(t, failure(t, pipe(t, fromCommands, b.sink("subject: in.rows, stream: OUT"))), `stream OUT does not take the subject "in.rows"`)
}

func TestExample(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.stream(jetstream.StreamConfig{Name: "READINGS"})
	alerts := b.stream(jetstream.StreamConfig{Name: "ALERTS"})
	b.publish("readings.attic", `{"celsius": 21}`)
	b.publish("readings.boiler", `{"celsius": 97.5}`)
	pipeline, err := weir.Load("../../examples/nats/pipeline.yaml", registry, map[string]string{"url": b.url()})
	must(t, err)
	plan, err := pipeline.Check(connectortest.NewPipeline(t, "").Config)
	must(t, err)
	job, err := plan.Start(t.Context())
	must(t, err)
	var alert *jetstream.RawStreamMsg
	await(t, job, "an alert", func() bool {
		alert, err = alerts.GetMsg(t.Context(), 1)
		return err == nil
	})
	stop(t, job)
	if alert.Subject != "alerts.boiler" || !strings.HasPrefix(string(alert.Data), `{"sensor":"boiler","celsius":97.5,"taken":"2`) {
		t.Errorf("got %s on %s", alert.Data, alert.Subject)
	}
}
