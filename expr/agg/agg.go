// Package agg holds the aggregate functions.
//
// A [Function] is bound to the types of a call's arguments, which gives a [Plan].
// The plan makes accumulators, each of which keeps the state of many groups by
// their dense ids and works a batch at a time.
//
// Every aggregate has a partial form made of ordinary columns. That one form
// crosses a shuffle, joins slices into a window, and is saved as state.
package agg

import (
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/tuple"
)

// Function is an aggregate function.
type Function struct {
	Name string // in lower case
	// Bind checks the arguments of a call. Its error follows the function's name, as
	// in "takes 1 argument, not 2".
	Bind func(args []Argument) (Plan, error)
}

// Argument is what is known of an argument before the run.
type Argument struct {
	Type     tuple.Type
	Constant *tuple.Vector // of one row, or nil
}

// Plan is a function bound to its arguments.
type Plan struct {
	// Inputs is how many leading arguments are evaluated for each row. The others
	// are constants that Bind has taken.
	Inputs  int
	Partial []tuple.Type // the columns of the partial form
	Result  tuple.Type

	// KeepsNulls has rows with a null input added too.
	KeepsNulls bool
	// Ordered says that the result depends on the order of rows: by time, then arrival.
	Ordered bool
	// Growing says that a group's state grows with its rows.
	Growing bool
	// Bulky says that a group's state is kilobytes, too much to keep one for each row.
	Bulky bool

	New func() Accumulator

	// These are for rows that may be deleted. With neither, a group that changes is computed anew from all its rows.
	// Weighted is a plan that can take a row back: its last input is how many times each is inserted or, if negative, deleted.
	Weighted *Plan
	Leading  *Leading

	// inOrder, if set, binds the call with an ORDER BY, whose sort key follows the inputs.
	inOrder bindFunc
	// descending, if set, is the plan of the call with an ORDER BY that starts with a descending key.
	descending func() Plan
}

// Leading says that a result depends only on so many rows, the first in the order of one input.
type Leading struct {
	Input, Rows int
	Descending  bool
}

// Selection is some rows of a batch, in arrival order: Rows[i] belongs to the group IDs[i].
type Selection struct{ Rows, IDs []int32 }

// Accumulator is the state of one aggregate for the groups with ids from 0 up. It
// must not keep the vectors that it is given.
type Accumulator interface {
	// Grow adds empty groups until there are that many.
	Grow(groups int)
	// Add takes in rows of the inputs. Times has every row's time, or is empty where
	// arrival alone orders them.
	Add(selected Selection, inputs []*tuple.Vector, times []int64)
	// Export appends the partial form of each of the groups, and leaves them as they are.
	Export(ids []int32, partial []*tuple.Vector)
	// Merge takes in rows that Export gave, as if they arrived after all that is held.
	Merge(selected Selection, partial []*tuple.Vector) error
	// Result appends the result of each of the groups, and leaves them as they are. One
	// that fails is a null, whose row in result is added to failed.
	Result(ids []int32, result *tuple.Vector, failed *expr.Failures)
	// Reset removes every group and keeps the memory.
	Reset()
	// Size estimates the bytes held, in constant time.
	Size() int
}

func appendFailure(result *tuple.Vector, failed *expr.Failures, err error) {
	failed.Add(result.Len(), err)
	result.AppendNull()
}

func timeAt(times []int64, row int32) int64 {
	if len(times) == 0 {
		return 0
	}
	return times[row]
}
