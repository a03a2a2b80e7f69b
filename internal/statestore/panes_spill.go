package statestore

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/grid"
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/tuple"
)

// storedPanes is what [Panes] need in order to be on disk, where they share a tree.
type storedPanes struct {
	store   *Store
	back    *backing // or nil
	numbers numbering

	// The panes that start from firstSpilled to lastSpilled may have keys that are only on disk.
	firstSpilled, lastSpilled int64
	sought                    bool  // the first open pane on disk is in memory
	droppedBefore             int64 // on disk

	slicer *slicer
	large  bool // the last window that came from disk did not fit in memory
}

func paneKey(start int64) []byte { return lsm.AppendInt(nil, start) }

func (ps *Panes[T]) attach(store *Store, declared Declared) cache {
	ps.store, ps.numbers = store, newNumbering(store)
	ps.firstSpilled, ps.lastSpilled, ps.droppedBefore = math.MaxInt64, math.MinInt64, math.MinInt64
	if store.Space == nil {
		return ps
	}
	p := new(Pane[T])
	ps.Open(p)
	if ps.back = p.parts[0].newBacking(store, declared, 8); ps.Fork != nil {
		ps.back.NewCombiner = func() lsm.Combiner { return newCombiner(ps.Fork(), ps.back) }
	}
	return ps
}

// link makes a pane part of the state.
func (ps *Panes[T]) link(p *Pane[T]) {
	if p.store = ps.store; ps.back == nil {
		return
	}
	switch part := p.parts[0].(type) {
	case *Entries:
		part.back = ps.back
	case *Rows:
		part.back, part.numbers = ps.back, &ps.numbers
	}
	if p.Start >= ps.firstSpilled && p.Start <= ps.lastSpilled {
		p.spilled = new(spilling)
	}
}

// newCombiner merges the entries of one key by loading them into a pane of its own.
func newCombiner[T any](layout PaneLayout[T], b *backing) lsm.Combiner {
	p := new(Pane[T])
	layout.Open(p)
	e, format, shape, rows := p.parts[0].(*Entries), b.Format, b.Layout, b.empty.Empty()
	var ids []int32
	return func(operands *lsm.Batch, ends []int, values *lsm.Batch) error {
		rows.Reset()
		ids = ids[:0]
		for id, end := range ends {
			for len(ids) < end {
				format.decode(shape, new(operands.At(len(ids))), rows)
				ids = append(ids, int32(id))
			}
		}
		for _, column := range e.columns {
			column.Reset()
			column.Grow(len(ends))
		}
		times := slices.Clone(rows.Columns[layout.Time].Ints)
		err := e.load(rows, UpTo(rows.Len), ids)
		rows.Reset()
		if err = cmp.Or(err, e.appendValues(rows, UpTo(len(ends)))); err != nil {
			return err
		}
		for id, end := range ends {
			rows.Columns[layout.Time].Ints[id] = times[end-1]
			values.Values.Data = appendRow(e.appendTimes(values.Values.Data, int32(id)), rows.Columns[e.keys:], nil, id)
			values.End(lsm.Put)
		}
		return nil
	}
}

// IsSpilled reports whether some of the panes may be only on disk.
func (ps *Panes[T]) IsSpilled() bool { return ps.back != nil && ps.firstSpilled <= ps.lastSpilled }

// Unpin does nothing: a pane is freed whole.
func (*Panes[T]) Unpin() error { return nil }

// DiskBytes returns the size of what is on disk.
func (ps *Panes[T]) DiskBytes() int64 {
	if ps.back == nil {
		return 0
	}
	return ps.back.Bytes
}

func (ps *Panes[T]) close() { ps.back.Clear() }

// flush writes what has changed. A pane that had partial entries loses those, and numbers the others anew.
func (ps *Panes[T]) flush() {
	to := ps.back.Build()
	for _, p := range ps.All() {
		if ps.back.behind {
			p.parts[0].ids().markAllNew()
		}
		ps.completeWarmed(p)
		if p.parts[0].write(to); p.spilled == nil || len(p.columns) == 0 || !p.spilled.partial.Any() {
			continue
		}
		check(p.keepOnly(slices.DeleteFunc(p.Live(), func(id int32) bool { return p.spilled.partial.Has(int(id)) })))
		*p.spilled = spilling{}
		ps.Measure(p)
	}
	ps.back.behind = false
	check(to.Close())
}

// completeWarmed is for a pane that is being read back. A key that this has passed has nothing on disk that memory lacks.
func (ps *Panes[T]) completeWarmed(p *Pane[T]) {
	e, ok := p.parts[0].(*Entries)
	if !ok || p.spilled == nil || ps.back.warmed == nil || lsm.Int(ps.back.warmed) != p.Start {
		return
	}
	var key []byte
	for _, id := range p.changed(0) {
		if key = e.appendKey(key[:0], id); bytes.Compare(key, ps.back.warmed) < 0 {
			p.spilled.partial.Remove(int(id))
		}
	}
}

func (ps *Panes[T]) spill() {
	if ps.busy {
		return
	}
	all := ps.All()
	for _, p := range all {
		p.parts[0].touchPassed(0)
	}
	ps.flush()
	ps.open, ps.closed, ps.blocks, ps.recent = map[int64]*Pane[T]{}, nil, nil, nil
	ps.spare, ps.size, ps.spareSize, ps.shares = nil, 0, 0, nil
	ps.starts.Reset()
	ps.startSpilling()
}

func (ps *Panes[T]) startSpilling() {
	ps.back.forgetProgress()
	ps.numbers.inMemory, ps.sought = ps.numbers.next(), false
	if ps.firstSpilled, ps.lastSpilled = math.MaxInt64, math.MinInt64; !ps.back.IsEmpty() {
		ps.firstSpilled, ps.lastSpilled = ps.droppedBefore, lsm.Int(ps.back.Last())
	}
}

func (ps *Panes[T]) adopt(trees []*SavedTree) (ok bool) {
	if ok = adoptAll(trees, []*backing{ps.back}, func() { ps.numbers.adopt(trees) }); ok {
		ps.startSpilling()
	}
	return ok
}

func (ps *Panes[T]) saveTrees(rewrite bool) ([]*SavedTree, bool) {
	all, changed, live := ps.All(), 0, 0
	for _, p := range all {
		changed, live = changed+p.parts[0].ids().countChanged(), live+p.parts[0].ids().Len()
	}
	if whole := !ps.IsSpilled() && ps.store.savesWhole(ps.size, changed, live); whole || rewrite && !ps.IsSpilled() {
		ps.back.Clear()
		for _, p := range all {
			p.parts[0].ids().markAllStored()
		}
		if ps.back.behind = true; whole {
			return nil, false
		}
	}
	if ps.flush(); rewrite && ps.IsSpilled() {
		check(ps.back.Rewrite())
	}
	return ps.back.save(nil, ps.numbers.next()), true
}

func (ps *Panes[T]) dropOnDisk(before int64) {
	if ps.back == nil || before <= ps.droppedBefore {
		return
	}
	ps.droppedBefore, ps.sought = before, false
	ps.back.DropBefore(paneKey(before))
	ps.firstSpilled = max(ps.firstSpilled, before)
}

// forgetDisk is for a tree in which no pane has been found. It may still have other partitions' keys.
func (ps *Panes[T]) forgetDisk() {
	if ps.back != nil && (ps.IsSpilled() || !ps.back.IsEmpty()) {
		ps.back.Clear()
		ps.startSpilling()
	}
}

// startsOnDisk yields the starts of the panes from one time up to another that have keys on disk.
func (ps *Panes[T]) startsOnDisk(from, to int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for last := paneKey(to - 1); from < to; from++ {
			reader := ps.back.Scan()
			reader.Range(paneKey(from), last)
			record := reader.Next()
			if check(reader.Err()); record == nil {
				return
			}
			if from = lsm.Int(record.Key); !yield(from) {
				return
			}
		}
	}
}

// startingAt returns the pane that starts at a time, closed or not, adding it if it is not in memory.
func (ps *Panes[T]) startingAt(start int64) *Pane[T] {
	if closed := within(ps.closed, start, start+1); len(closed) > 0 {
		return closed[0]
	}
	return ps.At(start)
}

func (ps *Panes[T]) openFirstOnDisk() {
	if ps.sought || !ps.IsSpilled() {
		return
	}
	from := ps.firstSpilled
	if ps.sought = true; len(ps.closed) > 0 {
		from = max(from, ps.closed[len(ps.closed)-1].End)
	}
	for start := range ps.startsOnDisk(from, ps.lastSpilled+1) {
		ps.At(start)
		break
	}
}

// bringRecords makes the keys of some records whole, each in its pane.
func (ps *Panes[T]) bringRecords(records *tuple.Vector) {
	for from, to := 0, 0; from < records.Len(); from = to {
		prefix := records.BytesAt(from)[:8]
		for to < records.Len() && bytes.HasPrefix(records.BytesAt(to), prefix) {
			to++
		}
		if p := ps.startingAt(lsm.Int(prefix)); p.spilled != nil {
			p.bringKeysOf(ps.back, records, from, to)
			ps.Measure(p)
		}
	}
}

// warm reads the earliest panes back.
func (ps *Panes[T]) warm() {
	if ps.busy {
		return
	}
	b := ps.back
	ps.bringRecords(b.nextToWarm(b.keysInSlice(b.Bytes)))
	next := ps.lastSpilled + 1
	if !b.isWarm {
		next = min(next, lsm.Int(b.warmed))
	}
	if next <= ps.firstSpilled {
		return
	}
	// What is still partial in the panes that have been read has nothing on disk.
	for _, p := range ps.All() {
		if p.Start < next {
			p.spilled = nil
		}
	}
	ps.firstSpilled, ps.sought = next, false
	ps.store.warming = ps.store.warming && ps.IsSpilled()
}

// Spills counts the times that all panes have left memory.
func (ps *Panes[T]) Spills() int { return ps.store.spills }

// OnDisk returns a time on a clock of the panes' part that no key is before, of those that are not in memory.
func (ps *Panes[T]) OnDisk(clock int) int64 {
	if !ps.IsSpilled() {
		return tuple.AfterTime
	}
	return ps.back.Earliest(clock)
}

// Wake brings the keys into memory that are next on a clock.
func (ps *Panes[T]) Wake(clock int) {
	ps.bringRecords(ps.back.takeEarliest(clock, ps.back.keysInSlice(ps.back.Bytes)))
}

// BringChanged prepares for a [Panes.Preview] of some of the keys that have changed, which a clock
// gives the time 0. It makes them whole in their own panes, or in all if windows overlap or
// everywhere is set. It reports whether more such keys are on disk.
func (ps *Panes[T]) BringChanged(clock int, changedIn func(*Pane[T]) []int32, everywhere bool) (more bool) {
	if !ps.IsSpilled() {
		return false
	}
	if ps.OnDisk(clock) != tuple.AfterTime {
		ps.Wake(clock)
	}
	for _, p := range ps.All() {
		var keys KeyList
		for _, id := range changedIn(p) {
			keys.add(p.Keys(), p.Keys().keys[id])
		}
		if keys.Len() == 0 {
			continue
		}
		around := p.Bounds
		if everywhere || ps.Grid != nil && ps.Grid.Overlap() > 1 {
			around = grid.AllTime
		}
		for start := range ps.startsOnDisk(max(around.Start, ps.firstSpilled), min(around.End, ps.lastSpilled+1)) {
			other := ps.startingAt(start)
			other.bring(&keys, UpTo(keys.Len()))
			ps.Measure(other)
		}
	}
	return ps.OnDisk(clock) != tuple.AfterTime
}
