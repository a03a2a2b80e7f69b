package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/lineage"
)

func (a *app) lineageCommand() *cobra.Command {
	var namespace string
	command := a.pipelineCommand("lineage", "Print a pipeline's inputs, outputs, schemas and tags as an OpenLineage event",
		func(_ context.Context, plan checked) error {
			if namespace == "" {
				return errors.New("--namespace cannot be empty")
			}
			event, err := lineage.Describe(plan.Plan, namespace, time.Now().Truncate(time.Millisecond))
			if err != nil {
				return exitFor(err)
			}
			return a.printJSON(event)
		})
	command.Flags().StringVar(&namespace, "namespace", "weir", "put the job in the catalogue's namespace `NAME`")
	return command
}
