package runtime

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/plan"
)

// watchInterval is how often those who wait for tasks look for one that is stuck.
const watchInterval = 25 * time.Millisecond

// Config is what a job needs besides its plan.
type Config struct {
	BatchSize int
	Logger    *slog.Logger
}

// Job is a running pipeline.
type Job struct {
	plan      *plan.Plan
	batchSize int
	logger    *slog.Logger
	began     time.Time

	tasks   []*task
	members []*member // each after all that feed it
	nodes   []*node   // likewise
	taps    map[*plan.OutPort]*tapSet

	// ctx is cancelled when the job is to end, for whatever reason.
	ctx    context.Context
	cancel context.CancelFunc
	// turn is held by the command in progress.
	turn chan struct{}

	flowing     atomic.Bool
	unfinished  atomic.Int64
	finished    chan struct{} // closed when every node has
	firstReject atomic.Pointer[string]

	mu      sync.Mutex
	err     error
	elapsed time.Duration // of the whole run, once it is over
	rates   rateSampler
	done    chan struct{}
}

// Start initialises and starts every operator, and lets rows flow. If that fails,
// all that was opened has been closed. Cancelling ctx ends the job at once.
func Start(ctx context.Context, p *plan.Plan, config Config) (*Job, error) {
	j := &Job{
		plan: p, batchSize: config.BatchSize, logger: config.Logger, began: time.Now(),
		taps: map[*plan.OutPort]*tapSet{},
		turn: make(chan struct{}, 1), finished: make(chan struct{}), done: make(chan struct{}),
	}
	j.ctx, j.cancel = context.WithCancel(context.WithoutCancel(ctx))
	j.wire()
	for _, t := range j.tasks {
		go t.run()
	}
	go j.supervise(ctx)
	if err := j.startOperators(); err != nil {
		j.fail(err)
		return nil, j.Wait()
	}
	return j, nil
}

func (j *Job) startOperators() error {
	for _, m := range j.members {
		if err := j.initialise(m); err != nil {
			return err
		}
	}
	automatic := slices.DeleteFunc(slices.Clone(j.nodes), func(n *node) bool { return !n.member.startsByItself() })
	for _, change := range []func(*node) error{(*node).resume, (*node).announcePorts} {
		if err := j.on(automatic, change); err != nil {
			return err
		}
	}
	j.flowing.Store(true)
	for _, t := range j.tasks {
		t.wake()
	}
	return nil
}

func (j *Job) initialise(m *member) error {
	for i, nodes := range m.nodes {
		err := j.patientlyOn(nodes, func(n *node) error {
			if n.finished.Load() {
				return nil
			}
			return n.initialise(m.plans[i])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// supervise commits a job that has finished, and clears up after any.
func (j *Job) supervise(ctx context.Context) {
	release := context.AfterFunc(ctx, func() { j.fail(context.Cause(ctx)) })
	defer release()
	select {
	case <-j.finished:
		_ = j.command(j.ctx, j.commit) // its error has failed the job
		j.cancel()
	case <-j.ctx.Done():
	}
	j.awaitTasks()
	for _, m := range j.members {
		if err := m.session.close(); err != nil {
			j.fail(&OperatorError{m.Name, err})
		}
	}
	j.mu.Lock()
	j.elapsed = j.clock()
	close(j.done)
	j.mu.Unlock()
}

func (j *Job) commit() error {
	for _, n := range j.nodes {
		err := j.patientlyOn([]*node{n}, func(n *node) error {
			n.notify(n.instance.ctx, n.instance.hooks.Commit)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitTasks waits for the tasks to shut their nodes down. One that is stuck in a
// call cannot be killed, and is left behind.
func (j *Job) awaitTasks() {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	since := j.clock()
	for _, t := range j.tasks {
		for waiting := true; waiting; {
			select {
			case <-t.ended:
				waiting = false
			case <-ticker.C:
				// A call that had overrun before it was cancelled gets only a moment more.
				if n := t.stuck(0); n != nil && j.clock()-since > 4*watchInterval {
					j.fail(stuckError(n))
					waiting = false
				}
			}
		}
	}
}

// clock returns the time since the job began.
func (j *Job) clock() time.Duration { return time.Since(j.began) }

// fail ends the job. The first failure is the one that is reported.
func (j *Job) fail(err error) {
	j.mu.Lock()
	if j.err == nil && !isClosed(j.done) {
		j.err = err
	}
	j.mu.Unlock()
	j.cancel()
}

func (j *Job) nodeFinished() {
	if j.unfinished.Add(-1) == 0 {
		close(j.finished)
	}
}

// readerLost ends the job quietly once none of its sinks has a reader.
func (j *Job) readerLost(sink *member) {
	sink.readerLost.Store(true)
	if !slices.ContainsFunc(j.declared(), func(m *member) bool { return m.IsSink() && !m.readerLost.Load() }) {
		j.cancel()
	}
}

// declared returns the members that the pipeline itself names.
func (j *Job) declared() []*member { return j.members[:len(j.members)-1] }

// Done is closed when the job has ended, and everything in it has shut down.
func (j *Job) Done() <-chan struct{} { return j.done }

// Wait waits for the end, and returns why the job failed, if it did.
func (j *Job) Wait() error {
	<-j.done
	return j.err
}

// command runs f when no other command is in progress.
func (j *Job) command(ctx context.Context, f func() error) error {
	select {
	case j.turn <- struct{}{}:
		defer func() { <-j.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if j.ctx.Err() != nil {
		return j.endedError()
	}
	return f()
}

func (j *Job) endedError() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err != nil {
		return j.err
	}
	return ErrEnded
}

// on runs f for each node, on the node's task, and waits for all. A call that keeps
// a task from answering fails the job.
func (j *Job) on(nodes []*node, f func(*node) error) error { return j.dispatch(nodes, f, true) }

// patientlyOn is like on, for work that may rightly take long.
func (j *Job) patientlyOn(nodes []*node, f func(*node) error) error {
	return j.dispatch(nodes, f, false)
}

func (j *Job) dispatch(nodes []*node, f func(*node) error, watch bool) error {
	results := make(chan error, len(nodes))
	answered := make([]atomic.Bool, len(nodes))
	for i, n := range nodes {
		n.task.post(func() {
			err := f(n)
			answered[i].Store(true)
			results <- err
		})
	}
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	since := j.clock()
	var first error
	for left := len(nodes); left > 0 && j.ctx.Err() == nil; {
		select {
		case err := <-results:
			if left--; first == nil {
				first = err
			}
		case <-ticker.C:
			for i, n := range nodes {
				if stuck := n.task.stuck(since); watch && stuck != nil && !answered[i].Load() {
					j.fail(stuckError(stuck))
				}
			}
		case <-j.ctx.Done():
		}
	}
	if j.ctx.Err() != nil {
		return j.endedError()
	}
	return first
}
