package window

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

var (
	errNullDelta = errors.New("the window's delta value is null")
	errNaNDelta  = errors.New("the window's delta value is NaN")
)

// FailUnmeasurable adds to failed those of the first n delta values that a window
// cannot take: nulls and NaNs.
func FailUnmeasurable(values *tuple.Vector, n int, failed *expr.Failures) {
	floats := values.Type.Layout() == tuple.LayoutFloats
	if !floats && len(values.Nulls) == 0 {
		return
	}
	for row := range n {
		if values.IsNull(row) {
			failed.Add(row, errNullDelta)
		} else if floats && math.IsNaN(values.Floats[row]) {
			failed.Add(row, errNaNDelta)
		}
	}
}

// measure is a delta value of any type as a 128-bit integer of the same order.
type measure struct {
	high int64
	low  uint64
}

func intMeasure(n int64) measure { return measure{n >> 63, uint64(n)} }

func measureAt(values *tuple.Vector, row int) measure {
	switch values.Type.Layout() {
	case tuple.LayoutInts:
		return intMeasure(values.Ints[row])
	case tuple.LayoutFloats:
		return intMeasure(flipNegative(int64(math.Float64bits(values.Floats[row]))))
	default:
		return measure{values.Decimals[row].HighBits(), values.Decimals[row].LowBits()}
	}
}

// flipNegative orders the bits of floats as ints. It is its own inverse.
func flipNegative(word int64) int64 { return word ^ int64(uint64(word>>63)>>1) }

func (m measure) float() float64 { return math.Float64frombits(uint64(flipNegative(int64(m.low)))) }

func (m measure) less(other measure) bool {
	return m.high < other.high || m.high == other.high && m.low < other.low
}

// threshold is the d of a delta test.
type threshold struct {
	high, low uint64 // in the type's least unit, rounded down
	float     float64
	isFloat   bool
}

// exceeded reports whether newer − older > d. It is exact but for floats, and cannot overflow.
func (d *threshold) exceeded(newer, older measure) bool {
	if d.isFloat {
		return newer.float()-older.float() > d.float
	}
	low, borrow := bits.Sub64(newer.low, older.low, 0)
	high, _ := bits.Sub64(uint64(newer.high), uint64(older.high), borrow)
	return older.less(newer) && (high > d.high || high == d.high && low > d.low)
}

// parseThreshold reads d for values of type t.
func parseThreshold(written string, t tuple.Type) (threshold, error) {
	d, err := inUnitsOf(written, t)
	if err != nil {
		return threshold{}, err
	}
	if d.Sign() < 0 {
		return threshold{}, errors.New("a delta cannot be negative")
	}
	if t.Kind() == tuple.KindFloat {
		float, _ := d.Float64()
		return threshold{float: float, isFloat: true}, nil
	}
	whole := new(big.Int).Quo(d.Num(), d.Denom())
	if whole.BitLen() > 128 {
		return threshold{high: math.MaxUint64, low: math.MaxUint64}, nil
	}
	high, low := new(big.Int).QuoRem(whole, new(big.Int).Lsh(big.NewInt(1), 64), new(big.Int))
	return threshold{high: high.Uint64(), low: low.Uint64()}, nil
}

func inUnitsOf(written string, t tuple.Type) (*big.Rat, error) {
	perMicro := big.NewRat(1, 1)
	switch t.Kind() {
	case tuple.KindInt, tuple.KindFloat, tuple.KindDecimal:
		if _, ok := text.ParseFloat([]byte(written)); ok {
			if d, ok := new(big.Rat).SetString(written); ok {
				scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale())), nil)
				return d.Mul(d, new(big.Rat).SetInt(scale)), nil
			}
		}
		return nil, fmt.Errorf("of is %s, so the delta is a number, which %.40q is not", t, written)
	case tuple.KindDate:
		perMicro.SetFrac64(1, day.Microseconds())
	case tuple.KindTimestampNanos:
		perMicro.SetInt64(1000)
	case tuple.KindTimestamp, tuple.KindDuration:
	default:
		return nil, fmt.Errorf("of must be a number, a time or a duration, not %s", t)
	}
	micros, ok := text.ParseDuration([]byte(written))
	if !ok {
		return nil, fmt.Errorf("of is %s, so the delta is a duration such as 5s, which %.40q is not", t, written)
	}
	return perMicro.Mul(perMicro, big.NewRat(micros, 1)), nil
}
