package timepattern

import (
	"strings"

	"github.com/weirstream/weir/internal/calendar"
)

// Time is what a pattern has read.
type Time struct {
	Wall, Nanos int64 // seconds since 1970 on its own clock, and the fraction
	Offset      int64 // of that clock from UTC, in seconds
	HasOffset   bool
	Zone        *string // the name that it gave, or nil
}

// reader takes the fields of a time off the front of rest.
type reader struct {
	Time
	rest                        string
	year, month, day, dayOfYear int64
	hour, withinHour            int64
	halfDay                     int // 0 for AM, 1 for PM, -1 if not given
}

// Read reports whether s has the pattern, and returns its time.
func (p *Pattern) Read(s string) (Time, bool) {
	t := reader{rest: trimBlanks(s), year: 1900, month: 1, day: 1, halfDay: -1}
	afterBlank := true
	for _, step := range p.Steps {
		var ok bool
		wasAfterBlank := afterBlank
		switch afterBlank = step.Specifier == 0 && isBlank(step.Literal); {
		case step.Specifier != 0:
			if ok = t.field(step.Specifier); step.MayHaveFraction && (t.take('.') || t.take(',')) {
				ok = ok && t.field('n')
			}
		case afterBlank:
			ok, t.rest = wasAfterBlank || t.rest == "" || isBlank(t.rest[0]), trimBlanks(t.rest)
		default:
			ok = t.take(step.Literal)
		}
		if !ok {
			return Time{}, false
		}
	}
	ok := t.finish()
	return t.Time, ok
}

func isBlank(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

func trimBlanks(s string) string {
	for s != "" && isBlank(s[0]) {
		s = s[1:]
	}
	return s
}

func (t *reader) finish() (ok bool) {
	year := int(t.year)
	days, ok := calendar.DaysFromCivil(year, int(t.month), int(t.day)), t.day <= int64(calendar.DaysInMonth(year, int(t.month)))
	if t.dayOfYear > 0 {
		days = calendar.DaysFromCivil(year, 1, 1) + t.dayOfYear - 1
		ok = days < calendar.DaysFromCivil(year+1, 1, 1)
	}
	if t.halfDay >= 0 {
		ok = ok && t.hour <= 12
		t.hour = t.hour%12 + 12*int64(t.halfDay)
	}
	t.Wall = (days*24+t.hour)*3600 + t.withinHour
	return ok && trimBlanks(t.rest) == ""
}

func (t *reader) take(c byte) bool {
	if t.rest == "" || t.rest[0] != c {
		return false
	}
	t.rest = t.rest[1:]
	return true
}

func (t *reader) number(mostDigits int) (value int64, digits int) {
	for ; digits < min(mostDigits, len(t.rest)) && t.rest[digits]-'0' <= 9; digits++ {
		value = value*10 + int64(t.rest[digits]-'0')
	}
	t.rest = t.rest[digits:]
	return value, digits
}

// name returns which of names comes next, each cut to at most length, or -1.
func (t *reader) name(names []string, length int) int {
	for i, name := range names {
		n := min(length, len(name))
		if len(t.rest) >= n && t.rest[0]|0x20 == name[0]|0x20 && strings.EqualFold(t.rest[:n], name[:n]) {
			t.rest = t.rest[n:]
			return i
		}
	}
	return -1
}

var (
	monthNames   = strings.Fields("January February March April May June July August September October November December")
	weekdayNames = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
	halfDayNames = []string{"AM", "PM"}
)

func (t *reader) field(specifier byte) bool {
	length := len("September")
	if specifier == 'a' || specifier == 'b' {
		length = len("Sep")
	}
	switch specifier {
	case 'a', 'A':
		return t.name(weekdayNames, length) >= 0
	case 'b', 'B':
		t.month = int64(t.name(monthNames, length)) + 1
		return t.month > 0
	case 'p':
		t.halfDay = t.name(halfDayNames, length)
		return t.halfDay >= 0
	case 'z':
		return t.utcOffset()
	case 'Z':
		return t.zoneName()
	default:
		return t.numericField(specifier)
	}
}

func (t *reader) numericField(specifier byte) bool {
	numeric := &Numerics[specifier]
	value, digits := t.number(numeric.Digits)
	switch specifier {
	case 'Y':
		t.year = value
	case 'y':
		t.year = 1969 + (value+31)%100
	case 'm':
		t.month = value
	case 'd':
		t.day = value
	case 'j':
		t.dayOfYear = value
	case 'H', 'I':
		t.hour = value
	case 'M':
		t.withinHour += value * 60
	case 'S':
		t.withinHour += value
	case 'g', 'f', 'n':
		t.Nanos = value
		for range 9 - digits {
			t.Nanos *= 10
		}
	}
	return digits > 0 && value >= numeric.least && value <= numeric.most
}

// utcOffset reads Z, ±hh, ±hhmm or ±hh:mm.
func (t *reader) utcOffset() bool {
	t.HasOffset, t.Zone = true, nil
	sign := int64(1)
	switch {
	case t.take('Z'):
		return true
	case t.take('-'):
		sign = -1
	case !t.take('+'):
		return false
	}
	hours, hourDigits := t.number(2)
	colon := t.take(':')
	minutes, minuteDigits := t.number(2)
	t.Offset = sign * (hours*3600 + minutes*60)
	return hourDigits == 2 && hours < 24 && minutes < 60 && (minuteDigits == 2 || minuteDigits == 0 && !colon)
}

func (t *reader) zoneName() bool {
	rest := strings.TrimLeftFunc(t.rest, func(c rune) bool {
		return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || strings.ContainsRune("/_+-", c)
	})
	t.Zone, t.rest, t.Offset = new(t.rest[:len(t.rest)-len(rest)]), rest, 0
	return true
}
