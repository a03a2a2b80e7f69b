package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/calendar"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

// datePart is a field of what a clock shows.
type datePart struct {
	names  string
	doc    string
	of     func(micros int64) int64
	ofSpan func(span interval) int64 // or nil
}

// clockPart is the number of whole units within the current cycle.
func clockPart(names, doc string, unit, cycle int64) datePart {
	return datePart{names, doc, clockField(unit, cycle), func(span interval) int64 { return span.micros % cycle / unit }}
}

// inMonths is the number of whole units, of so many months, in a span.
func inMonths(unit int64) func(interval) int64 {
	return func(span interval) int64 { return span.months / unit }
}

func clockField(unit, cycle int64) func(int64) int64 {
	return func(wall int64) int64 { return calendar.FloorMod(wall, cycle) / unit }
}

func yearOf(micros int64) int64 { return calendar.MonthOf(micros) / 12 }

func dayOfMonth(micros int64) int64 {
	_, _, day := calendar.CivilFromDays(calendar.DayOf(micros))
	return int64(day)
}

func dayOfYear(micros int64) int64 { return int64(utc(micros).YearDay()) }

// weekdayOf counts from Sunday, which is 0.
func weekdayOf(micros int64) int64 { return calendar.FloorMod(calendar.DayOf(micros)+4, 7) }

func isoWeekdayOf(micros int64) int64 { return (weekdayOf(micros)+6)%7 + 1 }

func isoYearOf(micros int64) int64 {
	year, _ := utc(micros).ISOWeek()
	return int64(year)
}

func isoWeekOf(micros int64) int64 {
	_, week := utc(micros).ISOWeek()
	return int64(week)
}

var dateParts = []datePart{
	{"millennium", "The millennium; 2001 starts the third.", func(t int64) int64 { return (yearOf(t) + 999) / 1000 }, inMonths(12_000)},
	{"century", "The century; 2001 starts the 21st.", func(t int64) int64 { return (yearOf(t) + 99) / 100 }, inMonths(1200)},
	{"decade", "The year divided by ten.", func(t int64) int64 { return yearOf(t) / 10 }, inMonths(120)},
	{"year", "The year.", yearOf, inMonths(12)},
	{"isoyear", "The year to which the ISO week belongs.", isoYearOf, nil},
	{"quarter", "The quarter, 1 to 4.", func(t int64) int64 { return calendar.MonthOf(t)%12/3 + 1 }, nil},
	{"month", "The month, 1 to 12.", func(t int64) int64 { return calendar.MonthOf(t)%12 + 1 }, func(s interval) int64 { return s.months % 12 }},
	{"week weekofyear", "The ISO week, 1 to 53.", isoWeekOf, nil},
	{"yearweek", "The ISO year and week, as in 202601.", func(t int64) int64 { return isoYearOf(t)*100 + isoWeekOf(t) }, nil},
	{"day dayofmonth", "The day of the month.", dayOfMonth, func(s interval) int64 { return s.micros / calendar.Day }},
	{"dayofyear doy", "The day of the year, from 1.", dayOfYear, nil},
	{"dayofweek weekday dow", "The day of the week; Sunday is 0.", weekdayOf, nil},
	{"isodow", "The day of the week; Monday is 1.", isoWeekdayOf, nil},
	clockPart("hour", "The hour, 0 to 23.", calendar.Hour, calendar.Day),
	clockPart("minute", "The minute, 0 to 59.", calendar.Minute, calendar.Hour),
	clockPart("second", "The second, 0 to 59.", calendar.Second, calendar.Minute),
	clockPart("millisecond", "Milliseconds into the minute.", 1000, calendar.Minute),
	clockPart("microsecond", "Microseconds into the minute.", 1, calendar.Minute),
}

func datePartFunctions() []function {
	parts := []function{
		define("epoch", "Seconds since 1970, or in a duration.",
			takes(aTimestamp).gives(tuple.Float, seconds), takes(aDuration).gives(tuple.Float, seconds)),
		define("julian", "The Julian day, with the time as a fraction from midnight.", takes(aTimestamp).gives(tuple.Float, func(r *row) error {
			const dayOf1970 = 2_440_588
			return r.putFloat(dayOf1970 + float64(r.wall(0))/calendar.Day)
		})),
		define("nanosecond", "Nanoseconds into the minute.",
			takes(aTimestamp).gives(tuple.Int, mappingInts(func(t int64) int64 { return 1000 * calendar.FloorMod(t, calendar.Minute) })),
			takes(typed(tuple.TimestampNanos)).gives(tuple.Int, mappingInts(clockField(1, 1000*calendar.Minute)))),
	}
	for _, part := range dateParts {
		forms := []form{takes(aTimestamp).gives(tuple.Int, func(r *row) error { return r.putInt(part.of(r.wall(0))) })}
		if part.ofSpan != nil {
			ofSpan := func(r *row) error { return r.putInt(part.ofSpan(r.interval(0))) }
			forms = append(forms, takes(aDuration).gives(tuple.Int, ofSpan), takes(anInterval).gives(tuple.Int, ofSpan))
		}
		parts = append(parts, define(part.names, part.doc, forms...))
	}
	byName := map[string]function{}
	for _, part := range parts {
		for _, name := range part.names {
			byName[name] = part
		}
	}
	bind := func(name string, args []*node) (*node, error) {
		spelled, _ := args[0].constantString()
		spelled = strings.ToLower(spelled)
		if unit, ok := calendar.UnitNamed(spelled); ok {
			spelled = unit.Singular()
		}
		if part, ok := byName[spelled]; ok {
			return part.apply(args[1:])
		}
		return nil, fmt.Errorf("%s: %w", name, suggest.Unknown("part", spelled, slices.Sorted(maps.Keys(byName))))
	}
	return append([]function{define("date_part datepart", "The same as the function that the part names; also `extract(part from x)`.",
		takes(constantText("part"), aTimestamp).binds("int", bind), takes(constantText("part"), aDuration).binds("int", bind),
		takes(constantText("part"), anInterval).binds("int", bind), takes(constantText("part"), typed(tuple.TimestampNanos)).binds("int", bind),
	)}, parts...)
}

func seconds(r *row) error { return r.putFloat(float64(r.int(0)) / calendar.Second) }

func mappingInts(f func(int64) int64) rowFunc {
	return func(r *row) error { return r.putInt(f(r.int(0))) }
}
