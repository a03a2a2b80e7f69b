package expr

import (
	"fmt"
	"strconv"
	"strings"
	"time"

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
				return r.putFormatted(f, floorDivide(r.int(0), 1000), floorRemainder(r.int(0), 1000))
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
	text  string
	steps []formatStep
	// grain is a length of the wall clock, in microseconds, within which the text cannot change, or else 0.
	grain int64
}

// spelling is the last text that strftime gave, which neighbouring rows often share.
// It took a pipeline that groups by day to 0.8 of its time.
type spelling struct {
	format *timeFormat
	from   int64 // the wall clock at the start of its grain
	text   []byte
}

func grainOf(specifier byte) int64 {
	switch specifier {
	case 'H', 'I', 'p':
		return microsPerHour
	case 'M':
		return microsPerMinute
	case 'S':
		return microsPerSecond
	case 'g', 'f', 'n', 'z', 'Z':
		return 0
	default:
		return microsPerDay
	}
}

// formatStep is a specifier such as %Y, or else one byte of literal text.
type formatStep struct {
	specifier, literal byte
	unpadded           bool
}

// numericSpecifier is a field that is spelt in digits.
type numericSpecifier struct {
	digits      int
	least, most int64
	of          func(wall int64) int64
}

func clockField(unit, cycle int64) func(int64) int64 {
	return func(wall int64) int64 { return floorRemainder(wall, cycle) / unit }
}

var numericSpecifiers = [256]numericSpecifier{
	'Y': {4, 1, lastYear, yearOf},
	'G': {4, 1, lastYear, isoYearOf},
	'y': {2, 0, 99, func(t int64) int64 { return yearOf(t) % 100 }},
	'm': {2, 1, 12, func(t int64) int64 { return monthOf(t)%12 + 1 }},
	'd': {2, 1, 31, dayOfMonth},
	'j': {3, 1, 366, dayOfYear},
	'w': {1, 0, 6, weekdayOf},
	'u': {1, 1, 7, isoWeekdayOf},
	'V': {2, 1, 53, isoWeekOf},
	'U': {2, 0, 53, func(t int64) int64 { return (dayOfYear(t) + 6 - weekdayOf(t)) / 7 }},
	'W': {2, 0, 53, func(t int64) int64 { return (dayOfYear(t) + 7 - isoWeekdayOf(t)) / 7 }},
	'H': {2, 0, 23, clockField(microsPerHour, microsPerDay)},
	'I': {2, 1, 12, func(t int64) int64 { return (floorRemainder(t, microsPerDay)/microsPerHour+11)%12 + 1 }},
	'M': {2, 0, 59, clockField(microsPerMinute, microsPerHour)},
	'S': {2, 0, 59, clockField(microsPerSecond, microsPerMinute)},
	'g': {3, 0, 999, clockField(1000, microsPerSecond)},
	'f': {6, 0, 999_999, clockField(1, microsPerSecond)},
	'n': {9, 0, 999_999_999, func(t int64) int64 { return floorRemainder(t, microsPerSecond) * 1000 }},
}

const textSpecifiers = "aAbBpzZ"

var formatShorthands = strings.NewReplacer("%%", "%%", "%c", "%Y-%m-%d %H:%M:%S",
	"%x", "%Y-%m-%d", "%F", "%Y-%m-%d", "%X", "%H:%M:%S", "%T", "%H:%M:%S", "%h", "%b")

func parseTimeFormat(format string) (*timeFormat, error) {
	f := &timeFormat{text: format, grain: microsPerDay}
	for rest := formatShorthands.Replace(format); rest != ""; rest = rest[1:] {
		if rest[0] != '%' {
			f.steps = append(f.steps, formatStep{literal: rest[0]})
			continue
		}
		var step formatStep
		rest, step.unpadded = strings.CutPrefix(rest[1:], "-")
		switch {
		case rest == "":
			return nil, fmt.Errorf("the format %s ends in the middle of a specifier", quoteString(abbreviate(format)))
		case rest[0] == '%':
			step.literal = '%'
		case numericSpecifiers[rest[0]].digits > 0 || strings.IndexByte(textSpecifiers, rest[0]) >= 0:
			step.specifier = rest[0]
		default:
			return nil, fmt.Errorf("the format %s has the unknown specifier %%%.1s", quoteString(abbreviate(format)), rest)
		}
		f.steps, f.grain = append(f.steps, step), min(f.grain, grainOf(step.specifier))
	}
	return f, nil
}

// putFormatted spells an instant, which has some nanoseconds more, in the zone of argument 2.
func (r *row) putFormatted(f *timeFormat, micros, nanos int64) error {
	zone, err := r.zone(2)
	if err != nil {
		return err
	}
	wall, data, last := wallClock(micros, zone), r.out.Data, &r.spelled
	if last.format == f && uint64(wall-last.from) < uint64(f.grain) {
		return r.putData(append(data, last.text...))
	}
	for _, step := range f.steps {
		switch numeric := numericSpecifiers[step.specifier]; {
		case step.specifier == 0:
			data = append(data, step.literal)
		case numeric.digits == 0:
			data = appendTimeText(data, step.specifier, time.UnixMicro(micros).In(zone))
		case step.specifier == 'n':
			data = appendZeroPadded(data, numeric.of(wall)+nanos, numeric.digits)
		case step.unpadded:
			data = strconv.AppendInt(data, numeric.of(wall), 10)
		default:
			data = appendZeroPadded(data, numeric.of(wall), numeric.digits)
		}
	}
	if f.grain > 0 {
		*last = spelling{f, wall - floorRemainder(wall, f.grain), append(last.text[:0], data[len(r.out.Data):]...)}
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
