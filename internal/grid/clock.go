package grid

import (
	"math"
	"time"

	"github.com/weirstream/weir/internal/calendar"
)

const mostRemembered = 1 << 14

// clock is the wall clock of a zone, whose readings are counted as if they were UTC. Where it is
// put back, it counts as standing still until it has caught up, so that no reading comes twice.
type clock struct {
	zone *time.Location
	// hourless leaves out the whole hours of the zone's offset, and with them most changes.
	hourless bool
	byDay    map[int64]period // since a zone's rules are slow to apply
}

// period is a time during which a zone has one offset.
type period struct {
	Bounds
	offset int64
}

func (c *clock) periodAt(t int64) period {
	day := calendar.DayOf(t)
	if known := c.byDay[day]; known.Contains(t) {
		return known
	}
	local := time.UnixMicro(t).In(c.zone)
	_, seconds := local.Zone()
	s := period{Bounds{math.MinInt64, math.MaxInt64}, int64(seconds) * 1e6}
	if c.hourless {
		s.offset = calendar.FloorMod(s.offset, calendar.Hour)
	}
	start, end := local.ZoneBounds()
	if !start.IsZero() {
		s.Start = start.UnixMicro()
	}
	if !end.IsZero() {
		s.End = end.UnixMicro()
	}
	if s.End <= t { // on the last day of a leap year, ZoneBounds may name a change that has passed
		s.End = (day + 1) * calendar.Day
	}
	if len(c.byDay) >= mostRemembered {
		clear(c.byDay)
	}
	c.byDay[day] = s
	return s
}

// reading returns the most that the clock has shown by t.
func (c *clock) reading(t int64) int64 {
	s := c.periodAt(t)
	if s.Start < t-calendar.Day {
		return t + s.offset
	}
	return max(t+s.offset, s.Start-1+c.periodAt(s.Start-1).offset)
}

// firstShowing returns the first instant at which the clock shows a reading, or has skipped it.
func (c *clock) firstShowing(reading int64) int64 {
	for from := reading - calendar.Day; ; {
		s := c.periodAt(from)
		if first := max(from, reading-s.offset); first < s.End {
			return first
		}
		from = s.End
	}
}
