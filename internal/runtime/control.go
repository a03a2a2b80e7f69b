package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
)

// The commands. Each takes an operator's name, or "" for the whole pipeline, and
// returns once the state has changed in every partition. Commands run one at a time;
// ctx bounds only the wait for a turn. An operator that times out is named in the
// error, and the change goes on for the rest.

// stepDrainLimit bounds the wait for rows between the steps of one operator.
const stepDrainLimit = time.Second

// Suspend suspends an operator. For the whole pipeline it suspends the sources first,
// and each other operator once the rows that were under way have passed it.
func (e *Execution) Suspend(ctx context.Context, name string) error {
	return e.steer(ctx, name, func(vertices []*vertex) (err error) {
		if name != "" && !anyIn(vertices, operator.Started, operator.Suspended) {
			return vertices[0].refusal("suspended")
		}
		slices.SortStableFunc(vertices, sourcesFirst)
		deadline := e.drainDeadline()
		for _, v := range vertices {
			err = errors.Join(err, e.change(v, func(index int, nodes []*node) error {
				if name == "" && !v.IsSource() {
					e.settle(deadline)
				} else if index > 0 {
					e.drainInto(nodes)
				}
				return e.on(nodes, (*node).suspend)
			}))
		}
		return err
	})
}

func sourcesFirst(a, b *vertex) int {
	return min(len(a.Definition.Inputs), 1) - min(len(b.Definition.Inputs), 1)
}

// drainInto gives a later step the time to take what the one before has accepted.
func (e *Execution) drainInto(nodes []*node) {
	busy := func(n *node) bool {
		rows, _ := n.queued()
		return rows > 0 && !n.blocked.Load() && !n.holding.Load() && n.current.Load().State() == operator.Started
	}
	deadline := time.Now().Add(stepDrainLimit)
	for slices.ContainsFunc(nodes, busy) && time.Now().Before(deadline) && e.ctx.Err() == nil {
		time.Sleep(settleInterval)
	}
}

// Resume starts or resumes an operator, or all that can be, the sources last.
func (e *Execution) Resume(ctx context.Context, name string) error {
	return e.steer(ctx, name, func(vertices []*vertex) (err error) {
		if name != "" && !anyIn(vertices, operator.NotYetStarted, operator.Started, operator.Suspended) {
			return vertices[0].refusal("resumed")
		}
		slices.SortStableFunc(vertices, sourcesFirst)
		for _, v := range slices.Backward(vertices) {
			err = errors.Join(err, e.startVertex(v))
		}
		return err
	})
}

func (e *Execution) startVertex(v *vertex) error {
	return e.change(v, func(_ int, nodes []*node) error { return e.on(nodes, (*node).start) })
}

// Shutdown shuts one operator down, keeping its state for a restart.
func (e *Execution) Shutdown(ctx context.Context, name string) error {
	return e.steer(ctx, name, func(vertices []*vertex) (err error) {
		for _, v := range vertices {
			err = errors.Join(err, e.retire(v, false))
		}
		return err
	})
}

func (e *Execution) retire(v *vertex, restarting bool) (first error) {
	for index, nodes := range v.nodes {
		if index > 0 {
			e.drainInto(nodes)
		}
		for _, n := range nodes {
			n.restarting.Store(restarting)
			if !n.finished.Load() {
				n.current.Load().interrupt()
			}
		}
		if err := e.on(nodes, (*node).retire); first == nil {
			first = err
		}
	}
	return first
}

// RestartOptions says what a restart changes.
type RestartOptions struct {
	// Reset discards the engine-owned state, a source's positions too.
	Reset bool
	// Edit, if set, gives the operator's new settings from those in force.
	Edit func(operator.Operator) (operator.Operator, error)
}

// Restart replaces an operator's instances, or those of all that have not finished.
// One that is suspended stays so. If a new one cannot be built the operator stays shut down, with its state.
func (e *Execution) Restart(ctx context.Context, name string, options RestartOptions) error {
	return e.steer(ctx, name, func(vertices []*vertex) (err error) {
		if options.Edit != nil && vertices[0].Name != name {
			return errors.New("settings are changed for one operator at a time, and in a composite for one child")
		}
		if name != "" && !slices.ContainsFunc(vertices, func(v *vertex) bool { return !v.finished() }) {
			return vertices[0].refusal("restarted")
		}
		for _, v := range vertices {
			if !v.finished() && e.ctx.Err() == nil {
				err = errors.Join(err, e.restart(v, options))
			}
		}
		return err
	})
}

func (e *Execution) restart(v *vertex, options RestartOptions) error {
	config, plans, err := e.replan(v, options)
	if err != nil {
		return v.blame(err)
	}
	if options.Reset && v.HasState() && (v.TakesChanges() || v.SendsChanges()) {
		return v.blame(errors.New("its state cannot be discarded, since it must match the changing rows around it; run with --fresh"))
	}
	wasSuspended := v.state() == operator.Suspended
	timedOut := e.retire(v, true)
	if last := v.Last().Plan; options.Reset && last.Commits && !v.Steps[0].Plan.Pinned {
		var rows atomic.Int64
		_ = e.on(v.nodes[len(v.nodes)-1], func(n *node) error {
			rows.Add(n.barriers.atRisk(n.rowsIn.Load()))
			return nil
		})
		if rows.Load() > 0 {
			e.logger.Warn(fmt.Sprintf("the state of %s is dropped, and up to %s that it had taken may never be written", v.Name, rowCount(rows.Load())))
		}
	}
	if v.splits != nil {
		v.splits.renew(plans[0].Source, options.Reset)
	}
	v.configure(config)
	v.plans.Store(&plans)
	if err := e.initialise(v, options.Reset); err != nil {
		return errors.Join(timedOut, err, e.retire(v, true))
	}
	if !v.startsByItself() {
		return timedOut
	}
	return errors.Join(timedOut, e.change(v, func(_ int, nodes []*node) error {
		return e.on(nodes, func(n *node) error {
			if err := n.start(); err != nil || !wasSuspended {
				return err
			}
			return n.suspend() // before it can be given a row
		})
	}))
}

func (e *Execution) replan(v *vertex, options RestartOptions) (operator.Operator, []operator.Plan, error) {
	if options.Edit == nil {
		return v.config, v.currentPlans(), nil
	}
	config, err := options.Edit(v.config)
	if err != nil {
		return nil, nil, err
	}
	plans, err := v.Replan(config)
	if err == nil && !options.Reset && !slices.EqualFunc(plans, v.currentPlans(), takesState) {
		err = errors.New("its state does not fit the new settings; add --reset to discard it")
	}
	return config, plans, err
}

func takesState(now, before operator.Plan) bool {
	return slices.EqualFunc(now.State, before.State, func(now, before state.Spec) bool {
		if now.Name != before.Name {
			return false
		}
		migration := now.MigrationFrom(before)
		return migration != nil && !migration.Incomplete
	})
}

func sameState(a, b operator.Plan) bool { return slices.EqualFunc(a.State, b.State, state.Spec.Equal) }

// inheritSettings gives an execution that has not started the settings that restarts changed in
// the one before. Those that changed the state are left out, since the run's plan reads it.
func (e *Execution) inheritSettings(earlier *Execution) {
	earlier.turn <- struct{}{}
	defer func() { <-earlier.turn }()
	for i, v := range e.vertices {
		was := earlier.vertices[i]
		plans := was.currentPlans()
		if !slices.EqualFunc(plans, v.currentPlans(), sameState) {
			e.logger.Warn("an operator goes back to the settings that the run began with", "operator", v.Name)
			continue
		}
		v.configure(was.config)
		v.plans.Store(&plans)
		if v.splits != nil {
			v.splits.renew(plans[0].Source, false)
		}
	}
}

// steer runs a command on the named vertex, or on all.
func (e *Execution) steer(ctx context.Context, name string, command func([]*vertex) error) error {
	vertices := slices.Clone(e.declared)
	if name != "" {
		var err error
		if vertices, err = e.named(name); err != nil {
			return err
		}
	}
	return e.command(ctx, func() error {
		err := command(vertices)
		if e.complete.Load() && (err == nil || errors.Is(err, ErrEnded)) {
			return nil // the command has let the execution finish
		}
		if e.ctx.Err() != nil {
			return e.endedError()
		}
		return errors.Join(err, e.recordSuspensions())
	})
}

// recordSuspensions stores which operators are suspended, beside the checkpoints, since
// one that holds its input keeps those from being taken. One that was shut down by
// command comes back suspended too.
func (e *Execution) recordSuspensions() error {
	if e.checkpointer.writer == nil {
		return nil
	}
	var names []string
	for _, v := range e.declared {
		if state := v.state(); state == operator.Suspended || state == operator.ShutDown && !v.finished() {
			names = append(names, v.Name)
		}
	}
	return e.checkpointer.writer.SetSuspended(e.ctx, names)
}

func (e *Execution) named(name string) ([]*vertex, error) {
	selected, err := e.plan.Select(name)
	return slices.DeleteFunc(slices.Clone(e.vertices), func(v *vertex) bool { return !slices.Contains(selected, v.Operator) }), err
}

func anyIn(vertices []*vertex, states ...operator.State) bool {
	return slices.ContainsFunc(vertices, func(v *vertex) bool { return slices.Contains(states, v.state()) })
}

// change takes an operator's steps through a change of state. If a partition is cut
// off, the others are shut down too, so that the operator has one state.
func (e *Execution) change(v *vertex, step func(index int, nodes []*node) error) error {
	for index, nodes := range v.nodes {
		if err := step(index, nodes); err != nil {
			if !slices.ContainsFunc(nodes, func(n *node) bool { return n.current.Load().changing.Load() }) {
				_ = e.retire(v, false) // a further timeout would say the same
				return err
			}
			for _, n := range v.allNodes() {
				n.task.post(func() { _ = n.retire() })
			}
			return err
		}
	}
	return nil
}

func (v *vertex) refusal(verb string) error {
	switch {
	case v.finished():
		return fmt.Errorf("%s has finished, and cannot be %s", v.Name, verb)
	case v.state() == operator.ShutDown:
		return fmt.Errorf("%s is shut down, and cannot be %s; restart it", v.Name, verb)
	default:
		return fmt.Errorf("%s has not been started, and cannot be %s", v.Name, verb)
	}
}
