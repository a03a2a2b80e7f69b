package connectortest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/storage"
)

// childVariable holds the folder of the pipeline that a test binary is to run.
const childVariable = "WEIR_CONNECTORTEST_PIPELINE"

var registry *operator.Registry // as given to Main

// Main is the whole TestMain of a package that uses the suite. The test binary then also
// serves as the process that runs a pipeline, with the registry's operators, and is killed.
func Main(m *testing.M, operators operator.Registry) {
	registry = &operators
	if folder := os.Getenv(childVariable); folder != "" {
		if err := runChild(folder); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

func runChild(folder string) error {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_, _ = os.Stdin.Read(make([]byte, 1)) // it ends when the test's process does
		cancel()
	}()
	config := configIn(folder)
	_, _ = fmt.Sscan(os.Getenv(childVariable+"_PARALLELISM"), &config.Parallelism) // 0 is the default
	pipeline, err := weir.Load(filepath.Join(folder, pipelineFile), *registry, nil)
	if err == nil {
		_, err = pipeline.Run(ctx, config)
	}
	return err
}

const (
	pipelineFile = "pipeline.yaml"
	stateFolder  = "state"
)

func configIn(folder string) weir.Config {
	return weir.Config{
		Parallelism: 2, State: storage.Folder(filepath.Join(folder, stateFolder)), Rejects: filepath.Join(folder, "rejects.jsonl"),
		CheckpointInterval: 100 * time.Millisecond,
	}
}

// Pipeline is a pipeline file in a folder of its own, which also holds its state and rejects.
type Pipeline struct {
	t      testing.TB
	Folder string
	// Config is that of [Pipeline.Start]. [Pipeline.Spawn] takes only its Parallelism.
	Config weir.Config

	yaml string
	mu   sync.Mutex
	log  bytes.Buffer
}

// NewPipeline writes the file. What its processes print is shown if the test fails.
func NewPipeline(t testing.TB, yaml string) *Pipeline {
	t.Helper()
	if registry == nil {
		t.Fatal("TestMain must call connectortest.Main")
	}
	p := &Pipeline{t: t, Folder: t.TempDir()}
	p.Config = configIn(p.Folder)
	p.Edit(yaml)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the pipeline:\n%s\nits log:\n%s", p.yaml, p.Log())
		}
	})
	return p
}

// SavedPipeline is [NewPipeline] for a folder with a pipeline.yaml and the state of an earlier
// run, which it copies. The file's parameter server, which is empty, is given a value.
func SavedPipeline(t testing.TB, folder, server string) *Pipeline {
	t.Helper()
	yaml, err := os.ReadFile(filepath.Join(folder, pipelineFile))
	must(t, err)
	p := NewPipeline(t, strings.Replace(string(yaml), `server: ""`, fmt.Sprintf("server: %q", server), 1))
	must(t, os.CopyFS(filepath.Join(p.Folder, stateFolder), os.DirFS(filepath.Join(folder, stateFolder))))
	return p
}

// Edit replaces the file, for the runs that follow.
func (p *Pipeline) Edit(yaml string) {
	p.t.Helper()
	p.yaml = yaml
	must(p.t, os.WriteFile(filepath.Join(p.Folder, pipelineFile), []byte(yaml), 0o600))
}

// Write adds to the log.
func (p *Pipeline) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(text)
}

// Log returns what the pipeline's runs have logged so far.
func (p *Pipeline) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// Spawn runs the pipeline in a process of its own, and returns what kills that at once.
// The test fails if the process has failed by then.
func (p *Pipeline) Spawn() (kill func()) {
	p.t.Helper()
	self, err := os.Executable()
	must(p.t, err)
	child := exec.Command(self)
	child.Env = append(os.Environ(), childVariable+"="+p.Folder, fmt.Sprint(childVariable, "_PARALLELISM=", p.Config.Parallelism))
	child.Stdout, child.Stderr = p, p
	if _, err = child.StdinPipe(); err == nil {
		err = child.Start()
	}
	must(p.t, err)
	kill = sync.OnceFunc(func() {
		_ = child.Process.Kill() // it may have ended
		if err := child.Wait(); child.ProcessState.ExitCode() > 0 {
			p.t.Errorf("the pipeline's process failed: %v", err)
		}
	})
	p.t.Cleanup(kill)
	return kill
}
