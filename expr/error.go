package expr

import (
	"errors"
	"fmt"
	"strings"
)

// Error is a mistake in an expression. Several are joined with [errors.Join].
type Error struct {
	// Item is the item's name in a [List], or else its index as text. It is empty
	// for a lone expression.
	Item string
	// Offset is where the mistake is, in bytes from the start of the item's SQL.
	Offset int
	// UnknownColumn is the name that matched no column, if that is the mistake.
	UnknownColumn string
	Err           error
}

func (e *Error) Error() string {
	if strings.Trim(e.Item, "0123456789") == "" {
		return e.Err.Error()
	}
	return e.Item + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// mistakes gathers errors, so that all of them are reported at once.
type mistakes struct {
	item  string
	found []error
}

func (m *mistakes) add(offset int, err error) {
	located := &Error{Item: m.item, Offset: offset, Err: err}
	if unknown, ok := errors.AsType[*unknownColumnError](err); ok {
		located.UnknownColumn = unknown.name
	}
	m.found = append(m.found, located)
}

func (m *mistakes) err() error { return errors.Join(m.found...) }

type unknownColumnError struct {
	error
	name string
}

var (
	errOverflow       = errors.New("integer overflow")
	errDurationRange  = errors.New("the duration is out of range")
	errTimestampRange = errors.New("the result is outside the years 1 to 9999")
	errGrowth         = fmt.Errorf("the result would grow by more than the limit of %d bytes", MaxGrowth)
)
