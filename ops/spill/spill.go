// Package spill gives an operator state that is a sequence of rows, which may be longer than fits in memory.
package spill

import (
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Declare returns the spec of a [Tape] of the rows of a stream, with their event times if it has any.
func Declare(name string, schema *tuple.Schema, timed bool) state.Spec {
	spec := state.Spec{Name: name, Schema: schema, Meaning: "rows with no event time"}
	if timed {
		spec.Meaning = "rows with event times"
	}
	return spec.ByColumnName()
}

// Tape is rows in the order in which they were added. What does not fit in memory goes to disk,
// and a checkpoint writes only what is new.
type Tape struct{ rows statestore.Tape }

// Open returns the tape of one instance, with what was saved in it.
func Open(store *state.Store, name string) *Tape {
	t := new(Tape)
	store.Bind(name, &t.rows)
	return t
}

// Len returns the number of rows.
func (t *Tape) Len() int64 { return t.rows.End() - t.rows.Start() }

// Append adds a copy of some rows, which have the same columns as the others.
func (t *Tape) Append(rows *tuple.Batch) { t.rows.Append(rows) }

// Read returns at least one and at most so many rows, from a place on that is less than Len.
// They must not be changed, and are valid until the next call on the tape.
func (t *Tape) Read(place int64, most int) *tuple.Batch {
	block, at := t.rows.Read(t.rows.Start() + place)
	if at == 0 {
		return block.Head(min(most, block.Len))
	}
	rows := block.Empty()
	rows.AppendRange(block, at, min(at+most, block.Len))
	return rows
}

// Drop removes so many rows from the front.
func (t *Tape) Drop(rows int64) { t.rows.DropBefore(t.rows.Start() + rows) }

// DiskBytes returns the size of what is on disk.
func (t *Tape) DiskBytes() int64 { return t.rows.DiskBytes() }
