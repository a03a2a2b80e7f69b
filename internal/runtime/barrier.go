package runtime

import (
	"sync"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
)

// barrier is a cut through the whole pipeline. It starts at the sources, between
// chunks, and each node saves its state as it passes. It goes on flowing through
// nodes that have finished.
type barrier struct {
	mu     sync.Mutex
	saved  map[*node]state.Snapshot
	passed chan struct{} // closed when it has passed every node
}

// pauseSources keeps the sources from emitting. Partitions share their splits, so a
// cut needs all of them between chunks at once.
func (j *Job) pauseSources() error {
	return j.on(j.sourceNodes(), func(n *node) error {
		n.source.pause()
		return nil
	})
}

// sendBarrier starts a barrier at the paused sources.
func (j *Job) sendBarrier() (*barrier, error) {
	b := &barrier{saved: map[*node]state.Snapshot{}, passed: make(chan struct{})}
	return b, j.on(j.sourceNodes(), func(n *node) error {
		n.accept(message{kind: barrierMessage, barrier: b})
		return nil
	})
}

func (j *Job) sourceNodes() (nodes []*node) {
	for _, n := range j.nodes {
		if n.source != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (n *node) passBarrier(b *barrier, behaviour operator.SuspendBehaviour) (done bool) {
	if behaviour == operator.Hold && n.unflushed && !n.finished.Load() || !n.flush() {
		return false
	}
	snapshot := n.saved
	if store := n.instance.store; store != nil && !n.check(n.call(func() (err error) {
		snapshot, err = store.Snapshot()
		return err
	})) {
		return false
	}
	n.sendToAll(message{kind: barrierMessage, barrier: b})
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.saved[n] = snapshot; len(b.saved) == len(n.job.nodes) {
		close(b.passed)
	}
	return true
}
