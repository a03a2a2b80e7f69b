package runtime

import (
	"errors"

	"github.com/weirstream/weir/operator"
)

// Phase is where a run as a whole is in its life.
type Phase string

// The phases, which package weir explains.
const (
	Running    Phase = "running"
	StandingBy Phase = "standby"
	Restarting Phase = "restarting"
	Stopping   Phase = "stopping"
	Ended      Phase = "ended"
)

// Phase never waits for a task.
func (r *Run) Phase() Phase {
	r.mu.Lock()
	j, restarts := r.job, r.restarts
	r.mu.Unlock()
	switch {
	case isClosed(r.done):
		return Ended
	case r.ending.Err() != nil || j.complete.Load():
		return Stopping
	case j.recovery.Standby:
		return StandingBy
	case j.flowing.Load() && j.ctx.Err() == nil:
		return Running
	case r.config.Store == nil || j.failedForGood():
		return Stopping
	case r.config.Standby && restarts == 0 && !j.flowing.Load():
		return StandingBy
	}
	return Restarting
}

func (j *Job) failedForGood() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	_, passing := errors.AsType[*operator.PassingError](j.err)
	return j.err != nil && !passing
}
