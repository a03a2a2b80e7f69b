package text

import (
	"math"
	"math/bits"
	"strconv"

	"github.com/weirstream/weir/internal/calendar"
)

// durationUnits runs from large to small. Weeks are read but not written.
var durationUnits = [...]struct {
	name   string
	micros uint64
}{{"w", 7 * calendar.Day}, {"d", calendar.Day}, {"h", calendar.Hour}, {"m", calendar.Minute}, {"s", calendar.Second}, {"ms", 1e3}, {"us", 1}}

// ParseDuration reads text such as 500ms, 1h30m, -1.5s or 1w as microseconds,
// dropping anything finer. The units are w, d, h, m, s, ms and us.
func ParseDuration(b []byte) (int64, bool) {
	b, negative := cutSign(b)
	limit := uint64(math.MaxInt64)
	if negative {
		limit++
	}
	var total uint64
	for first := true; first || len(b) > 0; first = false {
		micros, rest, ok := cutDurationPart(b)
		if !ok || micros > limit-total {
			return 0, false
		}
		total, b = total+micros, rest
	}
	if negative {
		total = -total
	}
	return int64(total), true
}

// cutDurationPart removes one number and its unit.
func cutDurationPart(b []byte) (micros uint64, rest []byte, ok bool) {
	digits, b := cutDigits(b)
	count, err := strconv.ParseUint(view(digits), 10, 64)
	billionths, b := cutFraction(b)
	letters := 0
	for letters < len(b) && !isDigit(b[letters]) {
		letters++
	}
	for _, unit := range durationUnits {
		if unit.name == view(b[:letters]) {
			overflow, whole := bits.Mul64(count, unit.micros)
			high, low := bits.Mul64(uint64(billionths), unit.micros)
			part, _ := bits.Div64(high, low, 1e9)
			sum, carry := bits.Add64(whole, part, 0)
			return sum, b[letters:], err == nil && overflow == 0 && carry == 0
		}
	}
	return 0, nil, false
}

// AppendDuration appends microseconds in whole units, as in 1h30m or 1s500ms.
func AppendDuration(dst []byte, micros int64) []byte {
	if micros == 0 {
		return append(dst, "0s"...)
	}
	rest := uint64(micros)
	if micros < 0 {
		dst, rest = append(dst, '-'), -rest
	}
	for _, unit := range durationUnits[1:] {
		if rest >= unit.micros {
			dst = append(strconv.AppendUint(dst, rest/unit.micros, 10), unit.name...)
			rest %= unit.micros
		}
	}
	return dst
}
