// Package accumulate is what the operators that run aggregate functions share: giving an
// accumulator the rows that count for it, and summing up a run of rows that slides.
package accumulate

import (
	"slices"

	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// EveryRow is the filter of a call that has none.
const EveryRow = -1

// BlockRows is how many groups are moved at a time, so that their partial forms stay in the cache.
const BlockRows = 1024

// Call is an aggregate function whose arguments and filter are columns of a batch.
type Call struct {
	agg.Plan
	Args   []int
	Filter int // or EveryRow
}

// Move fills an empty accumulator with some groups of another, numbered from 0. It overwrites form,
// which has the columns of their partial form.
func Move(to, from agg.Accumulator, ids []int32, form []*tuple.Vector) error {
	places := statestore.UpTo(len(ids))
	to.Grow(len(ids))
	for block := range slices.Chunk(ids, BlockRows) {
		for _, column := range form {
			column.Reset()
		}
		from.Export(block, form)
		if err := to.Merge(agg.Selection{Rows: statestore.UpTo(len(block)), IDs: places[:len(block)]}, form); err != nil {
			return err
		}
		places = places[len(block):]
	}
	return nil
}
