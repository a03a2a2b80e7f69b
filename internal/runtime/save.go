package runtime

import (
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/ops/spill"
	"github.com/weirstream/weir/state"
)

func (i *instance) prepares() bool { return i.hooks.Prepare != nil }

func (i *instance) prepare(number uint64) (ok bool) {
	return i.node.check(i.node.call(func() error { return i.hooks.Prepare(i.run, number) }))
}

// snapshot gives the state that the instance holds, or has left. The caller holds its trees.
func (i *instance) snapshot(rewrite bool) (snapshot statestore.Snapshot, ok bool) {
	n := i.node
	ok = n.moveState(func() (err error) {
		if i.store != nil {
			snapshot, err = i.store.Snapshot(rewrite)
		} else {
			snapshot, err = n.saved.Copy(n.execution.space)
		}
		return err
	})
	return snapshot, ok
}

func (i *instance) copyState(rewrite bool) (saved savedState, ok bool) {
	snapshot, ok := i.snapshot(rewrite)
	for _, spec := range i.specs {
		piece := checkpoint.Piece(spec.Name)
		for _, rows := range snapshot[spec.Name].Blocks {
			saved.blocks = append(saved.blocks, checkpoint.NewBlock(piece, rows))
		}
		for _, tree := range snapshot[spec.Name].Trees {
			saved.trees = append(saved.trees, checkpoint.Tree{State: piece, SavedTree: tree})
		}
	}
	if saved.unpublished = i.node.barriers.state.unpublished; ok && i.hooks.Unpublished != nil {
		ok = i.node.check(i.node.call(func() error {
			saved.unpublished = i.hooks.Unpublished()
			return nil
		}))
	}
	return saved, ok
}

// savedSpecs returns a step's declared state, and after it one spec for the overtaken rows of each input.
func savedSpecs(step *plan.Step, declared []state.Spec) []state.Spec {
	specs := slices.Clone(declared)
	for port, in := range step.In {
		specs = append(specs, spill.Declare(string(checkpoint.Overtaken(port)), in.Schema, in.Timed))
	}
	return specs
}

// savedAt returns what a barrier that has passed has saved of the operator's nodes in this process.
func (v *vertex) savedAt(b *barrier) checkpoint.Operator {
	plans := v.currentPlans()
	op := checkpoint.Operator{
		Name: v.Key(), Type: v.Definition.Type, Splits: b.splits[v], Steps: make([]checkpoint.Step, len(v.nodes)),
		Remembered: plans[0].Remember, Input: v.Basis(), Settings: v.currentDigests(), FirstEdition: v.FirstEdition,
		SentChanges: v.SendsChanges(),
	}
	for i, nodes := range v.nodes {
		for _, n := range nodes {
			op.Steps[i].Partitions = append(op.Steps[i].Partitions, b.saved[n])
		}
		if len(nodes) > 0 {
			op.Steps[i].State, op.Steps[i].Columns = savedSpecs(v.Steps[i], plans[i].State), v.Steps[i].UsedColumns()
		}
	}
	return op
}

func (e *Execution) checkpointOf(b *barrier) *checkpoint.Checkpoint {
	saved := &checkpoint.Checkpoint{Number: b.greatest, Origin: e.run.config.Origin, Composites: e.plan.Remembered()}
	if first := e.firstReject.Load(); first != nil {
		saved.FirstReject = *first
	}
	for _, v := range e.vertices {
		saved.Operators = append(saved.Operators, v.savedAt(b))
	}
	return saved
}
