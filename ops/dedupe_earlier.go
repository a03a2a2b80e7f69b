package ops

import (
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// earlierPasses has, for the rows that dedupe has passed and that are not the latest of their key,
// the times at which they are forgotten. Only a row that is out of order needs them.
type earlierPasses struct {
	rows     *statestore.Rows
	byKey    *statestore.TimeIndex
	expiries *statestore.RowTimers
	one      tuple.Batch
}

func (e *earlierPasses) open(keys *statestore.Table, spec state.Spec) state.Holder {
	e.rows = keys.AddRows(statestore.RowLayout{Saved: spec.Schema, Keys: spec.Keys}, nil)
	times := func() []int64 { return e.rows.Batch.Columns[0].Ints }
	e.byKey, e.expiries = e.rows.AddTimeIndex(times, false), e.rows.AddExpiries(func(row int32) int64 { return times()[row] })
	e.one = tuple.Batch{Columns: []*tuple.Vector{{Type: tuple.Timestamp, Ints: make([]int64, 1)}}, Len: 1}
	return e.rows
}

func (e *earlierPasses) add(key int32, until int64) error {
	e.one.Columns[0].Ints[0] = until
	_, err := e.rows.Append(&e.one, []int32{0}, []int32{key})
	return err
}

func (e *earlierPasses) endsBetween(key int32, first, last int64) bool {
	return e.byKey.First(&statestore.Probe{Key: key, From: statestore.Position{Time: first}, Last: last}) != statestore.Absent
}
