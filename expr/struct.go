package expr

import (
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

func structFunctions() []function {
	return []function{define("struct_extract", "A field of a struct, as with `s.name`.", fieldByName())}
}

func fieldByName() form {
	return takes(aStruct, constantText("name")).binds("value", func(_ string, args []*node) (*node, error) {
		name, _ := args[1].constantString()
		return member(args[0], name)
	})
}

// member binds parent.name.
func member(parent *node, name string) (*node, error) {
	if parent.typ.Kind() == tuple.KindJSON {
		path := stringConstant(`$."` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(name) + `"`)
		n, err := jsonByPath(aJSON, tuple.JSON).bind("json_extract", []*node{parent, path})
		if err == nil {
			n.name = name
		}
		return n, err
	}
	if parent.typ.IsMap() {
		n, err := valueByKey().bind("map_extract_value", []*node{parent, stringConstant(name)})
		if err == nil {
			n.name = name
		}
		return n, err
	}
	if parent.typ.Kind() != tuple.KindStruct {
		return nil, fmt.Errorf("%s is %s, which has no field %q", syntax.Abbreviate(parent.text), parent.typ, name)
	}
	i, err := suggest.Find("field", name, tuple.FieldNames(parent.typ.Fields()))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", syntax.Abbreviate(parent.text), err)
	}
	return fieldNode(parent, i), nil
}

func fieldNode(parent *node, i int) *node {
	field := parent.typ.Fields()[i]
	n := operation(parent.text+"."+tuple.QuoteName(field.Name), field.Type, []*node{parent}, func(args []step) step {
		var view tuple.Vector
		return func(f *frame, skip tuple.Bitmap) *tuple.Vector {
			structs := args[0](f, skip)
			return withNulls(&view, structs.Children[i], structs.Nulls)
		}
	})
	n.name = field.Name
	return n
}

func structNode(names []string, values []*node) (*node, error) {
	fields, texts := make([]tuple.Field, len(names)), make([]string, len(names))
	for i, name := range names {
		fields[i], texts[i] = tuple.Field{Name: name, Type: values[i].typ}, tuple.QuoteName(name)+": "+values[i].text
	}
	t, err := tuple.StructOf(fields...)
	if err != nil {
		return nil, err
	}
	n := operation("{"+strings.Join(texts, ", ")+"}", t, values, func(args []step) step {
		out := tuple.NewVector(t)
		return func(f *frame, skip tuple.Bitmap) *tuple.Vector {
			for i, arg := range args {
				out.Children[i] = arg(f, skip)
			}
			return out
		}
	})
	for i, value := range values {
		fields[i].Type = value.shape()
	}
	n.loose, err = tuple.StructOf(fields...)
	return n, err
}
