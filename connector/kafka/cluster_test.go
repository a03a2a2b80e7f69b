package kafka_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/connector/connectortest"
	"github.com/weirstream/weir/connector/kafka"
	"github.com/weirstream/weir/internal/kafkatest"
)

func TestTLSAndSASL(t *testing.T) {
	const password, wrong = "open-sesame-17", "open-barley-18"
	t.Setenv("KAFKA_PASSWORD", password)
	t.Setenv("KAFKA_WRONG", wrong)
	files := connectortest.Certificate(t, t.TempDir())
	config, err := files.Client()
	must(t, err)
	start := func(t *testing.T) *kafkatest.Server {
		t.Parallel()
		s := kafkatest.New(t, kafkatest.Config{Topics: map[string]int32{"in": 1, "out": 1}, TLS: config, User: "ada", Password: password})
		s.Put("in", 0, "hello")
		return s
	}
	settings := func(mechanism, variable string) string {
		return fmt.Sprintf(`tls: {ca: %q}, sasl: {mechanism: %s, user: ada, password: "${env:%s}"}`, files.CA, mechanism, variable)
	}
	for _, mechanism := range kafka.Plain.Choices() {
		t.Run(mechanism, func(t *testing.T) {
			s, right := start(t), settings(mechanism, "KAFKA_PASSWORD")
			p := relay(t, s, right, right)
			job := p.Start()
			expectOutput(t, s, "hello")
			status, err := json.Marshal(job.Status())
			must(t, err)
			stop(t, job)
			expectHidden(t, p, password, string(status))
		})
	}
	t.Run("wrong password", func(t *testing.T) {
		s := start(t)
		p := relay(t, s, settings("plain", "KAFKA_PASSWORD"), settings("plain", "KAFKA_WRONG")+", retry_for: 1ms")
		expectHidden(t, p, wrong, expectFailure(t, p, "sink", "password").Error())
	})
	t.Run("untrusted certificate", func(t *testing.T) {
		_ = expectFailure(t, relay(t, start(t), "tls: true", "tls: true"), "certificate signed by unknown authority")
	})
}

func expectHidden(t *testing.T, p *connectortest.Pipeline, secret, shown string) {
	t.Helper()
	shown += p.Log()
	must(t, filepath.WalkDir(p.Folder, func(path string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(path) // a folder has none
		shown += string(text)
		return err
	}))
	if strings.Contains(shown, secret) {
		t.Error("the password shows")
	}
}

func TestAMissingTopicIsNamed(t *testing.T) {
	t.Parallel()
	for _, topic := range []string{"in", "out"} {
		t.Run(topic, func(t *testing.T) {
			s := serve(t, 1)
			must(t, s.Cluster.DeleteTopic(topic))
			_ = expectFailure(t, relay(t, s, "retry_for: 100ms", "retry_for: 100ms"), "topic "+topic+": UNKNOWN_TOPIC")
		})
	}
}

func TestARefusalIsNotWaitedOut(t *testing.T) {
	s := serve(t, 1)
	s.Put("in", 0, "0")
	s.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "out", Err: kerr.TopicAuthorizationFailed, Count: -1})
	_ = expectFailure(t, relay(t, s, "", "retry_for: 1h"), "writing to out: TOPIC_AUTHORIZATION_FAILED")
}

func TestMistakes(t *testing.T) {
	t.Parallel()
	_ = expectFailure(t, connectortest.NewPipeline(t, `operators:
  source: {type: kafka_read, brokers: ["a:1,b:2"], topics: [a/b], start_at: soon, format: lines, metadata: {k: kye}}
  sink: {type: write, from: source, path: "-"}
`), "not one host:port", "not a topic's name", "not earliest, latest or a timestamp", "kye")
	_ = expectFailure(t, connectortest.NewPipeline(t, `operators:
  source: {type: input, schema: "n: int"}
  sink: {type: kafka_write, from: source, brokers: ["127.0.0.1:1"], topic: "..", key: nope, headers: {h: neither}, transaction_timeout: 1ms}
`), "not a topic's name", "nope", "neither", "at least 1s")
}
