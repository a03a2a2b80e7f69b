package agg

import (
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// edge is one end of a group's rows.
type edge bool

const (
	firstEdge edge = false
	lastEdge  edge = true
)

func bindEdge(which edge, keepsNulls bool) bindFunc {
	return func(args []Argument) (Plan, error) {
		if err := wantArguments(args, 1); err != nil {
			return Plan{}, err
		}
		input, toward := args[0].Type, least
		if which == lastEdge {
			toward = greatest
		}
		return Plan{
			Inputs: 1, Partial: []tuple.Type{input, tuple.Int}, Result: input, KeepsNulls: keepsNulls, Ordered: true,
			New:     func() Accumulator { return &edges{values: statestore.NewCells(input, 1), which: which} },
			Leading: toward.leading(0, 1),               // changing rows have no order, so any will do
			inOrder: bindArgExtreme(toward, keepsNulls), // which keeps one row, and not all
		}, nil
	}
}

// edges is first or last. Its partial form is the value and its time, which is
// null for an empty group.
type edges struct {
	values statestore.Cells
	times  statestore.Values[edgeTime]
	which  edge
}

type edgeTime struct {
	at   int64
	seen bool
}

func (a *edges) offer(id int32, source *tuple.Vector, row int32, at int64) {
	if held := &a.times.Of[id]; !held.seen || edge(at >= held.at) == a.which {
		*held = edgeTime{at, true}
		a.values.Set(id, source, row)
	}
}

func (a *edges) Add(selected Selection, inputs []*tuple.Vector, times []int64) {
	for i, row := range selected.Rows {
		a.offer(selected.IDs[i], inputs[0], row, timeAt(times, row))
	}
	a.values.Collect()
}

func (a *edges) Export(ids []int32, partial []*tuple.Vector) {
	a.values.AppendTo(partial[0], ids)
	for _, id := range ids {
		if held := a.times.Of[id]; held.seen {
			partial[1].Ints = append(partial[1].Ints, held.at)
		} else {
			partial[1].AppendNull()
		}
	}
}

func (a *edges) Merge(selected Selection, partial []*tuple.Vector) error {
	for i, row := range selected.Rows {
		if !partial[1].IsNull(int(row)) {
			a.offer(selected.IDs[i], partial[0], row, partial[1].Ints[row])
		}
	}
	a.values.Collect()
	return nil
}

func (a *edges) Result(ids []int32, result *tuple.Vector, _ *expr.Failures) {
	a.values.AppendTo(result, ids)
}

func (a *edges) Grow(groups int) {
	a.values.Grow(groups)
	a.times.Grow(groups)
}

func (a *edges) Reset() {
	a.values.Reset()
	a.times.Reset()
}

func (a *edges) Size() int { return a.values.Size() + a.times.Size() }
