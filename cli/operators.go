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
				return withStatus(statusUsage, err)
			case markdown && all:
				return a.print(markdownPage(references))
			case markdown:
				return a.print(markdownOf(references[0]))
			case all:
				return a.print(listOperators(references))
			default:
				return a.print(textOf(references[0]))
			}
		},
	}
	command.Flags().BoolVar(&markdown, "markdown", false, "print the reference as Markdown")
	command.Flags().StringVarP(&file, "file", "f", "", "add the composites of the pipeline `FILE`")
	return command
}

// references describes the named type, or else all: the registry's, and then the composites of a file.
func (a *app) references(path string, named []string) ([]pipefile.Type, error) {
	types := pipefile.TypesOf(a.registry)
	if path != "" {
		file, err := pipefile.Load(path, a.registry, nil, nil)
		if err != nil {
			return nil, err
		}
		if types, err = file.Types(); err != nil {
			return nil, err
		}
	}
	if len(named) == 0 {
		return types, nil
	}
	var known []string
	for _, r := range types {
		if r.Type == named[0] {
			return []pipefile.Type{r}, nil
		}
		known = append(known, r.Type)
	}
	return nil, suggest.Unknown("operator type", named[0], known)
}

// summaryOf returns the first sentence of the doc.
func summaryOf(r pipefile.Type) string {
	sentence, _, _ := strings.Cut(strings.Join(strings.Fields(r.Doc), " "), ". ")
	return strings.TrimSuffix(sentence, ".")
}

// portsOf names the inputs, and the outputs with those that the engine adds.
func portsOf(r pipefile.Type) (inputs, outputs string) {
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

func listOperators(references []pipefile.Type) string {
	width := 0
	for _, r := range references {
		width = max(width, len(r.Type))
	}
	var list strings.Builder
	for _, r := range references {
		list.WriteString(wrap(fmt.Sprintf("%-*s  ", width, r.Type), summaryOf(r)))
	}
	return list.String()
}

func textOf(r pipefile.Type) string {
	var page strings.Builder
	inputs, outputs := portsOf(r)
	fmt.Fprintf(&page, "%s (%s)\n\n%s\nInputs:  %s\nOutputs: %s\n\n", r.Type, r.Display, wrap("", r.Doc), inputs, outputs)
	for _, s := range r.Settings {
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
