package expr_test

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/tuple"
)

// This file is a plain row-by-row interpreter, which is the kernels' oracle. It
// shares no code with them: ints and decimals are exact fractions here.

// value is a SQL value of any of the kinds that terms have.
type value struct {
	null, failed bool
	truth        bool
	exact        *big.Rat // an int or a decimal
	float        float64
	text         string
}

var null, failure = value{null: true}, value{failed: true}

// term is an expression, as SQL and as a function of a row.
type term struct {
	sql  string
	eval func(row []value) value
}

var (
	termKinds = []tuple.Kind{tuple.KindBool, tuple.KindInt, tuple.KindFloat, tuple.KindDecimal, tuple.KindString}
	// termSchema has two columns of each of termKinds.
	termSchema = tuple.MustSchema(
		"b0: bool, b1: bool, i0: int, i1: int, f0: float, f1: float, d0: decimal(38,2), d1: decimal(38,2), s0: string, s1: string")

	decimalLimit = new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(36), nil))
)

func drawValue(t *rapid.T, kind tuple.Kind) value {
	switch kind {
	case tuple.KindBool:
		return value{truth: rapid.Bool().Draw(t, "bool")}
	case tuple.KindInt:
		return value{exact: big.NewRat(rapid.OneOf(rapid.Int64Range(-3, 3), rapid.Int64()).Draw(t, "int"), 1)}
	case tuple.KindFloat:
		special := rapid.SampledFrom([]float64{0, 1, -1, 2.5, math.NaN(), math.Inf(1), math.Inf(-1), 1 << 63, -1 << 63})
		return value{float: rapid.OneOf(special, rapid.Float64()).Draw(t, "float")}
	case tuple.KindDecimal:
		hundredths := big.NewRat(rapid.Int64().Draw(t, "digits"), 100)
		return value{exact: hundredths.Mul(hundredths, big.NewRat(rapid.Int64Range(1, 1<<63-1).Draw(t, "factor"), 1))}
	default:
		return value{text: rapid.StringOfN(rapid.RuneFrom([]rune("ab%_é1")), 0, 4, -1).Draw(t, "string")}
	}
}

func sqlType(kind tuple.Kind) string {
	if kind == tuple.KindDecimal {
		return "decimal(38,2)"
	}
	return kind.String()
}

func (v value) spell(kind tuple.Kind) string {
	switch kind {
	case tuple.KindBool:
		return strconv.FormatBool(v.truth)
	case tuple.KindInt:
		return v.exact.FloatString(0)
	case tuple.KindFloat:
		return strconv.FormatFloat(v.float, 'g', -1, 64)
	case tuple.KindDecimal:
		return v.exact.FloatString(2)
	default:
		return v.text
	}
}

// strict evaluates every operand, and gives null if one of them is.
func strict(format string, apply func(v ...value) value, operands ...term) term {
	return total(format, func(v ...value) value {
		for _, operand := range v {
			if operand.null {
				return null
			}
		}
		return apply(v...)
	}, operands...)
}

// total evaluates every operand, and fails if one of them does.
func total(format string, apply func(v ...value) value, operands ...term) term {
	return lazy(format, func(row []value) value {
		values := make([]value, len(operands))
		for i, operand := range operands {
			if values[i] = operand.eval(row); values[i].failed {
				return failure
			}
		}
		return apply(values...)
	}, operands...)
}

func lazy(format string, eval func(row []value) value, operands ...term) term {
	for _, operand := range operands {
		format = strings.Replace(format, "?", operand.sql, 1)
	}
	return term{"(" + format + ")", eval}
}

type termSource struct {
	t     *rapid.T
	depth int
}

func oneOf[T any](g termSource, choices ...T) T {
	return choices[rapid.IntRange(0, len(choices)-1).Draw(g.t, "choice")]
}

func (g termSource) term(kind tuple.Kind) term {
	if g.depth == 0 {
		return g.leaf(kind)
	}
	g.depth--
	switch oneOf(g, "specific", "specific", "specific", "specific", "case", "coalesce", "try", "leaf") {
	case "leaf":
		return g.leaf(kind)
	case "case":
		first, a, second, b, c := g.term(tuple.KindBool), g.term(kind), g.term(tuple.KindBool), g.term(kind), g.term(kind)
		return lazy("case when ? then ? when ? then ? else ? end", func(row []value) value {
			for _, arm := range [][2]term{{first, a}, {second, b}} {
				if condition := arm[0].eval(row); condition.failed {
					return failure
				} else if condition.truth {
					return arm[1].eval(row)
				}
			}
			return c.eval(row)
		}, first, a, second, b, c)
	case "coalesce":
		a, b := g.term(kind), g.term(kind)
		return lazy("coalesce(?, ?)", func(row []value) value {
			if first := a.eval(row); !first.null {
				return first
			}
			return b.eval(row)
		}, a, b)
	case "try":
		a := g.term(kind)
		return lazy("try(?)", func(row []value) value {
			if v := a.eval(row); !v.failed {
				return v
			}
			return null
		}, a)
	}
	return map[tuple.Kind]func() term{
		tuple.KindBool: g.boolTerm, tuple.KindInt: g.intTerm, tuple.KindFloat: g.floatTerm,
		tuple.KindDecimal: g.decimalTerm, tuple.KindString: g.stringTerm,
	}[kind]()
}

func (g termSource) leaf(kind tuple.Kind) term {
	switch oneOf(g, "column", "column", "column", "constant", "constant", "null") {
	case "null":
		return term{"null::" + sqlType(kind), func([]value) value { return null }}
	case "constant":
		v := drawValue(g.t, kind)
		return term{fmt.Sprintf("'%s'::%s", v.spell(kind), sqlType(kind)), func([]value) value { return v }}
	}
	column := 2*int(kind-tuple.KindBool) + oneOf(g, 0, 1)
	return term{termSchema.Field(column).Name, func(row []value) value { return row[column] }}
}

func compareValues(kind tuple.Kind, a, b value) int {
	switch kind {
	case tuple.KindInt, tuple.KindDecimal:
		return a.exact.Cmp(b.exact)
	case tuple.KindFloat:
		return cmp.Compare(-b.float, -a.float) // so that NaN is greatest
	default:
		return strings.Compare(a.spell(kind), b.spell(kind))
	}
}

func (g termSource) boolTerm() term {
	kind := oneOf(g, termKinds...)
	switch operator := oneOf(g, "and", "or", "and", "or", "not", "is null", "in", "like", "=", "<>", "<", "<=", ">", ">="); operator {
	case "and", "or":
		a, b, deciding := g.term(tuple.KindBool), g.term(tuple.KindBool), operator == "or"
		return lazy("? "+operator+" ?", func(row []value) value {
			result := value{truth: !deciding}
			for _, side := range []term{a, b} {
				if v := side.eval(row); v.null {
					result = null
				} else if v.failed || v.truth == deciding {
					return v
				}
			}
			return result
		}, a, b)
	case "not":
		return strict("not ?", func(v ...value) value { return value{truth: !v[0].truth} }, g.term(tuple.KindBool))
	case "is null":
		return total("? is null", func(v ...value) value { return value{truth: v[0].null} }, g.term(kind))
	case "in":
		return total("? in (?, ?)", func(v ...value) value {
			for _, candidate := range v[1:] {
				if !v[0].null && !candidate.null && compareValues(kind, v[0], candidate) == 0 {
					return value{truth: true}
				}
			}
			return value{null: v[0].null || v[1].null || v[2].null}
		}, g.term(kind), g.leaf(kind), g.leaf(kind))
	case "like":
		return strict("? like ?", func(v ...value) value {
			pattern := strings.NewReplacer("%", ".*", "_", ".").Replace(v[1].text)
			return value{truth: regexp.MustCompile("^" + pattern + "$").MatchString(v[0].text)}
		}, g.term(tuple.KindString), g.term(tuple.KindString))
	default:
		return strict("? "+operator+" ?", func(v ...value) value {
			return value{truth: strings.Contains(operator, []string{"<", "=", ">"}[compareValues(kind, v[0], v[1])+1])}
		}, g.term(kind), g.term(kind))
	}
}

func intValue(x *big.Rat) value {
	if !x.Num().IsInt64() {
		return failure
	}
	return value{exact: x}
}

func decimalValue(x *big.Rat) value {
	if new(big.Rat).Abs(x).Cmp(decimalLimit) >= 0 {
		return failure
	}
	return value{exact: x}
}

func exactArithmetic(operator string, fit func(*big.Rat) value, left, right term) term {
	return strict("? "+operator+" ?", func(v ...value) value {
		a, b, result := v[0].exact, v[1].exact, new(big.Rat)
		switch {
		case operator == "+":
			return fit(result.Add(a, b))
		case operator == "-":
			return fit(result.Sub(a, b))
		case operator == "*":
			return fit(result.Mul(a, b))
		case b.Sign() == 0:
			return null
		}
		result.Quo(a, b)
		if result.SetInt(new(big.Int).Quo(result.Num(), result.Denom())); operator == "//" {
			return fit(result)
		}
		return fit(result.Sub(a, result.Mul(result, b)))
	}, left, right)
}

func (g termSource) intTerm() term {
	switch operator := oneOf(g, "+", "-", "*", "//", "%", "negate", "float", "decimal", "length"); operator {
	case "negate":
		return strict("- ?", func(v ...value) value { return intValue(new(big.Rat).Neg(v[0].exact)) }, g.term(tuple.KindInt))
	case "float":
		return strict("?::int", func(v ...value) value {
			if whole := new(big.Rat).SetFloat64(math.RoundToEven(v[0].float)); whole != nil {
				return intValue(whole)
			}
			return failure
		}, g.term(tuple.KindFloat))
	case "decimal":
		return strict("?::int", func(v ...value) value {
			whole, _ := new(big.Rat).SetString(v[0].exact.FloatString(0))
			return intValue(whole)
		}, g.term(tuple.KindDecimal))
	case "length":
		return strict("length(?)", func(v ...value) value {
			return value{exact: big.NewRat(int64(len([]rune(v[0].text))), 1)}
		}, g.term(tuple.KindString))
	default:
		return exactArithmetic(operator, intValue, g.term(tuple.KindInt), g.term(tuple.KindInt))
	}
}

func (g termSource) decimalTerm() term {
	operator := oneOf(g, "+", "-", "%", "*")
	if operator == "*" {
		return exactArithmetic(operator, decimalValue, g.term(tuple.KindDecimal), g.term(tuple.KindInt))
	}
	return exactArithmetic(operator, decimalValue, g.term(tuple.KindDecimal), g.term(oneOf(g, tuple.KindDecimal, tuple.KindInt)))
}

func (g termSource) floatTerm() term {
	operator := oneOf(g, "+", "-", "*", "/")
	asFloat := func(v value) float64 {
		if v.exact != nil {
			v.float, _ = v.exact.Float64()
		}
		return v.float
	}
	return strict("? "+operator+" ?", func(v ...value) value {
		a, b := asFloat(v[0]), asFloat(v[1])
		if operator == "/" && b == 0 {
			return null
		}
		return value{float: map[string]float64{"+": a + b, "-": a - b, "*": a * b, "/": a / b}[operator]}
	}, g.term(tuple.KindFloat), g.term(oneOf(g, tuple.KindFloat, tuple.KindInt, tuple.KindDecimal)))
}

func (g termSource) stringTerm() term {
	a := g.term(tuple.KindString)
	switch oneOf(g, "||", "concat", "left") {
	case "||":
		return strict("? || ?", func(v ...value) value { return value{text: v[0].text + v[1].text} }, a, g.term(tuple.KindString))
	case "concat":
		return total("concat(?, ?)", func(v ...value) value { return value{text: v[0].text + v[1].text} }, a, g.term(tuple.KindString))
	default:
		return strict("left(?, ?)", func(v ...value) value {
			runes, count := []rune(v[0].text), v[1].exact.Num().Int64()
			if count < 0 {
				count = max(count+int64(len(runes)), 0)
			}
			return value{text: string(runes[:min(count, int64(len(runes)))])}
		}, a, g.term(tuple.KindInt))
	}
}
