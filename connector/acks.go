package connector

import (
	"context"
	"slices"

	"github.com/weirstream/weir/operator"
)

// Acks holds a source's acknowledgements until a checkpoint has made their rows safe.
// It belongs to one instance's callbacks.
type Acks struct {
	context operator.Context
	waiting []ack
}

type ack struct {
	settle     func(safe bool)
	checkpoint uint64 // that holds the rows; 0 until one does
}

// NewAcks returns the acknowledgements of one instance, whose Prepare and Commit hooks
// must call those of the result.
func NewAcks(c operator.Context) *Acks {
	acks := &Acks{context: c}
	c.Listen(operator.OnShutdownComplete, func(context.Context) error {
		acks.settle(len(acks.waiting), false)
		return nil
	})
	return acks
}

// Add follows an emit, in the same callback, and asks for a checkpoint at once. Settle
// is called once, in the order of adding, and must not block. It is told false if the
// instance shuts down first; the rows may then arrive or not. In a run that keeps no
// checkpoints nothing is ever safer than now, so it is told true at once.
func (a *Acks) Add(settle func(safe bool)) {
	if !a.context.Recovery().Enabled {
		settle(true)
		return
	}
	a.waiting = append(a.waiting, ack{settle: settle})
	a.context.RequestCheckpoint()
}

// Prepare suits [operator.Instance.Prepare].
func (a *Acks) Prepare(_ context.Context, checkpoint uint64) error {
	for i := len(a.waiting) - 1; i >= 0 && a.waiting[i].checkpoint == 0; i-- {
		a.waiting[i].checkpoint = checkpoint
	}
	return nil
}

// Commit suits [operator.Instance.Commit].
func (a *Acks) Commit(_ context.Context, checkpoint uint64) error {
	safe := slices.IndexFunc(a.waiting, func(each ack) bool { return each.checkpoint == 0 || each.checkpoint > checkpoint })
	if safe < 0 {
		safe = len(a.waiting)
	}
	a.settle(safe, true)
	return nil
}

func (a *Acks) settle(count int, safe bool) {
	for _, each := range a.waiting[:count] {
		each.settle(safe)
	}
	a.waiting = slices.Delete(a.waiting, 0, count)
}
