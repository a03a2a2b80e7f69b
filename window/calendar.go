package window

import (
	"cmp"
	"time"

	"github.com/weirstream/weir/tuple/text"
)

const (
	secondsPerDay     = 86_400
	microsPerSecond   = 1_000_000
	mondayBeforeEpoch = -3 // in days
	mostRemembered    = 1 << 14
)

// calendar numbers the days or months of a zone, from the first of 1970.
type calendar struct {
	zone   *time.Location
	months bool
	starts map[int64]int64 // by unit, since a zone's rules are slow to apply
}

func newCalendar(zone *time.Location, months bool) *calendar {
	return &calendar{cmp.Or(zone, time.UTC), months, map[int64]int64{}}
}

// unit returns the last day or month that has started by t.
func (c *calendar) unit(t int64) int64 {
	unit := floorDivide(t, secondsPerDay*microsPerSecond)
	if c.months {
		year, month, _ := text.CivilFromDays(unit)
		unit = int64(12*(year-1970) + month - 1)
	}
	for t < c.start(unit) {
		unit--
	}
	for t >= c.start(unit+1) {
		unit++
	}
	return unit
}

// start returns the first instant of a day or month.
func (c *calendar) start(unit int64) int64 {
	start, known := c.starts[unit]
	if known {
		return start
	}
	days := unit
	if c.months {
		years := floorDivide(unit, 12)
		days = text.DaysFromCivil(1970+int(years), int(unit-12*years)+1, 1)
	}
	if len(c.starts) >= mostRemembered {
		clear(c.starts)
	}
	start = c.firstShowing(days*secondsPerDay) * microsPerSecond
	c.starts[unit] = start
	return start
}

// firstShowing returns the first Unix second at which the zone's clocks show wall
// or later. They may skip midnight, or show it twice.
func (c *calendar) firstShowing(wall int64) int64 {
	for from := wall - secondsPerDay; ; {
		local := time.Unix(from, 0).In(c.zone)
		_, offset := local.Zone()
		_, change := local.ZoneBounds()
		first := max(from, wall-int64(offset))
		// On the last day of a leap year, ZoneBounds may name a change that has passed.
		if change.IsZero() || first < change.Unix() || change.Unix() <= from {
			return first
		}
		from = change.Unix()
	}
}
