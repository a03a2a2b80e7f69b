package agg

import (
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

func bindBits(combine func(a, b int64) int64) bindFunc {
	return func(args []Argument) (Plan, error) {
		if err := wantArguments(args, 1); err != nil {
			return Plan{}, err
		}
		if args[0].Type.Kind() != tuple.KindInt {
			return Plan{}, wrongType("an int", args[0].Type)
		}
		return Plan{
			Inputs: 1, Partial: []tuple.Type{tuple.Int}, Result: tuple.Int,
			New: func() Accumulator { return &bitFolds{combine: combine} },
		}, nil
	}
}

// bitFolds is bit_and, bit_or or bit_xor. Its partial form is its result.
type bitFolds struct {
	statestore.Values[bitFold]
	combine func(a, b int64) int64
}

type bitFold struct {
	bits int64
	seen bool
}

func (a *bitFolds) Add(selected Selection, inputs []*tuple.Vector, _ []int64) {
	for i, row := range selected.Rows {
		switch held, bits := &a.Of[selected.IDs[i]], inputs[0].Ints[row]; {
		case inputs[0].IsNull(int(row)):
		case held.seen:
			held.bits = a.combine(held.bits, bits)
		default:
			*held = bitFold{bits, true}
		}
	}
}

func (a *bitFolds) Export(ids []int32, partial []*tuple.Vector) { a.Result(ids, partial[0], nil) }

func (a *bitFolds) Merge(selected Selection, partial []*tuple.Vector) error {
	a.Add(selected, partial, nil)
	return nil
}

func (a *bitFolds) Result(ids []int32, result *tuple.Vector, _ *expr.Failures) {
	for _, id := range ids {
		if a.Of[id].seen {
			result.Ints = append(result.Ints, a.Of[id].bits)
		} else {
			result.AppendNull()
		}
	}
}
