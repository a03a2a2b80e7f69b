package scalar

import (
	"bytes"

	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// Guess is the set of the sorts of value seen in a column. Guesses merge by |,
// so the order of rows does not matter.
type Guess uint8

// The sorts of value.
const (
	Bool Guess = 1 << iota
	Int
	Float
	Date
	Timestamp
	Text

	Numbers = Int | Float
	Times   = Date | Timestamp
)

// Classify returns the narrowest sort that holds b without loss.
func Classify(b []byte) Guess {
	if when := ClassifyTime(b); when != Text {
		return when
	}
	if isCode(b) {
		return Text
	}
	if _, ok := text.ParseInt(b); ok {
		return Int
	}
	if _, ok := text.ParseBool(b); ok {
		return Bool
	}
	if _, ok := text.ParseFloat(b); ok && string(b) != "Nan" { // a name
		return Float
	}
	return Text
}

// ClassifyTime returns Date, Timestamp or Text.
func ClassifyTime(b []byte) Guess {
	const dateLength = len("2006-01-02")
	if len(b) < dateLength || b[4] != '-' {
		return Text
	}
	if _, ok := text.ParseTimestamp(b, nil); !ok {
		return Text
	}
	if len(b) == dateLength {
		return Date
	}
	return Timestamp
}

// isCode reports whether b would lose something as a number: it has a leading
// zero, too many digits for an int, or the form of a telephone number.
func isCode(b []byte) bool {
	const shortestTelephone, alwaysFits = 8, 18
	digits := b
	if len(b) > 0 && (b[0] == '-' || b[0] == '+') {
		digits = b[1:]
	}
	if len(digits) > 1 && digits[0] == '0' && digits[1]-'0' <= 9 {
		return true
	}
	telephone := len(digits) >= shortestTelephone && b[0] == '+'
	if !telephone && len(digits) <= alwaysFits || bytes.ContainsFunc(digits, func(r rune) bool { return r < '0' || r > '9' }) {
		return false
	}
	_, fits := text.ParseInt(b)
	return telephone || !fits
}

// GuessOf returns a guess whose Type is t, for a type that is inferred from text.
func GuessOf(t tuple.Type) Guess {
	for guess := Bool; guess < Text; guess <<= 1 {
		if guess.Type().Equal(t) {
			return guess
		}
	}
	return Text
}

// Type returns the narrowest type that holds all that was seen: string if that is nothing.
func (g Guess) Type() tuple.Type {
	switch g {
	case Bool:
		return tuple.Bool
	case Int:
		return tuple.Int
	case Float, Int | Float:
		return tuple.Float
	case Date:
		return tuple.Date
	case Timestamp, Date | Timestamp:
		return tuple.Timestamp
	default:
		return tuple.String
	}
}
