package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/admin"
)

// statusTimeout is long for a call that never waits for the pipeline.
const statusTimeout = 5 * time.Second

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "status [PIPELINE]",
		Short: "List the running pipelines, or show one operator by operator",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listRuns(command.Context(), asJSON)
			}
			target, err := pipelineOnly.parse(command, args)
			if err != nil {
				return err
			}
			var run admin.Run
			err = target.act(command.Context(), func(ctx context.Context, client *admin.Client, _ string) (err error) {
				run, err = askStatus(ctx, client)
				return err
			})
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.printStatusJSON(run)
			}
			return a.print(describeRun(run))
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func askStatus(ctx context.Context, client *admin.Client) (admin.Run, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	status, err := client.Status(ctx)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("process %d does not answer; it is frozen, or still starting", client.PID())
	}
	return admin.Run{PID: client.PID(), Status: &status}, err
}

func (a *app) listRuns(ctx context.Context, asJSON bool) error {
	runs, err := admin.List(ctx)
	switch {
	case err != nil:
		return withStatus(statusFailed, err)
	case asJSON:
		return a.printStatusJSON(runs)
	case len(runs) == 0:
		a.console.say("No pipeline is running.")
		return nil
	}
	return a.print(describeRuns(runs))
}

// printStatusJSON leaves <, > and & as they are, since people read the messages in a status.
func (a *app) printStatusJSON(value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return withStatus(statusFailed, err)
	}
	return a.print(text.String())
}
