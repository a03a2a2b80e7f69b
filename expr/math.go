package expr

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/weirstream/weir/tuple"
)

func mathFunctions() []function {
	notNegative := func(x float64) bool { return x >= 0 }
	notZero := func(x float64) bool { return x != 0 }
	positive := func(x float64) bool { return x > 0 }
	withinOne := func(x float64) bool { return math.Abs(x) <= 1 }
	ints := takes(anInt, anInt)
	return []function{
		define("abs", "The absolute value.",
			takes(anInt).gives(tuple.Int, absInt),
			floatFunction(math.Abs),
			takes(aDecimal).binds("decimal", keepingType(func(r *row) error { return r.putDecimal(r.decimal(0).Abs(), true) })),
			takes(aDuration).gives(tuple.Duration, absInt)),
		define("sign", "-1, 0 or 1.", takes(aFloat).gives(tuple.Int, func(r *row) error {
			return r.putInt(int64(bit(r.float(0) > 0)) - int64(bit(r.float(0) < 0)))
		})),
		define("pow power", "The first to the power of the second, as with `^`.", binaryFloatFunction(math.Pow)),
		define("sqrt", "The square root.", partialFunction(math.Sqrt, notNegative)),
		define("cbrt", "The cube root.", floatFunction(math.Cbrt)),
		define("exp", "e to this power.", floatFunction(math.Exp)),
		define("ln", "The natural logarithm.", partialFunction(math.Log, positive)),
		define("log2", "The logarithm to base 2.", partialFunction(math.Log2, positive)),
		define("log log10", "The logarithm to base 10, or to the given base.",
			partialFunction(log10, positive), takes(aFloat.named("base"), aFloat).gives(tuple.Float, logToBase)),
		define("sin", "The sine of radians.", partialFunction(math.Sin, isFinite)),
		define("cos", "The cosine of radians.", partialFunction(math.Cos, isFinite)),
		define("tan", "The tangent of radians.", partialFunction(math.Tan, isFinite)),
		define("cot", "The cotangent of radians.",
			partialFunction(func(x float64) float64 { return 1 / math.Tan(x) }, func(x float64) bool { return x != 0 && isFinite(x) })),
		define("asin", "The arcsine.", partialFunction(math.Asin, withinOne)),
		define("acos", "The arccosine.", partialFunction(math.Acos, withinOne)),
		define("atan", "The arctangent.", floatFunction(math.Atan)),
		define("atan2", "The angle of the point (x, y), given y first.", binaryFloatFunction(math.Atan2)),
		define("sinh", "The hyperbolic sine.", floatFunction(math.Sinh)),
		define("cosh", "The hyperbolic cosine.", floatFunction(math.Cosh)),
		define("tanh", "The hyperbolic tangent.", floatFunction(math.Tanh)),
		define("asinh", "The inverse hyperbolic sine.", floatFunction(math.Asinh)),
		define("acosh", "The inverse hyperbolic cosine.", floatFunction(math.Acosh)),
		define("atanh", "The inverse hyperbolic tangent.", partialFunction(math.Atanh, withinOne)),
		define("gamma", "The gamma function.", partialFunction(math.Gamma, notZero)),
		define("lgamma", "The logarithm of its absolute value.", partialFunction(logGamma, notZero)),
		define("factorial", "The product of the ints from 1 to this, which must be 0 to 20.", takes(anInt).gives(tuple.Int, factorial)),
		define("even", "Rounds away from zero to an even number.", floatFunction(func(x float64) float64 { return math.Copysign(2*math.Ceil(math.Abs(x)/2), x) })),
		define("fdiv", "The quotient, rounded down.", binaryFloatFunction(func(a, b float64) float64 { return math.Floor(a / b) })),
		define("fmod", "The remainder of that, which has the divisor's sign.", binaryFloatFunction(func(a, b float64) float64 { return a - float64(b*math.Floor(a/b)) })),
		define("nextafter", "The float next to the first, toward the second.", binaryFloatFunction(math.Nextafter)),
		define("signbit", "Whether it is negative, or -0.0.", floatTest(math.Signbit)),
		define("degrees", "Radians as degrees.", floatFunction(func(x float64) float64 { return x * (180 / math.Pi) })),
		define("radians", "Degrees as radians.", floatFunction(func(x float64) float64 { return x * (math.Pi / 180) })),
		define("pi", "π.", takes().binds("float", func(string, []*node) (*node, error) {
			return constantNode(&tuple.Vector{Type: tuple.Float, Floats: []float64{math.Pi}}), nil
		})),
		define("isnan", "Whether it is NaN.", floatTest(math.IsNaN)),
		define("isinf", "Whether it is infinite.", floatTest(func(x float64) bool { return math.IsInf(x, 0) })),
		define("isfinite", "Whether it is neither infinite nor NaN.", floatTest(isFinite)),
		define("gcd greatest_common_divisor", "The greatest common divisor.", ints.gives(tuple.Int, func(r *row) error {
			return r.putAbs(gcd(r.int(0), r.int(1)), true)
		})),
		define("lcm least_common_multiple", "The least common multiple.", ints.gives(tuple.Int, func(r *row) error {
			return r.putAbs(multiplyInts(r.int(0)/cmp.Or(gcd(r.int(0), r.int(1)), 1), r.int(1)))
		})),
		define("xor", "Bitwise exclusive or.", ints.gives(tuple.Int, func(r *row) error { return r.putInt(r.int(0) ^ r.int(1)) })),
		define("bit_count", "The number of bits that are set.", takes(anInt).gives(tuple.Int, func(r *row) error {
			return r.putInt(int64(bits.OnesCount64(uint64(r.int(0)))))
		})),
	}
}

func floatFunction(f func(float64) float64) form {
	return takes(aFloat).vectorised(tuple.Float, func(c *call) {
		for i := range resize(&c.out.Floats, c.rows) {
			c.out.Floats[i] = f(c.args[0].Floats[i])
		}
	})
}

// partialFunction fails outside its domain, and passes NaN on.
func partialFunction(f func(float64) float64, defined func(float64) bool) form {
	return takes(aFloat).gives(tuple.Float, func(r *row) error {
		if x := r.float(0); !defined(x) && !math.IsNaN(x) {
			return fmt.Errorf("not defined for %v", x)
		}
		return r.putFloat(f(r.float(0)))
	})
}

func binaryFloatFunction(f func(a, b float64) float64) form {
	return takes(aFloat, aFloat).gives(tuple.Float, func(r *row) error { return r.putFloat(f(r.float(0), r.float(1))) })
}

func floatTest(test func(float64) bool) form {
	return takes(aFloat).gives(tuple.Bool, func(r *row) error { return r.putBool(test(r.float(0))) })
}

func absInt(r *row) error { return r.putAbs(r.int(0), true) }

func (r *row) putAbs(value int64, ok bool) error {
	return r.putChecked(max(value, -value), ok && value != math.MinInt64)
}

// gcd may give either sign.
func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// log10 is exact for powers of ten, which math.Log10 is not.
func log10(x float64) float64 {
	logarithm := math.Log10(x)
	if whole := math.Round(logarithm); isFinite(whole) && math.Pow10(int(whole)) == x {
		return whole
	}
	return logarithm
}

func logToBase(r *row) error {
	base, x := r.float(0), r.float(1)
	if base <= 0 || base == 1 || x <= 0 {
		return errors.New("a logarithm needs a positive number, and a positive base other than 1")
	}
	if base == 10 {
		return r.putFloat(log10(x))
	}
	return r.putFloat(math.Log2(x) / math.Log2(base))
}

func logGamma(x float64) float64 {
	logarithm, _ := math.Lgamma(x)
	return logarithm
}

func factorial(r *row) error {
	if r.int(0) < 0 {
		return fmt.Errorf("not defined for %d", r.int(0))
	}
	product, ok := int64(1), true
	for n := r.int(0); n > 1 && ok; n-- {
		product, ok = multiplyInts(product, n)
	}
	return r.putChecked(product, ok)
}
