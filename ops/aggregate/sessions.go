package aggregate

import (
	"sort"

	"github.com/weirstream/weir/state"
)

// sessions fires session windows, with no list or timer for each key.
//
// Its panes are one gap wide, so a key's rows in a pane are in one session, which
// can only go on in the next pane. When the watermark is a gap past a group's last
// row, every row that could extend it has come: the group is merged into the next
// pane if its key has a row there soon enough, and is otherwise a finished session.
type sessions struct {
	panes *panes

	closing  *pane  // the pane that the watermark has last passed, or nil
	pending  byLast // its groups that are still open, in order
	sorter   lastTimeSorter
	backlogs backlogs

	finished                   byLast
	successors, moved, movedTo []int32
	firsts                     [blockRows]int64
}

func (f *sessions) fire(watermark int64, out *results) (bool, error) {
	isOpen := func(i int) bool { return f.pending.lasts[i]+f.panes.q.gap > watermark }
	for {
		if f.closing == nil {
			if f.closing = f.panes.popEndedBy(watermark); f.closing == nil {
				return false, nil
			}
			f.pending = f.sorter.sort(f.closing.spans(), f.closing.Bounds)
		}
		for len(f.pending.ids) > 0 {
			if open := isOpen(0); open || out.room() == 0 {
				return !open, nil
			}
			due := sort.Search(min(len(f.pending.ids), out.room(), blockRows), isOpen)
			end := f.pending.lasts[0]
			if out.marks { // sessions that end at one instant are one firing
				due = sort.Search(due, func(i int) bool { return f.pending.lasts[i] > end })
			}
			if err := f.close(byLast{f.pending.ids[:due], f.pending.lasts[:due]}, out); err != nil {
				return false, err
			}
			if f.pending = f.pending.from(due); len(f.pending.ids) > 0 && f.pending.lasts[0] == end {
				continue
			}
			if err := out.endFiring(); err != nil {
				return false, err
			}
		}
		f.panes.release(f.closing.table)
		f.closing = nil
	}
}

// close carries each of some groups of the closing pane forward, or emits it.
func (f *sessions) close(due byLast, out *results) error {
	if next := f.panes.earliest(); next != nil && next.Start == f.closing.End {
		f.split(due, next)
		if err := f.carry(next); err != nil {
			return err
		}
		due = f.finished
	}
	if err := f.backlogs.settle(f.panes.tables, f.closing, due.ids); err != nil {
		return err
	}
	spans := f.closing.spans()
	starts, ends := out.add(f.closing.table, due.ids)
	for i, id := range due.ids {
		starts[i], ends[i] = spans[id].first, due.lasts[i]+f.panes.q.gap
	}
	return nil
}

// split sorts groups into finished and moved.
func (f *sessions) split(due byLast, next *pane) {
	f.successors = next.keys.Find(f.closing.keys.List(), due.ids, f.successors[:0])
	// A loop of its own lets these cache misses overlap.
	spans, firsts := next.spans(), f.firsts[:len(due.ids)]
	for i, successor := range f.successors {
		firsts[i] = spans[successor&^(successor>>31)].first // that of id 0 for state.Absent
	}
	ids, lasts := f.finished.ids[:0], f.finished.lasts[:0]
	f.moved, f.movedTo = f.moved[:0], f.movedTo[:0]
	for i, successor := range f.successors {
		if successor != state.Absent && firsts[i] < due.lasts[i]+f.panes.q.gap {
			f.moved, f.movedTo = append(f.moved, due.ids[i]), append(f.movedTo, successor)
		} else {
			ids, lasts = append(ids, due.ids[i]), append(lasts, due.lasts[i])
		}
	}
	f.finished = byLast{ids, lasts}
}

func (f *sessions) carry(next *pane) error {
	if !f.panes.q.growing {
		return f.panes.mergeGroups(next.table, f.movedTo, f.closing.table, f.moved)
	}
	for i, id := range f.moved {
		if err := f.backlogs.carry(f.panes.tables, group{f.closing, id}, group{next, f.movedTo[i]}); err != nil {
			return err
		}
	}
	return nil
}

func (f *sessions) unfinished() ([]groups, error) {
	var held []groups
	if f.closing != nil {
		held = append(held, groups{f.closing, f.pending.ids})
	}
	return held, f.backlogs.settleAll(f.panes.tables)
}

func (f *sessions) size() int { return f.sorter.size() + f.backlogs.size }
