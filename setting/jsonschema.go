package setting

import (
	"reflect"
	"slices"
)

// Shaped is a [Custom] that tells editors what it takes. Without it, they accept any value.
type Shaped interface {
	Custom
	// SettingShapes returns a zero value of each type whose usual form the setting accepts.
	SettingShapes() []any
}

// JSONSchema is the part of JSON Schema, draft 7, that describes pipeline files.
// The zero value accepts anything.
type JSONSchema struct {
	Dialect     string `json:"$schema,omitempty"`
	Ref         string `json:"$ref,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`

	Type    []string `json:"type,omitempty"`
	Enum    []string `json:"enum,omitempty"`
	Pattern string   `json:"pattern,omitempty"`

	Items      *JSONSchema            `json:"items,omitempty"`
	Properties map[string]*JSONSchema `json:"properties,omitempty"`
	Required   []string               `json:"required,omitempty"`
	// Others is a *JSONSchema for the keys that Properties lacks, or false to refuse them.
	Others any `json:"additionalProperties,omitempty"`

	AnyOf []*JSONSchema `json:"anyOf,omitempty"`
	AllOf []*JSONSchema `json:"allOf,omitempty"`
	If    *JSONSchema   `json:"if,omitempty"`
	Then  *JSONSchema   `json:"then,omitempty"`
	Else  *JSONSchema   `json:"else,omitempty"`

	Definitions map[string]*JSONSchema `json:"definitions,omitempty"`
}

// JSONSchemaOf describes the mapping that [DecodeShared] takes for these structs, or
// pointers to them. As there, a setting that has a value is not required.
func JSONSchemaOf(configs ...any) *JSONSchema {
	structs := make([]reflect.Value, len(configs))
	for i, config := range configs {
		structs[i] = reflect.Indirect(reflect.ValueOf(config))
	}
	return structSchema(nil, structs...)
}

// mappingOf describes a mapping of any names to such values.
func mappingOf(values *JSONSchema) *JSONSchema {
	return &JSONSchema{Type: []string{"object"}, Others: values}
}

// OrVariable describes a value that fits one of the schemas, or has a ${…} in it.
func OrVariable(schemas ...*JSONSchema) *JSONSchema {
	return &JSONSchema{AnyOf: append(schemas, textMatching(`\$\{`))}
}

func textMatching(pattern string) *JSONSchema {
	return &JSONSchema{Type: []string{"string"}, Pattern: pattern}
}

// anyText is wide since text is read as it is written, whatever YAML makes of 007 or NULL.
func anyText() *JSONSchema {
	return &JSONSchema{Type: []string{"string", "number", "boolean", "null"}}
}

func structSchema(enclosing []reflect.Type, structs ...reflect.Value) *JSONSchema {
	schema := &JSONSchema{Type: []string{"object"}, Properties: map[string]*JSONSchema{}, Others: false}
	for _, config := range structs {
		if config.Kind() != reflect.Struct {
			continue
		}
		for _, f := range fieldsOf(config.Type()) {
			value := config.FieldByIndex(f.index)
			property := valueSchema(append(enclosing, config.Type()), value)
			if property.Description = formOf(f.typ); f.doc != "" {
				property.Description = f.doc + "\n\n" + property.Description
			}
			if schema.Properties[f.name] = property; f.required && value.IsZero() {
				schema.Required = append(schema.Required, f.name)
			}
		}
	}
	return schema
}

// valueSchema follows decoder.value. It is given the enclosing types so that it stops at
// one that contains itself.
func valueSchema(enclosing []reflect.Type, preset reflect.Value) *JSONSchema {
	t := preset.Type()
	if slices.Contains(enclosing, t) {
		return &JSONSchema{}
	}
	part := func(of reflect.Type) *JSONSchema { return valueSchema(append(enclosing, t), reflect.Zero(of)) }
	switch {
	case implements(t, customType):
		schema := &JSONSchema{}
		if shaped, ok := reflect.New(t).Interface().(Shaped); ok {
			for _, shape := range shaped.SettingShapes() {
				schema.AnyOf = append(schema.AnyOf, part(reflect.TypeOf(shape)))
			}
		}
		return schema
	case t == schemaType:
		return &JSONSchema{AnyOf: []*JSONSchema{mappingOf(anyText()), anyText()}}
	case implements(t, textType):
		return anyText()
	case t.Kind() == reflect.Pointer:
		if preset.IsNil() {
			preset = reflect.New(t.Elem())
		}
		return &JSONSchema{AnyOf: []*JSONSchema{valueSchema(enclosing, preset.Elem()), {Type: []string{"null"}}}}
	case t.Kind() == reflect.Slice:
		item := part(t.Elem())
		return &JSONSchema{AnyOf: []*JSONSchema{{Type: []string{"array"}, Items: item}, item}}
	case t.Kind() == reflect.Map:
		return mappingOf(part(t.Elem()))
	case t.Kind() == reflect.Struct:
		return structSchema(enclosing, preset)
	default:
		return scalarSchema(t)
	}
}

func scalarSchema(t reflect.Type) *JSONSchema {
	switch zero := reflect.Zero(t); {
	case implements(t, chooserType):
		return OrVariable(&JSONSchema{Enum: choicesOf(t)})
	case t.Kind() == reflect.Bool:
		return OrVariable(&JSONSchema{Type: []string{"boolean"}}, textMatching(`^(true|True|TRUE|false|False|FALSE)$`))
	case t == durationType:
		return anyText()
	case zero.CanInt() || zero.CanUint():
		return OrVariable(&JSONSchema{Type: []string{"integer"}}, textMatching(`^[-+]?[0-9_]+$`))
	case zero.CanFloat():
		return OrVariable(&JSONSchema{Type: []string{"number"}}, textMatching(`^[-+]?[0-9_.]+([eE][-+]?[0-9]+)?$`))
	default:
		return anyText()
	}
}
