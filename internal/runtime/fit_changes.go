package runtime

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/plan"
)

// A delete must meet the state that its insert went into. So the operators that changing rows
// connect go on from a checkpoint together, or start over together.

// fitChanges drops the state of each such group in which one operator cannot go on. Fits has an entry for each operator.
func fitChanges(p *plan.Plan, fits []Fit, saved map[*plan.Operator]*checkpoint.Operator, in *checkpoint.Checkpoint) {
	for _, group := range changeGroups(p) {
		cause, hasSent := "", false
		for _, place := range group {
			op := p.Operators[place]
			hasSent = hasSent || saved[op] != nil && saved[op].SentChanges
			if why := whyNotGoOn(op, saved[op], fits[place]); cause == "" {
				cause = why
			}
		}
		for _, place := range group {
			was := saved[p.Operators[place]]
			if fit := &fits[place]; cause != "" && hasSent && fit.saved != nil {
				if fit.saved = nil; holdsState(was) {
					fit.Fate, fit.Reason = Dropped, fmt.Sprintf("it shares changing rows with %s, so they must start over together%s", cause, discardedRows(in, was))
				} else if fit.Fate == Kept {
					fit.Fate = New
				}
			}
		}
	}
}

func whyNotGoOn(op *plan.Operator, was *checkpoint.Operator, fit Fit) string {
	switch {
	case was == nil:
		return op.Name + ", which is new"
	case fit.saved == nil:
		return op.Name + ", which cannot keep its state"
	case op.IsSource() || op.IsSink() || !op.TakesChanges() && !op.IsChanging():
		return ""
	case len(op.Digests(op.Operator).Changed(was.Settings)) > 0:
		return op.Name + ", which has been edited"
	default:
		return ""
	}
}

// changeGroups returns the places of the operators in each group.
func changeGroups(p *plan.Plan) (groups [][]int) {
	var feeding [][]*plan.Operator // by group
	for place, op := range p.Operators {
		if !op.TakesChanges() && !op.SendsChanges() {
			continue
		}
		group, members := []int{place}, []*plan.Operator{op}
		for _, edge := range op.Steps[0].Edges() {
			at := slices.IndexFunc(feeding, func(others []*plan.Operator) bool { return slices.Contains(others, edge.From.Step.Operator) })
			if at >= 0 && (edge.To.Weighted && edge.From.Weighted || edge.To.Logged) {
				group, members = append(groups[at], group...), append(feeding[at], members...)
				groups, feeding = slices.Delete(groups, at, at+1), slices.Delete(feeding, at, at+1)
			}
		}
		groups, feeding = append(groups, group), append(feeding, members)
	}
	return groups
}
