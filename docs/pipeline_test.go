package docs_test

import (
	"context"
	"io"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/connector/postgres"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/all"
)

// complete makes a pipeline file of a block that is one, or some operators, or the settings
// of the operator "snippet". The fixture is laid over it.
func complete(t *testing.T, text, fixture string) string {
	file := parseYAML(t, text)
	if valueOf(file, "operators") == nil && valueOf(file, "include") == nil {
		if valueOf(file.Content[1], "type") == nil {
			file = under("snippet", file)
		}
		file = under("operators", file)
	}
	overlay(file, parseYAML(t, fixture))
	completed, err := yaml.Marshal(file)
	must(t, err)
	return string(completed)
}

func parseYAML(t *testing.T, text string) *yaml.Node {
	var document yaml.Node
	must(t, yaml.Unmarshal([]byte(text), &document))
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		t.Fatalf("this is no YAML mapping:\n%s", text)
	}
	return document.Content[0]
}

func under(key string, value *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: key}, value}}
}

func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for entry := range slices.Chunk(mapping.Content, 2) {
		if mapping.Kind == yaml.MappingNode && entry[0].Value == key {
			return entry[1]
		}
	}
	return nil
}

func overlay(base, over *yaml.Node) {
	if over.Kind != yaml.MappingNode {
		*base = *over
		return
	}
	for entry := range slices.Chunk(over.Content, 2) {
		if value := valueOf(base, entry[0].Value); value != nil {
			overlay(value, entry[1])
		} else {
			base.Content = append(base.Content, entry...)
		}
	}
}

// needsServer reports whether a pipeline file names a bucket or a connector.
func needsServer(file string) bool {
	registry := all.Registry()
	return strings.Contains(file, "s3://") || slices.ContainsFunc(registry.Types(), func(name string) bool {
		op, _ := registry.Lookup(name)
		return strings.Contains(file, name) && strings.Contains(reflect.TypeOf(op).PkgPath(), "/connector/")
	})
}

func runPipeline(t *testing.T, file string) {
	t.Logf("the pipeline:\n%s", file)
	must(t, os.WriteFile("snippet.yaml", []byte(file), 0o600))
	p, err := weir.Load("snippet.yaml", all.Registry(), nil)
	must(t, err)
	if strings.Contains(file, "s3://") || slices.ContainsFunc(p.Nodes, asksForItsSchema) {
		t.Fatal("the check would call a server; give the block a fixture with a local path or a schema")
	}
	closeEnds(p)
	plan, err := p.Check(weir.Config{Stdin: strings.NewReader(""), Stdout: io.Discard, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	if !needsServer(file) {
		expectRows(t, plan)
	}
}

func asksForItsSchema(node operator.Node) bool {
	switch op := node.Operator.(type) {
	case postgres.Read:
		return op.Schema == nil
	case postgres.Lookup:
		return op.Schema == nil
	case postgres.Changes:
		return true
	default:
		return false
	}
}

// closeEnds reads each missing stream from a file, and writes each stream that nothing reads,
// so that all its columns are computed.
func closeEnds(p *weir.Pipeline) {
	nodes, isRead := slices.Clone(p.Nodes), map[string]bool{}
	for _, node := range nodes {
		for _, link := range node.From {
			name, _, _ := strings.Cut(string(link.From), ".")
			if isRead[name] = true; !slices.ContainsFunc(p.Nodes, func(n operator.Node) bool { return n.Name == name }) {
				p.Add(name, ops.Read{Path: name + ".csv", Time: ops.Time{EventTime: "ts"}})
			}
		}
	}
	for _, node := range nodes {
		if node.Operator != nil && !isRead[node.Name] && len(operator.DefinitionOf(node.Operator).Outputs) > 0 {
			p.Add(node.Name+"-out", ops.Write{Path: "-", Format: "jsonl"}, weir.Stream(node.Name))
		}
	}
}

// expectRows runs a pipeline to its end, or an endless one until it has written a row.
func expectRows(t *testing.T, plan *weir.Plan) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	job, err := plan.Start(ctx)
	must(t, err)
	if slices.ContainsFunc(plan.Streams(), func(stream weir.StreamInfo) bool { return stream.Endless }) {
		for job.Status().Written == 0 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		cancel()
		_ = job.Wait() // it is cut short
	} else {
		must(t, job.Wait())
	}
	if status := job.Status(); status.Written == 0 || status.Rejected > 0 {
		t.Errorf("%d rows were written, and %d rejected", status.Written, status.Rejected)
	}
}
