package runtime

import (
	"math"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// inbox makes one stream, for a stage's first node, of the queues that lead to it.
// It merges chunks back into order, aligns barriers and echoed marks, takes the
// least watermark, and gives each port one final mark.
type inbox struct {
	node    *node
	lanes   []*lane
	filled  laneSet   // those that hold a message, so that silent ones cost nothing
	next    int       // the lane whose turn it is
	clocks  [][]*lane // the lanes that carry time, by the step that they come from
	clockOf map[*plan.Step]int
	laggard int   // the clock that last held the watermark back
	open    []int // by port: the lanes that have not ended
	running int   // the ports that have not ended

	watermark int64
	idle      bool
	atBarrier int
	torn      bool // the barrier has come so on some lane

	modelLanes int // that have not ended; other rows wait for them
	// followers all bring the same chunks, from inside one partition of a deferred composite.
	followers []*lane

	starved func() // if set, it is called when there is room for a message, and none can be taken
}

// lane is the consumer's view of one queue.
type lane struct {
	*queue
	inlet *inlet

	watermark                       int64
	idle                            bool
	atBarrier, atEchoed, atChunkEnd bool
}

// inlet is the lanes of one edge.
type inlet struct {
	lanes     []*lane
	nextChunk uint64 // the last that may be taken
	atEchoed  int
	audible   bool // one of the echoes was not silent
}

func newInbox(n *node) *inbox {
	return &inbox{
		node: n, clockOf: map[*plan.Step]int{}, watermark: tuple.BeforeTime,
		open: make([]int, len(n.step.In)), running: len(n.step.In),
	}
}

// connect adds the queues of one edge, one from each producer.
func (in *inbox) connect(edge *plan.Edge, queues []*queue) {
	edgeInlet := &inlet{nextChunk: math.MaxUint64}
	if edge.Merge {
		edgeInlet.nextChunk = 1
	}
	for i, q := range queues {
		q.place = len(in.lanes) + i
		edgeInlet.lanes = append(edgeInlet.lanes, &lane{queue: q, inlet: edgeInlet, watermark: tuple.BeforeTime})
	}
	in.lanes = append(in.lanes, edgeInlet.lanes...)
	in.filled = newLaneSet(len(in.lanes))
	in.open[edge.To.Index] += len(queues)
	if edge.To.Needs.Model {
		in.modelLanes += len(queues)
	}
	if edge.Sequenced && !edge.Merge {
		in.followers = append(in.followers, edgeInlet.lanes...)
	}
	if edge.To.HoldsTime() && edge.From.Step.KeepsOwnTime() {
		for _, l := range edgeInlet.lanes {
			in.clocks = append(in.clocks, []*lane{l})
		}
	} else if edge.To.HoldsTime() {
		clock, known := in.clockOf[edge.From.Step]
		if !known {
			clock, in.clockOf[edge.From.Step], in.clocks = len(in.clocks), len(in.clocks), append(in.clocks, nil)
		}
		in.clocks[clock] = append(in.clocks[clock], edgeInlet.lanes...)
	}
}

// deliver takes one message, from each lane in turn, and reports whether there was any.
func (in *inbox) deliver() bool {
	delivered := in.deliverAmong(in.next, len(in.lanes)) || in.deliverAmong(0, in.next)
	if !delivered && in.starved != nil {
		in.starved()
	}
	return delivered
}

func (in *inbox) deliverAmong(from, to int) bool {
	for place := in.filled.next(from); place < to; place = in.filled.next(place + 1) {
		l := in.lanes[place]
		if l.atBarrier || l.atEchoed || l.atChunkEnd {
			continue
		}
		if m, ok := l.pop(l.inlet.nextChunk, in.modelLanes == 0 || l.edge.To.Needs.Model); ok {
			if m.port = l.edge.To.Index; !l.edge.Deals() && (l.edge.Merge || !l.edge.Sequenced) {
				m.chunk = 0
			}
			in.next = place + 1
			in.receive(l, m)
			return true
		}
	}
	return false
}

func (in *inbox) receive(l *lane, m message) {
	switch m.kind {
	case rowsMessage:
		in.node.accept(m)
		l.recycle(m.batch)
	case markMessage:
		in.receiveMark(l, m)
	case watermarkMessage:
		l.watermark, l.idle = m.watermark, m.idle
		in.advanceWatermark()
	case chunkEndMessage:
		in.receiveChunkEnd(l, m)
	case barrierMessage:
		l.atBarrier, in.torn = true, in.torn || m.torn || l.isHalfRead()
		if in.atBarrier++; in.atBarrier == len(in.lanes) {
			m.torn, in.atBarrier, in.torn = in.torn, 0, false
			for _, each := range in.lanes {
				each.atBarrier = false
			}
			in.node.accept(m)
		}
	case finalMessage:
		in.receiveFinal(l, m)
	}
}

// isHalfRead reports whether the lane has yet to bring the rest of a fixed table that changing results are made of.
func (l *lane) isHalfRead() bool {
	from, outputs := l.edge.From, l.edge.To.Step.Out
	return !from.Endless && from.Mode == operator.AppendOnly && l.watermark != tuple.AfterTime &&
		len(outputs) > 0 && outputs[0].Mode == operator.Changing && outputs[0].Endless
}

func (in *inbox) receiveChunkEnd(l *lane, m message) {
	if l.edge.Merge {
		l.inlet.nextChunk++
		if n := in.node; l.edge.Deals() && m.chunk%uint64(n.step.Partitions()) == uint64(n.partition) {
			n.accept(m)
		}
		return
	}
	if l.atChunkEnd = true; slices.ContainsFunc(in.followers, func(other *lane) bool { return !other.atChunkEnd }) {
		return
	}
	for _, each := range in.followers {
		each.atChunkEnd = false
	}
	in.node.accept(m)
}

func (in *inbox) receiveMark(l *lane, m message) {
	if l.edge.MarksStay() {
		in.node.accept(m)
		return
	}
	if edge := l.inlet; m.echo {
		l.atEchoed, edge.audible = true, edge.audible || !m.silent
		if edge.atEchoed++; edge.atEchoed < len(edge.lanes) {
			return
		}
		for _, each := range edge.lanes {
			each.atEchoed = false
		}
		m.silent, edge.atEchoed, edge.audible = !edge.audible, 0, false
	}
	if !m.silent {
		m.echo = in.node.step.Partitions() > 1
		in.node.accept(m)
	}
}

func (in *inbox) receiveFinal(l *lane, m message) {
	l.watermark, l.idle = tuple.AfterTime, false
	if l.edge.To.Needs.Model {
		in.modelLanes--
	}
	if in.open[m.port]--; in.open[m.port] > 0 {
		if l.edge.To.Timed {
			in.advanceWatermark()
		}
		return
	}
	if in.running--; in.running == 0 {
		in.node.accept(message{kind: watermarkMessage, watermark: tuple.AfterTime})
		in.node.accept(m)
		return
	}
	in.node.accept(m)
	in.advanceWatermark()
}

// advanceWatermark takes the least watermark of the upstream steps that are not
// idle. If all that have not ended are idle, it takes the greatest of theirs, so
// that the result does not depend on which fell silent first.
func (in *inbox) advanceWatermark() {
	if !in.idle && in.isHeldBack() {
		return
	}
	var least, greatestIdle int64 = tuple.AfterTime, tuple.BeforeTime
	anyIdle := false
	for _, lanes := range in.clocks {
		watermark, idle := clockOf(lanes)
		if idle {
			greatestIdle, anyIdle = max(greatestIdle, watermark), true
		} else {
			least = min(least, watermark)
		}
	}
	idle := least == tuple.AfterTime && anyIdle
	if least == tuple.AfterTime {
		least = greatestIdle
	}
	if least > in.watermark || idle != in.idle {
		in.watermark, in.idle = max(least, in.watermark), idle
		in.node.accept(message{kind: watermarkMessage, watermark: in.watermark, idle: idle})
	}
}

// isHeldBack reports whether a step that is not idle has yet to pass the watermark. It
// goes on from the last one found, so a watermark from each of many steps costs one pass.
func (in *inbox) isHeldBack() bool {
	for range in.clocks {
		if watermark, idle := clockOf(in.clocks[in.laggard]); !idle && watermark <= in.watermark {
			return true
		}
		in.laggard = (in.laggard + 1) % len(in.clocks)
	}
	return false
}

// clockOf returns the watermark of one upstream step. Its partitions share their
// splits, so none can be left out; the step is idle when all of them are.
func clockOf(lanes []*lane) (watermark int64, idle bool) {
	watermark, idle = tuple.AfterTime, true
	for _, l := range lanes {
		if l.watermark != tuple.AfterTime {
			watermark, idle = min(watermark, l.watermark), idle && l.idle
		}
	}
	return watermark, idle && watermark != tuple.AfterTime
}
