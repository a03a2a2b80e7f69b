package runtime

import (
	"fmt"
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
	// Reason says why state is dropped, or what has changed in the input that kept state was built from.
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
	for _, op := range p.Operators {
		was := unclaimed[op.Key()]
		delete(unclaimed, op.Key())
		fit := fitOne(op, saved, was, slices.Contains(reset, op.Name), ended)
		var inputEdits []string
		if inputEdits, edits[op] = editsBefore(op, was, edits); fit.Fate == Kept && holdsState(was) && !op.IsSink() && len(inputEdits) > 0 {
			fit.Reason = "it was built from other input: " + strings.Join(inputEdits, "; ")
		}
		for _, step := range op.Steps {
			ended[step] = fit.saved != nil && hasFinished(was) && !hasOpenInput(op, was, ended)
		}
		fits = append(fits, fit)
	}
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
	if fit.Reason = misfit(op, was, ended); fit.Reason == "" && reset {
		fit.Reason = "it was asked for"
	}
	switch {
	case fit.Reason != "" && holdsState(was):
		fit.Fate, fit.Reason = Dropped, fit.Reason+discardedRows(saved, was)
	case fit.Reason == "" && op.HasState():
		fit.Fate, fit.saved = Kept, was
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

// misfit says why saved state cannot be the operator's, or returns "".
func misfit(op *plan.Operator, was *checkpoint.Operator, ended map[*plan.Step]bool) string {
	switch basis := op.Basis(); {
	case was.Type != op.Definition.Type || len(was.Steps) != len(op.Steps):
		return fmt.Sprintf("it was a %s, and is now a %s", was.Type, op.Definition.Type)
	case was.Input != basis && !gainsInput(op, was):
		return fmt.Sprintf("it was reading %s, and would now be reading %s", strings.TrimSpace(was.Input), strings.TrimSpace(basis))
	case hasFinished(was) && hasOpenInput(op, was, ended) && !op.IsRejects:
		return "it had finished, and now has more input"
	}
	for index, step := range op.Steps {
		if reason := stepMisfit(step, was.Steps[index]); reason != "" {
			return reason
		}
	}
	return ""
}

func stepMisfit(step *plan.Step, was checkpoint.Step) string {
	for _, partition := range was.Partitions {
		for _, block := range partition.Described() {
			before, _ := block.State.SpecIn(was.State)
			now, declared := block.State.SpecIn(savedSpecs(step, step.Plan.State))
			switch fits := declared && now.ConversionFrom(before) != nil; {
			case slices.Contains(step.Plan.Retired, before.Name):
			case !declared:
				return fmt.Sprintf("it no longer keeps %q", block.State)
			case now.Meaning != before.Meaning && (!fits || hasEncodedRows(step, partition)):
				return fmt.Sprintf("it was saved for %s, and is now for %s", before.Meaning, now.Meaning)
			case !fits:
				return fmt.Sprintf("%q was saved as {%s}, and is now {%s}", block.State, before.Schema, now.Schema)
			case block.Pruned:
				if column, missing := newlyUsed(step.UsedColumns(), was.Columns); missing {
					return fmt.Sprintf("its rows were saved without column %q, which nothing read then", column)
				}
			}
		}
	}
	return ""
}

// hasEncodedRows reports whether rows wait in front of a sink's later step, in the form that its old settings gave them.
func hasEncodedRows(step *plan.Step, saved checkpoint.Partition) bool {
	return step.Index > 0 && step.Plan.Commits &&
		slices.ContainsFunc(saved.Blocks, func(block *checkpoint.Block) bool {
			_, overtaken := block.State.Port()
			return overtaken
		})
}

func newlyUsed(now, before [][]string) (column string, found bool) {
	for port, columns := range now {
		for _, column := range columns {
			if port >= len(before) || !slices.Contains(before[port], column) {
				return column, true
			}
		}
	}
	return "", false
}

// gainsInput reports whether a source that did not say what it was reading differs only by saying so now.
func gainsInput(op *plan.Operator, was *checkpoint.Operator) bool {
	return was.Input == strings.TrimPrefix(op.Basis(), op.Steps[0].Plan.Source.Input)
}
