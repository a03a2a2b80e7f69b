package tuple

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/weirstream/weir/tuple/suggest"
)

// ParseType reads a type such as int, decimal(10,2) or list<struct<a: string>>.
func ParseType(text string) (Type, error) {
	p := typeParser{rest: text}
	t, err := p.parseType(0)
	if err == nil && strings.TrimSpace(p.rest) != "" {
		err = fmt.Errorf("unexpected %.20q", strings.TrimSpace(p.rest))
	}
	if err != nil && strings.ContainsAny(text, "<(") {
		err = fmt.Errorf("type %.60q: %w", text, err)
	}
	return t, err
}

type typeParser struct{ rest string }

func (p *typeParser) parseType(depth int) (Type, error) {
	if depth > MaxDepth {
		return Type{}, fmt.Errorf("nested more than %d deep", MaxDepth)
	}
	name := strings.ToLower(p.word())
	switch name {
	case "decimal":
		return p.parseDecimal()
	case "list":
		return p.parseList(depth)
	case "map":
		return p.parseMap(depth)
	case "struct":
		return p.parseStruct(depth)
	case "timestamp":
		if !p.take("(") {
			return Timestamp, nil
		}
		if !p.take("9") || !p.take(")") {
			return Type{}, errors.New("write timestamp for microseconds, or timestamp(9) for nanoseconds")
		}
		return TimestampNanos, nil
	}
	for kind := KindBool; kind <= KindJSON; kind++ {
		if kind.String() == name {
			return Type{kind: kind}, nil
		}
	}
	return Type{}, suggest.Unknown("type", name, append([]string{"map"}, kindNames[KindBool:]...))
}

func (p *typeParser) parseDecimal() (Type, error) {
	if p.take("(") {
		precision, precisionErr := strconv.Atoi(p.word())
		comma := p.take(",")
		scale, scaleErr := strconv.Atoi(p.word())
		if precisionErr == nil && comma && scaleErr == nil && p.take(")") {
			return DecimalOf(precision, scale)
		}
	}
	return Type{}, errors.New("write a decimal with its precision and scale, as in decimal(18,2)")
}

func (p *typeParser) parseList(depth int) (Type, error) {
	usage := errors.New("write a list with its element type, as in list<int>")
	if !p.take("<") {
		return Type{}, usage
	}
	element, err := p.parseType(depth + 1)
	if err != nil {
		return Type{}, err
	}
	if !p.take(">") {
		return Type{}, usage
	}
	return ListOf(element), nil
}

func (p *typeParser) parseMap(depth int) (Type, error) {
	usage := errors.New("write a map with the types of its keys and values, as in map<string, int>")
	var parts [2]Type
	for i, before := range [...]string{"<", ","} {
		if !p.take(before) {
			return Type{}, usage
		}
		var err error
		if parts[i], err = p.parseType(depth + 1); err != nil {
			return Type{}, err
		}
	}
	if !p.take(">") {
		return Type{}, usage
	}
	return MapOf(parts[0], parts[1]), nil
}

func (p *typeParser) parseStruct(depth int) (Type, error) {
	usage := errors.New("write a struct with its fields, as in struct<a: int, b: string>")
	if !p.take("<") {
		return Type{}, usage
	}
	var fields []Field
	for more := true; more; more = p.take(",") {
		name, ok := p.fieldName()
		if !ok || !p.take(":") {
			return Type{}, usage
		}
		t, err := p.parseType(depth + 1)
		if err != nil {
			return Type{}, err
		}
		fields = append(fields, Field{name, t})
	}
	if !p.take(">") {
		return Type{}, usage
	}
	return StructOf(fields...)
}

func (p *typeParser) fieldName() (string, bool) {
	if !p.take(`"`) {
		name := p.word()
		return name, name != ""
	}
	var name strings.Builder
	for {
		part, rest, closed := strings.Cut(p.rest, `"`)
		name.WriteString(part)
		var doubled bool
		if p.rest, doubled = strings.CutPrefix(rest, `"`); !doubled {
			return name.String(), closed
		}
		name.WriteByte('"')
	}
}

func (p *typeParser) take(token string) (ok bool) {
	p.rest, ok = strings.CutPrefix(strings.TrimLeftFunc(p.rest, unicode.IsSpace), token)
	return ok
}

func (p *typeParser) word() string {
	start := strings.TrimLeftFunc(p.rest, unicode.IsSpace)
	p.rest = strings.TrimLeftFunc(start, func(r rune) bool { return !notWordRune(r) })
	return start[:len(start)-len(p.rest)]
}

func notWordRune(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
