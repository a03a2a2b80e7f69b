package aggregate

import (
	"sort"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/window"
)

// sessions fires session windows, with no list or timer for each key.
//
// Its panes are one gap wide, so a key's rows in a pane are in one session, which
// can only go on in the next pane. When the watermark is a gap past a group's last
// row, every row that could extend it has come: the group is merged into the next
// pane if its key has a row there soon enough, and is otherwise a finished session.
type sessions struct {
	panes *panes

	closing  *pane   // the pane that the watermark has last passed, or nil
	pending  []int32 // its groups that are still open, by their last time
	sorter   lastTimeSorter
	backlogs backlogs

	successors, finished, moved, movedTo []int32
}

func (f *sessions) fire(watermark int64, out *results) (bool, error) {
	for {
		if f.closing == nil {
			if f.closing = f.panes.popEndedBy(watermark); f.closing == nil {
				return false, nil
			}
			f.pending = f.sorter.sort(f.closing.spans(), f.closing.Bounds)
		}
		spans := f.closing.spans()
		for len(f.pending) > 0 {
			isOpen := func(i int) bool { return spans[f.pending[i]].last+f.panes.q.gap > watermark }
			if open := isOpen(0); open || out.room() == 0 {
				return !open, nil
			}
			due := sort.Search(min(len(f.pending), out.room()), isOpen)
			if err := f.close(f.pending[:due], out); err != nil {
				return false, err
			}
			f.pending = f.pending[due:]
		}
		f.panes.release(f.closing.table)
		f.closing = nil
	}
}

// close carries each of some groups of the closing pane forward, or emits it.
func (f *sessions) close(ids []int32, out *results) error {
	p, gap := f.closing, f.panes.q.gap
	spans, finished := p.spans(), ids
	if next := f.panes.earliest(); next != nil && next.Start == p.End {
		f.successors = next.keys.Find(p.keys.List(), ids, f.successors[:0])
		f.finished, f.moved, f.movedTo = f.finished[:0], f.moved[:0], f.movedTo[:0]
		nextSpans := next.spans()
		for i, id := range ids {
			if successor := f.successors[i]; successor != state.Absent && nextSpans[successor].first < spans[id].last+gap {
				f.moved, f.movedTo = append(f.moved, id), append(f.movedTo, successor)
			} else {
				f.finished = append(f.finished, id)
			}
		}
		if err := f.carry(next); err != nil {
			return err
		}
		finished = f.finished
	}
	if err := f.backlogs.settle(f.panes.tables, p, finished); err != nil {
		return err
	}
	for _, id := range finished {
		out.addBounds(window.Bounds{Start: spans[id].first, End: spans[id].last + gap}, 1)
	}
	out.add(p.table, finished)
	return nil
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
		held = append(held, groups{f.closing, f.pending})
	}
	return held, f.backlogs.settleAll(f.panes.tables)
}

func (f *sessions) size() int { return f.sorter.size() + f.backlogs.size }
