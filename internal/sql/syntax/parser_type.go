package syntax

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

// typeNames holds SQL's names and Weir's for the types that are not nested.
var typeNames = func() map[string]tuple.Type {
	names := map[string]tuple.Type{}
	add := func(t tuple.Type, spellings string) {
		for name := range strings.FieldsSeq(spellings) {
			names[name] = t
		}
	}
	add(tuple.Bool, "bool boolean logical")
	add(tuple.Int, `int integer bigint smallint tinyint hugeint long short signed int1 int2 int4 int8 int16 int32 int64
		int128 ubigint uinteger usmallint utinyint uhugeint uint8 uint16 uint32 uint64`)
	add(tuple.Float, "float double real float4 float8")
	add(tuple.MustSchema("t: decimal(18,3)").Field(0).Type, "decimal numeric")
	add(tuple.String, "string varchar text char bpchar character")
	add(tuple.Bytes, "bytes blob bytea binary varbinary")
	add(tuple.Date, "date")
	add(tuple.Timestamp, "timestamp timestamptz datetime timestamp_us")
	add(tuple.TimestampNanos, "timestamp_ns")
	add(tuple.Duration, "duration interval")
	add(tuple.JSON, "json")
	return names
}()

// ParseType reads one type.
func ParseType(sql string) (tuple.Type, *Error) {
	p := newParser(sql)
	t := p.typeName()
	if p.peek().kind != tokenEnd {
		p.expected("the end of the type")
	}
	return t, p.err
}

func (p *parser) typeName() tuple.Type { return p.nestedType(0) }

func (p *parser) nestedType(depth int) tuple.Type {
	offset := p.peek().offset
	var t tuple.Type
	switch {
	case depth > tuple.MaxDepth:
	case p.take("list", "<"):
		t = tuple.ListOf(p.nestedType(depth + 1))
		p.closeType(">")
	case p.take("map", "<"):
		t = p.mapType(depth, ">")
	case p.take("map", "("):
		t = p.mapType(depth, ")")
	case p.take("struct", "<"):
		t = p.structType(depth, ">")
	case p.take("struct", "("):
		t = p.structType(depth, ")")
	default:
		t = p.plainType()
	}
	for ; p.take("[", "]"); depth++ {
		t = tuple.ListOf(t)
	}
	if depth > tuple.MaxDepth {
		p.failf(offset, "the type is nested more than %d deep", tuple.MaxDepth)
	}
	return t
}

// closeType takes closer, which may be the first half of a >> or >= token.
func (p *parser) closeType(closer string) {
	if next := p.peek().keyword(); closer == ">" && (next == ">>" || next == ">=") {
		p.tokens[p.next].text = next[1:]
		return
	}
	p.require(closer)
}

func (p *parser) mapType(depth int, closer string) tuple.Type {
	key := p.nestedType(depth + 1)
	p.require(",")
	value := p.nestedType(depth + 1)
	p.closeType(closer)
	return tuple.MapOf(key, value)
}

func (p *parser) structType(depth int, closer string) tuple.Type {
	offset := p.peek().offset
	var fields []tuple.Field
	for more := true; more; more = p.take(",") {
		name := p.name()
		p.take(":")
		fields = append(fields, tuple.Field{Name: name, Type: p.nestedType(depth + 1)})
	}
	p.closeType(closer)
	t, err := tuple.StructOf(fields...)
	if err != nil {
		p.failf(offset, "%v", err)
	}
	return t
}

func (p *parser) plainType() tuple.Type {
	name := p.peek()
	if name.kind != tokenWord {
		p.expected("a type")
	}
	t, ok := typeNames[p.advance().keyword()]
	if !ok {
		p.failf(name.offset, "%v", suggest.Unknown("type", name.text, slices.Sorted(maps.Keys(typeNames))))
	}
	switch t.Kind() {
	case tuple.KindFloat:
		p.take("precision")
	case tuple.KindString:
		p.take("varying")
		p.typeArguments(1) // a length is ignored, as in DuckDB
	case tuple.KindDecimal:
		if args := p.typeArguments(2); len(args) > 0 {
			var err error
			if t, err = tuple.DecimalOf(args[0], append(args, 0)[1]); err != nil {
				p.failf(name.offset, "%v", err)
			}
		}
	case tuple.KindTimestamp:
		if args := p.typeArguments(1); len(args) > 0 && args[0] == 9 {
			t = tuple.TimestampNanos
		} else if len(args) > 0 && args[0] != 6 {
			p.failf(name.offset, "write timestamp for microseconds, or timestamp(9) for nanoseconds")
		}
		_ = p.take("with", "time", "zone") || p.take("without", "time", "zone")
	default:
	}
	return t
}

func (p *parser) typeArguments(most int) (args []int) {
	if !p.take("(") {
		return nil
	}
	for more := true; more; more = len(args) < most && p.take(",") {
		arg, err := strconv.Atoi(p.peek().text)
		if err != nil || p.peek().kind != tokenNumber {
			p.expected("a whole number")
		}
		p.advance()
		args = append(args, arg)
	}
	p.require(")")
	return args
}
