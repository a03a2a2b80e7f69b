package expr

import (
	"fmt"
	"math"
	"strconv"
	"strings"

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
		return quoteString(spelled)
	default:
		return quoteString(spelled) + "::" + t.String()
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

// numberConstant gives an int, a decimal for a whole number too long for that, or a float.
func numberConstant(digits string) (*node, error) {
	if value, ok := text.ParseInt([]byte(digits)); ok {
		return constantNode(&tuple.Vector{Type: tuple.Int, Ints: []int64{value}}), nil
	}
	if value, ok := text.ParseDecimal([]byte(digits), tuple.MaxPrecision, 0); ok && !strings.ContainsAny(digits, ".eE") {
		return constantNode(&tuple.Vector{Type: decimalType(tuple.MaxPrecision, 0), Decimals: []tuple.Decimal{value}}), nil
	}
	value, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return nil, fmt.Errorf("the number %s is too large", abbreviate(digits))
	}
	n := constantNode(&tuple.Vector{Type: tuple.Float, Floats: []float64{value}})
	if !strings.ContainsAny(digits, "eE") {
		n.literal, n.digits = numberLiteral, digits
	}
	return n, nil
}

// paramConstant makes a parameter behave as a literal of its value would.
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
