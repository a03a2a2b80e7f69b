package weir

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
)

const (
	defaultBatchSize = 8192
	maxBatchSize     = 1 << 20
)

// Config says how a pipeline is run. Each zero value is the default.
type Config struct {
	// Parallelism is how many partitions a parallel stage has; by default, the cores.
	Parallelism int
	// BatchSize is the most rows in a batch; by default 8192.
	BatchSize int
	// Rejects is the file for rejected rows; by default .weir/NAME/rejects.jsonl.
	Rejects string

	// Stdin and Stdout are what the path "-" stands for; by default the process's.
	Stdin  io.Reader
	Stdout io.Writer
	// Terminal says that Stdout is one.
	Terminal bool
	Logger   *slog.Logger
}

func (c Config) withDefaults(pipeline string) Config {
	c.Parallelism = cmp.Or(c.Parallelism, min(runtime.GOMAXPROCS(0), state.KeyGroups))
	c.BatchSize = cmp.Or(c.BatchSize, defaultBatchSize)
	c.Rejects = cmp.Or(c.Rejects, filepath.Join(".weir", pipeline, "rejects.jsonl"))
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.Stdin == nil {
		c.Stdin = os.Stdin
	}
	if c.Stdout == nil {
		c.Stdout = os.Stdout
	}
	return c
}

func (c Config) validate() error {
	switch {
	case c.Parallelism < 1 || c.Parallelism > state.KeyGroups:
		return fmt.Errorf("the parallelism must be 1 to %d, not %d", state.KeyGroups, c.Parallelism)
	case c.BatchSize < 1 || c.BatchSize > maxBatchSize:
		return fmt.Errorf("the batch size must be 1 to %d, not %d", maxBatchSize, c.BatchSize)
	default:
		return nil
	}
}

func (c Config) environment(resources fs.FS) operator.Environment {
	return operator.Environment{
		Resources: resources, Terminal: c.Terminal,
		Stdin: bufio.NewReader(c.Stdin), Stdout: &lockedWriter{writer: c.Stdout},
	}
}

// lockedWriter keeps the writes of several sinks whole.
type lockedWriter struct {
	mu     sync.Mutex
	writer io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.writer.Write(p)
}
