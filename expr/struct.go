package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

func structFunctions() []function {
	two := takes(aStruct, aStruct)
	return []function{
		define("struct_extract", "A field of a struct, as with `s.name`.", fieldByName()),
		define("row", "A struct with the fields `v1`, `v2` and so on, as with `(a, b)`.",
			takes(anyValue).more(anyValue).binds("struct", func(_ string, args []*node) (*node, error) { return structNode(placeNames(len(args)), args) })),
		define("struct_concat struct_insert", "The fields of all, whose names must differ; also `struct_insert(s, a := 1)`.",
			two.more(aStruct).binds("struct", bindMergedStruct(false))),
		define("struct_update", "The same, but a field takes the place of one of its name; also `struct_update(s, a := 1)`.",
			two.binds("struct", bindMergedStruct(true))),
		define("struct_keys", "The names of the fields.", takes(aStruct).gives(stringList, func(r *row) error {
			for _, field := range r.args[0].Type.Fields() {
				r.out.Children[0].AppendString(field.Name)
			}
			return r.putList()
		})),
	}
}

// bindMergedStruct binds a struct of its arguments' fields, which are null where their struct is.
func bindMergedStruct(replaces bool) bindFunc {
	return func(name string, args []*node) (*node, error) {
		var fields []tuple.Field
		var sources [][2]int // the argument, and its field
		for k, arg := range args {
			for i, field := range arg.typ.Fields() {
				switch at := slices.IndexFunc(fields, func(f tuple.Field) bool { return strings.EqualFold(f.Name, field.Name) }); {
				case at < 0 || sources[at][0] == k:
					fields, sources = append(fields, field), append(sources, [2]int{k, i})
				case replaces:
					fields[at], sources[at] = field, [2]int{k, i}
				default:
					return nil, fmt.Errorf("the struct would have the field %q twice; replace one with struct_update", field.Name)
				}
			}
		}
		t, err := tuple.StructOf(fields...)
		if err != nil {
			return nil, err
		}
		return operation(callText(name, args), t, args, func(steps []step) step {
			out, structs := tuple.NewVector(t), make([]*tuple.Vector, len(steps))
			return func(f *frame, skip tuple.Bitmap) *tuple.Vector {
				for k, arg := range steps {
					structs[k] = arg(f, skip)
				}
				for i, source := range sources {
					withNulls(out.Children[i], structs[source[0]].Children[source[1]], structs[source[0]].Nulls)
				}
				return out
			}
		}), nil
	}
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
