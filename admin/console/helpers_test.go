package console_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin/web"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/storage"
)

const (
	demo  = "../../examples/console/pipeline.yaml"
	large = "testdata/large.yaml"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, path string) *weir.Pipeline {
	t.Helper()
	pipeline, err := weir.Load(path, ops.Standard(), nil)
	succeed(t, err)
	return pipeline
}

func loadText(t *testing.T, text string) *weir.Pipeline {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pipeline.yaml")
	succeed(t, os.WriteFile(path, []byte(text), 0o600))
	return load(t, path)
}

// start runs a pipeline until the test ends. It keeps checkpoints if state names a folder.
func start(t *testing.T, pipeline *weir.Pipeline, state string) *weir.Job {
	t.Helper()
	return startWith(t, pipeline, configOf(t, state))
}

func configOf(t *testing.T, state string) weir.Config {
	config := weir.Config{Parallelism: 2, Rejects: filepath.Join(t.TempDir(), "rejects.jsonl"), Logger: slog.New(slog.DiscardHandler)}
	if state != "" {
		config.State = storage.Folder(state)
	}
	return config
}

func startWith(t *testing.T, pipeline *weir.Pipeline, config weir.Config) *weir.Job {
	t.Helper()
	plan, err := pipeline.Check(config)
	succeed(t, err)
	job, err := plan.Start(t.Context())
	succeed(t, err)
	t.Cleanup(func() { <-job.Done() })
	return job
}

func serve(t *testing.T, job *weir.Job) *web.Server {
	t.Helper()
	server, err := web.Listen(web.Config{Address: "127.0.0.1:0"})
	succeed(t, err)
	t.Cleanup(func() { server.Close(t.Context()) })
	server.Serve(job)
	return server
}

func box(name string) string { return fmt.Sprintf("[data-name=%q]", name) }
