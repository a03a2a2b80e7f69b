package agg

import (
	"errors"
	"math"
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// summary is the methods of S, which sums up some rows of numbers in a few floats. The zero S has seen no row.
type summary[S any] interface {
	*S
	// add takes in another, which has seen a row.
	add(other S)
	fields() summaryFields
}

// summaryFields is the columns of a summary's partial form, and then nils. The first counts rows.
type summaryFields [6]*float64

// statistic gives a result from a summary that has seen a row. Its error may be [errUndefined].
type statistic[S any] func(S) (float64, error)

// observer adds rows to the summaries of their groups.
type observer[S any] func(groups []S, selected Selection, inputs []*tuple.Vector)

// bindSummary binds a statistic of so many numbers for each row.
func bindSummary[S any, P summary[S]](inputs int, observe observer[S], finish statistic[S]) bindFunc {
	return func(args []Argument) (Plan, error) {
		if err := wantNumbers(args, inputs); err != nil {
			return Plan{}, err
		}
		fields := P(new(S)).fields()
		width := slices.Index(append(fields[:], nil), nil)
		return Plan{
			Inputs: inputs, Partial: slices.Repeat([]tuple.Type{tuple.Float}, width), Result: tuple.Float,
			New: func() Accumulator { return &summaries[S, P]{observe: observe, finish: finish} },
		}, nil
	}
}

type summaries[S any, P summary[S]] struct {
	statestore.Values[S]
	observe observer[S]
	finish  statistic[S]
	merged  S // here, so that Merge does not allocate
}

func (a *summaries[S, P]) isEmpty(id int32) bool { return *P(&a.Of[id]).fields()[0] == 0 }

func (a *summaries[S, P]) Add(selected Selection, inputs []*tuple.Vector, _ []int64) {
	a.observe(a.Of, selected, inputs)
}

func (a *summaries[S, P]) Export(ids []int32, partial []*tuple.Vector) {
	for _, id := range ids {
		fields := P(&a.Of[id]).fields()
		for k, column := range partial {
			column.Floats = append(column.Floats, *fields[k])
		}
	}
}

func (a *summaries[S, P]) Merge(selected Selection, partial []*tuple.Vector) error {
	fields := P(&a.merged).fields()
	for i, row := range selected.Rows {
		for k, column := range partial {
			*fields[k] = column.Floats[row]
		}
		if *fields[0] > 0 {
			P(&a.Of[selected.IDs[i]]).add(a.merged)
		}
	}
	return nil
}

func (a *summaries[S, P]) Result(ids []int32, result *tuple.Vector, failed *expr.Failures) {
	for _, id := range ids {
		value, err := 0.0, errUndefined
		if !a.isEmpty(id) {
			value, err = a.finish(a.Of[id])
		}
		switch {
		case err == nil:
			result.Floats = append(result.Floats, value)
		case errors.Is(err, errUndefined):
			result.AppendNull()
		default:
			appendFailure(result, failed, err)
		}
	}
}

// errUndefined makes a statistic null.
var errUndefined = errors.New("undefined")

func definedIf(ok bool, value float64) (float64, error) {
	if !ok {
		return 0, errUndefined
	}
	return value, nil
}

func isFinite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }
