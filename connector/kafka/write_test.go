package kafka_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/connector/connectortest"
)

func TestRowsThatTheTopicCannotTakeAreRejected(t *testing.T) {
	s := serve(t, 1)
	must(t, s.Cluster.DeleteTopic("out"))
	must(t, s.Cluster.CreateTopic("out", 1, map[string]string{"max.message.bytes": "1000", "cleanup.policy": "compact"}))
	var sizes []string
	for size := 850; size < 1010; size += 5 {
		sizes = append(sizes, strings.Repeat("x", size))
	}
	s.Put("in", 0, append(sizes, "keyless", "failing", "last")...)
	p := relay(t, s, "until: end", `key: "case when line <> 'keyless' then length(line) end", headers: {n: "case when line = 'failing' then cast(line as int) end"}`)
	must(t, outcome(t, p.Start()))
	got, rejects := output(s), p.Lines("rejects.jsonl")
	if len(got)+len(rejects) != len(sizes)+3 || got[0] != sizes[0] || got[len(got)-1] != "last" {
		t.Fatalf("got %.8q and %d rejects", got, len(rejects))
	}
	for _, cause := range []string{"the topic takes 1000 (max.message.bytes)", "no key, which a compacted topic needs", "failing"} {
		if !slices.ContainsFunc(rejects, func(reject string) bool { return strings.Contains(reject, cause) }) {
			t.Errorf("no reject says %q", cause)
		}
	}
}

func TestEmptyAndNullStayApart(t *testing.T) {
	s := serve(t, 1)
	s.Put("in", 0, `{"v":""}`, `{"v":null}`)
	must(t, outcome(t, connectortest.NewPipeline(t, fmt.Sprintf(`operators:
  source: {type: kafka_read, brokers: [%q], topics: [in], until: end, schema: "v: string"}
  sink: {type: kafka_write, from: source, brokers: [%[1]q], topic: out, format: raw, key: v, headers: {h: v}}
`, s.Address)).Start()))
	records := s.Committed("out")
	if len(records) != 2 {
		t.Fatalf("got %d messages", len(records))
	}
	for i, record := range records {
		for _, part := range [][]byte{record.Key, record.Value, record.Headers[0].Value} {
			if len(part) > 0 || (part == nil) != (i == 1) {
				t.Errorf("message %d has %#v", i, part)
			}
		}
	}
}

func TestAFiniteRunEndsOnlyWhenKafkaHasEverything(t *testing.T) {
	s := serve(t, 1)
	lines := numbers(0, 3000)
	for i := range lines {
		lines[i] += strings.Repeat(".", 4000) // several transactions' worth
	}
	s.Put("in", 0, lines...)
	must(t, outcome(t, relay(t, s, "until: end", "").Start()))
	if got := output(s); !slices.Equal(got, lines) {
		t.Fatalf("got %d messages, or in another order", len(got))
	}
}
