package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/tuple/suggest"
)

var explainFormats = map[string]func(*app, weir.Explanation) error{
	"text":    func(a *app, e weir.Explanation) error { return a.print(e.Text()) },
	"mermaid": func(a *app, e weir.Explanation) error { return a.print(e.Mermaid()) },
	"json":    func(a *app, e weir.Explanation) error { return a.printJSON(e) },
}

func (a *app) explainCommand() *cobra.Command {
	var format string
	command := a.pipelineCommand("explain", "Print a pipeline's physical plan, with the reason for each part",
		func(_ context.Context, plan checked) error { return explainFormats[format](a, plan.Explain()) })
	command.Flags().StringVar(&format, "format", "text", "print the plan as `FORMAT`: text, mermaid or json")
	command.PreRunE = func(*cobra.Command, []string) error {
		if explainFormats[format] == nil {
			return withStatus(statusUsage, suggest.Unknown("format", format, slices.Sorted(maps.Keys(explainFormats))))
		}
		return nil
	}
	return command
}
