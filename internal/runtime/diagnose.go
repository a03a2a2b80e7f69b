package runtime

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// diagnose answers "why is there no output?" with the first cause that applies.
func (e *Execution) diagnose(operators []OperatorStatus) string {
	if e.ctx.Err() != nil {
		return "The pipeline has ended."
	}
	if !e.flowing.Load() {
		return "The pipeline is starting."
	}
	for _, cause := range []func([]OperatorStatus) string{e.notRunning, e.bottleneck, e.heldTime} {
		if sentence := cause(operators); sentence != "" {
			return sentence
		}
	}
	flowing := e.sinksAreBusy(operators)
	for i, v := range e.declared {
		if op := operators[i]; !v.IsSink() && op.RowsIn > 0 && op.RowsOut == 0 {
			quiet := fmt.Sprintf("%s has taken %d rows, rejected %d and sent none on.", op.Name, op.RowsIn, op.Rejected)
			if flowing {
				return "Rows are flowing, but " + quiet
			}
			return quiet
		}
	}
	if flowing {
		return "Rows are flowing."
	}
	return "Nothing is held up; the sources are waiting for input."
}

func (e *Execution) sinksAreBusy(operators []OperatorStatus) bool {
	for i, v := range e.declared {
		if v.IsSink() && operators[i].RateIn > 0 {
			return true
		}
	}
	return false
}

func (e *Execution) notRunning(operators []OperatorStatus) string {
	if !slices.ContainsFunc(operators, func(op OperatorStatus) bool { return op.State == operator.Started }) &&
		slices.ContainsFunc(operators, func(op OperatorStatus) bool { return op.State == operator.Suspended }) {
		return "The pipeline is suspended; resume it to go on."
	}
	for i, v := range slices.Backward(e.declared) {
		op := operators[i]
		if op.Finished || op.State == operator.Started {
			continue
		}
		behaviour, state, remedy := v.nodes[0][0].current.Load().behaviour, "is suspended", "resume"
		switch op.State {
		case operator.NotYetStarted:
			behaviour, state = operator.Hold, "has not been started"
		case operator.ShutDown:
			state, remedy = "is shut down", "restart"
		}
		switch {
		case v.IsSource():
			return fmt.Sprintf("The source %s %s; %s it to go on.", op.Name, state, remedy)
		case behaviour == operator.Drop:
			return fmt.Sprintf("%s %s and has dropped %d rows; %s it to go on.", op.Name, state, op.Dropped, remedy)
		case behaviour == operator.Hold || op.State == operator.ShutDown:
			return fmt.Sprintf("%s %s and is holding its input (%d rows wait); %s it to go on.", op.Name, state, op.QueuedRows, remedy)
		}
	}
	return ""
}

// bottleneck looks for the last operator whose input is backed up. In a fused stage
// the queue lies before the first operator, so the busiest of the stage is named.
func (e *Execution) bottleneck(operators []OperatorStatus) string {
	for _, n := range slices.Backward(e.nodes) {
		if _, bytes := n.queued(); bytes < backlogLimit/2 {
			continue
		}
		slowest := n
		for _, fused := range n.task.nodes {
			if n.parkedBytes.Load() < backlogLimit/2 && fused.busy.Load() > slowest.busy.Load() {
				slowest = fused
			}
		}
		return slowest.vertex.Name + " is the bottleneck: its input is backed up."
	}
	for _, op := range operators {
		if op.Busy > 0.8 {
			return fmt.Sprintf("%s is the bottleneck: it is busy %.0f%% of the time.", op.Name, 100*op.Busy)
		}
	}
	return ""
}

// heldTime explains what an operator with state waits for, while nothing comes out.
func (e *Execution) heldTime(operators []OperatorStatus) string {
	waiting := -1
	for i, v := range slices.Backward(e.declared) {
		if !v.IsSource() && len(v.Last().Plan.State) > 0 && v.Steps[0].In[0].Timed && operators[i].RowsIn > 0 && !operators[i].Finished {
			waiting = i
		}
	}
	if waiting < 0 || e.sinksAreBusy(operators) {
		return ""
	}
	op := operators[waiting]
	source, split, greatest, among := e.slowestSplit(e.vertices[waiting])
	switch {
	case source == nil:
		return fmt.Sprintf("%s waits for event time to move on, and every split is idle; set follow_clock to let time run on.", op.Name)
	case source.Steps[0].Plan.Source.MaxDelay == nil:
		return fmt.Sprintf("%s waits for the end of %s, which has no max_delay.", op.Name, source.Name)
	case greatest == tuple.BeforeTime:
		return fmt.Sprintf("%s waits for event time, which split %s of %s holds back: it has sent no row (see idle_timeout).", op.Name, split, source.Name)
	case among > 1:
		return fmt.Sprintf("%s waits for event time, which split %s of %s holds back at %s (see idle_timeout).", op.Name, split, source.Name, timeText(greatest))
	default:
		return fmt.Sprintf("%s waits for a row of %s later than %s to close its next window (see idle_timeout and follow_clock).", op.Name, source.Name, timeText(greatest))
	}
}

// slowestSplit returns the split upstream of v with the earliest time, and how many there are.
func (e *Execution) slowestSplit(v *vertex) (source *vertex, split string, greatest int64, among int) {
	upstream := map[string]bool{v.Name: true}
	for _, other := range slices.Backward(e.declared) {
		if !upstream[other.Name] {
			continue
		}
		for _, edge := range other.Steps[0].Edges() {
			upstream[edge.From.Step.Operator.Name] = true
		}
		if other.splits == nil || other.finished() {
			continue
		}
		name, t, count, ok := other.splits.slowest()
		if among += count; ok && (source == nil || t < greatest) {
			source, split, greatest = other, name, t
		}
	}
	return source, split, greatest, among
}
