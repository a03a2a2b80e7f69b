package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/admin"
)

// targetForm is how a command's first argument names what it acts on.
type targetForm string

const (
	pipelineOnly       targetForm = "PIPELINE"
	pipelineOrOperator targetForm = "PIPELINE[/OPERATOR]"
	operatorOnly       targetForm = "PIPELINE/OPERATOR"
	streamOnly         targetForm = "PIPELINE/OPERATOR[.PORT]"
)

// target is a running pipeline, and what is meant within it: weir.Whole, an operator or a stream.
type target struct{ pipeline, part string }

// parse takes the target from the first argument. Only its first slash divides it.
func (f targetForm) parse(command *cobra.Command, args []string) (target, error) {
	if len(args) == 0 {
		return target{}, fmt.Errorf("%s takes %s; 'weir status' lists what is running", command.Name(), f)
	}
	pipeline, part, divided := strings.Cut(args[0], "/")
	formFits := f == pipelineOrOperator || divided == (f != pipelineOnly)
	if !formFits || pipeline == "" || divided && part == "" {
		return target{}, fmt.Errorf("%s takes %s, not %q", command.Name(), f, args[0])
	}
	return target{pipeline, part}, nil
}

// action is what a command does with the run that it has found.
type action func(ctx context.Context, run *admin.Client, part string) error

// act finds the run. What goes wrong from here on is a failure, and no wrong usage.
func (t target) act(ctx context.Context, do action) error {
	run, err := admin.Find(ctx, t.pipeline)
	if err == nil {
		err = do(ctx, run, t.part)
	}
	return withStatus(statusFailed, err)
}

// targetCommand makes a command whose one argument is a target.
func targetCommand(name string, form targetForm, summary string, do action) *cobra.Command {
	return &cobra.Command{
		Use:   name + " " + string(form),
		Short: summary,
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			target, err := form.parse(command, args)
			if err != nil {
				return err
			}
			return target.act(command.Context(), do)
		},
	}
}
