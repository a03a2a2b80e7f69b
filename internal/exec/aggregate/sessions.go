package aggregate

import (
	"slices"

	"github.com/weirstream/weir/internal/exec/accumulate"
	"github.com/weirstream/weir/internal/grid"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// sessions is the second step for session windows. It needs no list or timer for each key.
//
// Its panes are one gap wide, so a key's rows in a pane are in one session, which
// can only go on in the next pane. When the watermark is a gap past a group's last
// row, every row that could extend it has come: the group is merged into the next
// pane if its key has a row there soon enough, and is otherwise a finished session.
type sessions struct {
	*combiner
	closing   *pane                // the pane that the watermark has last passed, or nil
	pending   statestore.TimeQueue // its groups, at the ends of their sessions
	queued    int                  // how many of its ids have been looked at for that
	taken     int                  // of them, in this turn
	watermark int64                // as far as which it has fired
	spills    int                  // of the panes, when it was closed

	due, successors, moved, movedTo []int32
	firsts                          [accumulate.BlockRows]int64
}

func (s *sessions) Fire(watermark int64) (more bool, err error) {
	if s.watermark = watermark; s.spills != s.panes.Spills() {
		s.closing, s.spills = nil, s.panes.Spills()
		s.pending.Reset()
	}
	for s.closing != nil || s.closeNext(watermark) {
		next, ok := s.peek()
		switch {
		case !ok:
			s.panes.DropBefore(s.closing.End)
			s.closing = nil
		case next.Time > watermark || s.out.room() == 0:
			return next.Time <= watermark, s.out.emit()
		case s.closing.IsSpilled() && s.taken >= s.out.limit: // so that what was read for them can leave memory
			s.taken = 0
			return true, s.out.emit()
		case s.out.marks: // sessions that end at one instant are one firing
			err = s.finish(next.Time)
			if after, ok := s.peek(); err == nil && (!ok || after.Time > next.Time) {
				err = s.out.endFiring()
			}
		default:
			err = s.finish(watermark)
		}
		if err != nil {
			return false, err
		}
	}
	if watermark == tuple.AfterTime {
		s.panes.DropBefore(watermark) // on disk, a pane may be left whose groups are all deleted
	}
	return false, s.out.emit()
}

func (s *sessions) closeNext(watermark int64) bool {
	s.closing, s.queued = s.panes.CloseNext(watermark), 0
	return s.closing != nil
}

// peek returns the group of the closing pane whose session ends first.
func (s *sessions) peek() (next statestore.Timed, ok bool) {
	for {
		s.pending.Reserve(s.closing.Span() - s.queued)
		for spans := s.closing.State.spans(); s.queued < len(spans); s.queued++ {
			if s.closing.Has(int32(s.queued)) {
				s.pending.Push(spans[s.queued].last+s.q.gap, int32(s.queued))
			}
		}
		if next, ok = s.pending.Peek(); s.endOnDisk() == tuple.AfterTime || ok && next.Time <= s.endOnDisk() {
			return next, ok
		}
		s.panes.Wake(lastRowClock)
	}
}

// endOnDisk returns a time before which no session ends, of those of the closing pane that are not in memory.
func (s *sessions) endOnDisk() int64 {
	if s.closing.IsSpilled() && s.panes.OnDisk(lastRowClock) < s.closing.End {
		return s.panes.OnDisk(lastRowClock) + s.q.gap
	}
	return tuple.AfterTime
}

// finish takes some groups that end by t out of the closing pane. It carries each forward, or adds it to the results.
func (s *sessions) finish(t int64) error {
	due := s.pending.Take(min(t, s.endOnDisk()), min(s.out.room(), accumulate.BlockRows))
	s.due, s.taken = s.due[:0], s.taken+len(due)
	for _, group := range due {
		s.due = append(s.due, group.ID)
		s.closing.Delete(group.ID)
	}
	if next := s.panes.Earliest(); next != nil && next.Start == s.closing.End {
		s.findSuccessors(due, next)
		if err := s.carry(next); err != nil {
			return err
		}
	}
	s.closing.Keys().Decode(s.due, s.out.keyColumns())
	return s.addSessions(s.closing.State, s.due)
}

func (s *sessions) addSessions(from *groups, ids []int32) error {
	err := from.settle(ids)
	s.out.addValues(from, ids)
	starts, ends, spans := s.out.grouped.Columns[0], s.out.grouped.Columns[1], from.spans()
	for _, id := range ids {
		starts.Ints, ends.Ints = append(starts.Ints, spans[id].first), append(ends.Ints, spans[id].last+s.q.gap)
	}
	return err
}

// findSuccessors takes from due to moved the groups whose sessions go on in the next pane.
func (s *sessions) findSuccessors(due []statestore.Timed, next *pane) {
	s.successors = next.Find(s.closing.Keys(), s.due, s.successors[:0])
	// A loop of its own lets these cache misses overlap.
	spans, firsts := next.State.spans(), s.firsts[:len(due)]
	for i, successor := range s.successors {
		if successor != statestore.Absent {
			firsts[i] = spans[successor].first
		}
	}
	s.due, s.moved, s.movedTo = s.due[:0], s.moved[:0], s.movedTo[:0]
	for i, successor := range s.successors {
		if successor != statestore.Absent && firsts[i] < due[i].Time {
			s.moved, s.movedTo = append(s.moved, due[i].ID), append(s.movedTo, successor)
			next.Touch(successor)
		} else {
			s.due = append(s.due, due[i].ID)
		}
	}
}

func (s *sessions) carry(next *pane) (err error) {
	defer s.panes.Measure(next)
	if !s.q.growing {
		return next.State.mergeGroups(s.movedTo, s.closing.State, s.moved)
	}
	for i := 0; i < len(s.moved) && err == nil; i++ {
		err = s.closing.State.carry(s.moved[i], next.State, s.movedTo[i])
	}
	return err
}

// SendEarly joins the groups of each key into sessions as they stand.
func (s *sessions) SendEarly() (more bool, err error) {
	defer s.out.beginEarly()()
	defer func() {
		if !more {
			s.out.reviser.HoldAt(s.watermark)
		}
	}()
	more = s.panes.BringChanged(s.q.changesClock(), changedIn, true)
	all := s.panes.All()
	if !slices.ContainsFunc(all, hasChanges) {
		return more, nil
	}
	var keys statestore.Keys
	var keyOf, latest []int32 // by session; by key
	joined := s.newGroups(&grid.AllTime)
	for _, p := range all {
		ids, sessionIDs := p.Live(), []int32(nil)
		for i, key := range keys.Insert(p.Keys(), ids, nil) {
			if int(key) == len(latest) {
				latest = append(latest, statestore.Absent)
			}
			if last := latest[key]; last == statestore.Absent || p.State.spans()[ids[i]].first >= joined.spans()[last].last+s.q.gap {
				latest[key], keyOf = int32(len(keyOf)), append(keyOf, key)
			}
			sessionIDs = append(sessionIDs, latest[key])
		}
		joined.Grow(len(keyOf))
		if err := joined.mergeGroups(sessionIDs, p.State, ids); err != nil {
			return false, err
		}
	}
	s.forgetChanges()
	for _, id := range joined.changedIDs() {
		keys.List().Decode(keyOf[id:id+1], s.out.keyColumns())
		if err := s.addSessions(joined, []int32{id}); err != nil {
			return false, err
		}
		if err := s.out.endFiring(); err != nil {
			return false, err
		}
	}
	return more, s.out.emit()
}
