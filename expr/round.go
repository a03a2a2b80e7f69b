package expr

import (
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/weirstream/weir/tuple"
)

func roundingFunctions() []function {
	toWhole := func(mode rounding, round func(float64) float64) []form {
		return []form{floatFunction(round), takes(aDecimal).binds("decimal", bindRoundDecimal(mode))}
	}
	return []function{
		define("round", "Rounds to so many digits after the point, a half away from zero.", roundingForms(halfAway, math.Round)...),
		define("round_even roundbankers", "Rounds a half to the even digit.", roundingForms(halfEven, math.RoundToEven)...),
		define("trunc", "Rounds toward zero.", roundingForms(towardZero, math.Trunc)...),
		define("floor", "Rounds down.", toWhole(downward, math.Floor)...),
		define("ceil ceiling", "Rounds up.", toWhole(upward, math.Ceil)...),
	}
}

func roundingForms(mode rounding, round func(float64) float64) []form {
	digits := anInt.named("digits")
	return []form{
		takes(anInt).maybe(digits).gives(tuple.Int, func(r *row) error {
			rounded, _ := roundDecimal(decimal128.FromI64(r.int(0)), 0, clampDigits(r.intOr(1, 0)), mode)
			return r.putChecked(decimalToInt(rounded))
		}),
		takes(aFloat).maybe(digits).gives(tuple.Float, func(r *row) error {
			return r.putFloat(roundFloat(r.float(0), clampDigits(r.intOr(1, 0)), round))
		}),
		takes(aDecimal).maybe(digits).binds("decimal", bindRoundDecimal(mode)),
	}
}

// clampDigits keeps a count of digits within what makes a difference to any number.
func clampDigits(digits int64) int { return int(min(max(digits, -400), 400)) }

func roundFloat(x float64, digits int, round func(float64) float64) float64 {
	if digits < 0 {
		if rounded := round(x/math.Pow10(-digits)) * math.Pow10(-digits); isFinite(rounded) || !isFinite(x) {
			return rounded
		}
		return 0
	}
	if rounded := round(x*math.Pow10(digits)) / math.Pow10(digits); isFinite(rounded) {
		return rounded
	}
	return x
}

// roundDecimal gives a result whose scale is digits, but at least 0 and at most scale.
func roundDecimal(value tuple.Decimal, scale, digits int, mode rounding) (tuple.Decimal, bool) {
	value, _ = shiftDecimal(value, min(digits-scale, 0), mode)
	return shiftDecimal(value, max(-digits, 0), mode)
}

func bindRoundDecimal(mode rounding) bindFunc {
	return func(name string, args []*node) (*node, error) {
		digits, from := 0, args[0].typ
		if len(args) > 1 {
			if !args[1].isConstant(tuple.KindInt) {
				return nil, errors.New("the digits to which a decimal is rounded must be a constant, since they set its type")
			}
			digits = clampDigits(args[1].value.Ints[0])
		}
		result := decimalType(from.Precision()+int(bit(digits < 0)), min(max(digits, 0), from.Scale()))
		return rowNode(name, result, args, nullGivesNull, func(r *row) error {
			return r.putDecimal(roundDecimal(r.decimal(0), from.Scale(), digits, mode))
		}), nil
	}
}
