package source

import (
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// Outline is what a source's settings alone say of its rows.
type Outline struct {
	// Schema is nil if only the input can tell. Types may then fix some of the columns.
	Schema, Types *tuple.Schema
	Zone          string // of timestamps that have no offset; "" is UTC
	RepeatedHour  text.RepeatedHour
	Splits        []string // if the settings name them
	Where         expr.SQL
	Time          Time
	Supply        Supply
	Changes       Changes
}

// Outliner is a source that can describe itself with no file, server or secret, so that
// `weir test` need not call its typecheck. Outline reports mistakes to tc.
type Outliner interface {
	Outline(tc *operator.Typecheck) Outline
}
