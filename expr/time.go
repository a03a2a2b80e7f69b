package expr

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/calendar"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

func timeFunctions() []function {
	unit, instant := aString.named("unit"), takes(aTimestamp)
	span := takes(unit, aTimestamp.named("start"), aTimestamp.named("end"))
	year, month, day := anInt.named("year"), anInt.named("month"), anInt.named("day")
	fromUnits := func(micros int64) form {
		return takes(anInt).gives(tuple.Timestamp, func(r *row) error { return r.putTimestamp(multiplyInts(r.int(0), micros)) })
	}
	millis, unchangedInts := mappingInts(func(t int64) int64 { return t / 1000 }), mappingInts(func(t int64) int64 { return t })
	nanos := func(r *row) error { return r.putChecked(multiplyInts(r.int(0), 1000)) }
	return []function{
		define("event_time", "The row's event time.", takes().binds("timestamp", bindEventTime)),
		define("now current_timestamp get_current_timestamp transaction_timestamp", "The wall clock.", takes().runs(tuple.Timestamp, seesNulls, stateless(wallTime))),
		define("today current_date", "The wall clock's date in UTC.", takes().runs(tuple.Date, seesNulls, stateless(wallTime))),
		define("date_trunc datetrunc", "The start of the hour, day, week, month and so on; in UTC, or by a zone's calendar.",
			parsing(takes(unit, aTimestamp).maybe(aZone), tuple.Timestamp, 0, parseUnit, truncateToUnit),
			parsing(takes(unit, aDuration), tuple.Duration, 0, parseUnit, truncateDuration)),
		define("time_bucket", "The start of its bucket. Buckets count from 2000-01-03, and months from 2000-01-01.", bucketForms()...),
		define("date_diff datediff", "How many of the unit's boundaries lie between the two.",
			parsing(span, tuple.Int, 0, parseUnit, boundariesBetween)),
		define("date_sub datesub", "How many whole units lie between the two.", parsing(span, tuple.Int, 0, parseUnit, unitsBetween)),
		define("date_add", "The same as `+`.", takes(aTimestamp, anInterval).gives(tuple.Timestamp, func(r *row) error {
			return r.putShifted(r.int(0), r.interval(1))
		}), takes(aDate, anInt).gives(tuple.Date, addDays)),
		define("age", "The first minus the second, in months and what is left of them.", takes(aTimestamp, aTimestamp).gives(calendarInterval, age)),
		define("date", "The date; the same as `x::date`.", takes(anyValue).binds("date", func(_ string, args []*node) (*node, error) {
			return castNode(args[0], tuple.Date, false)
		})),
		define("make_date", "The date.", takes(year, month, day).gives(tuple.Date, func(r *row) error {
			days, err := r.civilDate()
			return appendIf(err == nil, &r.out.Ints, days, err)
		})),
		define("make_timestamp make_timestamptz", "The instant with these fields in UTC or in the zone, or so many microseconds after 1970.",
			takes(year, month, day, anInt.named("hour"), anInt.named("minute"), aFloat.named("seconds")).
				maybe(aZone).gives(tuple.Timestamp, makeTimestamp),
			fromUnits(1)),
		define("make_timestamp_ms", "The instant so many milliseconds after 1970.", fromUnits(1000)),
		define("make_timestamp_ns", "The instant so many nanoseconds after 1970.", takes(anInt).gives(tuple.TimestampNanos, unchangedInts)),
		define("to_timestamp", "The instant so many seconds after 1970.", fromUnits(calendar.Second),
			takes(aFloat).gives(tuple.Timestamp, func(r *row) error {
				return r.putTimestamp(floatToInt(math.RoundToEven(r.float(0) * calendar.Second)))
			})),
		define("epoch_ms", "Milliseconds since 1970 or in a duration; of an int, the instant.",
			instant.gives(tuple.Int, millis), takes(aDuration).gives(tuple.Int, millis), fromUnits(1000)),
		define("epoch_us", "Microseconds since 1970, or in a duration.",
			instant.gives(tuple.Int, unchangedInts), takes(aDuration).gives(tuple.Int, unchangedInts)),
		define("epoch_ns", "Nanoseconds since 1970, or in a duration.", instant.gives(tuple.Int, nanos),
			takes(typed(tuple.TimestampNanos)).gives(tuple.Int, unchangedInts), takes(aDuration).gives(tuple.Int, nanos)),
		define("timezone", "What the zone's clocks show, as if that were UTC; also `x at time zone 'Asia/Tokyo'`.",
			takes(aZone, aTimestamp).binds("timestamp", bindTimezone)),
		define("last_day", "The last day of its month.", instant.gives(tuple.Date, func(r *row) error {
			year, month, _ := calendar.CivilFromDays(calendar.DayOf(r.wall(0)))
			return r.putInt(calendar.DaysFromCivil(year, month, calendar.DaysInMonth(year, month)))
		})),
		define("days_in_month", "How many days its month has.", instant.gives(tuple.Int, func(r *row) error { return r.putInt(daysInMonthOf(r.wall(0))) })),
		define("dayname", "The weekday's English name.", instant.gives(tuple.String, func(r *row) error {
			return r.putString(utc(r.wall(0)).Weekday().String())
		})),
		define("monthname", "The month's English name.", instant.gives(tuple.String, func(r *row) error {
			return r.putString(utc(r.wall(0)).Month().String())
		})),
	}
}

func wallTime(c *call) {
	now := time.Now().UnixMicro()
	if c.out.Type.Kind() == tuple.KindDate {
		now = c.clock.show(now) / calendar.Day
	}
	for i := range resize(&c.out.Ints, c.rows) {
		c.out.Ints[i] = now
	}
}

func bindTimezone(name string, args []*node) (*node, error) {
	n := rowNode(name, tuple.Timestamp, args, nullGivesNull, func(r *row) error {
		clock, err := r.clockAt(0)
		if err != nil {
			return err
		}
		return r.putTimestamp(clock.show(r.int(1)), true)
	})
	n.isReading = true
	return n, nil
}

func (r *row) putShifted(micros int64, span interval) error {
	return r.putTimestamp(r.shifted(micros, span))
}

// shifted returns an instant plus a span, whose months are those of the expression's clock.
func (r *row) shifted(micros int64, span interval) (int64, bool) {
	if span.months == 0 || r.clock.IsUTC() {
		return addInterval(micros, span)
	}
	wall, ok := addInterval(r.clock.show(micros), span)
	return r.clock.readLater(wall), ok
}

// age borrows, where it must, the days of the earlier instant's month.
func age(r *row) error {
	early, late := min(r.wall(0), r.wall(1)), max(r.wall(0), r.wall(1))
	intoMonth := func(micros int64) int64 { return micros - calendar.StartOfMonth(calendar.MonthOf(micros)) }
	span := interval{calendar.MonthOf(late) - calendar.MonthOf(early), intoMonth(late) - intoMonth(early)}
	if span.micros < 0 {
		span = interval{span.months - 1, span.micros + daysInMonthOf(early)*calendar.Day}
	}
	if r.wall(0) < late {
		return r.putInterval(span.times(-1))
	}
	return r.putInterval(span, true)
}

func truncateDuration(r *row, unit interval) error {
	if unit.months > 0 {
		return r.putInt(0)
	}
	return r.putInt(r.int(1) - r.int(1)%unit.micros)
}

func parseUnit(name string) (interval, error) {
	if unit, ok := calendar.UnitNamed(strings.ToLower(name)); ok {
		return sizeOf(unit), nil
	}
	var valid []string
	for _, unit := range calendar.Units {
		valid = append(valid, unit.Singular())
	}
	return interval{}, suggest.Unknown("unit", name, valid)
}

const (
	firstOf2000  = 10_957 * calendar.Day
	mondayOf2000 = firstOf2000 + 2*calendar.Day
)

// truncate returns the start of the unit that holds micros.
func truncate(micros int64, unit interval) (int64, bool) {
	if unit.months == 0 {
		return micros - calendar.FloorMod(micros-mondayOf2000, unit.micros), true
	}
	return startOfMonth(calendar.MonthOf(micros) / unit.months * unit.months)
}

func truncateToUnit(r *row, unit interval) error {
	micros := r.int(1)
	if !r.has(2) && r.clock.IsUTC() {
		return r.putTimestamp(truncate(micros, unit))
	}
	clock, err := r.clockAt(2)
	if err != nil {
		return err
	}
	wall := clock.show(micros)
	start, ok := truncate(wall, unit)
	if unit.months == 0 && unit.micros < calendar.Day {
		return r.putTimestamp(micros-(wall-start), ok) // an hour that is shown twice stays two hours
	}
	return r.putTimestamp(clock.readLater(start), ok)
}

func bucketForms() []form {
	width := anInterval.named("width")
	return []form{
		takes(width, aTimestamp).maybe(aTimestamp.named("origin")).gives(tuple.Timestamp, func(r *row) error {
			if !r.has(2) && !r.clock.IsUTC() {
				return bucketInZone(r)
			}
			start, err := bucket(r.interval(0), r.int(1), r.intOr(2, mondayOf2000))
			return r.putInstant(start, err)
		}),
		takes(width, aTimestamp, aDuration.named("offset")).gives(tuple.Timestamp, func(r *row) error {
			offset := r.int(2)
			if shifted := r.int(1) - offset; shifted < tuple.MinTimestamp || shifted > tuple.MaxTimestamp {
				return errTimestampRange
			}
			start, err := bucket(r.interval(0), r.int(1)-offset, mondayOf2000)
			return r.putInstant(start+offset, err)
		}),
		takes(width, aTimestamp, aZone).gives(tuple.Timestamp, bucketInZone),
		takes(width, aDate).gives(tuple.Date, func(r *row) error {
			start, err := bucket(r.interval(0), r.int(1)*calendar.Day, mondayOf2000)
			return appendIf(err == nil, &r.out.Ints, calendar.DayOf(start), err)
		}),
	}
}

func (r *row) putInstant(start int64, err error) error {
	if err != nil {
		return err
	}
	return r.putTimestamp(start, true)
}

func bucket(width interval, micros, origin int64) (start int64, err error) {
	var ok bool
	switch {
	case width.months == 0 && width.micros > 0:
		start, ok = subtractInts(micros, calendar.FloorMod(micros-origin, width.micros))
	case width.months > 0 && width.micros == 0:
		start, ok = startOfMonth(calendar.MonthOf(micros) - calendar.FloorMod(calendar.MonthOf(micros)-calendar.MonthOf(origin), width.months))
	default:
		return 0, errors.New("the width must be positive, and either months or a duration")
	}
	if !ok || start < tuple.MinTimestamp {
		return 0, errTimestampRange
	}
	return start, nil
}

// bucketInZone follows the zone's calendar for whole days and months. Shorter
// buckets all have one length, and count from the zone's midnight in 2000.
func bucketInZone(r *row) error {
	clock, err := r.clockAt(2)
	if err != nil {
		return err
	}
	width := r.interval(0)
	if width.micros%calendar.Day != 0 {
		return r.putInstant(bucket(width, r.int(1), clock.readLater(mondayOf2000)))
	}
	start, err := bucket(width, clock.show(r.int(1)), mondayOf2000)
	return r.putInstant(clock.readLater(start), err)
}

func boundariesBetween(r *row, unit interval) error {
	start, end := r.int(1), r.int(2)
	if unit.months > 0 || unit.micros >= calendar.Day {
		start, end = r.wall(1), r.wall(2)
	}
	switch {
	case unit.months > 0:
		return r.putInt(calendar.MonthOf(end)/unit.months - calendar.MonthOf(start)/unit.months)
	case unit.micros > calendar.Day: // DuckDB counts whole weeks of days
		return r.putInt((calendar.DayOf(end) - calendar.DayOf(start)) / 7)
	default:
		return r.putInt(calendar.FloorDiv(end, unit.micros) - calendar.FloorDiv(start, unit.micros))
	}
}

func unitsBetween(r *row, unit interval) error {
	start, end, sign := r.int(1), r.int(2), int64(1)
	if unit.months == 0 {
		return r.putInt((end - start) / unit.micros)
	}
	if start, end = r.wall(1), r.wall(2); start > end {
		start, end, sign = end, start, -1
	}
	months := calendar.MonthOf(end) - calendar.MonthOf(start)
	if reached, _ := addInterval(start, interval{months: months}); reached > end {
		months--
	}
	return r.putInt(sign * months / unit.months)
}

// civilDate reads the first three arguments.
func (r *row) civilDate() (int64, error) {
	days, ok := civilDays(r.int(0), r.int(1), r.int(2))
	if !ok {
		return 0, fmt.Errorf("there is no date %d-%02d-%02d in the years 1 to 9999", r.int(0), r.int(1), r.int(2))
	}
	return days, nil
}

func makeTimestamp(r *row) error {
	days, err := r.civilDate()
	if err != nil {
		return err
	}
	local, err := r.clockAt(6)
	if err != nil {
		return err
	}
	hour, minute, second := r.int(3), r.int(4), r.float(5)
	clock := hour*calendar.Hour + minute*calendar.Minute + int64(math.Round(second*calendar.Second))
	if uint64(hour) > 24 || uint64(minute) > 59 || !(second >= 0 && second <= 60) || clock > calendar.Day {
		return fmt.Errorf("there is no time of day %d:%02d:%02v", hour, minute, second)
	}
	return r.putInstant(local.read(days*calendar.Day + clock))
}
