package connectortest

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir"
)

// patience bounds every wait. Only a test that fails uses it up.
const patience = 90 * time.Second

// Start runs the pipeline in this process, until the test ends.
func (p *Pipeline) Start() *weir.Job {
	p.t.Helper()
	job, err := p.TryStart()
	must(p.t, err)
	return job
}

// TryStart is [Pipeline.Start] for a pipeline that may fail its check or its start.
func (p *Pipeline) TryStart() (*weir.Job, error) {
	pipeline, err := weir.Load(filepath.Join(p.Folder, pipelineFile), *registry, nil)
	if err != nil {
		return nil, err
	}
	config := p.Config
	config.Logger = slog.New(slog.NewTextHandler(p, nil))
	plan, err := pipeline.Check(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	job, err := plan.Start(ctx)
	p.t.Cleanup(func() {
		if cancel(); job != nil {
			<-job.Done()
		}
	})
	return job, err
}

// Lines returns the whole lines of a file in the pipeline's folder, or none if it is not there yet.
func (p *Pipeline) Lines(name string) []string {
	text, _ := os.ReadFile(filepath.Join(p.Folder, name))
	lines := strings.Split(string(text), "\n")
	return lines[:len(lines)-1]
}

// Await fails the test unless reached comes to hold.
func Await(t testing.TB, what string, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !reached(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Program returns the path of a server or client, which is looked for on PATH and then by
// the given glob patterns. Without it the test fails if CI is set, and is otherwise skipped
// with the advice, which says how to get it.
func Program(t testing.TB, name, advice string, patterns ...string) string {
	t.Helper()
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	for _, pattern := range patterns {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			return found[len(found)-1]
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing: %s", name, advice)
	}
	t.Skipf("%s is missing: %s", name, advice)
	return ""
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
