package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/pipefile"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

const textWidth = 80

func (a *app) operatorsCommand() *cobra.Command {
	var markdown bool
	command := &cobra.Command{
		Use:       "operators [TYPE]",
		Short:     "List the operator types, or print the reference of one",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: a.registry.Types(),
		RunE: func(_ *cobra.Command, types []string) error {
			all := len(types) == 0
			if all {
				types = a.registry.Types()
			}
			references, err := referencesOf(a.registry, types)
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
