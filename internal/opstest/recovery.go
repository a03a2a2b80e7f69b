package opstest

import (
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/storage"
)

// Stateful returns a config whose runs resume one another.
func Stateful(t *testing.T) weir.Config {
	return weir.Config{
		Parallelism: 2, State: storage.Folder(t.TempDir()), Rejects: filepath.Join(t.TempDir(), "rejects.jsonl"),
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
}

// ExpectRefusal expects the chain not to start, with an error that mentions each of want.
func ExpectRefusal(t *testing.T, config weir.Config, chain []operator.Operator, want ...string) {
	t.Helper()
	Result{Err: Refusal(t, config, chain)}.ExpectFailure(t, want...)
}

// Refusal returns why the chain does not start, or nil after ending it.
func Refusal(t *testing.T, config weir.Config, chain []operator.Operator) error {
	t.Helper()
	j, err := start(t, config, build(chain))
	if err == nil {
		j.Crash(t)
	}
	return err
}

// Checkpoint takes one, and keeps it under a name unless that is empty.
func (j *Job) Checkpoint(t *testing.T, keep string) {
	t.Helper()
	must(t, j.job.Checkpoint(t.Context(), keep))
}

// Crash ends the job with no last checkpoint, and reports whether it had ended by itself.
func (j *Job) Crash(t *testing.T) (hadEnded bool) {
	t.Helper()
	if j.job.Phase() == weir.Ended {
		return true
	}
	j.Shutdown(t, weir.Whole)
	return false
}

// Reset restarts an operator without its state.
func (j *Job) Reset(t *testing.T, name string) {
	t.Helper()
	must(t, j.job.Restart(t.Context(), name, weir.RestartOptions{Reset: true}))
}
