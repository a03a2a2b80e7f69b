package pipefile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// definition is a composite type, as a file defines it.
type definition struct {
	operator.Definition
	home      *body // the top level of its file
	entry     setting.Entry
	params    []setting.Entry
	outputs   []operator.Link
	operators *setting.Node

	yamlMistakes []*setting.Error // among its operators
	broken       bool             // there is a mistake outside its operators
	read         bool             // its operators have been, at least once
}

func (d *definition) place() string {
	at := d.entry.Key.Position
	return fmt.Sprintf("%s:%d:%d", at.File, at.Line, at.Column)
}

// definitionSections is the keys of a composite's definition.
type definitionSections struct {
	Doc       string   `weir:"doc" doc:"What it does, for whoever reads the file."`
	Params    deferred `weir:"params" doc:"Its settings and their defaults."`
	Inputs    []string `weir:"inputs" doc:"The names of its input ports; by default one, called in."`
	Outputs   links    `weir:"outputs" doc:"The streams inside it that leave by its output ports."`
	Operators deferred `weir:"operators,required" doc:"The operators inside it, by name."`
}

// define reads a definition but for its operators, which are read for each use.
func (b *body) define(entry setting.Entry) *definition {
	d := &definition{home: b, entry: entry}
	b.definitions = append(b.definitions, d)
	b.mistakes = slices.DeleteFunc(b.mistakes, func(mistake *setting.Error) bool {
		inside := d.hasOperatorAt(b.tree.sites[mistake.Node])
		if inside {
			d.yamlMistakes = append(d.yamlMistakes, mistake)
		}
		return inside
	})
	before := len(b.mistakes)
	if !paramName.MatchString(entry.Key.Text) {
		b.report(entry.Key, fmt.Errorf("%q cannot name a composite: use letters, digits, _ and -", entry.Key.Text))
	}
	sections := definitionSections{Inputs: operator.In()}
	b.decode(entry.Value, &sections)
	d.Definition = operator.Definition{Type: entry.Key.Text, Display: entry.Key.Text, Doc: sections.Doc, Inputs: sections.Inputs}
	d.outputs, d.operators = sections.Outputs, b.section(sections.Operators, "names to operators")
	for _, link := range d.outputs {
		d.Outputs = append(d.Outputs, cmp.Or(link.Port, operator.Out()[0]))
	}
	d.Outputs = slices.Compact(d.Outputs)
	if len(b.mistakes) == before {
		b.checkPorts(entryOf(entry.Value, "inputs").Value, d.Inputs)
		b.checkPorts(entryOf(entry.Value, "outputs").Value, d.Outputs, operator.ErrorsPort, operator.LatePort)
	}
	d.params = b.usableParams(b.section(sections.Params, "names to defaults"))
	d.broken = len(b.mistakes) > before
	return d
}

func (d *definition) hasOperatorAt(at *site) bool {
	if at == nil {
		return false
	}
	path := at.path()
	return len(path) > 3 && slices.Equal(path[:3], []string{"composites", d.entry.Key.Text, "operators"})
}

func (b *body) checkPorts(at *setting.Node, names []string, reserved ...string) {
	for i, name := range names {
		switch {
		case !paramName.MatchString(name):
			b.report(at, fmt.Errorf("%q cannot name a port: use letters, digits, _ and -", name))
		case slices.Contains(reserved, name):
			b.report(at, fmt.Errorf("the name %q is kept for the port that the engine adds", name))
		case slices.Contains(names[:i], name):
			b.report(at, fmt.Errorf("%q is given twice", name))
		}
	}
}

// usableParams returns the parameters that can be settings, and reports the others.
func (b *body) usableParams(section *setting.Node) []setting.Entry {
	return slices.DeleteFunc(b.wellNamed(section), func(entry setting.Entry) bool {
		taken := slices.ContainsFunc(CommonSettings(), func(s setting.Description) bool { return s.Name == entry.Key.Text })
		if taken {
			b.report(entry.Key, errors.New("every operator has the setting "+entry.Key.Text+"; give the parameter another name"))
		} else if isCollection(entry.Value) {
			b.report(entry.Value, errManyValues)
		}
		return taken
	})
}

// checkUnused reads the definitions that nothing has used, each under its type's name.
func (l *loader) checkUnused() {
	for _, d := range l.definitions {
		if !d.read {
			inner := d.newBody(d.Type, nil)
			inner.unused = true
			inner.compose()
		}
	}
}
