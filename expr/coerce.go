package expr

import (
	"fmt"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

// What an implicit cast costs in the choice among a function's forms.
const (
	costWidening          = 2
	costToDecimal         = 3
	costLossy             = 5
	costReadLiteral       = 20
	costUnreadableLiteral = 100 // chosen only to report that it cannot be read
)

// untyped stands for the type of a bare null, which becomes whatever is needed beside it.
var untyped = tuple.MustSchema(`t: struct<"untyped null": bool>`).Field(0).Type

// shape is n's type, with untyped in the places that are still open.
func (n *node) shape() tuple.Type {
	if n.loose.Kind() != 0 {
		return n.loose
	}
	return n.typ
}

func (n *node) isUntyped() bool { return n.loose.Equal(untyped) }

// settle makes an int of what is still untyped, as DuckDB does.
func settle(shape tuple.Type) tuple.Type {
	switch {
	case shape.Equal(untyped):
		return tuple.Int
	case shape.Kind() == tuple.KindList:
		return shape.WithElement(settle(shape.Element()))
	case shape.Kind() == tuple.KindStruct:
		fields := slices.Clone(shape.Fields())
		for i := range fields {
			fields[i].Type = settle(fields[i].Type)
		}
		shape, _ = tuple.StructOf(fields...) // the names are those of a valid struct
	}
	return shape
}

func typeName(t tuple.Type) string {
	if t.Equal(calendarInterval) {
		return "interval"
	}
	return t.String()
}

// implicitCost says whether from becomes to without a written cast.
func implicitCost(from, to tuple.Type) (int, bool) {
	switch pair := [2]tuple.Kind{from.Kind(), to.Kind()}; {
	case from.Equal(to):
		return 0, true
	case from.Equal(untyped):
		return costWidening, true
	case from.Kind() == tuple.KindDuration:
		return costWidening, to.Equal(calendarInterval)
	case from.IsMap() && to.IsMap():
		key, keyOK := implicitCost(from.Key(), to.Key())
		value, valueOK := implicitCost(from.Value(), to.Value())
		return max(key, value), keyOK && valueOK
	case pair == [2]tuple.Kind{tuple.KindList, tuple.KindList} && !to.IsMap():
		return implicitCost(from.Element(), to.Element())
	default:
		cost, ok := implicitCosts[pair]
		return cost, ok
	}
}

var implicitCosts = map[[2]tuple.Kind]int{
	{tuple.KindInt, tuple.KindFloat}:                costWidening,
	{tuple.KindDate, tuple.KindTimestamp}:           costWidening,
	{tuple.KindDate, tuple.KindTimestampNanos}:      costToDecimal,
	{tuple.KindTimestampNanos, tuple.KindTimestamp}: costLossy,
	{tuple.KindDecimal, tuple.KindFloat}:            costLossy,
	{tuple.KindJSON, tuple.KindString}:              costLossy,
}

func coercionCost(n *node, to tuple.Type) (int, bool) {
	switch {
	case n.typ.Equal(to):
		return 0, true
	case n.literal == stringLiteral:
		read, err := castNode(n, to, false)
		if err != nil || read.failure != nil {
			return costUnreadableLiteral, err == nil
		}
		return costReadLiteral, true
	}
	return implicitCost(n.shape(), to)
}

// coerce applies an implicit cast.
func coerce(n *node, to tuple.Type) (*node, error) {
	if _, ok := coercionCost(n, to); !ok {
		return nil, fmt.Errorf("expected %s, but %s is %s", typeName(to), syntax.Abbreviate(n.text), typeName(n.typ))
	}
	return castOperand(n, to)
}

// castOperand casts n, and reports a literal that cannot be read even in a branch not taken.
func castOperand(n *node, to tuple.Type) (*node, error) {
	cast, err := castNode(n, to, false)
	if err == nil && n.literal == stringLiteral && cast.failure != nil {
		return nil, cast.failure
	}
	return cast, err
}

// unify casts nodes to their common type.
func unify(nodes []*node) ([]*node, error) {
	common, err := commonShape(nodes)
	if err != nil {
		return nil, err
	}
	unified := make([]*node, len(nodes))
	for i, n := range nodes {
		if unified[i], err = castOperand(n, settle(common)); err != nil {
			return nil, err
		}
	}
	return unified, nil
}

// likePartOf casts value to the type that it has in common with a part of whole, such as its elements.
func likePartOf(whole *node, what string, part tuple.Type, value *node) (*node, error) {
	shape, err := commonShape([]*node{{typ: settle(part), loose: part, text: what + " of " + whole.text}, value})
	if err != nil {
		return nil, err
	}
	return castOperand(value, settle(shape))
}

// commonShape may leave parts untyped.
func commonShape(nodes []*node) (tuple.Type, error) {
	hasDecimal := slices.ContainsFunc(nodes, func(n *node) bool { return n.typ.Kind() == tuple.KindDecimal })
	var first *node
	common, fallback := tuple.Type{}, untyped
	for _, n := range nodes {
		t := n.shape()
		if exact, ok := exactDecimalType(n); ok && hasDecimal {
			t = exact
		}
		switch {
		case n.isUntyped():
		case n.literal == stringLiteral:
			fallback = t
		case first == nil:
			first, common = n, t
		default:
			var ok bool
			if common, ok = commonType(common, t, true); !ok {
				return common, fmt.Errorf("%s is %s and %s is %s, which do not mix; convert one as in x::string",
					syntax.Abbreviate(first.text), typeName(first.typ), syntax.Abbreviate(n.text), typeName(n.typ))
			}
		}
	}
	if first == nil {
		return fallback, nil
	}
	return common, nil
}

// CommonType returns the type that values of two types both widen to, if there is one. The
// fields of structs meet by name.
func CommonType(a, b tuple.Type) (tuple.Type, bool) {
	switch {
	case a.IsVacant():
		return b, true
	case b.IsVacant():
		return a, true
	default:
		return commonType(a, b, false)
	}
}

func commonType(a, b tuple.Type, jsonIsText bool) (tuple.Type, bool) {
	isExact := func(t tuple.Type) bool { return t.Kind() == tuple.KindInt || t.Kind() == tuple.KindDecimal }
	switch pair := [2]tuple.Kind{min(a.Kind(), b.Kind()), max(a.Kind(), b.Kind())}; {
	case a.Equal(b) || b.Equal(untyped):
		return a, true
	case a.Equal(untyped):
		return b, true
	case isExact(a) && isExact(b):
		return commonDecimalType(a, b, 0), true
	case pair == [2]tuple.Kind{tuple.KindTimestamp, tuple.KindTimestampNanos}:
		return tuple.TimestampNanos, true
	case pair == [2]tuple.Kind{tuple.KindList, tuple.KindList}:
		element, ok := commonType(a.Element(), b.Element(), jsonIsText)
		if ok && b.IsMap() {
			return a.WithElement(element), true
		}
		return tuple.ListOf(element), ok
	case pair == [2]tuple.Kind{tuple.KindStruct, tuple.KindStruct}:
		return commonStructType(a, b, jsonIsText)
	case a.Kind() == tuple.KindJSON || b.Kind() == tuple.KindJSON:
		return tuple.String, jsonIsText && (a.Kind() == tuple.KindString || b.Kind() == tuple.KindString)
	}
	if _, ok := implicitCost(a, b); ok {
		return b, true
	}
	_, ok := implicitCost(b, a)
	return a, ok
}

// commonStructType has the fields of both, which must share one.
func commonStructType(a, b tuple.Type, jsonIsText bool) (tuple.Type, bool) {
	fields, names := slices.Clone(a.Fields()), tuple.FieldNames(a.Fields())
	for _, field := range b.Fields() {
		i, err := suggest.Find("field", field.Name, names)
		if err != nil {
			fields = append(fields, field)
			continue
		}
		var ok bool
		if fields[i].Type, ok = commonType(fields[i].Type, field.Type, jsonIsText); !ok {
			return a, false
		}
	}
	common, err := tuple.StructOf(fields...)
	return common, err == nil && len(fields) < len(a.Fields())+len(b.Fields())
}

// exactDecimalType returns the decimal type that holds a decimal, an int or a
// parameter such as 1.5. The widths are DuckDB's.
func exactDecimalType(n *node) (tuple.Type, bool) {
	switch {
	case n.literal == numberLiteral:
		return typeOfDigits(n.digits)
	case n.isConstant(tuple.KindInt) && n.value.Ints[0] >= math.MinInt32 && n.value.Ints[0] <= math.MaxInt32:
		return decimalType(10, 0), true
	case n.typ.Kind() == tuple.KindInt:
		return decimalType(intDigits, 0), true
	}
	return n.typ, n.typ.Kind() == tuple.KindDecimal
}
