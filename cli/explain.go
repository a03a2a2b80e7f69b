package cli

import (
	"github.com/spf13/cobra"

	"github.com/weirstream/weir"
)

func (a *app) explainCommand() *cobra.Command {
	return a.pipelineCommand("explain", "Print a pipeline's physical plan, with the reason for each part",
		func(_ *cobra.Command, plan *weir.Plan) error { return a.print(plan.Explain()) })
}
