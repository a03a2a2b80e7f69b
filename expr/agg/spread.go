package agg

import (
	"math"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// spread is a variance or its root, of a sample or of a whole population.
type spread struct{ sample, root bool }

func (s spread) bind(args []Argument) (Plan, error) {
	if err := wantArguments(args, 1); err != nil {
		return Plan{}, err
	}
	if !isNumber(args[0].Type) {
		return Plan{}, wrongType("a number", args[0].Type)
	}
	return Plan{
		Inputs: 1, Partial: []tuple.Type{tuple.Float, tuple.Float, tuple.Float}, Result: tuple.Float,
		New: func() Accumulator { return &spreads{spread: s} },
	}, nil
}

// moments sums squared distances from the running mean, which loses no digits
// where values are large and close together.
type moments struct{ count, mean, squares float64 }

func (m *moments) add(other moments) {
	if m.count == 0 {
		*m = other
		return
	}
	distance, share := other.mean-m.mean, other.count/(m.count+other.count)
	m.squares += other.squares + distance*distance*m.count*share
	m.mean += distance * share
	m.count += other.count
}

type spreads struct {
	statestore.Values[moments]
	spread
}

func (a *spreads) Add(selected Selection, inputs []*tuple.Vector, _ []int64) {
	for i, row := range selected.Rows {
		a.Of[selected.IDs[i]].add(moments{count: 1, mean: inputs[0].FloatAt(int(row))})
	}
}

func (a *spreads) Export(ids []int32, partial []*tuple.Vector) {
	for _, id := range ids {
		for i, value := range [...]float64{a.Of[id].count, a.Of[id].mean, a.Of[id].squares} {
			partial[i].Floats = append(partial[i].Floats, value)
		}
	}
}

func (a *spreads) Merge(selected Selection, partial []*tuple.Vector) error {
	for i, row := range selected.Rows {
		if count := partial[0].Floats[row]; count > 0 {
			a.Of[selected.IDs[i]].add(moments{count, partial[1].Floats[row], partial[2].Floats[row]})
		}
	}
	return nil
}

func (a *spreads) Result(ids []int32, result *tuple.Vector, _ *expr.Failures) {
	for _, id := range ids {
		m := a.Of[id]
		if a.sample {
			m.count--
		}
		switch variance := m.squares / m.count; {
		case m.count <= 0:
			result.AppendNull()
		case !isFinite(m.mean): // a value was NaN or infinite
			result.Floats = append(result.Floats, math.NaN())
		case a.root:
			result.Floats = append(result.Floats, math.Sqrt(variance))
		default:
			result.Floats = append(result.Floats, variance)
		}
	}
}

func isFinite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }
