package pipetest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir/internal/bubble"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/runtime"
	"github.com/weirstream/weir/internal/testkit"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
)

const batchSize = 8192

// Failure says that the pipeline did not do what a test expects.
type Failure struct {
	Position setting.Position
	Err      error
}

func (f *Failure) Error() string { return fmt.Sprintf("%s: %v", lineOf(f.Position), f.Err) }
func (f *Failure) Unwrap() error { return f.Err }

func lineOf(p setting.Position) string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Run runs the test up to its first [*Failure]. Any other error is the mistakes in the test
// or its pipeline. A test that is not over within limit, in real time, fails and is left running.
func (t *Test) Run(limit time.Duration) error {
	done := make(chan error, 1)
	go func() {
		// Only package testing can make a bubble. It asks nothing of a T that is never failed,
		// so a zero one will do, and there are no flags and no output.
		done <- bubble.Run(new(testing.T), func(*testing.T) error { return newRun(t).perform() })
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(limit):
		return &Failure{t.node.Position, fmt.Errorf("it was not over within %s; does an operator wait for something outside, or never rest?", limit)}
	}
}

// action plays one step.
type action func() error

// run is one run of a test.
type run struct {
	test    *Test
	found   mistakes
	isTrial bool // it is on the real clock

	replacements map[string]operator.Operator
	operators    []string // the names of all
	sources      map[string]*scriptedSource
	recorders    map[string]*recorder // by what the steps call their streams
	rejects      *testkit.Recorder
	plan         *plan.Plan

	ctx     context.Context
	engine  *runtime.Run // nil if it could not start
	refusal error        // to start
}

func newRun(t *Test) *run {
	return &run{
		test: t, replacements: map[string]operator.Operator{}, sources: map[string]*scriptedSource{},
		recorders: map[string]*recorder{}, rejects: testkit.NewRecorder(mostRecorded),
	}
}

func (r *run) perform() error {
	time.Sleep(time.Until(r.test.start()))
	actions, err := r.prepare()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	r.ctx = ctx
	r.engine, r.refusal = runtime.Start(ctx, r.plan, runtime.Config{BatchSize: batchSize, NoRates: true, Logger: slog.New(slog.DiscardHandler)})
	err = r.play(actions)
	if cancel(); r.engine != nil {
		<-r.engine.Done()
	}
	return err
}

func (r *run) play(actions []action) error {
	steps := r.test.steps
	mayFail := steps[len(steps)-1].verb == fails
	settle := func() error {
		synctest.Wait()
		if err := r.failure(); err != nil && !mayFail {
			return fmt.Errorf("the run failed: %w", err)
		}
		return checkRejects(r.rejects.Take(), r.watchesErrorsOf)
	}
	if err := settle(); err != nil {
		return &Failure{r.test.node.Position, err}
	}
	for i, act := range actions {
		err := act()
		if err == nil {
			err = settle()
		}
		if err != nil {
			return &Failure{steps[i].node.Position, err}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.recorders)) {
		if watcher := r.recorders[name]; slices.ContainsFunc(watcher.ports, isErrors) {
			if err := checkRejects(watcher.Take(), func(string) bool { return false }); err != nil {
				return &Failure{r.test.node.Position, err}
			}
		}
	}
	return nil
}

// deliver does not wait for a source that has no room, since waiting would move the clock.
// The steps were checked, so a delivery fails only with the run.
func (r *run) deliver(source string, delivery operator.Delivery) {
	if r.isTrial {
		_ = r.engine.Execution().Send(r.ctx, source, delivery)
	} else if r.engine != nil {
		go func() { _ = r.engine.Execution().Send(r.ctx, source, delivery) }()
		synctest.Wait()
	}
}

// advance moves the clock, and with it the watermark of each source of tables.
func (r *run) advance(d time.Duration) {
	time.Sleep(d)
	for _, name := range slices.Sorted(maps.Keys(r.sources)) {
		if source := r.sources[name]; source.tables != nil && source.name == name {
			r.deliver(name, operator.Delivery{})
		}
	}
}

// failure returns why the run has failed, if it has.
func (r *run) failure() error {
	if r.engine == nil {
		return r.refusal
	}
	if r.engine.Phase() != runtime.Ended {
		return nil
	}
	return r.engine.Wait()
}

func (r *run) checkFailed(part string) error {
	switch err := r.failure(); {
	case err == nil:
		return errors.New("the run has not failed")
	case !strings.Contains(err.Error(), part):
		return fmt.Errorf("the run failed without saying %q: %w", part, err)
	default:
		return nil
	}
}

func (r *run) watchesErrorsOf(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(r.recorders)), func(each *recorder) bool { return each.takesRejectsOf(name) })
}

// checkRejects fails for the first reject of an operator that is not excused.
func checkRejects(rows []tuple.Row, excused func(operator string) bool) error {
	for _, row := range rows {
		if name, reject := testkit.RejectOf(row); !excused(name) {
			return fmt.Errorf("%s rejected a row, and no step expects it at %[1]s.errors\n  %s: %s\n  %s", name, reject.Reason, reject.Message, reject.Data)
		}
	}
	return nil
}
