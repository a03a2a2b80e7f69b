package expr

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/internal/calendar"
	"github.com/weirstream/weir/internal/timepattern"
	"github.com/weirstream/weir/tuple"
)

func timeFormatFunctions() []function {
	format := aString.named("format")
	reading := takes(aString, format).maybe(aZone)
	spell := func(r *row, f *timeFormat) error { return r.putFormatted(f, r.int(0), 0) }
	return []function{
		define("strftime", "The instant as text, in UTC or in the zone.",
			parsing(takes(aTimestamp, format).maybe(aZone), tuple.String, 1, parseTimeFormat, spell),
			parsing(takes(typed(tuple.TimestampNanos), format).maybe(aZone), tuple.String, 1, parseTimeFormat, func(r *row, f *timeFormat) error {
				return r.putFormatted(f, calendar.FloorDiv(r.int(0), 1000), calendar.FloorMod(r.int(0), 1000))
			}),
			parsing(takes(format, aTimestamp), tuple.String, 0, parseTimeFormat, func(r *row, f *timeFormat) error {
				return r.putFormatted(f, r.int(1), 0)
			})),
		define("strptime", "The instant that text spells. Text with no offset is read in the zone, or else in UTC.",
			parsing(reading, tuple.Timestamp, 1, parseReadingFormat, strptime),
			takes(aString, typed(stringList).named("formats")).maybe(aZone).binds("timestamp", bindStrptimeFormats(false))),
		define("try_strptime", "The same, or null if the text does not fit.",
			parsing(reading, tuple.Timestamp, 1, parseReadingFormat, tryStrptime),
			takes(aString, typed(stringList).named("formats")).maybe(aZone).binds("timestamp", bindStrptimeFormats(true))),
	}
}

// timeFormat is a parsed format of strftime or strptime.
type timeFormat struct {
	timepattern.Pattern
	text string
	// grain is a length of the wall clock, in microseconds, within which the text cannot change, or else 0.
	grain int64
}

// spelling is the last text that strftime gave, which neighbouring rows often share.
type spelling struct {
	format *timeFormat
	from   int64 // the wall clock at the start of its grain
	text   []byte
}

func grainOf(specifier byte) int64 {
	switch specifier {
	case 'H', 'I', 'p':
		return calendar.Hour
	case 'M':
		return calendar.Minute
	case 'S':
		return calendar.Second
	case 'g', 'f', 'n', 'z', 'Z':
		return 0
	default:
		return calendar.Day
	}
}

// numericFields gives the value of each numeric specifier at a reading of the wall clock.
var numericFields = [256]func(wall int64) int64{
	'Y': yearOf,
	'G': isoYearOf,
	'y': func(t int64) int64 { return yearOf(t) % 100 },
	'm': func(t int64) int64 { return calendar.MonthOf(t)%12 + 1 },
	'd': dayOfMonth,
	'j': dayOfYear,
	'w': weekdayOf,
	'u': isoWeekdayOf,
	'V': isoWeekOf,
	'U': func(t int64) int64 { return (dayOfYear(t) + 6 - weekdayOf(t)) / 7 },
	'W': func(t int64) int64 { return (dayOfYear(t) + 7 - isoWeekdayOf(t)) / 7 },
	'H': clockField(calendar.Hour, calendar.Day),
	'I': func(t int64) int64 { return (calendar.FloorMod(t, calendar.Day)/calendar.Hour+11)%12 + 1 },
	'M': clockField(calendar.Minute, calendar.Hour),
	'S': clockField(calendar.Second, calendar.Minute),
	'g': clockField(1000, calendar.Second),
	'f': clockField(1, calendar.Second),
	'n': func(t int64) int64 { return calendar.FloorMod(t, calendar.Second) * 1000 },
}

func parseTimeFormat(format string) (*timeFormat, error) {
	pattern, err := timepattern.Parse(format)
	if err != nil {
		return nil, fmt.Errorf("the format %s %w", syntax.Quote(syntax.Abbreviate(format)), err)
	}
	f := &timeFormat{Pattern: pattern, text: format, grain: calendar.Day}
	for _, step := range f.Steps {
		f.grain = min(f.grain, grainOf(step.Specifier))
	}
	return f, nil
}

// putFormatted spells an instant, which has some nanoseconds more, in the zone of argument 2.
func (r *row) putFormatted(f *timeFormat, micros, nanos int64) error {
	clock, err := r.clockAt(2)
	if err != nil {
		return err
	}
	wall, data, last := clock.show(micros), r.out.Data, &r.spelled
	if last.format == f && uint64(wall-last.from) < uint64(f.grain) {
		return r.putData(append(data, last.text...))
	}
	for _, step := range f.Steps {
		switch field, digits := numericFields[step.Specifier], timepattern.Numerics[step.Specifier].Digits; {
		case step.Specifier == 0:
			data = append(data, step.Literal)
		case digits == 0:
			data = appendTimeText(data, step.Specifier, time.UnixMicro(micros).In(cmp.Or(clock.Zone, time.UTC)))
		case step.Specifier == 'n':
			data = appendZeroPadded(data, field(wall)+nanos, digits)
		case step.Unpadded:
			data = strconv.AppendInt(data, field(wall), 10)
		default:
			data = appendZeroPadded(data, field(wall), digits)
		}
	}
	if f.grain > 0 {
		*last = spelling{f, wall - calendar.FloorMod(wall, f.grain), append(last.text[:0], data[len(r.out.Data):]...)}
	}
	return r.putData(data)
}

func appendTimeText(dst []byte, specifier byte, t time.Time) []byte {
	switch specifier {
	case 'a':
		return t.AppendFormat(dst, "Mon")
	case 'A':
		return t.AppendFormat(dst, "Monday")
	case 'b':
		return t.AppendFormat(dst, "Jan")
	case 'B':
		return t.AppendFormat(dst, "January")
	case 'p':
		return t.AppendFormat(dst, "PM")
	case 'Z':
		return append(dst, t.Location().String()...)
	}
	if _, offset := t.Zone(); offset%3600 != 0 {
		return t.AppendFormat(dst, "-07:00")
	}
	return t.AppendFormat(dst, "-07")
}

func appendZeroPadded(dst []byte, value int64, digits int) []byte {
	for limit := int64(10); digits > 1; digits, limit = digits-1, limit*10 {
		if value < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, value, 10)
}
