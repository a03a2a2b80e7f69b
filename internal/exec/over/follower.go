package over

import (
	"context"
	"slices"
	"sort"

	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// atEnd is the timer of a key whose rows wait for later ones.
const atEnd = tuple.AfterTime - 1

// follower takes each key's rows in order, gives them results as soon as their frames are whole,
// and drops them once no frame needs them. A key's timer is when time alone gives it work.
type follower struct {
	*kernel
	waiting *waitingRows
	// settled is a time before which every row has been taken.
	settled     int64
	back, ahead int64
	forgetsKeys bool

	table    statestore.Table
	held     *statestore.Rows
	lists    statestore.Values[heldList] // by key
	listed   int                         // the rows in them
	progress progressColumn
	timers   *statestore.Timers

	touched []int32
}

// heldList is a key's rows. Those before first have been deleted.
type heldList struct {
	rows      []int32
	first     int
	stacks    []stacks
	isTouched bool
}

func (q *query) newFollower(_ context.Context, c operator.Context) (operator.Instance, error) {
	f := &follower{kernel: q.newKernel(c), settled: c.Watermark(), forgetsKeys: q.forgetsKeys()}
	f.back, f.ahead = q.reach()
	f.timers = statestore.NewTimers(&f.table)
	columns := []statestore.Column{f.timers, &f.progress}
	for _, a := range f.answers {
		if a.method == cumulating {
			columns = append(columns, cumulative{a})
		}
	}
	schema, err := q.progressSchema()
	if err != nil {
		return operator.Instance{}, err
	}
	entries := f.table.AddEntries(schema, columns...)
	f.held = f.table.AddRows(q.layout(c.Used(0)), f)
	c.Store().Bind(progressState, entries)
	c.Store().Bind(heldState, f.held)
	f.waiting = q.openWaitingRows(c)
	f.holdWatermark()
	instance := operator.Instance{Watermark: f.advanceTo, Batch: func(_ context.Context, _ int, b *tuple.Batch) error { return f.take(b) }}
	if q.take == OnTime {
		instance.Batch = func(_ context.Context, _ int, b *tuple.Batch) error { return f.waiting.add(b) }
	}
	return instance, nil
}

// Add implements [statestore.Index].
func (f *follower) Add(first int32) {
	f.lists.Grow(f.table.Span())
	for i, key := range f.held.Keys[first:] {
		f.lists.Of[key].rows = append(f.lists.Of[key].rows, first+int32(i))
	}
	f.listed = len(f.held.Keys)
}

// Reset implements [statestore.Index].
func (f *follower) Reset() {
	f.lists, f.listed = statestore.Values[heldList]{}, 0
	f.forget()
}

// Size implements [statestore.Index].
func (f *follower) Size() int { return f.lists.Size() + 8*f.listed }

// take adds entries, which come after those that their keys have.
func (f *follower) take(b *tuple.Batch) error {
	keys := f.table.PinRows(b.Columns[:len(f.q.keys)], b.Len)
	first, err := f.held.Append(&tuple.Batch{Columns: b.Columns[len(f.q.keys):], Len: b.Len}, statestore.UpTo(b.Len), keys)
	if err != nil {
		return err
	}
	f.Add(first)
	f.touched = f.touched[:0]
	for _, key := range keys {
		if list := &f.lists.Of[key]; !list.isTouched {
			list.isTouched, f.touched = true, append(f.touched, key)
		}
	}
	for _, key := range f.touched {
		f.lists.Of[key].isTouched = false
		for done := false; !done; {
			if done, err = f.visit(key); err != nil {
				return err
			}
		}
	}
	return f.flush()
}

// advanceTo takes a turn at the rows and timers that are due.
func (f *follower) advanceTo(_ context.Context, watermark int64) error {
	due, settled := f.waiting.takeBefore(watermark)
	if f.settled = min(settled, atEnd); due.Len > 0 {
		if err := f.take(due); err != nil {
			return err
		}
		return operator.Later{Resumable: true}
	}
	f.settled = watermark
	for turn := f.c.BatchSize(); turn > 0; turn-- {
		timer, isDue := f.timers.Pop(min(watermark, atEnd))
		if !isDue {
			f.holdWatermark()
			return f.flush()
		}
		if done, err := f.visit(timer.ID); err != nil {
			return err
		} else if !done {
			f.timers.Set(timer.ID, timer.Time)
			break
		}
	}
	if err := f.flush(); err != nil {
		return err
	}
	return operator.Later{Resumable: true}
}

func (f *follower) holdWatermark() {
	if f.settled > tuple.MinTimestamp && f.settled != tuple.AfterTime {
		f.c.HoldWatermark(f.settled - f.ahead)
	} else {
		f.c.HoldWatermark(f.settled)
	}
}

// visit gives results to a batch of a key's rows, and reports whether those were all that can have them.
func (f *follower) visit(key int32) (done bool, err error) {
	if f.room() == 0 {
		if err := f.flush(); err != nil {
			return false, err
		}
	}
	f.lists.Grow(f.table.Span())
	list := &f.lists.Of[key]
	if list.stacks == nil {
		list.stacks = make([]stacks, len(f.answers))
	}
	f.source = f.held.Batch
	r := run{rows: list.rows, base: f.progress.Of[key].dropped - list.first, group: key, progress: &f.progress.Of[key], stacks: list.stacks}
	next := r.next - r.base
	ready := sort.Search(len(r.rows)-next, func(i int) bool { return !f.isReady(&r, next+i) })
	count := min(ready, f.room())
	if count > 0 {
		if err := f.advance(&r, count); err != nil {
			return false, err
		}
		f.dropBefore(list, &r, f.firstNeeded(&r))
	}
	if count == ready {
		f.setTimer(key, list)
	}
	return count == ready, nil
}

// isReady reports whether every frame of a row is whole.
func (f *follower) isReady(r *run, place int) bool {
	return f.settled == tuple.AfterTime || !slices.ContainsFunc(f.answers, func(a *answers) bool {
		switch {
		case !a.hasFrame():
			return false
		case a.end.kind == byRows:
			return place+a.end.rows >= len(r.rows)
		case a.end.kind == byValue && f.q.take == OnTime:
			return f.timeOf(r.rows[place])+max(a.end.distance, 0) >= f.settled
		default:
			return a.end.find(f.source.Columns, r.rows, place, unknown) == len(r.rows)
		}
	})
}

func (f *follower) timeOf(row int32) int64 { return f.source.Columns[f.q.time].Ints[row] }

// firstNeeded returns the place of the first row that a later result may depend on.
func (f *follower) firstNeeded(r *run) int {
	next := r.next - r.base
	needed := next
	for _, a := range f.answers {
		switch {
		case a.method == rowNumber:
		case !a.hasFrame():
			needed = min(needed, next-1)
		case a.method == cumulating:
			needed = min(needed, a.fed.Of[r.group]-r.base)
		case a.start.wanders:
			return 0
		case a.start.kind == byRows:
			needed = min(needed, next+a.start.rows)
		default:
			needed = min(needed, a.start.find(f.source.Columns, r.rows, next-1, unknown))
		}
	}
	return needed
}

func (f *follower) dropBefore(list *heldList, r *run, place int) {
	for ; list.first < place; list.first, r.dropped = list.first+1, r.dropped+1 {
		f.held.Delete(list.rows[list.first])
	}
	if list.first > len(list.rows)/2 {
		list.rows, list.first = list.rows[:copy(list.rows, list.rows[list.first:])], 0
		for i := range list.stacks {
			list.stacks[i].reset()
		}
	}
}

// setTimer deletes a key instead, if no later row can depend on it.
func (f *follower) setTimer(key int32, list *heldList) {
	progress, rows := &f.progress.Of[key], list.rows[list.first:]
	timer := int64(tuple.AfterTime)
	switch next := progress.next - progress.dropped; {
	case next < len(rows):
		if timer = f.timeOf(rows[next]) + f.ahead + 1; f.q.take != OnTime || timer <= f.settled {
			timer = atEnd
		}
	case !f.forgetsKeys:
	case len(rows) > 0 && f.timeOf(rows[len(rows)-1])+f.back >= f.settled:
		timer = f.timeOf(rows[len(rows)-1]) + f.back + 1
	default:
		for _, row := range rows {
			f.held.Delete(row)
		}
		*list = heldList{}
		f.timers.Set(key, tuple.AfterTime)
		f.table.Delete(key)
		return
	}
	f.timers.Set(key, timer)
}
