package runtime

import (
	"slices"
	"time"

	"github.com/weirstream/weir/operator"
)

// A slow operator could keep a barrier behind its input for hours. So a barrier that
// is late is hurried: the nodes before it take their input without regard for room,
// which brings all of it to the slow one, and there the barrier overtakes the parked
// rows and saves them. Congestion then keeps the sources from adding to the pile.
// Where changing rows flow nothing is hurried, since the barrier is to end their epoch.

// hurryAfter is how long a barrier waits its turn.
const hurryAfter = 250 * time.Millisecond

// isHurried reports whether a late barrier has yet to pass the node.
func (n *node) isHurried() bool {
	return n.execution.checkpointer.hurried.Load() > n.barriers.passed && n.source == nil && !n.step.InEpochs && n.behaviour() == operator.Process
}

func (n *node) overtake() {
	if n.barriers.reached == n.barriers.passed {
		return
	}
	// Partitions that act on time must be saved at one watermark. A rescale mixes their
	// keys, and a window that only some had fired would fire again.
	passesWatermarks := !n.instance.tracksTime || n.step.Partitions() == 1
	n.barriers.overtaken = append(n.barriers.overtaken, n.input.overtake(passesWatermarks)...)
}

// noteCongestion tells the producers whether too much is parked here or further on.
func (n *node) noteCongestion() {
	congested := n.input.size > n.parkingRoom() || slices.ContainsFunc(n.outputs, (*output).congested)
	if congested == n.congested.Load() {
		return
	}
	if n.congested.Store(congested); n.task.inbox != nil && n.task.inbox.node == n {
		for _, l := range n.task.inbox.lanes {
			l.producer.wake()
		}
	}
}

func (o *output) congested() bool {
	for _, r := range o.routes {
		if slices.ContainsFunc(r.queues, func(q *queue) bool { return q.consumer.nodes[0].congested.Load() }) {
			return true
		}
	}
	return slices.ContainsFunc(o.fused, func(consumer *node) bool { return consumer.congested.Load() })
}
