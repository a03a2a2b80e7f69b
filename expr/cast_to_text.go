package expr

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/calendar"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// appendSQLText spells a value that is not null as DuckDB's cast to varchar
// does, where that differs from how Weir writes it to a file.
func appendSQLText(dst []byte, v *tuple.Vector, i int) []byte {
	switch v.Type.Kind() {
	case tuple.KindFloat:
		switch x := v.Floats[i]; {
		case math.IsNaN(x):
			return append(dst, "nan"...)
		case math.IsInf(x, 1):
			return append(dst, "inf"...)
		case math.IsInf(x, -1):
			return append(dst, "-inf"...)
		case x != 0 && math.Abs(x) < 1e-4:
			return strconv.AppendFloat(dst, x, 'e', -1, 64)
		}
	case tuple.KindTimestamp, tuple.KindTimestampNanos:
		start := len(dst)
		dst = text.Append(dst, v, i)
		dst[start+len(time.DateOnly)] = ' '
		return dst[:len(dst)-len("Z")]
	case tuple.KindDuration:
		return appendIntervalText(dst, interval{micros: v.Ints[i]})
	case tuple.KindBytes:
		return appendEscapedBytes(dst, v.BytesAt(i))
	case tuple.KindList:
		if v.Type.IsMap() {
			return appendMapText(dst, v, i)
		}
		dst = append(dst, '[')
		for k := v.Offsets[i]; k < v.Offsets[i+1]; k++ {
			dst = appendNestedText(appendSeparator(dst, k > v.Offsets[i], ", "), v.Children[0], k)
		}
		return append(dst, ']')
	case tuple.KindStruct:
		if v.Type.Equal(calendarInterval) {
			return appendIntervalText(dst, interval{v.Children[0].Ints[i], v.Children[1].Ints[i]})
		}
		dst = append(dst, '{')
		for k, field := range v.Type.Fields() {
			dst = appendBackslashQuoted(appendSeparator(dst, k > 0, ", "), field.Name)
			dst = appendNestedText(append(dst, ": "...), v.Children[k], i)
		}
		return append(dst, '}')
	default:
	}
	return text.Append(dst, v, i)
}

func appendMapText(dst []byte, v *tuple.Vector, i int) []byte {
	dst = append(dst, '{')
	for k := v.Offsets[i]; k < v.Offsets[i+1]; k++ {
		dst = appendNestedText(appendSeparator(dst, k > v.Offsets[i], ", "), v.Keys(), k)
		dst = appendNestedText(append(dst, '='), v.Values(), k)
	}
	return append(dst, '}')
}

func appendSeparator(dst []byte, needed bool, separator string) []byte {
	if needed {
		return append(dst, separator...)
	}
	return dst
}

// appendNestedText quotes an element or field that could be misread.
func appendNestedText(dst []byte, v *tuple.Vector, i int) []byte {
	if v.IsNull(i) {
		return append(dst, "NULL"...)
	}
	start := len(dst)
	dst = appendSQLText(dst, v, i)
	spelled := dst[start:]
	if len(v.Children) > 0 || v.Type.Kind() == tuple.KindJSON || len(spelled) > 0 && len(bytes.TrimSpace(spelled)) == len(spelled) &&
		!bytes.ContainsAny(spelled, `"'(),:=[]{}`) && !bytes.EqualFold(spelled, []byte("null")) {
		return dst
	}
	return appendBackslashQuoted(dst[:start], string(spelled))
}

var backslashEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func appendBackslashQuoted(dst []byte, s string) []byte {
	return append(append(append(dst, '\''), backslashEscaper.Replace(s)...), '\'')
}

const upperHexDigits = "0123456789ABCDEF"

func appendEscapedBytes(dst, value []byte) []byte {
	for _, c := range value {
		if c < ' ' || c > '~' || c == '\\' || c == '\'' || c == '"' {
			dst = append(dst, '\\', 'x', upperHexDigits[c>>4], upperHexDigits[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// appendIntervalText spells a span as in "1 year 3 days 21:00:00.5".
func appendIntervalText(dst []byte, span interval) []byte {
	empty, rest := len(dst), span.micros%calendar.Day
	for i, count := range [...]int64{span.months / 12, span.months % 12, span.micros / calendar.Day} {
		if count != 0 {
			dst = append(text.AppendInt(appendSeparator(dst, len(dst) > empty, " "), count), [...]string{" year", " month", " day"}[i]...)
			dst = appendSeparator(dst, count != 1 && count != -1, "s")
		}
	}
	if len(dst) > empty && rest == 0 {
		return dst
	}
	dst = appendSeparator(dst, len(dst) > empty, " ")
	if rest < 0 {
		dst, rest = append(dst, '-'), -rest
	}
	start := len(dst)
	dst = text.AppendTimestamp(dst, rest)
	return append(dst[:start], dst[start+len("1970-01-01T"):len(dst)-len("Z")]...)
}
