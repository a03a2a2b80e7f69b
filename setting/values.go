package setting

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Value is a setting that was given, as people read it.
type Value struct {
	Name string `json:"name"` // with dots for a nested one
	Text string `json:"text"` // a list has a line for each item
}

// deepestValue ends a config that contains itself.
const deepestValue = 16

// Values lists the settings of a config struct that are not at their default. A [Secret]
// is shown as it prints, and is blanked out of every other setting.
func Values(config any) []Value {
	value := reflect.Indirect(reflect.ValueOf(config))
	if value.Kind() != reflect.Struct {
		return nil
	}
	values, redactor := valuesOfFields("", value, 0), NewRedactor(config)
	for i := range values {
		values[i].Text = redactor.Text(values[i].Text)
	}
	return values
}

func valuesOfFields(prefix string, value reflect.Value, depth int) (values []Value) {
	for _, f := range fieldsOf(value.Type()) {
		if field := value.FieldByIndex(f.index); !field.IsZero() {
			values = append(values, valuesOf(prefix+f.name, field, depth+1)...)
		}
	}
	return values
}

func valuesOf(name string, value reflect.Value, depth int) (values []Value) {
	kind := value.Kind()
	indirect := kind == reflect.Pointer || kind == reflect.Interface
	if depth > deepestValue || indirect && value.IsNil() {
		return nil
	}
	if printable, ok := reflect.TypeAssert[fmt.Stringer](value); ok {
		return []Value{{name, printable.String()}}
	}
	switch {
	case indirect:
		return valuesOf(name, value.Elem(), depth+1)
	case kind == reflect.Struct:
		if values = valuesOfFields(name+".", value, depth); values == nil {
			return []Value{{name, plainParts(value)}}
		}
	case kind == reflect.Map:
		for key, item := range value.Seq2() {
			values = append(values, valuesOf(fmt.Sprintf("%s.%v", name, key), item, depth+1)...)
		}
		slices.SortStableFunc(values, func(a, b Value) int { return strings.Compare(a.Name, b.Name) })
	case kind == reflect.Slice:
		return valuesOfItems(name, value, depth)
	case kind == reflect.Func:
		return []Value{{name, "a Go function"}}
	default:
		return []Value{{name, fmt.Sprint(value)}}
	}
	return values
}

// valuesOfItems puts plain items on a line each, and numbers those that have settings.
func valuesOfItems(name string, list reflect.Value, depth int) (values []Value) {
	var lines []string
	for i := range list.Len() {
		numbered := fmt.Sprintf("%s.%d", name, i+1)
		if item := valuesOf(numbered, list.Index(i), depth+1); len(item) == 1 && item[0].Name == numbered {
			lines = append(lines, item[0].Text)
		} else {
			values = append(values, item...)
		}
	}
	if lines != nil {
		values = append(values, Value{name, strings.Join(lines, "\n")})
	}
	return values
}

// plainParts spells a struct that a [Custom] type filled, such as a name and its expression.
func plainParts(value reflect.Value) string {
	var parts []string
	for f, part := range value.Fields() {
		if f.IsExported() && !part.IsZero() && (part.Kind() == reflect.String || part.Kind() == reflect.Bool) {
			parts = append(parts, fmt.Sprint(part))
		}
	}
	return strings.Join(parts, " = ")
}
