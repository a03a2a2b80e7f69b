package runtime

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/statestore"
)

// stateSizeInterval is how often a busy node adds up the size of its state.
const stateSizeInterval = 50 * time.Millisecond

// meters is a node's figures, which any goroutine may read.
type meters struct {
	rowsIn, rowsOut atomic.Int64
	rejected        atomic.Int64
	discarded       atomic.Int64 // by on_error: drop
	dropped         atomic.Int64 // while suspended
	counters        sync.Map     // name to *atomic.Int64
	rejections      ring[Rejection]
	restored        checkpoint.Counts // of earlier executions, which the counts above include

	busy       atomic.Int64 // nanoseconds in its own callbacks
	busyAtCall atomic.Int64 // when the latest began

	parkedRows, parkedBytes atomic.Int64
	stateBytes, cachedBytes atomic.Int64 // in memory, and those of them that can spill
	diskBytes               atomic.Int64
	lookups, misses         atomic.Int64 // of keys
	shownWatermark          atomic.Int64
	blocked                 atomic.Bool // there is no room downstream
	holding                 atomic.Bool // something is parked, and waits for this node

	unmeasured bool
	measuredAt time.Time
}

func (m *meters) counts() checkpoint.Counts {
	return checkpoint.Counts{
		In: m.rowsIn.Load(), Out: m.rowsOut.Load(), Rejected: m.rejected.Load(), Discarded: m.discarded.Load(), Dropped: m.dropped.Load(),
	}
}

func (m *meters) restore(counts checkpoint.Counts) {
	m.rowsIn.Add(counts.In)
	m.rowsOut.Add(counts.Out)
	m.rejected.Add(counts.Rejected)
	m.discarded.Add(counts.Discarded)
	m.dropped.Add(counts.Dropped)
	m.restored = m.counts()
}

// publish stores only a change, since a load is far cheaper than a store.
func publish[T comparable](meter interface {
	Load() T
	Store(T)
}, value T,
) {
	if meter.Load() != value {
		meter.Store(value)
	}
}

func (n *node) measure(now time.Time, room bool) {
	rows := n.input.rows
	if first := n.input.first(); first != nil {
		rows -= first.done
	}
	publish(&n.parkedRows, int64(rows))
	if size := int64(n.input.size); size != n.parkedBytes.Load() {
		n.execution.queuedBytes.Add(size - n.parkedBytes.Swap(size))
	}
	publish(&n.shownWatermark, n.time.current)
	publish(&n.blocked, !room)
	publish(&n.holding, n.input.len() > 0 && !n.awaitsCut())
	if !n.unmeasured {
		return
	}
	if next := n.measuredAt.Add(stateSizeInterval); now.Before(next) {
		n.task.wakeAt(next)
		return
	}
	n.unmeasured, n.measuredAt = false, now
	sizes := n.stateSizes()
	n.execution.stateBytes.Add(sizes.Memory - n.stateBytes.Swap(sizes.Memory))
	n.execution.cachedBytes.Add(sizes.Cached - n.cachedBytes.Swap(sizes.Cached))
	if n.diskBytes.Store(sizes.Disk); sizes.Memory > 0 {
		n.execution.checkMemory()
	}
}

func (n *node) stateSizes() (sizes statestore.Sizes) {
	if store := n.instance.store; store != nil {
		n.checkTimers()
		n.check(n.call(func() error {
			sizes = store.Sizes()
			return nil
		}))
		n.countLookups()
	}
	for _, saved := range n.saved {
		for _, rows := range saved.Blocks {
			sizes.Memory += int64(rows.Size())
		}
		for _, tree := range saved.Trees {
			sizes.Disk += tree.Length()
		}
	}
	return sizes
}

func (n *node) countLookups() {
	store := n.instance.store
	n.lookups.Add(store.Lookups)
	n.misses.Add(store.Misses)
	store.Lookups, store.Misses = 0, 0
}

// awaitsCut reports whether a source's partition only waits for the others to reach a
// barrier, which it does just as well while suspended.
func (n *node) awaitsCut() bool {
	return n.source != nil && !n.unflushed && n.input.first().kind == barrierMessage
}
