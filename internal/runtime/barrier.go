package runtime

import (
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/operator"
)

// barrier is a cut through the whole pipeline. It starts at the sources, between
// chunks, and each node saves its state as it passes. It goes on flowing through
// nodes that have finished.
type barrier struct {
	number uint64
	last   bool          // the execution stops at it
	whole  bool          // state that has not changed is saved again too
	passed chan struct{} // closed when it has passed every node

	mu      sync.Mutex
	arrived map[*node]bool // the sources' partitions that wait for the others
	splits  map[*vertex][]checkpoint.Split
	saved   map[*node]checkpoint.Partition
	// greatest is the number of its checkpoint: its own, unless a restart has used that up.
	greatest uint64
}

func (e *Execution) sendBarrier(number uint64, last, whole bool) *barrier {
	b := &barrier{
		number: number, last: last, whole: whole, passed: make(chan struct{}), arrived: map[*node]bool{},
		splits: map[*vertex][]checkpoint.Split{}, saved: map[*node]checkpoint.Partition{},
	}
	for _, n := range e.sourceNodes() {
		n.task.post(func() { n.accept(message{kind: barrierMessage, barrier: b}) })
	}
	return b
}

func (e *Execution) sourceNodes() []*node {
	return slices.DeleteFunc(slices.Clone(e.nodes), func(n *node) bool { return n.source == nil })
}

func (n *node) passBarrier(b *barrier, behaviour operator.SuspendBehaviour) (done bool) {
	if behaviour == operator.Hold && n.unflushed || !n.flush() {
		return false
	}
	if wakes := n.vertex.wakes.Load(); n.source != nil && !b.cutSplits(n) {
		n.input.retry = delay{time.Now().Add(operator.UntilWoken), wakes}
		return false
	}
	if !n.save(b) {
		return false
	}
	n.barriers.halted = b.last
	n.sendToAll(message{kind: barrierMessage, barrier: b})
	return true
}

// cutSplits reports whether the source's positions have been saved. Its partitions
// share them, so that takes a moment at which all are between chunks.
func (b *barrier) cutSplits(n *node) (done bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, done = b.splits[n.vertex]; done {
		return true
	}
	b.arrived[n] = true
	if slices.ContainsFunc(n.vertex.nodes[0], func(other *node) bool { return !b.arrived[other] }) {
		return false
	}
	b.splits[n.vertex] = n.vertex.splits.save()
	n.vertex.wake()
	return true
}

// clearOfCut comes before a command, which may make a source emit. A partition that
// waits at a barrier passes it if the positions are saved, and else stops waiting.
func (n *node) clearOfCut() {
	m := n.input.first()
	if n.source == nil || m == nil || m.kind != barrierMessage {
		return
	}
	m.barrier.mu.Lock()
	_, cut := m.barrier.splits[n.vertex]
	delete(m.barrier.arrived, n)
	m.barrier.mu.Unlock()
	if n.input.retry = (delay{}); cut {
		n.resumeParked()
	}
}

// save adds the node's state to the barrier.
func (n *node) save(b *barrier) (ok bool) {
	saved, ok := n.barriers.save(n.instance, b.number, n.rowsIn.Load(), b.whole)
	if !ok {
		return false
	}
	saved.Watermark, saved.Closed, saved.Counts = n.time.current, slices.Clone(n.input.closed), n.counts()
	saved.Finished = n.finished.Load() || n.hadFinished
	if !n.step.Plan.Commits {
		saved.Uncommitted = 0
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.saved[n], b.greatest = saved, max(b.greatest, n.barriers.toCommit)
	if len(b.saved) == len(n.execution.nodes) {
		close(b.passed)
	}
	return true
}
