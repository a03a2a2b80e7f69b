package runtime

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/plan"
)

// mostEdits is how many changed operators are named for one piece of state.
const mostEdits = 3

// editsBefore describes the edits that bear on an operator's input, and those that bear on its output.
func editsBefore(op *plan.Operator, was *checkpoint.Operator, upstream map[*plan.Operator][]string) (input, output []string) {
	add := func(edits []string, edit string) []string {
		if len(edits) == mostEdits || slices.Contains(edits, edit) {
			return edits
		}
		return append(slices.Clip(edits), edit)
	}
	describe := func(settings []string) string {
		return fmt.Sprintf("%s has changed (%s)", op.Name, strings.Join(settings, ", "))
	}
	for _, edge := range op.Steps[0].Edges() {
		for _, edit := range upstream[edge.From.Step.Operator] {
			input = add(input, edit)
		}
	}
	if was == nil || was.Settings == nil {
		return input, input
	}
	changed := op.Digests(op.Operator).Changed(was.Settings)
	if output = input; len(changed) > 0 {
		output = add(input, describe(changed))
	}
	// A source's own state has the greatest event time so far.
	if own := slices.DeleteFunc(changed, func(name string) bool {
		return name != "from" && (!op.IsSource() || name != "event_time" && name != "zone")
	}); len(own) > 0 {
		input = add(input, describe(own))
	}
	return input, output
}

// discardedRows says which rows are lost with an operator's state, besides those that went into it.
func discardedRows(saved *checkpoint.Checkpoint, op *checkpoint.Operator) (clauses string) {
	var waiting, unpublished, uncommitted int64
	anyWaiting := false
	for _, step := range op.Steps {
		for _, p := range step.Partitions {
			if unpublished += p.Unpublished; !saved.Committed {
				uncommitted += p.Uncommitted
			}
			for _, block := range p.Blocks {
				if _, overtaken := block.State.Port(); overtaken {
					waiting, anyWaiting = waiting+int64(block.Len), true
				}
			}
		}
	}
	if op.Settings == nil && strings.HasSuffix(op.Type, "write") { // its checkpoint has only the total
		for _, p := range op.Steps[0].Partitions {
			uncommitted += p.Counts.In
		}
	}
	switch {
	case uncommitted > 0:
		clauses = ", and up to " + rowCount(unpublished+uncommitted) + " that it had taken may never be written"
	case unpublished > 0:
		clauses = ", and " + rowCount(unpublished) + " that it had taken will never be written"
	}
	switch {
	case waiting > 0:
		clauses += ", and it had " + rowCount(waiting) + " waiting in front of it"
	case anyWaiting:
		clauses += ", and rows were waiting in front of it"
	}
	return clauses
}

func rowCount(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return humanize.Comma(n) + " rows"
}

// DiscardAll returns what starting over does to the operators that hold rows on their way out.
func DiscardAll(saved *checkpoint.Checkpoint) (fits []Fit) {
	for i := range saved.Operators {
		op := &saved.Operators[i]
		if rows := discardedRows(saved, op); rows != "" && holdsState(op) {
			fits = append(fits, Fit{Operator: op.Name, Fate: Dropped, Reason: "the run starts over" + rows})
		}
	}
	return fits
}

// LogFits warns of state that is dropped, or that an edit bears on.
func LogFits(logger *slog.Logger, fits []Fit) {
	for _, fit := range fits {
		if fit.Fate != "" && fit.Fate != New && fit.Reason != "" {
			logger.Warn(fmt.Sprintf("the state of %s is %s: %s", fit.Operator, fit.Fate, fit.Reason))
		}
	}
}
