package pipefile

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// Type is what a reference says of an operator type.
type Type struct {
	operator.Definition
	Settings []setting.Description
}

// TypesOf describes a registry's types, sorted.
func TypesOf(registry operator.Registry) (types []Type) {
	for _, op := range registry.Operators() {
		types = append(types, Type{operator.DefinitionOf(op), setting.Describe(op)})
	}
	return types
}

// Types describes the types that the file can use: the registry's, and then the composites. It
// fails with the file's mistakes only if they may have left one out or cut it short.
func (f *File) Types() ([]Type, error) {
	types := TypesOf(f.top.builtIn)
	whole := !f.top.incomplete
	for _, name := range slices.Sorted(maps.Keys(f.top.composites)) {
		d := f.top.composites[name]
		types, whole = append(types, Type{d.Definition, d.settings()}), whole && !d.broken
	}
	if whole {
		return types, nil
	}
	return nil, plan.Join(f.Report(nil)...)
}

func (d *definition) settings() (settings []setting.Description) {
	for _, entry := range d.params {
		s := setting.Description{Name: entry.Key.Text, Form: new(argument).SettingForm(), Required: true}
		if entry.Value.Shape != setting.Null {
			s.Form, s.Doc, s.Required = d.home.tree.typeOf(entry.Value).String(), "By default "+entry.Value.Text+".", false
		}
		settings = append(settings, s)
	}
	return settings
}
