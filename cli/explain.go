package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) explainCommand() *cobra.Command {
	return a.pipelineCommand("explain", "Print a pipeline's physical plan, with the reason for each part",
		func(_ context.Context, plan checked) error { return a.print(plan.Explain()) })
}
