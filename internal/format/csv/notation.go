package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/internal/scalar"
)

// evidence is what the values of one column say about its type and the notation.
type evidence struct {
	column string
	// declared is the sorts that a declared type takes, or 0. Other values are then
	// bad records, and say nothing.
	declared scalar.Guess
	// The column's values as read with a decimal point, and with a decimal comma.
	point, comma scalar.Tally
	filled       bool // it has a field that is not null as text
	unread       bool // its values do not matter

	takesFractions bool // it is not declared as int
	numbers        int  // with either mark
	grouped        bool // some number is not plain
	hasComma       bool
	// Each stream shows its own decimal mark.
	ended, current marks
	leadBefore     int // of the streams that have ended

	order  scalar.OrderEvidence
	minute [len("2006-01-02 15:04")]byte
	clock  *scalar.Clock // once there are timestamps; it recalls only those like the ones counted
}

// marks has the first of some numbers that are such only with a point, only with a comma, and
// with either but of another value.
type marks struct{ point, comma, twoWay string }

// lead is how many more numbers the current stream has with a point than with a comma.
func (e *evidence) lead() int { return e.point.Numbers() - e.comma.Numbers() - e.leadBefore }

// shown has a number for each mark that some stream shows, and for a stream that needs one and shows none.
func (e *evidence) shown() marks {
	all := e.ended
	switch lead := e.lead(); {
	case lead > 0:
		all.point = cmp.Or(all.point, e.current.point)
	case lead < 0:
		all.comma = cmp.Or(all.comma, e.current.comma)
	default:
		all.twoWay = cmp.Or(all.twoWay, e.current.twoWay)
	}
	return all
}

func (e *evidence) endStream() {
	e.ended, e.current, e.leadBefore = e.shown(), marks{}, e.leadBefore+e.lead()
}

// isNumbers holds also for a column that is so with one mark in some streams, and the other in the rest.
func (e *evidence) isNumbers() bool {
	return holds(&e.point, scalar.Numbers) || holds(&e.comma, scalar.Numbers) || 10*e.numbers > 9*e.point.Len()
}

func (e *evidence) isText() bool { return e.unread || e.point.IsText() && e.comma.IsText() }

func (e *evidence) add(point, comma scalar.Guess, value []byte) {
	if e.declared != 0 && (point|comma)&e.declared == 0 {
		return
	}
	if point&(scalar.Times|scalar.Bool) != 0 && e.point.HasAll(point) { // and so has the other
		e.point.AddAlike(point, 1)
		e.comma.AddAlike(point, 1)
		return
	}
	e.point.Add(point, value)
	if comma == scalar.Text && point != scalar.Text && e.current.point != "" {
		e.comma.AddAlike(comma, 1)
	} else {
		e.comma.Add(comma, value)
	}
	if (point|comma)&scalar.Numbers != 0 {
		e.numbers++
	}
	switch {
	case comma == scalar.Text && point != scalar.Text && e.current.point == "":
		e.current.point = scalar.Excerpt(value)
	case point == scalar.Text && comma != scalar.Text && e.current.comma == "":
		e.current.comma = scalar.Excerpt(value)
	}
}

// learnMinute shows the clock a timestamp if it is of the same minute as the last.
func (e *evidence) learnMinute(guess scalar.Guess, value []byte) {
	if minute := [len(e.minute)]byte(value); minute != e.minute {
		e.minute = minute
		return
	}
	e.clock = e.clock.For(guess)
	e.clock.Parse(value)
}

// observeValue adds a value that is not null.
func (in *inferrer) observeValue(e *evidence, value []byte) {
	if in.calendar.HasPattern() {
		if when := in.calendar.Classify(value); when != scalar.Text {
			e.add(when, when, value)
			return
		}
	}
	plain := scalar.Classify(value)
	if plain != scalar.Text && plain != scalar.Float {
		e.add(plain, plain, value)
		if plain&scalar.Timestamp != 0 && e.point.Has(scalar.Timestamp) && !in.calendar.HasPattern() {
			e.learnMinute(plain, value)
		}
		return
	}
	// Where commas separate fields, a bare 1.234 is plain.
	if plain == scalar.Float && (in.takesPoints(e) || in.table.Delimiter == ',' && in.given.Decimal == 0) && bytes.IndexByte(value, '.') >= 0 {
		e.add(plain, scalar.Text, value)
		return
	}
	point, comma := scalar.ClassifyNumber(value, '.'), scalar.ClassifyNumber(value, ',')
	if point == scalar.Text && comma == scalar.Text {
		when := in.observeDate(e, value)
		e.add(when, when, value)
		return
	}
	e.add(point, comma, value)
	e.grouped = e.grouped || plain == scalar.Text
	e.hasComma = e.hasComma || bytes.IndexByte(value, ',') >= 0
	if e.current.twoWay == "" && scalar.IsAmbiguousNumber(value) {
		e.current.twoWay = string(value)
	}
}

// takesPoints reports whether the column has shown so often that it has decimal points
// that no value need be tried with a comma.
func (in *inferrer) takesPoints(e *evidence) bool {
	const enough = 10
	return in.given.Decimal != ',' && e.lead() >= enough
}

func (in *inferrer) observeDate(e *evidence, value []byte) scalar.Guess {
	if when := in.calendar.Classify(value); when != scalar.Text || in.given.Dates != "" {
		return when
	}
	return e.order.Observe(e.column, value)
}

// Notation implements [format.Inferrer]. One column may decide the order of day and month for the others.
func (in *inferrer) Notation() (format.Notation, error) {
	in.settleEdges()
	found := in.given
	var decimalErr, datesErr error
	if found.Decimal == 0 {
		found.Decimal, found.Unmarked, decimalErr = in.findDecimal()
	}
	if found.Dates == "" {
		found.Dates, datesErr = in.findDateOrder()
	}
	return found, errors.Join(decimalErr, datesErr)
}

func holds(values *scalar.Tally, sorts scalar.Guess) bool {
	guess, _ := values.Guess()
	return guess&sorts != 0
}

// findDecimal lets no column or stream give a number of another any value but its plain one.
func (in *inferrer) findDecimal() (mark byte, unmarked []string, err error) {
	var all marks // with their columns
	grouped, allPlain := false, true
	for i := range in.evidence {
		e := &in.evidence[i]
		shown := e.shown()
		if !e.hasComma && !in.semicolons { // points alone may be those of addresses or versions
			shown.comma = ""
		}
		if shown.point == "" && shown.comma == "" && e.takesFractions && !e.unread && (e.isNumbers() || e.point.Len() == 0) {
			unmarked = append(unmarked, e.column)
		}
		if !e.isNumbers() {
			continue
		}
		place := func(number string) string {
			if number == "" {
				return ""
			}
			return fmt.Sprintf("column %q: %q", e.column, number)
		}
		all = marks{cmp.Or(all.point, place(shown.point)), cmp.Or(all.comma, place(shown.comma)), cmp.Or(all.twoWay, place(shown.twoWay))}
		grouped, allPlain = grouped || e.grouped && holds(&e.point, scalar.Numbers), allPlain && !strings.Contains(shown.twoWay, ",")
	}
	switch {
	case all.point != "" && all.comma != "":
		return 0, nil, fmt.Errorf("%s has a decimal point, but %s has a decimal comma; %s, and read apart any files that differ",
			all.point, all.comma, scalar.SetDecimal)
	case all.twoWay != "" && (all.point == "" || !allPlain || in.semicolons):
		return 0, nil, fmt.Errorf("%s could have a decimal mark or a thousands mark; %s", all.twoWay, scalar.SetDecimal)
	case all.comma != "":
		return ',', unmarked, nil
	case grouped, all.point != "" && in.semicolons:
		return '.', unmarked, nil
	default:
		return 0, nil, nil
	}
}

func (in *inferrer) findDateOrder() (string, error) {
	var all scalar.OrderEvidence
	for i := range in.evidence {
		if e := &in.evidence[i]; holds(&e.point, scalar.Times) {
			all.Merge(&e.order)
		}
	}
	return all.Order()
}
