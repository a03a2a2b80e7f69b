package tuple

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/jsontext"
)

// Kind is a type without its parameters.
type Kind uint8

// The kinds. The zero Kind is that of the zero Type, which no column has.
const (
	KindBool           Kind = iota + 1
	KindInt                 // 64 bits
	KindFloat               // 64 bits
	KindDecimal             // 128 bits, scaled
	KindString              // valid UTF-8
	KindBytes               // any bytes
	KindDate                // days since 1970-01-01
	KindTimestamp           // microseconds since the Unix epoch, years 1 to 9999
	KindTimestampNanos      // nanoseconds since the Unix epoch
	KindDuration            // microseconds
	KindList                // any number of values of one type; also a map, see [MapOf]
	KindStruct              // one or more named values
	KindJSON                // the compact text of one JSON value
)

var kindNames = [...]string{
	"unknown", "bool", "int", "float", "decimal", "string", "bytes", "date",
	"timestamp", "timestamp(9)", "duration", "list", "struct", "json",
}

func (k Kind) String() string { return kindNames[k] }

// Limits on types and schemas.
const (
	MaxPrecision = 38                // digits of a decimal
	MaxDepth     = jsontext.MaxDepth // lists and structs inside one another
	MaxColumns   = 16_384            // columns of a schema, or fields of a struct
)

// Type is the type of a column. Types are immutable; compare them with Equal.
type Type struct {
	kind             Kind
	precision, scale uint8
	vacant, isMap    bool
	children         []Field // a list's element, or a struct's fields
}

// The types that have no parameters.
var (
	Bool           = Type{kind: KindBool}
	Int            = Type{kind: KindInt}
	Float          = Type{kind: KindFloat}
	String         = Type{kind: KindString}
	Bytes          = Type{kind: KindBytes}
	Date           = Type{kind: KindDate}
	Timestamp      = Type{kind: KindTimestamp}
	TimestampNanos = Type{kind: KindTimestampNanos}
	Duration       = Type{kind: KindDuration}
	JSON           = Type{kind: KindJSON}
)

// Vacant is the type of a column that is known to hold only nulls. It equals [String], but may
// also stand where any other type is needed.
var Vacant = Type{kind: KindString, vacant: true}

// IsVacant reports whether t is [Vacant].
func (t Type) IsVacant() bool { return t.vacant }

// DecimalOf returns decimal(precision,scale).
func DecimalOf(precision, scale int) (Type, error) {
	if precision < 1 || precision > MaxPrecision || scale < 0 || scale > precision {
		return Type{}, fmt.Errorf("decimal(%d,%d): the precision must be 1 to %d, and the scale 0 to the precision",
			precision, scale, MaxPrecision)
	}
	return Type{kind: KindDecimal, precision: uint8(precision), scale: uint8(scale)}, nil
}

// ListOf returns list<element>.
func ListOf(element Type) Type {
	return Type{kind: KindList, children: []Field{{Type: element}}}
}

// StructOf returns a struct of one or more fields with distinct names.
func StructOf(fields ...Field) (Type, error) {
	if len(fields) == 0 {
		return Type{}, fmt.Errorf("a struct needs at least one field")
	}
	schema, err := NewSchema(fields...)
	if err != nil {
		return Type{}, err
	}
	return Type{kind: KindStruct, children: schema.fields}, nil
}

// Kind returns the type's kind.
func (t Type) Kind() Kind { return t.kind }

// Precision returns how many digits a decimal has.
func (t Type) Precision() int { return int(t.precision) }

// Scale returns how many of a decimal's digits follow the point.
func (t Type) Scale() int { return int(t.scale) }

// Element returns the type of a list's elements.
func (t Type) Element() Type { return t.children[0].Type }

// Fields returns a struct's fields, which the caller must not change.
func (t Type) Fields() []Field { return t.children }

// Equal reports whether t and other are the same type.
func (t Type) Equal(other Type) bool {
	return t.kind == other.kind && t.precision == other.precision && t.scale == other.scale && t.isMap == other.isMap &&
		slices.EqualFunc(t.children, other.children, Field.Equal)
}

// String spells the type as [ParseType] reads it.
func (t Type) String() string {
	switch t.kind {
	case KindDecimal:
		return fmt.Sprintf("decimal(%d,%d)", t.precision, t.scale)
	case KindList:
		if t.isMap {
			return "map<" + t.Key().String() + ", " + t.Value().String() + ">"
		}
		return "list<" + t.Element().String() + ">"
	case KindStruct:
		return "struct<" + joinFields(t.children) + ">"
	default:
		return t.kind.String()
	}
}

// MarshalText implements [encoding.TextMarshaler].
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}

// Field is a named type: a column of a schema, or a member of a struct.
type Field struct {
	Name string
	Type Type
}

// Equal reports whether f and other have the same name and type.
func (f Field) Equal(other Field) bool { return f.Name == other.Name && f.Type.Equal(other.Type) }

func (f Field) String() string { return QuoteName(f.Name) + ": " + f.Type.String() }

// FieldNames returns the name of each field.
func FieldNames(fields []Field) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}

func joinFields(fields []Field) string {
	parts := make([]string, len(fields))
	for i, field := range fields {
		parts[i] = field.String()
	}
	return strings.Join(parts, ", ")
}

// QuoteName returns name as it is written in a type or an expression: in double
// quotes unless it is a plain word.
func QuoteName(name string) string {
	if name != "" && strings.IndexFunc(name, notWordRune) < 0 && (name[0] < '0' || name[0] > '9') {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
