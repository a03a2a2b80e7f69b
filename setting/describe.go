package setting

import (
	"reflect"
	"slices"
	"strings"
)

// Description is one setting's entry in a reference.
type Description struct {
	Name     string // with dots for a nested one, as in window.every
	Form     string // what may be written, such as "duration" or "list of text"
	Doc      string
	Required bool
	Choices  []string // if it takes one of a fixed set
}

// Describe lists the settings of a config struct, each followed by those nested in it.
func Describe(config any) []Description { return describe("", reflect.TypeOf(config), nil) }

// describe is given the enclosing types so that it stops at one that contains itself.
func describe(prefix string, t reflect.Type, enclosing []reflect.Type) []Description {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || slices.Contains(enclosing, t) {
		return nil
	}
	var descriptions []Description
	for _, f := range fieldsOf(t) {
		// The form of a custom type already names the parts that have no doc of their own.
		if f.doc != "" || !implements(t, customType) {
			descriptions = append(descriptions, Description{prefix + f.name, formOf(f.typ), f.doc, f.required, choicesOf(f.typ)})
			descriptions = append(descriptions, describe(prefix+f.name+".", f.typ, append(enclosing, t))...)
		}
	}
	return descriptions
}

func choicesOf(t reflect.Type) []string {
	if choices, ok := reflect.New(t).Interface().(chooser); ok {
		return choices.Choices()
	}
	return nil
}

func formOf(t reflect.Type) string {
	zero := reflect.New(t)
	switch value := zero.Elem(); {
	case implements(t, customType):
		return zero.Interface().(Custom).SettingForm()
	case implements(t, chooserType):
		return "one of " + strings.Join(choicesOf(t), ", ")
	case t == durationType:
		return "duration"
	case t == schemaType:
		return "mapping of names to types"
	case implements(t, textType):
		return strings.ToLower(t.Name())
	case value.CanInt() || value.CanUint():
		return "integer"
	case value.CanFloat():
		return "number"
	}
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "text"
	case reflect.Pointer:
		return formOf(t.Elem())
	case reflect.Slice:
		return "list of " + formOf(t.Elem())
	case reflect.Map:
		return "mapping of names to " + formOf(t.Elem())
	default:
		return "mapping"
	}
}
