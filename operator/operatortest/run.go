package operatortest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/bubble"
	"github.com/weirstream/weir/internal/testkit"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

// subjectName is the name of the operator under test in its pipeline.
const subjectName = "subject"

// never keeps a run's own checkpoints and lease renewals out of a script's time.
const never = 10 * 365 * 24 * time.Hour

var errCannotReplay = errors.New("the source cannot replay")

// maxRows ends the run of an operator that would never stop emitting.
const maxRows = 100_000

// recorder is the sink of one output.
type recorder struct {
	*testkit.Recorder
	port string
}

func newRecorder(port string) *recorder {
	r := &recorder{testkit.NewRecorder(maxRows), port}
	r.Check = func(row tuple.Row, watermark int64) error {
		if times := row.Batch.Times; len(times) > 0 && times[row.Index] < watermark && port != operator.LatePort {
			return fmt.Errorf("the row %s came behind the watermark %s; see HoldWatermark", rowText(row, true), timeText(watermark))
		}
		return nil
	}
	return r
}

// run is one example, run one way.
type run struct {
	way      way
	config   weir.Config
	pipeline *weir.Pipeline
	subject  *subject
	traced   *Traced
	feeders  []*feeder
	outputs  []*recorder
	rejects  *recorder

	ctx context.Context
	job *weir.Job
}

// try runs the example one way, and returns what went wrong.
func (e Example) try(t *testing.T, w way) error {
	return bubble.Run(t, func(t *testing.T) error {
		op := e.Operator
		if (op == nil) == (e.Build == nil) {
			return errors.New("an example has either an Operator or a Build")
		} else if op == nil {
			op = e.Build(t)
		}
		r, err := newRun(op, e.Inputs, e.Script, w)
		if err != nil {
			return err
		}
		r.pipeline.Functions = e.Functions
		r.config = weir.Config{
			Parallelism: w.partitions, BatchSize: w.batchSize, Rejects: filepath.Join(t.TempDir(), "rejects.jsonl"),
			Stdin: strings.NewReader(""), Stdout: t.Output(), Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
		}
		if w.spills {
			r.config.StateMemory = 1
		}
		if w.restores {
			r.config.State, r.config.CheckpointInterval, r.config.Lease = newMemoryStore(), never, never
		}
		plan, err := r.pipeline.Check(r.config)
		if err != nil {
			return fmt.Errorf("the typecheck failed: %w", err)
		}
		if source := r.subject.plan.Source; w.restores && len(r.feeders) == 0 && !source.Replays && !source.Receives {
			return errCannotReplay
		}
		err = r.perform(t.Context(), plan, w.arrange(e.Script))
		return errors.Join(err, errors.Join(r.traced.Violations()...))
	})
}

func newRun(op operator.Operator, inputs []Input, script []Step, w way) (*run, error) {
	r := &run{way: w, pipeline: weir.New("example"), subject: &subject{Operator: op}, rejects: newRecorder(operator.ErrorsPort)}
	r.traced = Trace(r.subject)
	definition := op.Define()
	if len(inputs) > len(definition.Inputs) && !definition.Variadic {
		return nil, &operator.PortCountError{Want: len(definition.Inputs), Got: len(inputs)}
	}
	var wiring []operator.Wiring
	for port, input := range inputs {
		source, err := newFeeder(input, w.partitions)
		if err != nil {
			return nil, fmt.Errorf("the schema of input %d: %w", port, err)
		}
		stream := r.pipeline.Add(fmt.Sprint("input", port), source)
		r.feeders, wiring = append(r.feeders, source), append(wiring, stream.Into(definition.Inputs[min(port, len(definition.Inputs)-1)]))
	}
	stream := r.pipeline.Add(subjectName, r.traced, wiring...)
	for _, port := range definition.Outputs {
		r.outputs = append(r.outputs, newRecorder(port))
	}
	r.prepareOutputs(script)
	for _, output := range append(slices.Clip(r.outputs), r.rejects) {
		r.pipeline.Add("output-"+output.port, output, stream.Port(output.port))
	}
	return r, nil
}

// prepareOutputs records late rows and marks where the script asks for them.
func (r *run) prepareOutputs(script []Step) {
	for _, step := range script {
		expectation, ok := step.(Expectation)
		if !ok {
			continue
		}
		if output, err := r.output(expectation.port); err == nil {
			output.Marks = output.Marks || slices.Contains(expectation.lines, MarkLine)
		} else if expectation.port == operator.LatePort {
			r.outputs = append(r.outputs, newRecorder(operator.LatePort))
		}
	}
}

// output returns the recorder of the named output, or for "" of the first.
func (r *run) output(port string) (*recorder, error) {
	var names []string
	for _, output := range r.outputs {
		if port == "" || port == output.port {
			return output, nil
		}
		names = append(names, output.port)
	}
	return nil, suggest.Unknown("output", port, names)
}

var errScriptOver = errors.New("the script is over")

// perform starts the job, plays the steps, and sees the job to its end.
func (r *run) perform(ctx context.Context, plan *weir.Plan, steps []numberedStep) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r.ctx = ctx
	if r.job, err = plan.Start(ctx); err != nil {
		if expected, ok := nextFailure(steps); ok {
			return mentions(err, expected.parts)
		}
		return fmt.Errorf("the run did not start: %w", err)
	}
	err = r.play(steps)
	failedBefore := r.failure() != nil
	cancel(errScriptOver)
	if ending := r.job.Wait(); ending != nil && !failedBefore && !errors.Is(ending, errScriptOver) {
		err = errors.Join(err, fmt.Errorf("the run failed as it ended: %w", ending))
	}
	return err
}

func (r *run) play(steps []numberedStep) error {
	where := "at the start"
	if err := r.interruptFirstPulls(); err != nil && r.failure() == nil {
		return r.blame(where, err)
	}
	for i, step := range steps {
		err := r.interfere()
		if err != nil {
			where = fmt.Sprintf("before step %d (%s)", step.number, step.describe())
		}
		if failed := r.failure(); failed != nil {
			// The rows of one step may have been cut into several.
			rest := slices.DeleteFunc(slices.Clone(steps[i:]), func(s numberedStep) bool { return i > 0 && s.number == steps[i-1].number })
			if expected, ok := nextFailure(rest); ok {
				return r.blame(expected.describe(), expected.play(r))
			}
			err = fmt.Errorf("the run failed: %w", failed)
		}
		if err == nil {
			where = fmt.Sprintf("step %d (%s)", step.number, step.describe())
			err = step.play(r)
		}
		if err != nil {
			return r.blame(where, err)
		}
	}
	synctest.Wait()
	if err := r.failure(); err != nil {
		return r.blame(where, fmt.Errorf("the run failed: %w", err))
	}
	return r.blame("after the last step", expectNothing(r))
}

// nextFailure returns the first of the steps, if it expects a failure.
func nextFailure(steps []numberedStep) (expected failure, ok bool) {
	if len(steps) > 0 {
		expected, ok = steps[0].Step.(failure)
	}
	return expected, ok
}

// interruptedPulls is how many of a source's pulls count as steps of their own.
const interruptedPulls = 3

// interruptFirstPulls interferes with a source that would otherwise have finished
// before the first step.
func (r *run) interruptFirstPulls() error {
	defer r.subject.pulls.allow(math.MaxInt64)
	if len(r.feeders) > 0 || r.way.between == nil {
		return nil
	}
	for range interruptedPulls {
		r.subject.pulls.allow(1)
		if err := r.interfere(); err != nil {
			return err
		}
	}
	return nil
}

// interfere lets the engine come to rest, and does what the way does between steps.
func (r *run) interfere() error {
	synctest.Wait()
	finished := slices.ContainsFunc(r.job.Status().Operators, func(op weir.OperatorStatus) bool {
		return op.Name == subjectName && op.Finished
	})
	if r.way.between == nil || finished || r.hasEnded() {
		return nil
	}
	defer synctest.Wait()
	return r.way.between(r)
}

func (r *run) blame(where string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s, %s: %w", r.way.name, where, err)
}

func (r *run) hasEnded() bool { return r.job.Phase() == weir.Ended }

// failure returns the error that has ended the job, if one has.
func (r *run) failure() error {
	if !r.hasEnded() {
		return nil
	}
	return r.job.Wait()
}
