package jsonvalue

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/format/internal/scalar"
	"github.com/weirstream/weir/tuple"
)

// fault is a valid JSON value that has no place in the type.
type fault struct {
	node  *node
	key   *key // set if the value is a member that node's object has no field for
	value []byte
	cause string // set if the value is an object whose keys do not suit a map
}

// explain says why data could not be decoded. Bad syntax anywhere comes first.
func (s *session) explain(data []byte) (column, cause string) {
	if err := Check(data); err != nil {
		return "", err.Error()
	}
	f := s.fault
	if f.node == nil {
		return "", "the line is JSON, but not an object"
	}
	column, path := f.node.place()
	shown := scalar.Excerpt(f.value)
	if path != column {
		shown += " at " + path
	}
	switch {
	case !utf8.Valid(f.value), f.key != nil && !utf8.ValidString(f.key.name):
		return column, scalar.InvalidUTF8
	case f.cause != "":
		return column, shown + ": " + f.cause
	case f.key != nil && f.node.parent == nil:
		name := scalar.Excerpt([]byte(f.key.name))
		return name, "the inferred schema has no such key; " + scalar.Declare(name, typeOf(f.value))
	case f.key != nil:
		return column, fmt.Sprintf("the inferred type of %s has no key %.60q; %s, or as a struct with that key",
			path, f.key.name, scalar.Declare(column, tuple.JSON))
	case f.value[0] == '"' && !utf8.Valid(s.Unescape(f.value[1:len(f.value)-1])):
		return column, shown + " has half of a surrogate pair, which is not valid UTF-8"
	}
	t, value, wider := f.node.field.Type, bytes.Trim(f.value, `"`), tuple.JSON
	if path == column && t.Kind() < tuple.KindList && typeOf(f.value).Kind() < tuple.KindList {
		wider = f.node.reader.Widen(t, value)
	}
	return column, f.node.reader.Misfit(t, value, shown, column, wider)
}

// place returns the column that n is part of, and a path to n such as a.b[].c.
func (n *node) place() (column, path string) {
	switch {
	case n.parent == nil:
		return "", ""
	case n.parent.kind == tuple.KindList:
		column, path = n.parent.place()
		return column, path + "[]"
	case n.parent.kind == tuple.KindStruct:
		column, path = n.parent.place()
		return column, path + "." + n.field.Name
	default:
		return n.field.Name, n.field.Name
	}
}

// typeOf infers the type of one valid value, which is json if it is nested.
func typeOf(value []byte) tuple.Type {
	if value[0] == '[' || value[0] == '{' {
		return tuple.JSON
	}
	var only shape
	new(Inferrer).observe(&only, value, 0)
	return only.inferredType()
}
