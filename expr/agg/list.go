package agg

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

func bindList(args []Argument) (Plan, error) {
	if err := wantArguments(args, 1); err != nil {
		return Plan{}, err
	}
	plan := holisticPlan(args[:1], tuple.ListOf(args[0].Type), true, appendList)
	plan.KeepsNulls = true
	return plan, nil
}

func appendList(inputs []*tuple.Vector, rows []int32, result *tuple.Vector) {
	result.Children[0].AppendRows(inputs[0], rows)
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
	join := func(inputs []*tuple.Vector, rows []int32, result *tuple.Vector) {
		for i, row := range rows {
			if i > 0 {
				result.Data = append(result.Data, separator...)
			}
			result.Data = text.Append(result.Data, inputs[0], int(row))
		}
		result.EndBytes()
	}
	return holisticPlan(args[:1], tuple.String, true, join), nil
}

func bindJSONArray(args []Argument) (Plan, error) {
	if err := wantArguments(args, 1); err != nil {
		return Plan{}, err
	}
	return jsonPlan(args, "[]", func(dst []byte, inputs []*tuple.Vector, row int) []byte {
		return append(text.AppendJSON(dst, inputs[0], row), ',')
	}), nil
}

func bindJSONObject(args []Argument) (Plan, error) {
	if err := wantArguments(args, 2); err != nil {
		return Plan{}, err
	}
	return jsonPlan(args, "{}", func(dst []byte, inputs []*tuple.Vector, row int) []byte {
		if inputs[0].IsNull(row) {
			return dst
		}
		return append(text.AppendJSON(append(text.AppendJSONKey(dst, inputs[0], row), ':'), inputs[1], row), ',')
	}), nil
}

// jsonPlan puts between two brackets what appendMember gives for each row: nothing, or a member and a comma.
func jsonPlan(args []Argument, brackets string, appendMember func(dst []byte, inputs []*tuple.Vector, row int) []byte) Plan {
	plan := holisticPlan(args, tuple.JSON, true, func(inputs []*tuple.Vector, rows []int32, result *tuple.Vector) {
		result.Data = append(result.Data, brackets[0])
		for _, row := range rows {
			result.Data = appendMember(result.Data, inputs, int(row))
		}
		result.Data = append(bytes.TrimSuffix(result.Data, []byte(",")), brackets[1])
		result.EndBytes()
	})
	plan.KeepsNulls = true
	return plan
}
