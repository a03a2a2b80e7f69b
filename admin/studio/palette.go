package studio

import (
	"slices"
	"strings"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/pipefile"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// palette is what the binary has to build with.
type palette struct {
	Kinds     []kind     `json:"kinds"`
	Common    []field    `json:"common"` // the settings of every operator
	Functions []function `json:"functions"`
}

// kind is a type of operator.
type kind struct {
	Type    string  `json:"type"`
	Display string  `json:"display"`
	Doc     string  `json:"doc"`
	Group   string  `json:"group"`
	Fields  []field `json:"fields"`
}

type function struct {
	Name string `json:"name"`
	Doc  string `json:"doc"`
}

func newPalette(registry operator.Registry) *palette {
	p := &palette{Common: sheetOf(commonSettings())}
	for _, t := range pipefile.TypesOf(registry) {
		p.Kinds = append(p.Kinds, kindOf(t))
	}
	for _, f := range expr.Functions() {
		p.Functions = append(p.Functions, function{f.Name, f.Summary})
	}
	for _, f := range agg.Standard() {
		p.Functions = append(p.Functions, function{f.Name, "An aggregate."})
	}
	for _, f := range registry.Functions() {
		p.Functions = append(p.Functions, function{f.FunctionName(), "This program's own."})
	}
	return p
}

func commonSettings() []setting.Description { return setting.Describe(operator.Options{}) }

func kindOf(t pipefile.Type) kind {
	k := kind{Type: t.Type, Display: t.Display, Doc: strings.Join(strings.Fields(t.Doc), " "), Group: "Steps", Fields: sheetOf(t.Settings)}
	if len(t.Inputs) == 0 {
		k.Group = "Sources"
	} else if len(t.Outputs) == 0 {
		k.Group = "Sinks"
	}
	return k
}

func (d draft) composites() []kind {
	kinds := []kind{}
	for _, t := range d.Composites() {
		k := kindOf(t)
		k.Group = "In this file"
		kinds = append(kinds, k)
	}
	return kinds
}

// settingsOf returns those of a type and the common ones.
func (d draft) settingsOf(typeName string) []setting.Description {
	return slices.Concat(d.SettingsOf(typeName), commonSettings())
}
