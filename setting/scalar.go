package setting

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/tuple/suggest"
	"github.com/weirstream/weir/tuple/text"
)

// scalar reads a node by its text alone: the target's type decides what that means,
// not YAML's guess. So NULL, 007 and no stay as they were written where text is wanted.
func (d *decoder) scalar(node *Node, target reflect.Value) {
	if node.Shape != Scalar && node.Text == "" {
		d.report(node, expected(target.Type(), node))
		return
	}
	filled, err := d.variables.Fill(node.Text)
	if err == nil {
		err = parseInto(target, filled)
	}
	d.report(node, err)
}

func parseInto(target reflect.Value, s string) error {
	switch typed := target.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return typed.UnmarshalText([]byte(s))
	case *time.Duration:
		return parseDuration(typed, s)
	case chooser:
		if !slices.Contains(typed.Choices(), s) {
			return suggest.Unknown("value", s, typed.Choices())
		}
	}
	switch {
	case target.Kind() == reflect.String:
		target.SetString(s)
	case target.Kind() == reflect.Bool:
		value, ok := text.ParseBool([]byte(s))
		if !ok {
			return fmt.Errorf("expected true or false, but found %.60q", s)
		}
		target.SetBool(value)
	case target.CanInt() || target.CanUint() || target.CanFloat():
		return parseNumber(target, s)
	default:
		return fmt.Errorf("a field of type %s cannot be a setting", target.Type())
	}
	return nil
}

func parseNumber(target reflect.Value, s string) (err error) {
	digits, bits := strings.ReplaceAll(s, "_", ""), target.Type().Bits()
	switch {
	case target.CanInt():
		var n int64
		n, err = strconv.ParseInt(digits, 10, bits)
		target.SetInt(n)
	case target.CanUint():
		var n uint64
		n, err = strconv.ParseUint(digits, 10, bits)
		target.SetUint(n)
	default:
		var n float64
		if n, err = strconv.ParseFloat(digits, bits); math.IsNaN(n) || math.IsInf(n, 0) {
			err = strconv.ErrRange
		}
		target.SetFloat(n)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, strconv.ErrRange):
		return fmt.Errorf("%.60s is out of range", s)
	case target.CanInt():
		return fmt.Errorf("expected an integer, but found %.60q", s)
	case target.CanUint():
		return fmt.Errorf("expected an integer of 0 or more, but found %.60q", s)
	default:
		return fmt.Errorf("expected a number, but found %.60q", s)
	}
}

func parseDuration(target *time.Duration, s string) error {
	const mostMicros = math.MaxInt64 / int64(time.Microsecond)
	micros, ok := text.ParseDuration([]byte(s))
	switch {
	case !ok && s != "0":
		return fmt.Errorf("expected a duration such as 500ms, 2s, 1h30m, 1d or 1w, but found %.60q", s)
	case micros > mostMicros || micros < -mostMicros:
		return fmt.Errorf("%.60s is longer than the limit of 292 years", s)
	}
	*target = time.Duration(micros) * time.Microsecond
	return nil
}
