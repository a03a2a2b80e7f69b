package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin"
)

func suspendCommand() *cobra.Command {
	return targetCommand("suspend", pipelineOrOperator, "Suspend an operator or a pipeline",
		func(ctx context.Context, run *admin.Client, name string) error { return run.Suspend(ctx, name) })
}

func resumeCommand() *cobra.Command {
	return targetCommand("resume", pipelineOrOperator, "Start or resume an operator or a pipeline",
		func(ctx context.Context, run *admin.Client, name string) error { return run.Resume(ctx, name) })
}

func shutdownCommand() *cobra.Command {
	return targetCommand("shutdown", pipelineOrOperator, "Shut an operator down, or end a run at once",
		func(ctx context.Context, run *admin.Client, name string) error { return run.Shutdown(ctx, name) })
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
