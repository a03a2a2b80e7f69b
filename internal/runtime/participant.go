package runtime

import (
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
)

// participant is a node's part in the checkpoints: what it saves at each barrier, and the
// numbers that its instances prepare and commit.
type participant struct {
	reached, passed uint64              // the last barrier to have come, and to have passed
	overtaken       []*checkpoint.Block // the parked rows that it came after
	halted          bool                // a stop has saved the node, so what it did now would be done again

	unsaved     bool       // a callback has run since the last barrier
	state       savedState // what that barrier saved
	uncommitted int64      // rows that were taken since the commit before it

	prepared, toCommit       uint64 // the numbers of the last Prepare, and of that barrier's Commit
	savedRows, committedRows int64  // taken by that barrier, and by the last commit
}

// saver is an instance, as a barrier sees it. A method that reports false has failed the run.
type saver interface {
	prepares() bool
	prepare(number uint64) (ok bool)
	// copyState with rewrite shares nothing with earlier checkpoints.
	copyState(rewrite bool) (state savedState, ok bool)
}

// savedState is what a barrier takes of an instance. Its trees are held until the next takes its place.
type savedState struct {
	blocks      []*checkpoint.Block
	trees       []checkpoint.Tree
	unpublished int64 // rows that its commit would not show
}

// prepare has the instance prepare, if there is anything to. A restart does so between
// barriers, and no instance is given a number twice.
func (p *participant) prepare(s saver, number uint64) (ok bool) {
	if !p.unsaved || !s.prepares() {
		return true
	}
	p.prepared = max(number, p.prepared+1)
	return s.prepare(p.prepared)
}

// save returns the state at a barrier, for a node that has taken so many rows. State that no
// callback can have changed is not copied again.
func (p *participant) save(s saver, number uint64, rows int64, rewrite bool) (saved checkpoint.Partition, ok bool) {
	p.unsaved = p.unsaved || rewrite
	if ok = p.prepare(s, number); ok && p.unsaved {
		before := p.state
		p.state, ok = s.copyState(rewrite)
		for _, tree := range before.trees {
			tree.Release()
		}
		p.uncommitted = rows - p.committedRows
	}
	if !ok {
		return saved, false
	}
	saved = checkpoint.Partition{Blocks: slices.Concat(p.state.blocks, p.overtaken), Trees: p.state.trees, Unpublished: p.state.unpublished, Uncommitted: p.uncommitted}
	p.toCommit, p.savedRows, p.passed = max(p.prepared, number), rows, number
	p.unsaved, p.overtaken = false, nil
	return saved, true
}

// commit notes that the last barrier's checkpoint has been committed.
func (p *participant) commit() { p.committedRows = p.savedRows }

// atRisk returns how many of the rows taken so far may not show if the state is dropped.
func (p *participant) atRisk(rows int64) int64 { return p.state.unpublished + rows - p.committedRows }
