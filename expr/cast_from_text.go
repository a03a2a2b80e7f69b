package expr

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// unreadableError is a failed cast from text.
type unreadableError struct {
	text string
	as   tuple.Type
}

func (e *unreadableError) Error() string {
	return fmt.Sprintf("cannot read the string %s as %s", syntax.Quote(e.text), typeName(e.as))
}

// errIgnored saves the making of a message that try_cast would drop.
var errIgnored = &unreadableError{}

// readText appends the value of out's type that spelled stands for.
func readText(out *tuple.Vector, spelled []byte, lenient bool) error {
	trimmed := bytes.TrimSpace(spelled)
	var ok bool
	switch t := out.Type; t.Kind() {
	case tuple.KindBool:
		ok = readInto(&out.Bools, trimmed, readBool)
	case tuple.KindInt:
		ok = readInto(&out.Ints, trimmed, readInt)
	case tuple.KindFloat:
		ok = readInto(&out.Floats, trimmed, text.ParseFloat)
	case tuple.KindDecimal:
		value, fits := text.ParseDecimal(trimmed, t.Precision(), t.Scale())
		ok = fits && appendDecimal(out, value, true) == nil
	case tuple.KindDate:
		ok = readInto(&out.Ints, trimmed, readDate)
	case tuple.KindTimestamp:
		ok = readInto(&out.Ints, trimmed, func(b []byte) (int64, bool) { return readInstant(b, text.ParseTimestamp) })
	case tuple.KindTimestampNanos:
		ok = readInto(&out.Ints, trimmed, func(b []byte) (int64, bool) { return readInstant(b, text.ParseTimestampNanos) })
	case tuple.KindDuration:
		span, read := readInterval(trimmed)
		ok = appendIf(read && span.months == 0, &out.Ints, span.micros, errIgnored) == nil
	case tuple.KindString:
		out.AppendBytes(spelled)
		ok = true
	case tuple.KindBytes:
		ok = readBytes(out, spelled)
	case tuple.KindJSON:
		if out.Data, ok = appendCompactJSON(out.Data, trimmed); ok {
			out.EndJSON()
		}
	case tuple.KindList, tuple.KindStruct:
		if t.Equal(calendarInterval) {
			span, read := readInterval(trimmed)
			ok = read && appendInterval(out, span) == nil
		} else if compact, valid := appendCompactJSON(nil, trimmed); valid {
			return readJSON(out, compact, lenient)
		}
	}
	switch {
	case ok:
		return nil
	case lenient:
		return errIgnored
	default:
		return &unreadableError{syntax.Abbreviate(string(spelled)), out.Type}
	}
}

func readInto[T any](values *[]T, spelled []byte, read func([]byte) (T, bool)) bool {
	value, ok := read(spelled)
	if ok {
		*values = append(*values, value)
	}
	return ok
}

func readBool(b []byte) (value, ok bool) {
	for i, word := range [...]string{"true", "false", "t", "f", "1", "0", "yes", "no", "y", "n"} {
		if bytes.EqualFold(b, []byte(word)) {
			return i%2 == 0, true
		}
	}
	return false, false
}

// readInt also takes what DuckDB does: 2.5 and 1e3, rounded; 1_000, 0x1F and 0b101.
func readInt(b []byte) (int64, bool) {
	if value, ok := text.ParseInt(b); ok {
		return value, true
	}
	if value, ok := text.ParseDecimal(b, intDigits, 0); ok {
		return decimalToInt(value)
	}
	if len(b) < 3 || b[0] == '0' && b[1]|0x20 != 'x' && b[1]|0x20 != 'b' || !isDigit(b[0]) && (!isDigit(b[1]) || b[1] == '0') {
		return 0, false // strconv would read a leading zero as octal
	}
	value, err := strconv.ParseInt(string(b), 0, 64)
	return value, err == nil
}

// readDate takes the date as it is written, whatever time and zone follow it.
func readDate(b []byte) (int64, bool) {
	if days, ok := text.ParseDate(b); ok {
		return days, true
	}
	if _, ok := readInstant(b, text.ParseTimestamp); !ok {
		return 0, false
	}
	return text.ParseDate(regularTimestamp(b)[:len(time.DateOnly)])
}

// readInstant also takes 2026/1/5 9:30, and the name of a zone at the end.
func readInstant(b []byte, parse func([]byte, *time.Location) (int64, bool)) (int64, bool) {
	if instant, ok := parse(b, nil); ok {
		return instant, true
	}
	b = regularTimestamp(b)
	var zone *time.Location
	if space := bytes.LastIndexByte(b, ' '); space > len(time.DateOnly) && space+1 < len(b) && b[space+1] >= 'A' {
		var err error
		if zone, err = loadZone(string(b[space+1:])); err != nil {
			return 0, false
		}
		b = b[:space]
	}
	return parse(b, zone)
}

var looseTimestamp = regexp.MustCompile(`^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[ T]+(\d\d?):(\d\d?)(.*))?$`)

func regularTimestamp(b []byte) []byte {
	parts := looseTimestamp.FindSubmatch(b)
	switch {
	case parts == nil:
		return b
	case parts[4] == nil:
		return fmt.Appendf(nil, "%s-%02s-%02s", parts[1], parts[2], parts[3])
	default:
		return fmt.Appendf(nil, "%s-%02s-%02s %02s:%02s%s", parts[1], parts[2], parts[3], parts[4], parts[5], parts[6])
	}
}

// readBytes takes ASCII, with \xAB for any byte.
func readBytes(out *tuple.Vector, b []byte) bool {
	for len(b) > 0 {
		switch {
		case b[0] >= 0x80:
			return false
		case b[0] != '\\':
			out.Data, b = append(out.Data, b[0]), b[1:]
		case len(b) < 4 || b[1] != 'x':
			return false
		default:
			var err error
			if out.Data, err = hex.AppendDecode(out.Data, b[2:4]); err != nil {
				return false
			}
			b = b[4:]
		}
	}
	out.EndBytes()
	return true
}

// readJSON appends a compact JSON value as out's type. If lenient, what does not fit is null.
func readJSON(out *tuple.Vector, value []byte, lenient bool) error {
	if len(value) == 0 || value[0] == 'n' {
		out.AppendNull()
		return nil
	}
	before := out.Len()
	err := readJSONValue(out, value, lenient)
	if err != nil && lenient {
		out.Truncate(before)
		out.AppendNull()
		return nil
	}
	return err
}

func readJSONValue(out *tuple.Vector, value []byte, lenient bool) error {
	switch kind := out.Type.Kind(); {
	case kind == tuple.KindJSON:
		out.Data = append(out.Data, value...)
		out.EndJSON()
	case kind == tuple.KindString:
		out.AppendBytes(jsonText(value))
	case out.Type.IsMap() && value[0] == '{':
		for key, member := range jsonChildren(value) {
			if err := cmp.Or(readText(out.Keys(), jsonText(key), lenient), readJSON(out.Values(), member, lenient)); err != nil {
				return err
			}
		}
		return out.EndMap()
	case kind == tuple.KindList && !out.Type.IsMap() && value[0] == '[':
		for _, element := range jsonChildren(value) {
			if err := readJSON(out.Children[0], element, lenient); err != nil {
				return err
			}
		}
		out.EndList()
	case kind == tuple.KindStruct && value[0] == '{':
		for k, field := range out.Type.Fields() {
			if err := readJSON(out.Children[k], jsonMember(value, field.Name), lenient); err != nil {
				return err
			}
		}
	case kind == tuple.KindList || kind == tuple.KindStruct:
		return fmt.Errorf("cannot read the JSON %s as %s", syntax.Abbreviate(string(value)), out.Type)
	case kind == tuple.KindInt && (value[0] == 't' || value[0] == 'f'):
		out.Ints = append(out.Ints, int64(bit(value[0] == 't')))
	default:
		return readText(out, jsonText(value), lenient)
	}
	return nil
}
