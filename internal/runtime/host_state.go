package runtime

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// TaskRecord is what a hosted task saves besides its key groups. At a restore each partition
// of the stage gets them all. Its JSON form is described in docs/checkpoint-format.md.
type TaskRecord struct {
	Partition int `json:"partition"`
	// Feeds is a digest of the names of all the steps that lead to the stage.
	Feeds string `json:"feeds"`
	// Operators have one partition in each step of this stage, and none in the others. The
	// blocks only say which state there is.
	Operators []checkpoint.Operator `json:"operators"`
	// Untouched is the splits that are as they were restored. Another partition may have moved them on.
	Untouched []checkpoint.Split `json:"untouched"`
	// Broadcast is that state, in the form of a key group's. Only the first partition saves it.
	Broadcast []byte `json:"broadcast"`
}

func stepKey(operator string, step int) string { return fmt.Sprintf("%s[%d]", operator, step) }

// upstream returns the steps that lead to the stage, however far back.
func (h *Host) upstream() (steps []*plan.Step) {
	steps, seen := []*plan.Step{h.task.nodes[0].step}, map[*plan.Step]bool{}
	for i := 0; i < len(steps); i++ {
		for _, edge := range steps[i].Edges() {
			if from := edge.From.Step; !seen[from] {
				steps, seen[from] = append(steps, from), true
			}
		}
	}
	return steps[1:]
}

func (h *Host) feeds() string {
	hash := sha256.New()
	for _, step := range h.upstream() {
		_, _ = fmt.Fprintln(hash, step.Name())
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

// Save returns the state at the barrier that has passed, with the rows by key group. Rows
// with no key are in the partition's first group.
func (h *Host) Save() (TaskRecord, map[int][]byte) {
	b, place := h.cut.Swap(nil), h.task.place
	record, groups := TaskRecord{Partition: place.Partition, Feeds: h.feeds()}, map[int][]byte{}
	firstGroup := statestore.FirstGroup(place.Partition, place.Stage.Partitions)
	finished := true
	for _, n := range h.task.nodes {
		op := n.vertex.savedAt(b)
		step := op.Steps[n.step.Index]
		saved, key := &step.Partitions[0], stepKey(op.Name, n.step.Index)
		for _, block := range saved.Blocks {
			switch spec, _ := block.State.SpecIn(step.State); {
			case spec.Scope == state.Keyed:
				for group, rows := range splitByKey(block.Rows, block.Rows.Columns[:spec.Keys], statestore.KeyGroups) {
					groups[group] = appendRows(groups[group], key, spec.Name, rows)
				}
			case spec.Scope == state.Unkeyed:
				groups[firstGroup] = appendRows(groups[firstGroup], key, spec.Name, block.Rows)
			case n.partition == 0:
				record.Broadcast = appendRows(record.Broadcast, key, spec.Name, block.Rows)
			}
		}
		saved.Blocks = slices.CompactFunc(slices.Clone(saved.Blocks), func(a, b *checkpoint.Block) bool { return a.State == b.State && a.Pruned == b.Pruned })
		op.Steps = make([]checkpoint.Step, len(op.Steps))
		if op.Steps[n.step.Index], finished = step, finished && saved.Finished; n.source != nil {
			op.Splits, record.Untouched = h.byChange(op.Splits)
		}
		record.Operators = append(record.Operators, op)
	}
	if finished {
		h.finishedAt.CompareAndSwap(0, b.number)
	}
	return record, groups
}

// byChange sorts saved splits into those that this task has added or changed, and the others.
func (h *Host) byChange(saved []checkpoint.Split) (changed, untouched []checkpoint.Split) {
	for _, now := range saved {
		was, restored := h.restoredSplits[now.Name]
		if restored && bytes.Equal(now.Position, was.Position) && now.Greatest == was.Greatest && now.Finished == was.Finished {
			untouched = append(untouched, now)
		} else {
			changed = append(changed, now)
		}
	}
	return changed, untouched
}

func appendRows(dst []byte, step, name string, rows *tuple.Batch) []byte {
	for _, field := range [][]byte{[]byte(step), []byte(name), tuple.AppendBatch(nil, rows)} {
		dst = append(binary.AppendUvarint(dst, uint64(len(field))), field...)
	}
	return dst
}

// Restore takes in the records of every partition that the stage had, but for the operators
// to drop. It refuses state that no longer fits.
func (h *Host) Restore(records []TaskRecord, drop []string) error {
	slices.SortFunc(records, func(a, b TaskRecord) int { return a.Partition - b.Partition })
	hosted, ended := map[string]*node{}, map[*plan.Step]bool{}
	// The tasks that feed this one vouch for themselves, unless they are others than before, or start again.
	sameInput := records[0].Feeds == h.feeds() &&
		!slices.ContainsFunc(h.upstream(), func(step *plan.Step) bool { return slices.Contains(drop, step.Operator.Name) })
	for _, n := range h.execution.nodes {
		n.vertex.startsOver = slices.Contains(drop, n.vertex.Name)
		if ended[n.step] = sameInput; n.step.Stage == h.task.place.Stage {
			hosted[stepKey(n.vertex.Key(), n.step.Index)], ended[n.step] = n, false
		}
	}
	h.restoring, h.restoredSplits = map[string]restoring{}, map[string]checkpoint.Split{}
	for _, was := range mergeRecords(records) {
		name, _, _ := strings.Cut(was.Name, "#")
		key := stepKey(was.Name, firstSaved(was))
		n, fit := hosted[key], Fit{Reason: "the pipeline has no operator of that name in this stage any more"}
		if n != nil {
			fit = fitOne(n.vertex.Operator, &checkpoint.Checkpoint{}, was, n.vertex.startsOver, ended)
		}
		if fit.saved != nil {
			h.restoreOwn(key, restoreStep(n.vertex.nodes[n.step.Index], was, ended))
		} else if holdsState(was) && !slices.Contains(drop, name) {
			return &OperatorError{name, fmt.Errorf("its saved state would be lost: %s; allow that with --drop-state %q, or start over with --fresh", fit.Reason, name)}
		}
	}
	return h.RestoreGroup(records[0].Broadcast)
}

// restoreOwn has the task's own node of a step take all the rows that come for that.
func (h *Host) restoreOwn(key string, into restoring) {
	into.nodes = slices.DeleteFunc(slices.Clone(into.nodes), func(n *node) bool { return n.task != h.task })
	if h.restoring[key] = into; len(into.nodes) > 0 && into.nodes[0].source != nil {
		for _, split := range into.nodes[0].vertex.splits.save() {
			h.restoredSplits[split.Name] = split
		}
	}
}

// mergeRecords returns each step with all its partitions. An untouched split counts only if
// no partition has changed or forgotten it.
func mergeRecords(records []TaskRecord) (merged []*checkpoint.Operator) {
	byStep, untouched := map[string]*checkpoint.Operator{}, map[string]int{}
	for _, record := range records {
		for _, split := range record.Untouched {
			untouched[split.Name]++
		}
		for _, op := range record.Operators {
			index := firstSaved(&op)
			key := stepKey(op.Name, index)
			if first := byStep[key]; first != nil {
				first.Steps[index].Partitions = append(first.Steps[index].Partitions, op.Steps[index].Partitions...)
				first.Splits = append(first.Splits, op.Splits...)
			} else {
				byStep[key], merged = &op, append(merged, &op)
			}
		}
	}
	for _, split := range records[0].Untouched {
		if untouched[split.Name] == len(records) {
			merged[0].Splits = append(merged[0].Splits, split)
		}
	}
	return merged
}

var errDamagedGroup = errors.New("the saved state of a key group is damaged")

// RestoreGroup follows Restore, for each key group that the partition now owns.
func (h *Host) RestoreGroup(group []byte) error {
	for len(group) > 0 {
		var fields [3][]byte
		for i := range fields {
			length, size := binary.Uvarint(group)
			if size <= 0 || length > uint64(len(group)-size) {
				return errDamagedGroup
			}
			fields[i], group = group[size:][:length], group[size:][length:]
		}
		into, piece := h.restoring[string(fields[0])], checkpoint.Piece(fields[1])
		if len(into.nodes) == 0 {
			continue // its state is dropped
		}
		before, _ := piece.SpecIn(into.saved)
		rows, err := tuple.DecodeBatch(fields[2], before.Schema)
		if err != nil {
			return fmt.Errorf("%w: %w", errDamagedGroup, err)
		}
		rows.Columns = checkpoint.WithPlainJSON(rows.Columns)
		if err := into.add(0, piece, rows); err != nil {
			return err
		}
	}
	return nil
}
