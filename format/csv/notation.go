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
	column string
	// declared is the sorts that a declared type takes, or 0. Other values are then
	// bad records, and say nothing.
	declared scalar.Guess
	// The column's guess with a decimal point, and with a decimal comma.
	point, comma scalar.Guess

	grouped      bool // some number is not plain
	hasComma     bool
	twoWayNumber string // a value that depends on the decimal mark
	order        scalar.OrderEvidence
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
	// Where commas separate fields, a bare 1.234 is plain.
	if plain == scalar.Float && (e.comma&scalar.Text != 0 || in.table.Delimiter == ',' && in.given.Decimal == 0 && bytes.IndexByte(value, '.') >= 0) {
		e.add(plain, scalar.Text)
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
	return e.order.Observe(e.column, value)
}

// Notation implements [format.Survey]. One column may decide for the others.
func (in *inferrer) Notation() (format.Notation, error) {
	in.settleEdges()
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
	for _, e := range in.evidence {
		asPoint, asComma := only(e.point, scalar.Numbers), only(e.comma, scalar.Numbers)
		grouped = grouped || asPoint && e.grouped
		switch {
		case asPoint && !asComma:
			point = true
		case asComma && !asPoint:
			// Points alone may be those of addresses or versions.
			comma = comma || e.hasComma || in.semicolons
		case asPoint && e.twoWayNumber != "" && doubt == nil:
			doubt = fmt.Errorf("column %q: %q could have a decimal mark or a thousands mark; %s", e.column, e.twoWayNumber, scalar.SetDecimal)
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
	var all scalar.OrderEvidence
	for i := range in.evidence {
		if e := &in.evidence[i]; only(e.point, scalar.Times) {
			all.Merge(&e.order)
		}
	}
	return all.Order()
}
