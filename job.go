package weir

import (
	"context"

	"github.com/weirstream/weir/internal/runtime"
)

type (
	// Status is a job's figures at one moment.
	Status = runtime.Status
	// OperatorStatus is one operator's figures, over all its partitions.
	OperatorStatus = runtime.OperatorStatus
	// OperatorError is a failure of one operator, which it names.
	OperatorError = runtime.OperatorError
)

// ErrCutShort ends a run that was stopped with work undone and nothing to resume from.
var ErrCutShort = runtime.ErrCutShort

// Job is a running pipeline. Its methods are safe for concurrent use.
type Job struct {
	job  *runtime.Job
	plan *Plan
}

// Start builds and starts every operator. Cancelling ctx ends the job at once, with
// that error; [Job.Stop] ends it in order.
func (p *Plan) Start(ctx context.Context) (*Job, error) {
	job, err := runtime.Start(ctx, p.plan, runtime.Config{BatchSize: p.config.BatchSize, Logger: p.config.Logger})
	if err != nil {
		return nil, err
	}
	return &Job{job, p}, nil
}

// Done is closed when the job has ended.
func (j *Job) Done() <-chan struct{} { return j.job.Done() }

// Wait waits for the job to end, and returns why it failed, if it did.
func (j *Job) Wait() error { return j.job.Wait() }

// Stop pauses the sources, lets the rows that are under way reach the sinks, and ends
// the job without closing its windows. It returns once the job has ended; Wait says how.
func (j *Job) Stop(ctx context.Context) error { return j.job.Stop(ctx) }

// Status returns the job's figures, also after its end.
func (j *Job) Status() Status {
	status := j.job.Status()
	if status.Rejected > 0 {
		status.RejectsFile = j.plan.config.Rejects
	}
	return status
}
