package operatortest

import (
	"errors"
	"slices"

	"github.com/weirstream/weir"
)

// way is one manner of running an example.
type way struct {
	name       string
	partitions int
	batchSize  int // zero is the engine's default

	singleRows bool // each row is sent on its own
	joinsRows  bool // neighbouring steps of rows for one port are sent together
	restarts   bool // instances are replaced, which an example can opt out of
	restores   bool // so is the whole run, with its session state
	spills     bool // state leaves memory after each callback
	// between, if set, is done before each step while the operator has not finished.
	between func(*run) error
}

var ways = []way{
	{name: "row by row", partitions: 1, batchSize: 1, singleRows: true},
	{name: "at once", partitions: 1, joinsRows: true},
	{name: "partitioned", partitions: 3, batchSize: 2, singleRows: true},
	{name: "suspended", partitions: 1, between: suspendAndResume},
	{name: "restarted", partitions: 1, batchSize: 2, singleRows: true, restarts: true, between: restart},
	{name: "restored", partitions: 2, batchSize: 2, singleRows: true, restarts: true, restores: true, between: restore},
	{name: "spilled", partitions: 2, batchSize: 3, restarts: true, spills: true},
	{name: "spilled and restored", partitions: 2, batchSize: 2, singleRows: true, restarts: true, restores: true, spills: true, between: restore},
}

func suspendAndResume(r *run) error {
	err := r.job.Suspend(r.ctx, subjectName)
	return errors.Join(err, r.job.Resume(r.ctx, subjectName))
}

func restart(r *run) error { return r.job.Restart(r.ctx, subjectName, weir.RestartOptions{}) }

// restore stops the run at a checkpoint, and resumes it at another parallelism.
func restore(r *run) error {
	if err := errors.Join(r.job.Stop(r.ctx), r.job.Wait()); err != nil {
		return err
	}
	r.config.Parallelism = r.config.Parallelism%3 + 1
	for _, input := range r.feeders {
		input.rescale(r.config.Parallelism)
	}
	plan, err := r.pipeline.Check(r.config)
	if err != nil {
		return err
	}
	job, err := plan.Start(r.ctx)
	if err == nil {
		r.job = job
	}
	return err
}

// numberedStep is a step with its place in the script as it was written.
type numberedStep struct {
	Step
	number int
}

// arrange cuts or joins the script's rows.
func (w way) arrange(script []Step) (steps []numberedStep) {
	for i, step := range script {
		feed, ok := step.(Feed)
		switch {
		case ok && feed.kind == feedRows && w.singleRows:
			for _, line := range feed.lines {
				feed.lines = []string{line}
				steps = append(steps, numberedStep{feed, i + 1})
			}
		case ok && feed.kind == feedRows && w.joinsRows && len(steps) > 0:
			last := &steps[len(steps)-1]
			if earlier, ok := last.Step.(Feed); ok && earlier.kind == feedRows && earlier.port == feed.port {
				earlier.lines = slices.Concat(earlier.lines, feed.lines)
				last.Step = earlier
				continue
			}
			fallthrough
		default:
			steps = append(steps, numberedStep{step, i + 1})
		}
	}
	return steps
}
