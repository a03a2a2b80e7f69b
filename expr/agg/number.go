package agg

import (
	"github.com/weirstream/weir/internal/calendar"
	"github.com/weirstream/weir/tuple"
)

func isNumber(t tuple.Type) bool {
	return t.Kind() == tuple.KindInt || t.Kind() == tuple.KindFloat || t.Kind() == tuple.KindDecimal
}

// isTemporal reports whether t is a date, a timestamp or a duration.
func isTemporal(t tuple.Type) bool {
	return t.Layout() == tuple.LayoutInts && t.Kind() != tuple.KindInt
}

// between returns the type of a value that lies between two of the temporal type t,
// and how many of its units make one of t's.
func between(t tuple.Type) (result tuple.Type, units int64) {
	if t.Kind() == tuple.KindDate {
		return tuple.Timestamp, calendar.Day
	}
	return t, 1
}
