package statestore

import "github.com/weirstream/weir/tuple"

// Timers is the [Column] of at most one time for each key, saved as a null where there is none.
type Timers struct {
	schedule
	times Values[int64] // each xor AfterTime, so that zero is none
}

// NewTimers returns timers for the keys of a table, to be added to it.
func NewTimers(table *Table) *Timers {
	t := &Timers{schedule: schedule{table: table, ids: &table.idSet}}
	t.timeOf = t.Get
	return t
}

// NewEventTimers returns timers that are due when the watermark reaches them.
func NewEventTimers(table *Table) *Timers {
	t := NewTimers(table)
	t.followsWatermark = true
	return t
}

// NewExpiries returns the times at which keys are forgotten, by Expire. They must only ever be put off.
// An operator may still see a key after its time.
func NewExpiries(table *Table) *Timers {
	t := NewTimers(table)
	t.expires = true
	return t
}

// Get returns the time of a key's timer, or [tuple.AfterTime].
func (t *Timers) Get(id int32) int64 { return t.times.Of[id] ^ tuple.AfterTime }

// Set starts a key's timer or moves it. With [tuple.AfterTime] it cancels it.
func (t *Timers) Set(id int32, at int64) {
	before := t.Get(id)
	if t.times.Of[id] = at ^ tuple.AfterTime; at < before {
		t.enqueue(id)
	}
}

func (t *Timers) enqueue(id int32) {
	if t.queue.Push(t.Get(id), id); t.queue.Len() > 2*len(t.times.Of)+64 {
		t.requeue()
	}
}

func (t *Timers) requeue() {
	t.queue.Reset()
	for id := range int32(len(t.times.Of)) {
		if at := t.Get(id); at != tuple.AfterTime {
			t.queue.Push(at, id)
		}
	}
}

// Latest returns a time that none on disk is after. It is for the first timers of their entries.
func (t *Timers) Latest() int64 {
	if t.back == nil {
		return tuple.BeforeTime
	}
	return t.back.Latest()
}

// Pop is Earliest, but also removes the timer and pins its key.
func (t *Timers) Pop(by int64) (due Timed, ok bool) {
	if due, ok = t.Earliest(by); ok {
		t.queue.Pop()
		t.times.Of[due.ID] = 0
		if t.table.Touch(due.ID); t.back != nil {
			t.back.store.owed = false
		}
	}
	return due, ok
}

// Grow implements [Column].
func (t *Timers) Grow(ids int) { t.times.Grow(ids) }

// Retain implements [Column].
func (t *Timers) Retain(ids []int32) error {
	t.times.Of = Retain(t.times.Of, ids)
	t.requeue()
	return nil
}

// Reset implements [Column].
func (t *Timers) Reset() { t.times, t.queue = Values[int64]{}, TimeQueue{} }

// Size implements [Column].
func (t *Timers) Size() int { return t.times.Size() + t.queue.Size() }

// Width implements [Column].
func (*Timers) Width() int { return 1 }

// Save implements [Column].
func (t *Timers) Save(ids []int32, to []*tuple.Vector) error {
	for _, id := range ids {
		if at := t.Get(id); at == tuple.AfterTime {
			to[0].AppendNull()
		} else {
			to[0].Ints = append(to[0].Ints, at)
		}
	}
	return nil
}

// Load implements [Column].
func (t *Timers) Load(ids, rows []int32, from []*tuple.Vector) error {
	for i, row := range rows {
		if !from[0].IsNull(int(row)) {
			t.Set(ids[i], from[0].Ints[row])
		}
	}
	return nil
}

// Unsaved returns the timers as a column that saves nothing, since they are set as the others are loaded.
func (t *Timers) Unsaved() Column { return unsaved{t} }

type unsaved struct{ *Timers }

func (unsaved) Width() int                                 { return 0 }
func (unsaved) Save([]int32, []*tuple.Vector) error        { return nil }
func (unsaved) Load(_, _ []int32, _ []*tuple.Vector) error { return nil }
