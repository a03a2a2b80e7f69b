package kafka_test

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/connector/connectortest"
	"github.com/weirstream/weir/internal/kafkatest"
)

// kcat runs a client that shares no code with ours, and returns its lines, sorted.
func kcat(t *testing.T, s *kafkatest.Server, input string, arguments ...string) []string {
	t.Helper()
	program := connectortest.Program(t, "kcat", "apt-get install kcat")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var complaints strings.Builder
	command := exec.CommandContext(ctx, program, append([]string{"-b", s.Address, "-q"}, arguments...)...)
	command.Stdin, command.Stderr = strings.NewReader(input), &complaints
	printed, err := command.Output()
	if err != nil {
		t.Fatalf("kcat %q: %v\n%s", arguments, err, &complaints)
	}
	return slices.Sorted(strings.Lines(string(printed)))
}

// librdkafka's murmur2 partitioner is its copy of the Java client's.
func TestKeysArePlacedAsByTheJavaClient(t *testing.T) {
	s := serve(t, 3)
	var input strings.Builder
	for _, key := range append(numbers(0, 50), "foobar", "a-little-bit-long-string", "naïve 日本語") {
		fmt.Fprintf(&input, "%s:value of %[1]s\n", key)
	}
	kcat(t, s, input.String(), "-P", "-t", "in", "-K:", "-H", "origin=kcat", "-X", "partitioner=murmur2")
	p := relay(t, s, "until: end, metadata: {k: key, o: header.origin}", "key: k, headers: {origin: o}")
	must(t, outcome(t, p.Start()))
	read := func(topic string) []string { return kcat(t, s, "", "-C", "-e", "-t", topic, "-f", `%k %p %h %s\n`) }
	if in, out := read("in"), read("out"); len(in) != 53 || !slices.Equal(in, out) {
		t.Errorf("kcat wrote\n%s\nand Weir\n%s", in, out)
	}
}

func TestExample(t *testing.T) {
	t.Parallel()
	s := kafkatest.New(t, kafkatest.Config{Topics: map[string]int32{"orders": 1, "totals": 1}})
	folder := filepath.Join("..", "..", "examples", "kafka")
	kcat(t, s, "", "-P", "-t", "orders", "-l", filepath.Join(folder, "orders.jsonl"))
	pipeline, err := weir.Load(filepath.Join(folder, "pipeline.yaml"), registry, map[string]string{"broker": s.Address})
	must(t, err)
	plan, err := pipeline.Check(connectortest.NewPipeline(t, "").Config)
	must(t, err)
	if guarantee := plan.Guarantee(); !strings.Contains(guarantee, "exactly once") {
		t.Errorf("the guarantee is %q", guarantee)
	}
	job, err := plan.Start(t.Context())
	must(t, err)
	defer stop(t, job)
	connectortest.Await(t, "the first minute's totals", func() bool { return len(s.Committed("totals")) >= 2 })
	want := []string{
		`ada {"customer":"ada","window_start":"2026-01-31T08:00:00Z","orders":2,"total":42.50}` + "\n",
		`bob {"customer":"bob","window_start":"2026-01-31T08:00:00Z","orders":1,"total":7.25}` + "\n",
	}
	if got := kcat(t, s, "", "-C", "-e", "-t", "totals", "-f", `%k %s\n`); !slices.Equal(got, want) {
		t.Errorf("got %s", got)
	}
}
