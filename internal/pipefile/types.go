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
// also gives the file's mistakes, but only if they may have left one out or cut it short.
func (f *File) Types() ([]Type, error) {
	types, whole := append(TypesOf(f.top.builtIn), f.Composites()...), !f.top.incomplete
	for _, d := range f.top.composites {
		whole = whole && !d.broken
	}
	if whole {
		return types, nil
	}
	return types, plan.Join(f.Report(nil)...)
}

// Composites describes those that the file can use, sorted.
func (f *File) Composites() (types []Type) {
	for _, name := range slices.Sorted(maps.Keys(f.top.composites)) {
		types = append(types, Type{f.top.composites[name].Definition, f.top.composites[name].settings()})
	}
	return types
}

// SettingsOf describes those of one type, and gives none for an unknown one.
func (f *File) SettingsOf(typeName string) []setting.Description {
	if d := f.top.composites[typeName]; d != nil {
		return d.settings()
	} else if op, err := f.top.builtIn.Lookup(typeName); err == nil {
		return setting.Describe(op)
	}
	return nil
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
