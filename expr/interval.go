package expr

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/calendar"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// interval is a span that may hold months, which a duration cannot.
type interval struct{ months, micros int64 }

// calendarInterval is the type of an interval. It exists only inside an expression.
var calendarInterval = tuple.MustSchema(`t: struct<"interval months": int, "interval rest": duration>`).Field(0).Type

func holdsMonths(t tuple.Type) bool {
	return t.Equal(calendarInterval) || slices.ContainsFunc(t.Fields(), func(f tuple.Field) bool { return holdsMonths(f.Type) })
}

func spellsMonths(n *node) bool {
	spelled, _ := n.constantString()
	span, ok := readInterval([]byte(strings.TrimSpace(spelled)))
	return ok && span.months != 0
}

func appendInterval(out *tuple.Vector, span interval) error {
	out.Children[0].Ints = append(out.Children[0].Ints, span.months)
	return appendTo(&out.Children[1].Ints, span.micros)
}

func (r *row) interval(k int) interval {
	if fields := r.args[k].Children; len(fields) > 0 {
		return interval{fields[0].Ints[r.i], fields[1].Ints[r.i]}
	}
	return interval{micros: r.int(k)}
}

// putInterval appends an interval, or a duration if that is the result's type.
func (r *row) putInterval(span interval, ok bool) error {
	if !ok || r.out.Type.Kind() == tuple.KindDuration {
		return appendIf(ok, &r.out.Ints, span.micros, errDurationRange)
	}
	return appendInterval(r.out, span)
}

func (a interval) plus(b interval) (interval, bool) {
	months, monthsOK := addInts(a.months, b.months)
	micros, microsOK := addInts(a.micros, b.micros)
	return interval{months, micros}, monthsOK && microsOK
}

func (a interval) times(factor int64) (interval, bool) {
	months, monthsOK := multiplyInts(a.months, factor)
	micros, microsOK := multiplyInts(a.micros, factor)
	return interval{months, micros}, monthsOK && microsOK
}

func sizeOf(unit calendar.Unit) interval { return interval{unit.Months, unit.Micros} }

var intervalTerm = regexp.MustCompile(`^\s*([+-]?)(?:(\d+):(\d\d?)(?::(\d\d?(?:\.\d+)?))?|(\d+(?:\.\d+)?)\s*([a-z]+))`)

// readInterval takes a duration as in a pipeline file, or SQL's "1 month 2 days 03:04:05".
func readInterval(b []byte) (interval, bool) {
	if micros, ok := text.ParseDuration(b); ok {
		return interval{micros: micros}, true
	}
	rest, ago := strings.CutSuffix(strings.ToLower(string(b)), " ago")
	var total interval
	for more := true; more; more = rest != "" {
		term := intervalTerm.FindStringSubmatch(rest)
		if term == nil {
			return total, false
		}
		rest = rest[len(term[0]):]
		for _, part := range [...][2]string{{term[2], "h"}, {term[3], "m"}, {term[4], "s"}, {term[5], term[6]}} {
			if part[0] == "" {
				continue
			}
			span, ok := amountOfUnit(term[1]+part[0], part[1])
			if !ok {
				return total, false
			}
			if total, ok = total.plus(span); !ok {
				return total, false
			}
		}
	}
	if ago {
		return total.times(-1)
	}
	return total, true
}

func amountOfUnit(amount, name string) (interval, bool) {
	unit, known := calendar.UnitNamed(name)
	if whole, err := strconv.ParseInt(amount, 10, 64); err == nil {
		span, ok := sizeOf(unit).times(whole)
		return span, ok && known
	}
	fraction, _ := strconv.ParseFloat(amount, 64)
	months, part := math.Modf(fraction * float64(unit.Months))
	micros, ok := floatToInt(math.Round(fraction*float64(unit.Micros) + part*30*calendar.Day))
	return interval{int64(months), micros}, ok && known && math.Abs(months) < math.MaxInt32
}

func intervalFunctions() []function {
	var functions []function
	for _, unit := range calendar.Units {
		whole := func(r *row) error { return r.putInterval(sizeOf(unit).times(r.int(0))) }
		forms := []form{takes(anInt).gives(calendarInterval, whole)}
		if unit.Months == 0 {
			forms = []form{
				takes(anInt).gives(tuple.Duration, whole),
				takes(aFloat).gives(tuple.Duration, func(r *row) error { return r.putScaled(unit.Micros, r.float(0)) }),
			}
		}
		functions = append(functions, define("to_"+unit.Plural, "So many "+unit.Plural+".", forms...))
	}
	return functions
}

func (r *row) putScaled(micros int64, factor float64) error {
	return r.putChecked(floatToInt(math.Round(float64(micros) * factor)))
}

func addDays(r *row) error { return r.putDate(addInts(r.int(0), r.int(1))) }

func timeSums() []form {
	shift := func(instant, span int) rowFunc {
		return func(r *row) error { return r.putShifted(r.int(instant), r.interval(span)) }
	}
	addSpans := func(r *row) error { return r.putInterval(r.interval(0).plus(r.interval(1))) }
	return []form{
		takes(aTimestamp, aDuration).gives(tuple.Timestamp, shift(0, 1)),
		takes(aTimestamp, anInterval).gives(tuple.Timestamp, shift(0, 1)),
		takes(aDuration, aTimestamp).gives(tuple.Timestamp, shift(1, 0)),
		takes(anInterval, aTimestamp).gives(tuple.Timestamp, shift(1, 0)),
		takes(aDate, anInt).gives(tuple.Date, addDays),
		takes(anInt, aDate).gives(tuple.Date, addDays),
		takes(aDuration, aDuration).gives(tuple.Duration, addSpans),
		takes(anInterval, anInterval).gives(calendarInterval, addSpans),
	}
}

func timeDifferences() []form {
	shiftBack := func(r *row) error {
		span, ok := r.interval(1).times(-1)
		if !ok {
			return errTimestampRange
		}
		return r.putShifted(r.int(0), span)
	}
	negate := func(r *row) error { return r.putInterval(r.interval(0).times(-1)) }
	return []form{
		takes(aTimestamp, aDuration).gives(tuple.Timestamp, shiftBack),
		takes(aTimestamp, anInterval).gives(tuple.Timestamp, shiftBack),
		takes(aTimestamp, aTimestamp).vectorised(tuple.Duration, subtractIntVectors),
		takes(aDate, aDate).vectorised(tuple.Int, subtractIntVectors),
		takes(aDate, anInt).gives(tuple.Date, func(r *row) error { return r.putDate(subtractInts(r.int(0), r.int(1))) }),
		takes(aDuration, aDuration).vectorised(tuple.Duration, subtractIntVectors),
		takes(anInterval, anInterval).gives(calendarInterval, func(r *row) error {
			negated, ok := r.interval(1).times(-1)
			difference, fits := r.interval(0).plus(negated)
			return r.putInterval(difference, ok && fits)
		}),
		takes(aDuration).gives(tuple.Duration, negate),
		takes(anInterval).gives(calendarInterval, negate),
	}
}

func timeProducts() []form {
	return []form{
		takes(aDuration, anInt).vectorised(tuple.Duration, multiplyIntVectors),
		takes(anInt, aDuration).vectorised(tuple.Duration, multiplyIntVectors),
		takes(aDuration, aFloat).gives(tuple.Duration, func(r *row) error { return r.putScaled(r.int(0), r.float(1)) }),
		takes(aFloat, aDuration).gives(tuple.Duration, func(r *row) error { return r.putScaled(r.int(1), r.float(0)) }),
		takes(anInterval, anInt).gives(calendarInterval, func(r *row) error { return r.putInterval(r.interval(0).times(r.int(1))) }),
		takes(anInt, anInterval).gives(calendarInterval, func(r *row) error { return r.putInterval(r.interval(1).times(r.int(0))) }),
	}
}

func timeQuotients() []form {
	return []form{
		takes(aDuration, anInt).vectorised(tuple.Duration, divideIntVectors),
		takes(aDuration, aFloat).gives(tuple.Duration, func(r *row) error {
			if r.float(1) == 0 {
				return r.putNull()
			}
			return r.putScaled(r.int(0), 1/r.float(1))
		}),
		takes(aDuration, aDuration).gives(tuple.Float, func(r *row) error {
			if r.int(1) == 0 {
				return r.putNull()
			}
			return r.putFloat(float64(r.int(0)) / float64(r.int(1)))
		}),
	}
}
