package expr

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/tuple"
)

func formatFunctions() []function {
	template := takes(constantText("template")).more(anyValue)
	return []function{
		define("format", "Fills `{}`, `{1}`, `{:>8}`, `{:,}` and `{:.2f}`.", template.binds("string", bindTemplate(bracesPattern))),
		define("printf", "Fills `%s`, `%05d`, `%x` and `%.2f`.", template.binds("string", bindTemplate(percentPattern))),
	}
}

// Each pattern matches an escape, a placeholder, or a character that starts neither rightly.
var (
	bracesPattern = regexp.MustCompile(`(?P<escape>\{\{|\}\})|\{(?P<index>\d{0,4})(?::(?:(?P<fill>[^{}])?(?P<align>[<>^]))?` +
		`(?P<flags>\+?0?)(?P<width>\d{0,4})(?P<group>,?)(?:\.(?P<precision>\d{1,3}))?(?P<verb>[sdxXobfeEg]?))?\}|[{}]`)
	percentPattern = regexp.MustCompile(`(?P<escape>%%)|%(?P<flags>[-+0,]*)(?P<width>\d{0,4})` +
		`(?:\.(?P<precision>\d{1,3}))?l*(?P<verb>[sdixXobfeEg])|%`)
)

// placeholder is a value to be spelt, with the text that comes before it.
type placeholder struct {
	before           string
	arg              int // 0 for text alone
	verb             byte
	width, precision int // precision is -1 if not given
	align, fill      string
	plus, zero       bool
	grouped          bool
}

func bindTemplate(pattern *regexp.Regexp) bindFunc {
	return func(name string, args []*node) (*node, error) {
		placeholders, err := parseTemplate(pattern, args)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return rowNode(name, tuple.String, args, nullGivesNull, func(r *row) error {
			data := r.out.Data
			for _, p := range placeholders {
				if data = append(data, p.before...); p.arg > 0 {
					r.scratch = p.appendValue(r.scratch[:0], r.args[p.arg], r.i)
					data = p.appendPadded(data, r.scratch)
				}
			}
			return r.putData(data)
		}), nil
	}
}

func parseTemplate(pattern *regexp.Regexp, args []*node) ([]placeholder, error) {
	template, _ := args[0].constantString()
	var placeholders []placeholder
	end, next := 0, 1
	for _, match := range pattern.FindAllStringSubmatchIndex(template, -1) {
		part := func(name string) string { return string(pattern.ExpandString(nil, "$"+name, template, match)) }
		p, spelled := placeholder{before: template[end:match[0]]}, part("0")
		if end = match[1]; part("escape") != "" {
			placeholders = append(placeholders, placeholder{before: p.before + spelled[:1]})
			continue
		}
		if len(spelled) == 1 {
			return nil, fmt.Errorf("cannot read the template at %q", syntax.Abbreviate(template[match[0]:]))
		}
		if p.arg = numberOr(part("index"), -1) + 1; p.arg == 0 {
			p.arg, next = next, next+1
		}
		if p.arg >= len(args) {
			return nil, fmt.Errorf("there is no argument for %s", spelled)
		}
		kind, flags := args[p.arg].typ.Kind(), part("flags")+part("group")
		isNumber := kind == tuple.KindInt || kind == tuple.KindFloat || kind == tuple.KindDecimal
		p.verb, p.width, p.precision = cmp.Or(part("verb"), "s")[0], numberOr(part("width"), 0), numberOr(part("precision"), -1)
		p.plus, p.zero, p.grouped = isNumber && strings.Contains(flags, "+"), strings.Contains(flags, "0"), isNumber && strings.Contains(flags, ",")
		p.fill, p.align = cmp.Or(part("fill"), " "), part("align")
		if p.align == "" && (strings.Contains(flags, "-") || !isNumber && pattern == bracesPattern) {
			p.align = "<"
		}
		if p.verb == 's' && p.precision >= 0 && isNumber {
			p.verb = 'g'
		}
		if p.verb != 's' && !isNumber || intBases[p.verb] > 0 && kind != tuple.KindInt {
			return nil, fmt.Errorf("%s cannot spell %s, which is %s", spelled, syntax.Abbreviate(args[p.arg].text), args[p.arg].typ)
		}
		placeholders = append(placeholders, p)
	}
	return append(placeholders, placeholder{before: template[end:]}), nil
}

func numberOr(digits string, otherwise int) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return otherwise
}

var intBases = [256]int{'d': 10, 'i': 10, 'x': 16, 'X': 16, 'o': 8, 'b': 2}

// appendValue appends to an empty dst.
func (p placeholder) appendValue(dst []byte, v *tuple.Vector, i int) []byte {
	switch {
	case p.verb == 's':
		if dst = appendSQLText(dst, v, i); p.precision >= 0 {
			dst = dst[:runeOffset(string(dst), int64(p.precision))]
		}
	case intBases[p.verb] > 0:
		if dst = strconv.AppendInt(dst, v.Ints[i], intBases[p.verb]); p.verb == 'X' {
			dst = bytes.ToUpper(dst)
		}
	case p.precision < 0:
		dst = strconv.AppendFloat(dst, v.FloatAt(i), p.verb, 6, 64)
	default:
		dst = strconv.AppendFloat(dst, v.FloatAt(i), p.verb, p.precision, 64)
	}
	if p.grouped {
		sign := int(bit(dst[0] == '-'))
		for at := len(dst) - len(bytes.TrimLeft(dst[sign:], "0123456789")) - 3; at > sign; at -= 3 {
			dst = slices.Insert(dst, at, ',')
		}
	}
	if p.plus && dst[0] != '-' && dst[0] != '+' {
		dst = slices.Insert(dst, 0, '+')
	}
	return dst
}

func (p placeholder) appendPadded(dst, value []byte) []byte {
	missing := int64(max(p.width-utf8.RuneCount(value), 0))
	ahead := missing
	switch {
	case p.align == "<":
		ahead = 0
	case p.align == "^":
		ahead /= 2
	case p.zero:
		digits := bytes.TrimLeft(value, "+-")
		return append(appendRepeated(append(dst, value[:len(value)-len(digits)]...), "0", missing), digits...)
	}
	return appendRepeated(append(appendRepeated(dst, p.fill, ahead), value...), p.fill, missing-ahead)
}
