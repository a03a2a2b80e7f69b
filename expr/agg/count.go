package agg

import (
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

func bindCount(args []Argument) (Plan, error) {
	if len(args) > 1 {
		return Plan{}, wantArguments(args, 1)
	}
	return weighing(Plan{
		Inputs: len(args), Partial: []tuple.Type{tuple.Int}, Result: tuple.Int,
		New: func() Accumulator { return &counts{} },
	}, func() Accumulator { return &weightedCounts{} }), nil
}

type counts struct{ statestore.Values[int64] }

func (c *counts) Add(selected Selection, _ []*tuple.Vector, _ []int64) {
	of := c.Of
	for _, id := range selected.IDs {
		of[id]++
	}
}

func (c *counts) Export(ids []int32, partial []*tuple.Vector) {
	tuple.Gather(&partial[0].Ints, c.Of, ids)
}

func (c *counts) Merge(selected Selection, partial []*tuple.Vector) error {
	for i, row := range selected.Rows {
		c.Of[selected.IDs[i]] += partial[0].Ints[row]
	}
	return nil
}

func (c *counts) Result(ids []int32, result *tuple.Vector, _ *expr.Failures) {
	tuple.Gather(&result.Ints, c.Of, ids)
}
