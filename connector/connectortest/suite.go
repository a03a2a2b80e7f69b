// Package connectortest is the suite that every connector passes, against a real server:
// a round trip, kills, a restart of the server, suspension under load, a bad record, a burst,
// a sample that takes nothing away, and each [Trial] of a world that has changed.
//
// Its rows have the columns id: int and text: string. A package that uses it hands its
// TestMain to [Main].
package connectortest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir"
)

// Record is one row of the suite.
type Record struct {
	ID   int64  `json:"id"`
	Text string `json:"text"`
}

// JSON returns the record as a payload.
func (r Record) JSON() []byte {
	payload, _ := json.Marshal(r) // an int and a string cannot fail
	return payload
}

// Server is a server that one test has started for itself, with a place for the source to
// read and another for the sink to write. Its funcs use a client of the test's own.
type Server struct {
	// Source and Sink are the operators' settings with their type, as YAML lines without
	// indentation. The source gives the suite's columns, from the first record that was put.
	Source, Sink string

	// Put stores records where the source reads. It is first called once a pipeline is
	// starting, but then also while none is running, unless Pushed is set.
	Put func(records []Record)
	// Pushed says that Put hands the records to the running source itself, and tries
	// until they are taken.
	Pushed bool
	// PutBad stores one record that the source cannot decode.
	PutBad func()
	// Got returns all that the sink has made visible so far.
	Got func() []Record
	// Restart stops the server, and starts it again with its data and address.
	Restart func()

	// Repeats says that a crash or a lost connection may repeat records: at least once.
	Repeats bool

	// Outside turns on the trials that change the server behind the pipeline's back.
	Outside *Outside
}

// Run runs the suite. Start is called for each of its tests, which run in parallel.
func Run(t *testing.T, start func(t *testing.T) Server) {
	tests := map[string]func(*trial){
		"round trip": (*trial).roundTrip, "kill and resume": (*trial).killAndResume, "server restart": (*trial).serverRestart,
		"suspend under load": (*trial).suspendUnderLoad, "bad record": (*trial).badRecord, "burst": (*trial).burst,
		"sample": (*trial).sample,
	}
	maps.Copy(tests, outsideTests())
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			test(&trial{T: t, Server: server, pipeline: NewPipeline(t, server.yaml(""))})
		})
	}
}

// yaml returns the pipeline from the source, with further settings, to the sink.
func (s Server) yaml(more string) string {
	return fmt.Sprintf("operators:\n  source:\n%s\n  sink:\n    from: source\n%s\n", indent(strings.TrimSpace(s.Source)+more), indent(s.Sink))
}

func indent(lines string) string {
	return "    " + strings.ReplaceAll(strings.TrimSpace(lines), "\n", "\n    ")
}

// trial is one test: a pipeline from the source to the sink, and the records that were put.
type trial struct {
	*testing.T
	Server
	pipeline *Pipeline
	job      *weir.Job // nil if the pipeline runs in another process
	sent     []Record  // by id
}

var awkwardTexts = []string{"plain", "", `"quoted", \ and ; --`, "line\nbreak\ttab", "naïve 日本語 🌊", "${env:HOME} %s $1 '"}

// count returns how many records were put, which is the id of the next.
func (t *trial) count() int64 { return int64(len(t.sent)) }

func (t *trial) put(count int) {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = awkwardTexts[(len(t.sent)+i)%len(awkwardTexts)]
	}
	t.putTexts(texts)
}

func (t *trial) putTexts(texts []string) {
	first := t.count()
	for _, text := range texts {
		t.sent = append(t.sent, Record{t.count(), text})
	}
	t.Put(slices.Clone(t.sent[first:]))
}

func (t *trial) hasEnded() bool {
	select {
	case <-t.job.Done():
		return true
	default:
		return false
	}
}

// await is [Await] that gives up when the job ends.
func (t *trial) await(what string, reached func() bool) {
	t.Helper()
	Await(t, what, func() bool {
		if t.job != nil && t.hasEnded() {
			t.Fatalf("the pipeline ended: %v", t.job.Wait())
		}
		return reached()
	})
}

// awaitAll waits until every record that was put has arrived unchanged, and fails for
// repeats unless they are allowed.
func (t *trial) awaitAll(mayRepeat bool) {
	t.Helper()
	var times []int
	t.await(fmt.Sprintf("%d records to arrive", t.count()), func() bool {
		times = make([]int, t.count())
		for _, got := range t.Got() {
			if got.ID < 0 || got.ID >= t.count() || got != t.sent[got.ID] {
				t.Fatalf("%+v arrived, and was never sent", got)
			}
			times[got.ID]++
		}
		return !slices.Contains(times, 0)
	})
	if id := slices.IndexFunc(times, func(n int) bool { return n > 1 }); id >= 0 && !mayRepeat {
		t.Fatalf("record %d arrived %d times", id, times[id])
	}
}

// stop ends the job in order, and looks once more, since repeats may be the last to come.
func (t *trial) stop(mayRepeat bool) {
	t.Helper()
	must(t, t.job.Stop(t.Context()))
	must(t, t.job.Wait())
	t.job = nil
	t.awaitAll(mayRepeat)
}

func (t *trial) roundTrip() {
	for range 2 {
		t.job = t.pipeline.Start()
		t.put(300)
		t.awaitAll(false)
		must(t, t.job.Restart(t.Context(), "sink", weir.RestartOptions{}))
		t.put(1)
		t.awaitAll(false)
		t.stop(false)
	}
}

func (t *trial) killAndResume() {
	const kills = 4
	random := rand.New(rand.NewPCG(1, 2))
	for round := range kills {
		t.pipeline.Config.Parallelism = 1 + round%3
		kill, before := t.pipeline.Spawn(), t.count()
		t.put(100)
		Await(t, "the process to get going", func() bool { return t.hasArrived(before) })
		for range 1 + random.IntN(6) {
			t.put(50)
			time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond) // to kill at any point of a checkpoint
		}
		if kill(); !t.Pushed {
			t.put(20)
		}
	}
	t.job = t.pipeline.Start()
	t.put(10)
	t.awaitAll(t.Repeats)
	t.stop(t.Repeats)
}

func (t *trial) serverRestart() {
	t.job = t.pipeline.Start()
	t.put(100)
	t.awaitAll(false)
	t.put(100)
	t.Restart()
	t.put(100)
	t.awaitAll(t.Repeats)
	t.stop(t.Repeats)
}

func (t *trial) suspendUnderLoad() {
	const mostUnderLoad = 3000 // so that a slow sink on a slow machine can catch up
	t.job = t.pipeline.Start()
	t.put(10)
	t.awaitAll(false)
	steered := make(chan error, 1)
	go func() {
		defer close(steered)
		for _, name := range slices.Repeat([]string{"source", "sink", weir.Whole}, 3) {
			err := t.job.Suspend(t.Context(), name)
			time.Sleep(40 * time.Millisecond) // so that rows pile up
			if err == nil {
				err = t.job.Resume(t.Context(), name)
			}
			if err != nil {
				steered <- fmt.Errorf("suspending and resuming %q: %w", name, err)
				return
			}
		}
	}()
	for steering := true; steering; time.Sleep(5 * time.Millisecond) {
		select {
		case err := <-steered:
			must(t, err)
			steering = false
		default:
			if t.count() < mostUnderLoad {
				t.put(40)
			}
		}
	}
	t.awaitAll(false)
	t.stop(false)
}

// burst has one window give the sink several times as much as may wait for a checkpoint, which
// cannot come in the middle of it.
func (t *trial) burst() {
	const rows, textBytes = 2000, 1500
	t.pipeline.Edit(fmt.Sprintf(`operators:
  numbers: {type: generate, count: %d}
  groups: {type: aggregate, from: numbers, by: {id: n}}
  source: {type: map, from: groups, set: {text: "repeat('x', %d)"}}
  sink:
    from: source
%s
`, rows, textBytes, indent(t.Sink)))
	t.pipeline.Config.Memory, t.pipeline.Config.StateMemory, t.pipeline.Config.BatchSize = 8<<20, 256<<10, 50
	for id := range int64(rows) {
		t.sent = append(t.sent, Record{id, strings.Repeat("x", textBytes)})
	}
	must(t, t.pipeline.Start().Wait())
	t.awaitAll(false)
}

func (t *trial) badRecord() {
	t.job = t.pipeline.Start()
	t.put(5)
	t.PutBad()
	t.put(5)
	t.awaitAll(false)
	t.stop(false)
	rejects := t.pipeline.Lines("rejects.jsonl")
	var reject struct{ Operator, Reason, Message, Position, Data string }
	if len(rejects) != 1 || json.Unmarshal([]byte(rejects[0]), &reject) != nil {
		t.Fatalf("want one reject, got %q", rejects)
	}
	if reject.Operator != "source" || reject.Reason != "decode" || reject.Message == "" || reject.Position == "" || reject.Data == "" {
		t.Errorf("the reject does not say what was wrong, and where: %s", rejects[0])
	}
}
