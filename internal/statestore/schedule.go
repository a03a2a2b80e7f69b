package statestore

import (
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/tuple"
)

// clocks is the times that a part's records start with, by which they are found on disk when they come due.
type clocks struct {
	timesOf   []func(id int32) int64
	schedules []*schedule
}

// AddClock gives each record a further time, which is [tuple.AfterTime] for none, and returns the
// clock's number. It comes before the part is bound.
func (c *clocks) AddClock(timeOf func(id int32) int64) (clock int) {
	c.timesOf = append(c.timesOf, timeOf)
	return len(c.timesOf) - 1
}

func (c *clocks) addSchedule(s *schedule, wake func(clock int)) {
	s.clock, s.wake, c.schedules = c.AddClock(s.timeOf), wake, append(c.schedules, s)
}

func (c *clocks) treeLayout(hashAt int) lsm.Layout {
	return lsm.Layout{HashAt: hashAt, Filtered: true, Clocks: len(c.timesOf), Expires: len(c.schedules) > 0 && c.schedules[0].expires}
}

func (c *clocks) attach(b *backing) {
	for _, s := range c.schedules {
		if s.back = b; s.followsWatermark {
			b.store.stepped = append(b.store.stepped, s)
		}
	}
}

func (c *clocks) appendTimes(value []byte, id int32) []byte {
	for _, timeOf := range c.timesOf {
		value = lsm.AppendTime(value, timeOf(id))
	}
	return value
}

func (c *clocks) touchPassed(b *backing, ids *idSet, from int) {
	for clock, timeOf := range c.timesOf {
		for id := int32(from); int(id) < ids.span && b.passed[clock] != tuple.BeforeTime; id++ {
			if ids.Has(id) && timeOf(id) <= b.passed[clock] {
				ids.Touch(id)
			}
		}
	}
}

// schedule gives the keys or rows of a table in order of a time that each may have.
//
// An id whose time is put off or cancelled keeps its place in the queue, and is looked at again
// when that comes up. So moving a time at every row costs one store.
type schedule struct {
	queue  TimeQueue
	table  *Table
	ids    *idSet
	timeOf func(id int32) int64

	// expires says that nothing happens at that time but that the id is forgotten, so one on disk is never read for it.
	expires bool
	// followsWatermark lets the engine feed the watermark in steps; see [Store.Step].
	followsWatermark bool

	back  *backing // or nil
	clock int
	wake  func(clock int)
}

func (s *schedule) scheduled() *schedule { return s }

// onDisk returns a time that none is before, of those that are not in memory.
func (s *schedule) onDisk() int64 {
	if s.table.spilled == nil || s.back == nil {
		return tuple.AfterTime
	}
	return s.back.Earliest(s.clock)
}

// Earliest returns the id that is due first, as long as that is by the given time. It may read from disk.
func (s *schedule) Earliest(by int64) (next Timed, ok bool) {
	for {
		next, ok = s.earliestInMemory(by)
		switch unread := s.onDisk(); {
		case s.expires || unread > by || unread >= next.Time:
			return next, ok
		case s.followsWatermark && s.back.store.stepping:
			return Timed{tuple.AfterTime, Absent}, false
		}
		s.wake(s.clock)
	}
}

func (s *schedule) earliestInMemory(by int64) (next Timed, ok bool) {
	for next, ok = s.queue.Peek(); ok && next.Time <= by; next, ok = s.queue.Peek() {
		var at int64 = tuple.AfterTime
		if s.ids.Has(next.ID) {
			at = s.timeOf(next.ID)
		}
		if at == next.Time {
			return next, true
		}
		if s.queue.Pop(); at != tuple.AfterTime {
			s.queue.Push(at, next.ID)
		}
	}
	return Timed{tuple.AfterTime, Absent}, false
}

// Least returns a time that none is before. It is exact, except for expiries that are on disk.
func (s *schedule) Least() int64 {
	next, _ := s.Earliest(tuple.AfterTime)
	return min(next.Time, s.onDisk())
}

// Expire deletes the ids whose time is at most through. It is for expiries.
func (s *schedule) Expire(through int64) {
	for due, ok := s.earliestInMemory(through); ok; due, ok = s.earliestInMemory(through) {
		s.queue.Pop()
		s.ids.remove(due.ID)
		s.ids.markNew(due.ID) // what the disk has of it expires too
	}
	if s.back != nil {
		s.back.Expire(through)
	}
}

// stepper feeds an instance a watermark in steps, if more timers are due than fit in memory.
type stepper struct {
	stepped  []*schedule
	stepping bool
	// owed says that a timer was due at the last step, and has not been taken.
	owed bool
}

// Step returns the watermark to give next on the way to one, and whether more steps follow. Meanwhile
// timers are given only as far as they are in memory. Each step must be ended with EndStep.
func (s *Store) Step(watermark int64) (step int64, more bool) {
	if s.owed {
		s.owed = false
		return watermark, false // the instance takes its timers in some other way
	}
	step = tuple.AfterTime
	for _, each := range s.stepped {
		each.Earliest(watermark)
		step = min(step, each.onDisk())
	}
	if step >= watermark {
		return watermark, false
	}
	s.stepping, s.owed = true, true
	return step, true
}

// EndStep follows the callback of a step.
func (s *Store) EndStep() { s.stepping = false }
