package pipefile

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

type schemas = map[string]*setting.JSONSchema

// JSONSchema describes the pipeline files, and included files, that use a registry's types.
// It cannot know a file's composites, so it lets their uses have any settings.
func JSONSchema(registry operator.Registry) *setting.JSONSchema {
	file := setting.JSONSchemaOf(fileSections{})
	file.Dialect, file.Title = "http://json-schema.org/draft-07/schema#", "A Weir pipeline"
	file.Definitions = schemas{}

	anyOperator := setting.JSONSchemaOf(wiring{}, operator.Options{})
	anyOperator.Others = nil
	typeSetting := anyOperator.Properties["type"]
	for _, prototype := range registry.Operators() {
		name, settings := prototype.Define().Type, setting.JSONSchemaOf(prototype)
		settings.Description = strings.Join(strings.Fields(operator.DefinitionOf(prototype).Doc), " ")
		for common := range anyOperator.Properties {
			settings.Properties[common] = &setting.JSONSchema{} // anyOperator describes it
		}
		file.Definitions["type-"+name] = settings

		isThis := &setting.JSONSchema{Enum: []string{name}}
		typeSetting.AnyOf = append(typeSetting.AnyOf, &setting.JSONSchema{Enum: isThis.Enum, Description: settings.Description})
		anyOperator.AllOf = append(anyOperator.AllOf, &setting.JSONSchema{
			If:   &setting.JSONSchema{Properties: schemas{"type": isThis}, Required: []string{"type"}},
			Then: refTo("type-" + name),
		})
	}
	typeSetting.AnyOf = append(typeSetting.AnyOf, &setting.JSONSchema{Type: []string{"string"}}) // a composite
	file.Definitions["operator"] = anyOperator

	composite := setting.JSONSchemaOf(definitionSections{})
	holds(composite.Properties["operators"], refTo("operator"))
	holds(file.Properties["operators"], refTo("operator"))
	holds(file.Properties["composites"], composite)

	// A file that defines no types can use only the registry's.
	knownType := &setting.JSONSchema{Properties: schemas{"type": setting.OrVariable(&setting.JSONSchema{Enum: registry.Types()})}}
	file.If = &setting.JSONSchema{}
	for _, section := range slices.Sorted(maps.Keys(setting.JSONSchemaOf(library{}).Properties)) {
		file.If.AnyOf = append(file.If.AnyOf, &setting.JSONSchema{Required: []string{section}})
	}
	file.Else = &setting.JSONSchema{Properties: schemas{"operators": {Others: knownType}}}
	return file
}

// holds makes a deferred section a mapping of names to such values. It may be left empty.
func holds(section, values *setting.JSONSchema) {
	section.Type, section.Others = []string{"object", "null"}, values
}

func refTo(definition string) *setting.JSONSchema {
	token := strings.NewReplacer("~", "~0", "/", "~1").Replace(definition)
	return &setting.JSONSchema{Ref: "#/definitions/" + url.PathEscape(token)}
}
