//go:build unix

package mqtt_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/connector/connectortest"
	"github.com/weirstream/weir/operator"
)

// publishLines is a pipeline that publishes the lines of a file. Settings are the sink's.
func publishLines(t *testing.T, settings string, lines ...string) *connectortest.Pipeline {
	p := connectortest.NewPipeline(t, fmt.Sprintf(`operators:
  lines: {type: read, path: "${here}/lines.txt", format: lines}
  sink: {type: mqtt_write, from: lines, format: raw, %s}
`, settings))
	writeFile(t, p.Folder, "lines.txt", strings.Join(lines, "\n")+"\n")
	return p
}

func run(p *connectortest.Pipeline) error {
	job, err := p.TryStart()
	if err != nil {
		return err
	}
	return job.Wait()
}

func wantRejects(t *testing.T, p *connectortest.Pipeline, texts ...string) {
	t.Helper()
	if rejects := p.Lines("rejects.jsonl"); !slices.EqualFunc(rejects, texts, strings.Contains) {
		t.Errorf("got the rejects %.300q, want %q", rejects, texts)
	}
}

func TestOrderHoldsPastTheLastPacketID(t *testing.T) {
	t.Parallel()
	m, want := startMosquitto(t, "max_inflight_messages 500"), numbers(1, 66000)
	must(t, run(publishLines(t, "topic: out, url: "+m.url(), want...)))
	m.expect(want...)
}

func TestChangingRowsGainAColumn(t *testing.T) {
	t.Parallel()
	m := startMosquitto(t, "max_inflight_messages 500")
	publish := func(format string) error {
		p := connectortest.NewPipeline(t, fmt.Sprintf(`operators:
  rows: {type: read, path: "${here}/rows.csv", changes: {upsert: [id]}}
  sink: {type: mqtt_write, from: rows, topic: out, url: %q, columns: [v], format: %s}
`, m.url(), format))
		writeFile(t, p.Folder, "rows.csv", "id,v\n1,a\n1,b\n")
		return run(p)
	}
	must(t, publish("csv"))
	m.expect("insert,b")
	if err := publish("raw"); err == nil || !strings.Contains(err.Error(), "has no place") {
		t.Errorf("got %v", err)
	}
}

func TestInvalidTopicsAreRejected(t *testing.T) {
	t.Parallel()
	m, deepest := startMosquitto(t), "out"+strings.Repeat("/", 200)
	p := publishLines(t, `topic_from: "nullif(line, 'none')", url: `+m.url(),
		"out/a", "out/+", "none", "out/\x01", "out/\uffff", "$SYS/x", deepest+"/", strings.Repeat("x", 1<<16), deepest, "out/é")
	must(t, run(p))
	m.expect("out/a", deepest, "out/é")
	wantRejects(t, p, "only for subscribing", "it is null", "U+0001", "U+FFFF", "broker's own", "201 levels", "65536 bytes")
	for _, message := range m.received() {
		if message.Topic != string(message.Payload) {
			t.Errorf("%s went to %s", message.Payload, message.Topic)
		}
	}
}

func TestMessagesThatAreTooLargeAreRejected(t *testing.T) {
	t.Parallel()
	for limit, most := range map[string]int{"max_packet_size 200": 189, "message_size_limit 200": 200} {
		m, fits := startMosquitto(t, limit), strings.Repeat("x", most)
		p := publishLines(t, "topic: out, retry_for: 2s, url: "+m.url(), "1", fits+"x", fits, "2")
		must(t, run(p))
		m.expect("1", fits, "2")
		wantRejects(t, p, "packet")
	}
}

func TestRefusalsFailTheRun(t *testing.T) {
	t.Parallel()
	m := startMosquitto(t, "retain_available false", "acl_file "+writeFile(t, t.TempDir(), "acl", "topic readwrite out/#\n"))
	wantError(t, run(publishLines(t, "topic: closed, url: "+m.url(), "1")), `refused a message to "closed": not authorized`)
	wantError(t, run(publishLines(t, "topic: out, retain: true, url: "+m.url(), "1")), "does not allow retain")
}

// The broker is frozen while messages are sent, and killed before it has read them.
func TestUnacknowledgedMessagesAreSentAgain(t *testing.T) {
	t.Parallel()
	m := startMosquitto(t)
	m.restart() // which saves the test's own session
	p := connectortest.NewPipeline(t, fmt.Sprintf(`operators:
  source: {type: input, schema: {n: int}}
  sink: {type: mqtt_write, from: source, format: csv, topic: out, keep_alive: 1s, url: %q}
`, m.url()))
	job := p.Start()
	send := func(from, to int) {
		records := `{"n":` + strings.Join(numbers(from, to), "}\n"+`{"n":`) + "}\n"
		must(t, job.Send(t.Context(), "source", operator.Delivery{Records: []byte(records)}))
	}
	send(1, 1)
	m.expect("1")
	must(t, job.Checkpoint(t.Context(), ""))
	must(t, m.process.Process.Signal(syscall.SIGSTOP))
	send(2, 100)
	connectortest.Await(t, "the sink to notice", func() bool { return strings.Contains(p.Log(), "out of reach") })
	must(t, job.Restart(t.Context(), "sink", weir.RestartOptions{}))
	must(t, m.process.Process.Kill())
	wantError(t, m.process.Wait(), "killed")
	m.start()
	m.expect(numbers(1, 100)...)
}

// The row that was under way is dropped, and its answer must not count for the next.
func TestARowAfterDroppedOnesIsSent(t *testing.T) {
	t.Parallel()
	m := startMosquitto(t)
	m.stop()
	p := connectortest.NewPipeline(t, fmt.Sprintf(`operators:
  source: {type: input, schema: {n: int}}
  sink: {type: mqtt_write, from: source, format: csv, topic: out, on_suspend: drop, retry_for: 1m, url: %q}
`, m.url()))
	job := p.Start()
	must(t, job.Send(t.Context(), "source", operator.Delivery{Records: []byte(`{"n":1}` + "\n")}))
	connectortest.Await(t, "the sink to try", func() bool { return strings.Contains(p.Log(), "out of reach") })
	must(t, job.Suspend(t.Context(), "sink"))
	connectortest.Await(t, "the row to be dropped", func() bool {
		return slices.ContainsFunc(job.Status().Operators, func(o weir.OperatorStatus) bool { return o.Dropped == 1 })
	})
	must(t, job.Resume(t.Context(), "sink"))
	must(t, job.Send(t.Context(), "source", operator.Delivery{Records: []byte(`{"n":2}` + "\n")}))
	m.start()
	connectortest.Await(t, "the second row", func() bool { return slices.Contains(m.payloads(), "2") })
}
