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
	e, restarts := r.execution, r.restarts
	r.mu.Unlock()
	switch {
	case isClosed(r.done):
		return Ended
	case r.ending.Err() != nil || e.complete.Load():
		return Stopping
	case e.recovery.Standby:
		return StandingBy
	case e.flowing.Load() && e.ctx.Err() == nil:
		return Running
	case r.config.Store == nil || e.failedForGood():
		return Stopping
	case r.config.Standby && restarts == 0 && !e.flowing.Load():
		return StandingBy
	}
	return Restarting
}

func (e *Execution) failedForGood() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, transient := errors.AsType[*operator.PassingError](e.err)
	return e.err != nil && !transient
}
