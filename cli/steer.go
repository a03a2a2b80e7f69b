package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin"
)

// stateCommand makes a command that changes the state of an operator or of a whole pipeline.
func stateCommand(name, summary string, change func(*admin.Client, context.Context, string) error) *cobra.Command {
	return targetCommand(name, pipelineOrOperator, summary,
		func(ctx context.Context, run *admin.Client, name string) error { return change(run, ctx, name) })
}

func restartCommand() *cobra.Command {
	var options weir.RestartOptions
	var assignments []string
	command := targetCommand("restart", pipelineOrOperator, "Replace an operator's instances with new ones",
		func(ctx context.Context, run *admin.Client, name string) error {
			return run.Restart(ctx, name, options)
		})
	command.PreRunE = func(command *cobra.Command, args []string) (err error) {
		if options.Set, err = parseAssignments("--set", assignments); err != nil || len(options.Set) == 0 {
			return err
		}
		if _, err := operatorOnly.parse(command, args); err != nil {
			return fmt.Errorf("with --set, %w", err)
		}
		return nil
	}
	command.Flags().BoolVar(&options.Reset, "reset", false, "discard the operator's state, and a source's positions")
	command.Flags().StringArrayVar(&assignments, "set", nil, "change a setting, as `NAME=VALUE`; may be repeated")
	return command
}

func (a *app) stopCommand() *cobra.Command {
	return targetCommand("stop", pipelineOnly, "End a run in order, and say how it ended",
		func(ctx context.Context, run *admin.Client, _ string) error {
			outcome, err := run.Stop(ctx)
			if err != nil {
				return err
			}
			a.console.say("%s has stopped: %s", outcome.Status.Name, summary(outcome.Status))
			if outcome.Failure != "" {
				return errors.New(outcome.Failure)
			}
			return nil
		})
}
