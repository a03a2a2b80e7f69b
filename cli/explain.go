package cli

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/tuple/suggest"
)

var explainFormats = map[string]func(weir.Explanation) (string, error){
	"text":    func(e weir.Explanation) (string, error) { return e.Text(), nil },
	"mermaid": func(e weir.Explanation) (string, error) { return e.Mermaid(), nil },
	"json": func(e weir.Explanation) (string, error) {
		encoded, err := json.MarshalIndent(e, "", "  ")
		return string(encoded) + "\n", err
	},
}

func (a *app) explainCommand() *cobra.Command {
	var format string
	command := a.pipelineCommand("explain", "Print a pipeline's physical plan, with the reason for each part",
		func(_ context.Context, plan checked) error {
			text, err := explainFormats[format](plan.Explain())
			if err != nil {
				return err
			}
			return a.print(text)
		})
	command.Flags().StringVar(&format, "format", "text", "print the plan as `FORMAT`: text, mermaid or json")
	command.PreRunE = func(*cobra.Command, []string) error {
		if explainFormats[format] == nil {
			return &exitError{statusUsage, suggest.Unknown("format", format, slices.Sorted(maps.Keys(explainFormats)))}
		}
		return nil
	}
	return command
}
