package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/pipefile"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple/suggest"
)

const textWidth = 80

func (a *app) operatorsCommand() *cobra.Command {
	var markdown bool
	var file string
	command := &cobra.Command{
		Use:   "operators [TYPE]",
		Short: "List the operator types, or print the reference of one",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, types []string) error {
			all := len(types) == 0
			references, err := a.references(file, types)
			switch {
			case err != nil:
				return &exitError{statusUsage, err}
			case markdown && all:
				return a.print(markdownPage(references))
			case markdown:
				return a.print(references[0].markdown())
			case all:
				return a.print(listOperators(references))
			default:
				return a.print(references[0].text())
			}
		},
	}
	command.Flags().BoolVar(&markdown, "markdown", false, "print the reference as Markdown")
	command.Flags().StringVarP(&file, "file", "f", "", "add the composites of the pipeline `FILE`")
	return command
}

// reference is what there is to say about an operator type.
type reference struct {
	operator.Definition
	settings []setting.Description
}

func referencesOf(registry operator.Registry, types []string) ([]reference, error) {
	references := make([]reference, len(types))
	for i, name := range types {
		op, err := registry.Lookup(name)
		if err != nil {
			return nil, err
		}
		references[i] = reference{operator.DefinitionOf(op), setting.Describe(op)}
	}
	return references, nil
}

// references describes the named type, or else all: the registry's, and then the composites of a file.
func (a *app) references(file string, types []string) ([]reference, error) {
	references, err := referencesOf(a.registry, a.registry.Types())
	if err != nil {
		return nil, err
	}
	composites, err := a.compositesOf(file)
	if err != nil {
		return nil, err
	}
	for _, composite := range composites {
		references = append(references, reference{composite.Definition, composite.Settings})
	}
	if len(types) == 0 {
		return references, nil
	}
	var known []string
	for _, r := range references {
		if r.Type == types[0] {
			return []reference{r}, nil
		}
		known = append(known, r.Type)
	}
	return nil, suggest.Unknown("operator type", types[0], known)
}

func (a *app) compositesOf(path string) ([]pipefile.Type, error) {
	if path == "" {
		return nil, nil
	}
	file, err := pipefile.Load(path, a.registry, nil, nil)
	if err != nil {
		return nil, err
	}
	return file.Types()
}

// summary returns the first sentence of the doc.
func (r reference) summary() string {
	sentence, _, _ := strings.Cut(strings.Join(strings.Fields(r.Doc), " "), ". ")
	return strings.TrimSuffix(sentence, ".")
}

// ports names the inputs, and the outputs with those that the engine adds.
func (r reference) ports() (inputs, outputs string) {
	inputs = strings.Join(r.Inputs, ", ")
	added := []string{operator.ErrorsPort}
	switch {
	case len(r.Inputs) == 0:
		inputs, added = "none", []string{operator.LatePort, operator.ErrorsPort}
	case r.Variadic:
		inputs += " (any number of streams)"
	}
	return inputs, strings.Join(slices.Concat(r.Outputs, added), ", ")
}

func listOperators(references []reference) string {
	width := 0
	for _, r := range references {
		width = max(width, len(r.Type))
	}
	var list strings.Builder
	for _, r := range references {
		list.WriteString(wrap(fmt.Sprintf("%-*s  ", width, r.Type), r.summary()))
	}
	return list.String()
}

func (r reference) text() string {
	var page strings.Builder
	inputs, outputs := r.ports()
	fmt.Fprintf(&page, "%s (%s)\n\n%s\nInputs:  %s\nOutputs: %s\n\n", r.Type, r.Display, wrap("", r.Doc), inputs, outputs)
	for _, s := range r.settings {
		page.WriteString(wrap("  "+s.Name+": ", formOf(s)) + wrap("      ", s.Doc))
	}
	var common []string
	for _, s := range pipefile.CommonSettings() {
		common = append(common, s.Name)
	}
	return page.String() + "\n" + wrap("", "Every operator also has: "+strings.Join(common, ", ")+".")
}

func formOf(s setting.Description) string {
	if s.Required {
		return s.Form + " (required)"
	}
	return s.Form
}

// wrap breaks text into lines, the first after lead and the others indented as far.
func wrap(lead, text string) string {
	var lines strings.Builder
	line, gap := lead, ""
	for word := range strings.FieldsSeq(text) {
		if gap != "" && len(line)+len(gap)+len(word) > textWidth {
			lines.WriteString(line + "\n")
			line, gap = strings.Repeat(" ", len(lead)), ""
		}
		line, gap = line+gap+word, " "
	}
	if strings.TrimSpace(line) != "" {
		lines.WriteString(line + "\n")
	}
	return lines.String()
}
