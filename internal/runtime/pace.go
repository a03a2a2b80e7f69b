package runtime

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/tuple"
)

// leadRows is how many rows a source may be ahead of its slowest peer, give or take as
// many again. Rows, not time, are what piles up, and no one time suits every stream.
const leadRows = 32 << 10

// pace holds a source back for the others that its plan.Pace names.
type pace struct {
	peers     []*member
	followers []*member // those that have it as a peer, or wait for an input of its
	after     []*node   // that have an input to be read first, until it is

	clock   atomic.Int64 // its watermark, or the end of time while it is idle or done
	waiting atomic.Bool

	mu           sync.Mutex
	held         bool
	rows         int64 // at the newer reading
	older, newer int64 // its watermark, at two readings leadRows apart
}

func (j *Job) setPaces() {
	memberOf := map[*plan.Operator]*member{}
	for _, m := range j.members {
		memberOf[m.Operator] = m
		m.pace.older, m.pace.newer = tuple.BeforeTime, tuple.BeforeTime
		m.pace.clock.Store(tuple.BeforeTime)
	}
	for op, planned := range j.plan.Paces() {
		m := memberOf[op]
		for _, peer := range planned.Peers {
			if other := memberOf[peer]; other != m {
				m.pace.peers, other.pace.followers = append(m.pace.peers, other), append(other.pace.followers, m)
			}
		}
		for _, in := range planned.After {
			other := memberOf[in.Step.Operator]
			m.pace.after, other.pace.followers = append(m.pace.after, other.nodes[in.Step.Phase]...), append(other.pace.followers, m)
		}
	}
}

// mustWait reports whether the source is to wait for another. It is woken when that moves on.
func (m *member) mustWait() bool {
	p := &m.pace
	if len(p.peers) == 0 && len(p.after) == 0 {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if rows := sumOf(m.nodes[0], func(n *node) *atomic.Int64 { return &n.rowsOut }); rows-p.rows >= leadRows {
		if clock := p.clock.Load(); clock != tuple.AfterTime {
			p.rows, p.older, p.newer = rows, p.newer, clock
		}
	}
	p.waiting.Store(true) // before looking, so that no move is missed
	waits := slices.ContainsFunc(p.after, func(n *node) bool { return !n.hasReadFirst.Load() }) ||
		slices.ContainsFunc(p.peers, func(peer *member) bool { return peer.pace.clock.Load() < p.older })
	if p.waiting.Store(waits); p.held && !waits {
		m.wakeTasks() // the other partitions may be asleep
	}
	p.held = waits
	return waits
}

// setClock tells the source's peers how far it has come.
func (m *member) setClock(watermark int64, idle bool) {
	if idle {
		watermark = tuple.AfterTime
	}
	for {
		was := m.pace.clock.Load()
		if was == watermark || watermark < was && (was != tuple.AfterTime || m.finished()) {
			return
		}
		if m.pace.clock.CompareAndSwap(was, watermark) {
			m.wakeFollowers()
			return
		}
	}
}

func (m *member) wakeFollowers() {
	for _, follower := range m.pace.followers {
		if follower.pace.waiting.Load() {
			follower.wakeTasks()
		}
	}
}

// noteClosed lets the sources go that waited for the node's inputs to be read first.
func (n *node) noteClosed() {
	if !slices.ContainsFunc(n.step.In, func(in *plan.InPort) bool { return in.Needs.First && !n.closed[in.Index] }) {
		n.hasReadFirst.Store(true)
		n.member.wakeFollowers()
	}
}
