package calendar

import "strings"

// Unit is a unit of time, which has either months or microseconds.
type Unit struct {
	Plural, aliases string
	Months, Micros  int64
}

// Singular returns its usual name.
func (u Unit) Singular() string { return strings.Fields(u.aliases)[0] }

// Units lists them, the shortest first.
var Units = []Unit{
	{"microseconds", "microsecond us usec usecs usecond useconds", 0, 1},
	{"milliseconds", "millisecond ms msec msecs msecond mseconds", 0, 1000},
	{"seconds", "second s sec secs", 0, Second},
	{"minutes", "minute m min mins", 0, Minute},
	{"hours", "hour h hr hrs", 0, Hour},
	{"days", "day d dayofmonth", 0, Day},
	{"weeks", "week w weekofyear", 0, 7 * Day},
	{"months", "month mo mon mons", 1, 0},
	{"quarters", "quarter", 3, 0},
	{"years", "year y yr yrs", 12, 0},
	{"decades", "decade", 120, 0},
	{"centuries", "century", 1200, 0},
	{"millennia", "millennium", 12000, 0},
}

var unitsByName = func() map[string]Unit {
	byName := map[string]Unit{}
	for _, unit := range Units {
		for name := range strings.FieldsSeq(unit.Plural + " " + unit.aliases) {
			byName[name] = unit
		}
	}
	return byName
}()

// UnitNamed finds a unit by any of its names, in lower case.
func UnitNamed(name string) (unit Unit, ok bool) {
	unit, ok = unitsByName[name]
	return unit, ok
}
