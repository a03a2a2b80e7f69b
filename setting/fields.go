package setting

import (
	"encoding"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/tuple"
)

// chooser is a string type with a fixed set of values.
type chooser interface{ Choices() []string }

var (
	customType   = reflect.TypeFor[Custom]()
	chooserType  = reflect.TypeFor[chooser]()
	textType     = reflect.TypeFor[encoding.TextUnmarshaler]()
	durationType = reflect.TypeFor[time.Duration]()
	schemaType   = reflect.TypeFor[tuple.Schema]()
)

func implements(t, methods reflect.Type) bool { return reflect.PointerTo(t).Implements(methods) }

// field is a struct field that is a setting.
type field struct {
	name, doc string
	required  bool
	verbatim  bool
	typ       reflect.Type
	index     []int // through embedded structs
}

// fieldsOf lists the settings of a struct type, with those of its embedded structs.
func fieldsOf(t reflect.Type) []field {
	var fields []field
	for f := range t.Fields() {
		tag, tagged := f.Tag.Lookup("weir")
		switch {
		case tagged && f.IsExported():
			name, option, _ := strings.Cut(tag, ",")
			fields = append(fields, field{name, f.Tag.Get("doc"), strings.Contains(option, "required"), strings.Contains(option, "verbatim"), f.Type, f.Index})
		case f.Anonymous && f.Type.Kind() == reflect.Struct:
			for _, inner := range fieldsOf(f.Type) {
				inner.index = slices.Concat(f.Index, inner.index)
				fields = append(fields, inner)
			}
		}
	}
	return fields
}
