package runtime

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// diagnose says how the pipeline stands, by the first cause of trouble that applies.
func (e *Execution) diagnose(operators []OperatorStatus) string {
	if e.ctx.Err() != nil {
		return "The pipeline has ended."
	}
	if !e.flowing.Load() {
		return "The pipeline is starting."
	}
	for _, cause := range []func([]OperatorStatus) string{e.notRunning, e.losesAll, e.bottleneck, e.passesNone(false), e.heldTime, e.passesNone(true)} {
		if sentence := cause(operators); sentence != "" {
			return sentence
		}
	}
	if e.sinksAreBusy(operators) {
		return "Rows are flowing."
	}
	return "Nothing is held up; the sources are waiting for input."
}

// losesAll finds the first operator that of late has sent no row, and rejected or dropped most.
// It does not ask for all, since a row is counted as it comes in and only later as lost.
func (e *Execution) losesAll(operators []OperatorStatus) string {
	for i, v := range e.declared {
		op, lately := operators[i], operators[i].unsent
		if v.IsSink() {
			lately = op.lately
		}
		if lost := lately.Rejected + lately.Dropped; 2*lost > lately.In && op.isLosing() && op.RateOut == 0 {
			return e.besideFlow(operators, fmt.Sprintf("%s has rejected %d and dropped %d of its last %s.", op.Name, lately.Rejected, lately.Dropped, rowCount(max(lost, lately.In))))
		}
	}
	return ""
}

// isLosing reports whether it has rejected or dropped a row of late, or has never done anything else.
func (s OperatorStatus) isLosing() bool {
	return s.lately.Rejected+s.lately.Dropped > 0 || s.RowsOut == 0 && s.Rejected+s.Dropped >= s.RowsIn
}

// passesNone finds the first operator, with or without state, that takes rows and sends none on. While
// other rows flow, it must never have sent one, since it may just be choosy.
func (e *Execution) passesNone(withState bool) func([]OperatorStatus) string {
	return func(operators []OperatorStatus) string {
		for i, v := range e.declared {
			switch op := operators[i]; {
			case v.IsSink() || op.Finished || v.HasState() != withState || op.unsent.In == 0:
			case op.RowsOut == 0:
				return e.besideFlow(operators, fmt.Sprintf("%s has taken %s, rejected %d and sent none on.", op.Name, rowCount(op.RowsIn), op.Rejected))
			case op.RateIn > 0 && op.RateOut == 0 && !e.sinksAreBusy(operators):
				return fmt.Sprintf("%s has sent none of its last %s on.", op.Name, rowCount(op.unsent.In))
			}
		}
		return ""
	}
}

func (e *Execution) besideFlow(operators []OperatorStatus, sentence string) string {
	if e.sinksAreBusy(operators) {
		return "Rows are flowing, but " + sentence
	}
	return sentence
}

func (e *Execution) sinksAreBusy(operators []OperatorStatus) bool {
	for i, v := range e.declared {
		if v.IsSink() && operators[i].lately.In > operators[i].lately.Rejected+operators[i].lately.Dropped {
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
	// Of several, as in a composite, it names the one that the rows have come to.
	hasRows := func(op OperatorStatus) bool { return op.QueuedRows > 0 || op.lately.Dropped > 0 }
	isStopped := func(op OperatorStatus) bool { return !op.Finished && op.State != operator.Started }
	someHaveRows := slices.ContainsFunc(operators, func(op OperatorStatus) bool { return isStopped(op) && hasRows(op) })
	for i, v := range e.declared {
		op := operators[i]
		if !isStopped(op) || someHaveRows && !hasRows(op) {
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
