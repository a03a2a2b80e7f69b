package runtime

import (
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/plan"
)

// Fate is what becomes of an operator's saved state under a plan.
type Fate string

// The fates.
const (
	Kept    Fate = "kept"
	New     Fate = "new"     // the operator has state, and none was saved
	Dropped Fate = "dropped" // the operator is gone, or the state does not fit it
)

// Fit is the fate of one operator's state.
type Fit struct {
	Operator string
	Fate     Fate
	// Reason says why state is dropped, or what an edit means for state that is kept.
	Reason string

	saved *checkpoint.Operator // to restore, or nil
}

// FitState compares a checkpoint, which may be nil, with a plan. State follows operator
// names. Operators that neither have nor had any are left out.
func FitState(p *plan.Plan, saved *checkpoint.Checkpoint, reset []string) []Fit {
	return slices.DeleteFunc(fitAll(p, saved, reset), func(fit Fit) bool { return fit.Fate == "" })
}

func fitAll(p *plan.Plan, saved *checkpoint.Checkpoint, reset []string) (fits []Fit) {
	unclaimed := map[string]*checkpoint.Operator{}
	if saved != nil {
		for i := range saved.Operators {
			unclaimed[saved.Operators[i].Name] = &saved.Operators[i]
		}
	}
	ended, edits := map[*plan.Step]bool{}, map[*plan.Operator][]string{}
	claimed := map[*plan.Operator]*checkpoint.Operator{}
	for _, op := range p.Operators {
		was := unclaimed[op.Key()]
		claimed[op] = was
		delete(unclaimed, op.Key())
		fit := fitOne(op, saved, was, slices.Contains(reset, op.Name), ended)
		var inputEdits []string
		if inputEdits, edits[op] = editsBefore(op, was, edits); fit.Fate == Kept && holdsState(was) && !op.IsSink() && len(inputEdits) > 0 {
			fit.Reason = strings.TrimPrefix(fit.Reason+"; it was built from other input: "+strings.Join(inputEdits, "; "), "; ")
		}
		for _, step := range op.Steps {
			ended[step] = fit.saved != nil && hasFinished(was) && !hasOpenInput(op, was, ended)
		}
		fits = append(fits, fit)
	}
	fitChanges(p, fits, claimed, saved)
	for _, was := range unclaimed {
		if name, _, _ := strings.Cut(was.Name, "#"); holdsState(was) && !p.AwaitsComposing(was.Name) {
			fits = append(fits, Fit{Operator: name, Fate: Dropped, Reason: "the pipeline has no operator of that name any more" + discardedRows(saved, was)})
		}
	}
	return fits
}

// fitOne judges an operator's part of a checkpoint, which may be nil. Ended has the steps that had finished, and stay so.
func fitOne(op *plan.Operator, saved *checkpoint.Checkpoint, was *checkpoint.Operator, reset bool, ended map[*plan.Step]bool) Fit {
	fit := Fit{Operator: op.Name}
	if op.HasState() {
		fit.Fate = New
	}
	if was == nil {
		return fit
	}
	var notes fitNotes
	if fit.Reason = notes.misfit(op, was, ended); fit.Reason == "" && reset {
		fit.Reason = "it was asked for"
	}
	switch {
	case fit.Reason != "" && holdsState(was):
		fit.Fate, fit.Reason = Dropped, fit.Reason+discardedRows(saved, was)
	case fit.Reason == "" && op.HasState():
		fit.Fate, fit.saved, fit.Reason = Kept, was, strings.Join(notes, "; ")
	case fit.Reason == "":
		fit.saved = was
	}
	return fit
}

func anyPartition(op *checkpoint.Operator, test func(checkpoint.Partition) bool) bool {
	return slices.ContainsFunc(op.Steps, func(step checkpoint.Step) bool { return slices.ContainsFunc(step.Partitions, test) })
}

func holdsState(op *checkpoint.Operator) bool {
	return slices.ContainsFunc(op.Splits, func(split checkpoint.Split) bool { return split.Position != nil }) ||
		anyPartition(op, checkpoint.Partition.HoldsRows)
}

func hasFinished(op *checkpoint.Operator) bool {
	return !anyPartition(op, func(p checkpoint.Partition) bool { return !p.Finished })
}

// hasOpenInput asks of the operator's first step that was saved.
func hasOpenInput(op *plan.Operator, was *checkpoint.Operator, ended map[*plan.Step]bool) bool {
	return slices.ContainsFunc(op.Steps[firstSaved(was)].Edges(), func(edge *plan.Edge) bool { return !ended[edge.From.Step] })
}

// firstSaved is 0, except in a hosted task's record, which has only the steps of its stage.
func firstSaved(op *checkpoint.Operator) int {
	return max(0, slices.IndexFunc(op.Steps, func(step checkpoint.Step) bool { return step.Partitions != nil }))
}
