package runtime

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/plan"
)

// fitNotes says what edits mean for an operator's state, as long as that fits.
type fitNotes []string

func (n *fitNotes) add(note string) {
	if note != "" && !slices.Contains(*n, note) {
		*n = append(*n, note)
	}
}

// misfit says why saved state cannot be the operator's, or returns "".
func (n *fitNotes) misfit(op *plan.Operator, was *checkpoint.Operator, ended map[*plan.Step]bool) string {
	switch basis := op.Basis(); {
	case was.Type != op.Definition.Type:
		return fmt.Sprintf("it was a %s, and is now a %s", was.Type, op.Definition.Type)
	case len(was.Steps) != len(op.Steps) && was.Input == basis:
		return "it now works in other steps, as a write of changing rows does when its output becomes or ceases to be a terminal"
	case was.Input != basis && (len(was.Steps) != len(op.Steps) || !n.keepsPositions(op, was)):
		return fmt.Sprintf("it was reading %s, and would now be reading %s", strings.TrimSpace(was.Input), strings.TrimSpace(basis))
	case hasFinished(was) && hasOpenInput(op, was, ended) && !op.IsRejects:
		return "it had finished, and now has more input"
	}
	for index, step := range op.Steps {
		for _, partition := range was.Steps[index].Partitions {
			for _, block := range partition.Described() {
				if reason := n.blockMisfit(step, was.Steps[index], block, hasEncodedRows(step, partition)); reason != "" {
					return reason
				}
			}
		}
	}
	return ""
}

// keepsPositions is for a source whose input is not what it was.
func (n *fitNotes) keepsPositions(op *plan.Operator, was *checkpoint.Operator) bool {
	source := op.Steps[0].Plan.Source
	before, ok := strings.CutSuffix(was.Input, strings.TrimPrefix(op.Basis(), source.Input))
	if ok && before == "" { // it did not say what it was reading
		return true
	}
	var splits []string
	for _, split := range was.Splits {
		if split.Position != nil {
			splits = append(splits, split.Name)
		}
	}
	if !ok || source.Extends == nil || hasFinished(was) || !source.Extends(before, splits) {
		return false
	}
	if n.add(fmt.Sprintf("it keeps its positions in %s, and now reads %s", before, source.Input)); source.MaxDelay != nil {
		n.add("rows that are behind its watermark are late")
	}
	return true
}

func (n *fitNotes) blockMisfit(step *plan.Step, was checkpoint.Step, block *checkpoint.Block, encodedRowsWait bool) string {
	before, _ := block.State.SpecIn(was.State)
	if slices.Contains(step.Plan.Retired, before.Name) {
		return ""
	}
	now, declared := block.State.SpecIn(savedSpecs(step, step.Plan.State))
	if !declared {
		return fmt.Sprintf("it no longer keeps %q", block.State)
	}
	migration := now.MigrationFrom(before)
	switch {
	case now.Meaning != before.Meaning && (migration == nil || encodedRowsWait):
		return fmt.Sprintf("it was saved for %s, and is now for %s", before.Meaning, now.Meaning)
	case migration == nil:
		return fmt.Sprintf("%q was saved as {%s}, and is now {%s}", block.State, before.Schema, now.Schema)
	}
	if n.add(migration.Note); block.Pruned || migration.Incomplete {
		return n.columnsMisfit(step, was.Columns, block.State)
	}
	return ""
}

// columnsMisfit is for saved rows that have only the columns which were read then.
func (n *fitNotes) columnsMisfit(step *plan.Step, before [][]string, piece checkpoint.Piece) string {
	waitedAt, waited := piece.Port()
	for port, columns := range step.UsedColumns() {
		in := step.In[port]
		for _, column := range columns {
			switch {
			case port < len(before) && slices.Contains(before[port], column), waited && port != waitedAt:
			case slices.Contains(in.Needs.Optional, slices.Index(in.Schema.Names(), column)):
				n.add(fmt.Sprintf("column %q is null in the rows that it has kept", column))
			case waited:
				return fmt.Sprintf("rows without column %q were waiting in front of it; the pipeline as it was can work those off", column)
			default:
				return fmt.Sprintf("its rows were saved without column %q, which nothing read then", column)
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
