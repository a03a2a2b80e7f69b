package expr

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

func constantNode(value *tuple.Vector) *node {
	return &node{typ: value.Type, value: value, text: constantSpelling(value)}
}

func constantSpelling(value *tuple.Vector) string {
	t := value.Type
	if value.IsNull(0) {
		return "null::" + t.String()
	}
	spelled := string(text.Append(nil, value, 0))
	switch kind := t.Kind(); {
	case kind == tuple.KindBool || kind == tuple.KindInt || kind == tuple.KindFloat && isFinite(value.Floats[0]):
		return spelled
	case kind == tuple.KindString:
		return syntax.Quote(spelled)
	default:
		return syntax.Quote(spelled) + "::" + t.String()
	}
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func nullConstant(t tuple.Type) *node {
	value := tuple.NewVector(t)
	value.AppendNull()
	return constantNode(value)
}

func untypedNull() *node {
	n := nullConstant(tuple.Int)
	n.loose = untyped
	return n
}

func boolConstant(value bool) *node {
	return constantNode(&tuple.Vector{Type: tuple.Bool, Bools: []bool{value}})
}

func stringConstant(value string) *node {
	v := tuple.NewVector(tuple.String)
	v.AppendString(value)
	n := constantNode(v)
	n.literal = stringLiteral
	return n
}

// number binds a literal. It is an int or a decimal, unless it has an exponent or more digits
// than a decimal holds.
func (b *binder) number(digits string) (*node, error) {
	if value, ok := text.ParseInt([]byte(digits)); ok {
		return constantNode(&tuple.Vector{Type: tuple.Int, Ints: []int64{value}}), nil
	}
	t, isExact := typeOfDigits(digits)
	hasPoint := strings.Contains(digits, ".")
	if isExact && (!hasPoint || !b.scope.keepsOldRule("a number such as 1.5 is a float")) {
		if !hasPoint {
			t = decimalType(tuple.MaxPrecision, 0)
		}
		value, _ := text.ParseDecimal([]byte(digits), t.Precision(), t.Scale())
		n := constantNode(&tuple.Vector{Type: t, Decimals: []tuple.Decimal{value}})
		if hasPoint {
			n.text = string(text.AppendDecimal(nil, value, t.Scale()))
		}
		return n, nil
	}
	value, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return nil, fmt.Errorf("the number %s is too large", syntax.Abbreviate(digits))
	}
	n := constantNode(&tuple.Vector{Type: tuple.Float, Floats: []float64{value}})
	if !strings.ContainsAny(digits, "eE") {
		n.literal, n.digits = numberLiteral, digits
	}
	return n, nil
}

// typeOfDigits returns the decimal type that has just the digits of a number with no exponent.
func typeOfDigits(digits string) (tuple.Type, bool) {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(digits, "-"), ".")
	t, err := tuple.DecimalOf(len(whole)+len(fraction), len(fraction))
	return t, err == nil && !strings.ContainsAny(digits, "eE")
}

// paramConstant makes a parameter adapt to what is beside it, as a literal does. One with a
// point stays a float elsewhere, so that no column's type hangs on its digits.
func paramConstant(param *tuple.Vector) *node {
	if param.IsNull(0) {
		return untypedNull()
	}
	value := tuple.NewVector(param.Type)
	appendValue(value, param, 0)
	n := constantNode(value)
	if kind := n.typ.Kind(); kind == tuple.KindString {
		n.literal = stringLiteral
	} else if kind == tuple.KindFloat && isFinite(value.Floats[0]) {
		n.literal, n.digits = numberLiteral, strconv.FormatFloat(value.Floats[0], 'f', -1, 64)
	}
	return n
}

func (n *node) isConstant(kind tuple.Kind) bool {
	return n.value != nil && n.typ.Kind() == kind && !n.value.IsNull(0)
}

func (n *node) constantString() (string, bool) {
	if !n.isConstant(tuple.KindString) {
		return "", false
	}
	return n.value.StringAt(0), true
}
