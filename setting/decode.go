package setting

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

// Decode fills what target points to from node, and returns every mistake.
//
// Settings that node does not name keep their values, and one that has a value is
// no longer required. Pointers, slices and maps are replaced, never written
// through, so target may be a shallow copy of a value that is shared.
func Decode(node *Node, variables Variables, target any) []*Error {
	d := decoder{variables: variables}
	d.value(node, reflect.ValueOf(target).Elem())
	return d.mistakes
}

// DecodeShared is [Decode] for several structs that share the keys of one mapping.
func DecodeShared(node *Node, variables Variables, structs ...any) []*Error {
	targets := make([]reflect.Value, len(structs))
	for i, target := range structs {
		targets[i] = reflect.ValueOf(target).Elem()
	}
	d := decoder{variables: variables}
	d.structs(node, targets...)
	return d.mistakes
}

type decoder struct {
	variables Variables
	mistakes  []*Error
}

// report records the errors joined in err, at node unless they name their own.
func (d *decoder) report(node *Node, err error) {
	switch err := err.(type) {
	case nil:
	case *Error:
		d.mistakes = append(d.mistakes, err)
	case interface{ Unwrap() []error }:
		for _, each := range err.Unwrap() {
			d.report(node, each)
		}
	default:
		d.mistakes = append(d.mistakes, &Error{node, err})
	}
}

func (d *decoder) value(node *Node, target reflect.Value) {
	switch t := target.Type(); {
	case implements(t, customType):
		d.report(node, target.Addr().Interface().(Custom).DecodeSetting(node, d.part))
	case t == schemaType && node.Shape != Scalar:
		d.schema(node, target)
	case implements(t, textType):
		d.scalar(node, target)
	case t.Kind() == reflect.Pointer:
		d.pointer(node, target)
	case t.Kind() == reflect.Slice:
		d.list(node, target)
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		d.mapping(node, target)
	case t.Kind() == reflect.Struct:
		d.structs(node, target)
	default:
		d.scalar(node, target)
	}
}

// part is the decode func that a [Custom] is given.
func (d *decoder) part(node *Node, target any) error {
	var errs []error
	for _, mistake := range Decode(node, d.variables, target) {
		errs = append(errs, mistake)
	}
	return errors.Join(errs...)
}

func (d *decoder) pointer(node *Node, target reflect.Value) {
	if node.Shape == Null && node.Text != "" {
		target.SetZero()
		return
	}
	fresh := reflect.New(target.Type().Elem())
	if !target.IsNil() {
		fresh.Elem().Set(target.Elem())
	}
	d.value(node, fresh.Elem())
	target.Set(fresh)
}

func (d *decoder) list(node *Node, target reflect.Value) {
	items := node.Items
	if node.Shape != List {
		items = []*Node{node}
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		d.value(item, target.Index(i))
	}
}

func (d *decoder) mapping(node *Node, target reflect.Value) {
	if node.Shape != Mapping {
		d.report(node, expected(target.Type(), node))
		return
	}
	target.Set(reflect.MakeMapWithSize(target.Type(), len(node.Entries)))
	for _, entry := range node.Entries {
		key, value := reflect.New(target.Type().Key()).Elem(), reflect.New(target.Type().Elem()).Elem()
		before := len(d.mistakes)
		if d.value(entry.Key, key); len(d.mistakes) == before && target.MapIndex(key).IsValid() {
			d.report(entry.Key, fmt.Errorf("%q is given twice", key.String()))
		}
		d.value(entry.Value, value)
		target.SetMapIndex(key, value)
	}
}

func (d *decoder) schema(node *Node, target reflect.Value) {
	if node.Shape != Mapping {
		d.report(node, expected(schemaType, node))
		return
	}
	before := len(d.mistakes)
	columns := make([]tuple.Field, len(node.Entries))
	for i, entry := range node.Entries {
		d.value(entry.Key, reflect.ValueOf(&columns[i].Name).Elem())
		d.value(entry.Value, reflect.ValueOf(&columns[i].Type).Elem())
	}
	if len(d.mistakes) > before {
		return
	}
	schema, err := tuple.NewSchema(columns...)
	if d.report(node, err); err == nil {
		target.Set(reflect.ValueOf(*schema))
	}
}

func (d *decoder) structs(node *Node, targets ...reflect.Value) {
	var names, missing []string
	values, verbatim := map[string]reflect.Value{}, map[string]bool{}
	for _, target := range targets {
		for _, f := range fieldsOf(target.Type()) {
			if _, taken := values[f.name]; taken {
				d.report(node, fmt.Errorf("%s declares the setting %q, but that name is taken", target.Type(), f.name))
				continue
			}
			names, values[f.name], verbatim[f.name] = append(names, f.name), target.FieldByIndex(f.index), f.verbatim
			if f.required && values[f.name].IsZero() {
				missing = append(missing, f.name)
			}
		}
	}
	if node.Shape != Mapping {
		d.report(node, expected(targets[0].Type(), node))
		return
	}
	for _, entry := range node.Entries {
		name := entry.Key.Text
		if value, known := values[name]; known {
			d.field(entry.Value, value, verbatim[name])
		} else {
			d.report(entry.Key, suggest.Unknown("setting", name, names))
			name, _ = suggest.Nearest(name, names) // a misspelt setting is not also missing
		}
		missing = slices.DeleteFunc(missing, func(each string) bool { return each == name })
	}
	for _, name := range missing {
		d.report(node, fmt.Errorf("the setting %q is required (%s)", name, formOf(values[name].Type())))
	}
}

func (d *decoder) field(node *Node, target reflect.Value, verbatim bool) {
	if verbatim && node.Shape == Scalar && target.Kind() == reflect.String {
		target.SetString(node.Text)
	} else {
		d.value(node, target)
	}
}

func expected(t reflect.Type, node *Node) error {
	found := fmt.Sprintf("%.60q", node.Text)
	switch node.Shape {
	case Null:
		found = "no value"
	case List:
		found = "a list"
	case Mapping:
		found = "a mapping"
	}
	return fmt.Errorf("expected %s, but found %s", formOf(t), found)
}
