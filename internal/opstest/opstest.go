// Package opstest runs chains of operators through the engine, for those tests of
// the built-in ones that need real I/O or several operators. The others use operatortest.
package opstest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator"
)

// EachLayout runs test at several parallelisms and batch sizes.
func EachLayout(t *testing.T, test func(*testing.T, weir.Config)) {
	t.Helper()
	for _, config := range []weir.Config{{Parallelism: 1}, {Parallelism: 2, BatchSize: 1}, {Parallelism: 5, BatchSize: 7}} {
		t.Run(fmt.Sprintf("parallelism=%d,batch=%d", config.Parallelism, config.BatchSize), func(t *testing.T) { test(t, config) })
	}
}

func build(chain []operator.Operator) *weir.Pipeline {
	pipeline := weir.New("test")
	var from []operator.Wiring
	for i, op := range chain {
		from = []operator.Wiring{pipeline.Add(fmt.Sprint("step", i), op, from...)}
	}
	return pipeline
}

// ExpectMistakes expects the check to fail, and to mention each of want.
func ExpectMistakes(t *testing.T, config weir.Config, chain []operator.Operator, want ...string) {
	t.Helper()
	_, err := build(chain).Check(config)
	Result{Err: err}.ExpectFailure(t, want...)
}

// Job is a running chain.
type Job struct {
	job     *weir.Job
	stdout  bytes.Buffer
	rejects string
}

// Start starts a pipeline in which each operator feeds the next. Standard output is
// captured, unless config has one.
func Start(t *testing.T, config weir.Config, chain ...operator.Operator) *Job {
	t.Helper()
	return StartPipeline(t, config, build(chain))
}

// StartPipeline is [Start] for any graph. Its source must be called step0.
func StartPipeline(t *testing.T, config weir.Config, p *weir.Pipeline) *Job {
	t.Helper()
	j, err := start(t, config, p)
	must(t, err)
	return j
}

func start(t *testing.T, config weir.Config, p *weir.Pipeline) (*Job, error) {
	if config.Rejects == "" {
		config.Rejects = filepath.Join(t.TempDir(), "rejects.jsonl")
	}
	j := &Job{rejects: config.Rejects}
	if config.Stdout == nil {
		config.Stdout = &j.stdout
	}
	plan, err := p.Check(config)
	if err == nil {
		j.job, err = plan.Start(t.Context())
	}
	return j, err
}

// Run is [Start] and [Job.Wait].
func Run(t *testing.T, config weir.Config, chain ...operator.Operator) Result {
	t.Helper()
	return Start(t, config, chain...).Wait(t)
}

// Stop stops the job and waits for it.
func (j *Job) Stop(t *testing.T) Result {
	t.Helper()
	must(t, j.job.Stop(t.Context()))
	return j.Wait(t)
}

// Wait waits for the job's end.
func (j *Job) Wait(t *testing.T) Result {
	t.Helper()
	result := Result{Err: j.job.Wait()}
	result.Stdout = j.stdout.String()
	records, err := os.ReadFile(j.rejects)
	if !errors.Is(err, fs.ErrNotExist) {
		must(t, err)
	}
	for record := range bytes.Lines(records) {
		var reject operator.Reject
		must(t, json.Unmarshal(record, &reject))
		result.Rejects = append(result.Rejects, reject)
	}
	return result
}

// Result is what a run left behind.
type Result struct {
	Err     error
	Stdout  string
	Rejects []operator.Reject
}

// Expect expects a run that succeeded with this output.
func (r Result) Expect(t *testing.T, stdout string) {
	t.Helper()
	if r.Err != nil || r.Stdout != stdout {
		t.Errorf("got %.500q (error %v, rejects %v)\nwant %.500q", r.Stdout, r.Err, r.Rejects[:min(3, len(r.Rejects))], stdout)
	}
}

// ExpectFailure expects an error that mentions each of parts.
func (r Result) ExpectFailure(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if r.Err == nil || !strings.Contains(r.Err.Error(), part) {
			t.Errorf("got the error %v\nwant one with %q", r.Err, part)
		}
	}
}

// ExpectRejects expects a run that succeeded with just these rejects, in any order.
// Each is written reason|position|message|data, with a part of each field.
func (r Result) ExpectRejects(t *testing.T, want ...string) {
	t.Helper()
	if r.Err != nil || len(r.Rejects) != len(want) {
		t.Fatalf("got the rejects %+v (error %v)\nwant %q", r.Rejects, r.Err, want)
	}
	for _, pattern := range want {
		parts := strings.SplitN(pattern, "|", 4)
		if !slices.ContainsFunc(r.Rejects, func(reject operator.Reject) bool {
			return string(reject.Reason) == parts[0] && strings.Contains(reject.Position, parts[1]) &&
				strings.Contains(reject.Message, parts[2]) && strings.Contains(reject.Data, parts[3])
		}) {
			t.Errorf("no reject is like %q: %+v", pattern, r.Rejects)
		}
	}
}
