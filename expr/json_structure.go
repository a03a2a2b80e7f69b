package expr

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/tuple"
)

// fromJSON is the form of a cast whose type is spelt as JSON, such as {"a": ["int"]}.
func fromJSON(lenient bool) form {
	return takes(aDocument, constantText("structure")).binds("value", func(name string, args []*node) (*node, error) {
		spelled, _ := args[1].constantString()
		structure, _ := appendCompactJSON(nil, []byte(spelled))
		t, err := typeOfStructure(structure, 0)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return castNode(args[0], t, lenient)
	})
}

var errStructure = errors.New(`the structure must be JSON that has a type's name for each value, as in {"a": "int", "b": ["varchar"]}`)

func typeOfStructure(structure []byte, depth int) (tuple.Type, error) {
	if depth > tuple.MaxDepth {
		return tuple.Type{}, fmt.Errorf("the structure is nested more than %d deep", tuple.MaxDepth)
	}
	var fields []tuple.Field
	for key, child := range jsonChildren(structure) {
		t, err := typeOfStructure(child, depth+1)
		if err != nil {
			return t, err
		}
		fields = append(fields, tuple.Field{Name: string(jsonText(key)), Type: t})
	}
	switch {
	case startsWith(structure, '{'):
		return tuple.StructOf(fields...)
	case startsWith(structure, '[') && len(fields) == 1:
		return tuple.ListOf(fields[0].Type), nil
	case startsWith(structure, '"'):
		t, err := syntax.ParseType(string(jsonText(structure)))
		if err != nil {
			return t, err.Err
		}
		return t, nil
	}
	return tuple.Type{}, errStructure
}
