package agg

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

func bindList(args []Argument) (Plan, error) {
	if err := wantArguments(args, 1); err != nil {
		return Plan{}, err
	}
	plan := holisticPlan(args[0].Type, tuple.ListOf(args[0].Type), true, appendList)
	plan.KeepsNulls = true
	return plan, nil
}

func appendList(values *tuple.Vector, rows []int32, result *tuple.Vector) {
	result.Children[0].AppendRows(values, rows)
	result.EndList()
}

func bindStringAgg(args []Argument) (Plan, error) {
	separator := ","
	switch len(args) {
	case 1:
	case 2:
		given := args[1].Constant
		if given == nil || given.Type.Kind() != tuple.KindString || given.IsNull(0) {
			return Plan{}, errors.New("takes a constant string as its separator")
		}
		separator = string(given.BytesAt(0))
	default:
		return Plan{}, fmt.Errorf("takes 1 or 2 arguments, not %d", len(args))
	}
	join := func(values *tuple.Vector, rows []int32, result *tuple.Vector) {
		for i, row := range rows {
			if i > 0 {
				result.Data = append(result.Data, separator...)
			}
			result.Data = text.Append(result.Data, values, int(row))
		}
		result.EndBytes()
	}
	return holisticPlan(args[0].Type, tuple.String, true, join), nil
}
