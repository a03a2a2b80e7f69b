package tuple

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/tuple/suggest"
)

// Schema is the ordered columns of a stream. It is immutable.
type Schema struct {
	fields []Field
	byName map[string]int
}

// NewSchema returns a schema of the given columns, whose names must differ.
func NewSchema(fields ...Field) (*Schema, error) {
	if len(fields) > MaxColumns {
		return nil, fmt.Errorf("%d columns are more than the limit of %d", len(fields), MaxColumns)
	}
	s := &Schema{fields: slices.Clone(fields), byName: make(map[string]int, len(fields))}
	for i, field := range fields {
		if _, taken := s.byName[field.Name]; taken {
			return nil, fmt.Errorf("two columns are named %q", field.Name)
		}
		if field.Type.kind == 0 {
			return nil, fmt.Errorf("column %q has no type", field.Name)
		}
		s.byName[field.Name] = i
	}
	return s, nil
}

// ParseSchema reads columns in the form "symbol: string, price: float".
func ParseSchema(text string) (*Schema, error) {
	if strings.TrimSpace(text) == "" {
		return NewSchema()
	}
	t, err := ParseType("struct<" + text + ">")
	if err != nil {
		return nil, err
	}
	return NewSchema(t.children...)
}

// MustSchema is [ParseSchema] for a constant. It panics on an error.
func MustSchema(text string) *Schema {
	s, err := ParseSchema(text)
	if err != nil {
		panic(err)
	}
	return s
}

// Len returns the number of columns.
func (s *Schema) Len() int { return len(s.fields) }

// Field returns column i.
func (s *Schema) Field(i int) Field { return s.fields[i] }

// Fields returns the columns. The caller may append to them but not change them.
func (s *Schema) Fields() []Field { return slices.Clip(s.fields) }

// Names returns the columns' names.
func (s *Schema) Names() []string { return FieldNames(s.fields) }

// Find returns the index of the column called name, matching exactly first and
// then ignoring case. Its error offers the nearest name.
func (s *Schema) Find(name string) (int, error) {
	if i, ok := s.byName[name]; ok {
		return i, nil
	}
	return suggest.Find("column", name, s.Names())
}

// Equal reports whether s and other have the same columns in the same order.
func (s *Schema) Equal(other *Schema) bool {
	return s == other || s != nil && other != nil && slices.EqualFunc(s.fields, other.fields, Field.Equal)
}

// String spells the schema as [ParseSchema] reads it.
func (s *Schema) String() string { return joinFields(s.fields) }

// MarshalText implements [encoding.TextMarshaler].
func (s *Schema) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Schema) UnmarshalText(text []byte) error {
	parsed, err := ParseSchema(string(text))
	if err == nil {
		*s = *parsed
	}
	return err
}
