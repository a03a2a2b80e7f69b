package csv

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/weirstream/weir/format"
	"github.com/weirstream/weir/format/internal/scalar"
)

// evidence is what the values of one column say about its type and the notation.
type evidence struct {
	// declared is the sorts that a declared type takes, or 0. Other values are then
	// bad records, and say nothing.
	declared scalar.Guess
	// The column's guess with a decimal point, and with a decimal comma.
	point, comma scalar.Guess

	grouped  bool // some number is not plain
	hasComma bool
	// Values that read in two ways, and dates that read in only one order.
	twoWayNumber, twoWayDate string
	dayFirst, monthFirst     string
}

func (e *evidence) isText() bool { return e.point&e.comma&scalar.Text != 0 }

func (e *evidence) add(point, comma scalar.Guess) {
	if e.declared == 0 || (point|comma)&e.declared != 0 {
		e.point, e.comma = e.point|point, e.comma|comma
	}
}

// observeValue adds a value that is not null.
func (in *inferrer) observeValue(e *evidence, value []byte) {
	if in.calendar.HasPattern() {
		if when := in.calendar.Classify(value); when != scalar.Text {
			e.add(when, when)
			return
		}
	}
	plain := scalar.Classify(value)
	if plain != scalar.Text && plain != scalar.Float {
		e.add(plain, plain)
		return
	}
	point, comma := scalar.ClassifyNumber(value, '.'), scalar.ClassifyNumber(value, ',')
	if point == scalar.Text && comma == scalar.Text {
		when := in.observeDate(e, value)
		e.add(when, when)
		return
	}
	e.add(point, comma)
	e.grouped = e.grouped || plain == scalar.Text
	e.hasComma = e.hasComma || bytes.IndexByte(value, ',') >= 0
	if e.twoWayNumber == "" && scalar.IsAmbiguousNumber(value) {
		e.twoWayNumber = string(value)
	}
}

func (in *inferrer) observeDate(e *evidence, value []byte) scalar.Guess {
	if when := in.calendar.Classify(value); when != scalar.Text || in.given.Dates != "" {
		return when
	}
	day, month := in.dayFirst.Classify(value), in.monthFirst.Classify(value)
	example := &e.twoWayDate
	switch {
	case day == scalar.Text && month == scalar.Text:
		return scalar.Text
	case month == scalar.Text:
		example = &e.dayFirst
	case day == scalar.Text:
		example, day = &e.monthFirst, month
	}
	if *example == "" {
		*example = string(value)
	}
	return day
}

// Notation implements [format.Survey]. One column may decide for the others.
func (in *inferrer) Notation() (format.Notation, error) {
	found := in.given
	var decimalErr, datesErr error
	if found.Decimal == 0 {
		found.Decimal, decimalErr = in.findDecimal()
	}
	if found.Dates == "" {
		found.Dates, datesErr = in.findDateOrder()
	}
	return found, errors.Join(decimalErr, datesErr)
}

func only(guess, sorts scalar.Guess) bool { return guess != 0 && guess&^sorts == 0 }

func (in *inferrer) findDecimal() (byte, error) {
	var point, comma, grouped bool
	var doubt error
	for i, e := range in.evidence {
		asPoint, asComma := only(e.point, scalar.Numbers), only(e.comma, scalar.Numbers)
		grouped = grouped || asPoint && e.grouped
		switch {
		case asPoint && !asComma:
			point = true
		case asComma && !asPoint:
			// Points alone may be those of addresses or versions.
			comma = comma || e.hasComma || in.semicolons
		case !asPoint || e.twoWayNumber == "":
		case !e.hasComma && !in.notCommas: // where commas separate fields, a bare 1.234 is plain
			point = true
		case doubt == nil:
			doubt = fmt.Errorf("column %q: %q could have a decimal mark or a thousands mark; %s", in.names[i], e.twoWayNumber, scalar.SetDecimal)
		}
	}
	switch {
	case point == comma && doubt != nil:
		return 0, doubt
	case comma && !point:
		return ',', nil
	case grouped, point && in.semicolons:
		return '.', nil
	default:
		return 0, nil
	}
}

func (in *inferrer) findDateOrder() (string, error) {
	var day, month, either string // each names a column and a value
	for i, e := range in.evidence {
		note := func(to *string, value string) {
			if *to == "" && value != "" && only(e.point, scalar.Times) {
				*to = fmt.Sprintf("column %q: %q", in.names[i], value)
			}
		}
		note(&day, e.dayFirst)
		note(&month, e.monthFirst)
		note(&either, e.twoWayDate)
	}
	switch {
	case day != "" && month != "":
		return "", fmt.Errorf("%s has the day first, but %s has the month first; %s", day, month, scalar.SetDateOrder)
	case day != "":
		return format.DayFirst, nil
	case month != "":
		return format.MonthFirst, nil
	case either != "":
		return "", fmt.Errorf("%s could have the day or the month first; %s", either, scalar.SetDateOrder)
	default:
		return "", nil
	}
}
