package runtime

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/operator"
)

// settleInterval is how often a pipeline that drains is asked whether it has.
const settleInterval = 500 * time.Microsecond

// Stop ends the job in order: the sources pause, the rows that are under way reach
// the sinks, and every operator shuts down without finishing. It returns when the
// job has ended; Wait says how.
func (j *Job) Stop(ctx context.Context) error {
	err := j.command(ctx, func() error {
		if err := j.drainToStop(); err != nil && !isClosed(j.finished) {
			j.fail(err)
		} else if !isClosed(j.finished) {
			j.cancel()
		}
		return nil
	})
	if err != nil && j.ctx.Err() == nil {
		return err
	}
	return j.awaitEnd(ctx)
}

// abandon ends the job at once, unless it has finished and is committing.
func (j *Job) abandon() {
	if !isClosed(j.finished) {
		j.fail(ErrCutShort)
	}
}

func (j *Job) awaitEnd(ctx context.Context) error {
	select {
	case <-j.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (j *Job) drainToStop() error {
	deadline := j.drainDeadline()
	if err := j.pauseSources(); err != nil {
		return err
	}
	b, err := j.sendBarrier()
	if err != nil {
		return err
	}
	if j.settle(deadline, b.passed); !isClosed(b.passed) {
		return fmt.Errorf("%w: %s", ErrCutShort, j.obstacle(b))
	}
	for _, n := range j.nodes {
		finite := n.source != nil && !n.step.Plan.Source.Endless
		if !n.finished.Load() && (finite || n.source == nil && len(b.saved[n]) > 0) {
			return ErrCutShort
		}
	}
	return nil
}

// obstacle names the operator that a barrier has not got past, and that is to blame:
// the last one, since those before it may only be short of room.
func (j *Job) obstacle(b *barrier) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, n := range slices.Backward(j.nodes) {
		if _, passed := b.saved[n]; passed {
			continue
		}
		if state := n.current.Load().State(); state != operator.Started && n.holding.Load() {
			return fmt.Sprintf("%s is %s and holds its input", n.member.Name, state)
		}
		if n.task.calling.Load() == n || n.holding.Load() && !n.blocked.Load() {
			return n.member.Name + " did not take its input in time"
		}
	}
	return "the pipeline did not drain in time"
}

func (j *Job) drainDeadline() time.Time {
	var longest time.Duration
	for _, m := range j.declared() {
		longest = max(longest, m.timeout)
	}
	return time.Now().Add(longest)
}

// settle waits until no task has anything left to do, or until the deadline or the signal.
func (j *Job) settle(deadline time.Time, signal <-chan struct{}) {
	for time.Now().Before(deadline) {
		if first := j.settledWakes(); first != unsettled && first == j.settledWakes() {
			return
		}
		select {
		case <-signal:
			return
		case <-j.ctx.Done():
			return
		case <-time.After(settleInterval):
		}
	}
}

// settledWakes sums the tasks' wakes if every one is idle. Two equal sums in a row
// show that all were idle at once.
func (j *Job) settledWakes() (sum int64) {
	for _, t := range j.tasks {
		wakes := t.wakes.Load()
		if t.settled.Load() != wakes {
			return unsettled
		}
		sum += wakes
	}
	return sum
}
