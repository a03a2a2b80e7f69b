package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// settleInterval is how often a pipeline that drains is asked whether it has.
const settleInterval = 500 * time.Microsecond

// Stop ends the execution in order: the sources pause, a checkpoint takes the rows that are
// under way to the sinks, and every operator shuts down without finishing.
func (e *Execution) Stop() {
	if e.showsNothingUnlessFinished() {
		e.Abandon()
		return
	}
	for _, n := range e.sourceNodes() {
		n.task.post(n.source.pause)
	}
	b, err := e.checkpoint(context.Background(), checkpointRequest{last: true}, e.drainDeadline())
	switch {
	case e.ctx.Err() != nil:
	case errors.Is(err, errHeldUp) && e.canReplay():
		e.logger.Warn("stopping without a last checkpoint; the next run replays from the one before", "cause", err)
	case errors.Is(err, errHeldUp):
		e.fail(fmt.Errorf("%w: %w", ErrCutShort, err))
	case err != nil:
		e.fail(err)
	case e.checkpointer.writer == nil:
		if at := slices.IndexFunc(e.nodes, b.leavesWork); at >= 0 {
			e.fail(fmt.Errorf("%w: %s had work left", ErrCutShort, e.nodes[at].vertex.Name))
		}
	}
	e.cancel()
}

// Abandon ends the execution at once, unless it has finished and is committing.
func (e *Execution) Abandon() {
	if isClosed(e.finished) {
		return
	}
	if !e.canReplay() {
		e.fail(ErrCutShort)
	}
	e.cancel()
}

// showsNothingUnlessFinished reports whether draining would be in vain: the execution keeps no
// checkpoints, and all its output is files that appear only at its end.
func (e *Execution) showsNothingUnlessFinished() bool {
	return e.checkpointer.writer == nil && !e.plan.Endless() &&
		!slices.ContainsFunc(e.declared, func(v *vertex) bool { return v.IsSink() && !v.Last().Plan.Commits })
}

// canReplay reports whether the next run would read again whatever this one has not saved.
func (e *Execution) canReplay() bool { return e.checkpointer.writer != nil && e.sourcesReplay() }

func (e *Execution) sourcesReplay() bool {
	return !slices.ContainsFunc(e.vertices, func(v *vertex) bool {
		return v.IsSource() && !v.Steps[0].Plan.Source.Replays
	})
}

// leavesWork reports whether ending at the barrier would lose the node's state, finite
// input that it has not read, or a finite output that it has not shown. What keeps an endless
// changing stream current is no such state, since its result so far has been sent.
func (b *barrier) leavesWork(n *node) bool {
	if n.source != nil {
		return !n.step.Plan.Source.Endless && !b.saved[n].Finished
	}
	isCurrent := n.vertex.IsChanging() && n.step.Errors.Endless
	return b.saved[n].HoldsRows() && !n.vertex.IsSink() && !isCurrent || n.step.Plan.Commits && !n.step.In[0].Endless
}

func (e *Execution) drainDeadline() time.Time {
	var longest time.Duration
	for _, v := range e.declared {
		longest = max(longest, v.timeout)
	}
	return time.Now().Add(longest)
}

// settle waits until no task has anything left to do, or until the deadline.
func (e *Execution) settle(deadline time.Time) {
	for time.Now().Before(deadline) && e.ctx.Err() == nil {
		if first := e.settledWakes(); first != unsettled && first == e.settledWakes() {
			return
		}
		time.Sleep(settleInterval)
	}
}

// settledWakes sums the tasks' wakes if every one is idle. Two equal sums in a row
// show that all were idle at once.
func (e *Execution) settledWakes() (sum int64) {
	for _, t := range e.tasks {
		wakes := t.wakes.Load()
		if t.settled.Load() != wakes {
			return unsettled
		}
		sum += wakes
	}
	return sum
}
