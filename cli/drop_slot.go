package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// slotKeeper is a source for which a database keeps its log, even while the pipeline is stopped.
type slotKeeper interface {
	operator.Operator
	DropSlots(ctx context.Context, pipeline string) (dropped []string, err error)
}

func (a *app) dropSlotCommand() *cobra.Command {
	var assignments []string
	command := &cobra.Command{
		Use:               "drop-slot FILE",
		Short:             "Drop the replication slots of a stopped pipeline, which must then start over",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml", "sql"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(command *cobra.Command, args []string) error {
			params, err := parseAssignments("-p", assignments)
			if err != nil {
				return err
			}
			pipeline, err := weir.Load(args[0], a.registry, params)
			if err != nil {
				return withStatus(statusUsage, err)
			}
			sources, err := a.slotKeepers(pipeline)
			if err != nil {
				return withStatus(statusUsage, err)
			}
			return withStatus(statusFailed, a.dropSlots(command.Context(), pipeline.Name(), sources))
		},
	}
	command.Flags().StringArrayVarP(&assignments, "param", "p", nil, "set a parameter, as `NAME=VALUE`; may be repeated")
	return command
}

// slotKeepers needs the check only for sources inside composites. That fails once a table
// has gone, which is just when a slot may have to be dropped.
func (a *app) slotKeepers(pipeline *weir.Pipeline) (sources []slotKeeper, err error) {
	nodes := slices.Clone(pipeline.Nodes)
	checked, err := pipeline.Check(a.newPipelineFlags().config)
	if err == nil {
		if physical, err := checked.Physical(); err == nil {
			for _, op := range physical.Operators {
				nodes = append(nodes, op.Node)
			}
		}
		err = fmt.Errorf("%s has no source that keeps a replication slot", pipeline.Name())
	}
	seen := map[string]bool{}
	for _, node := range nodes {
		if source, ok := node.Operator.(slotKeeper); ok && !seen[node.Name] {
			sources, seen[node.Name], err = append(sources, source), true, nil
		}
	}
	return sources, err
}

func (a *app) dropSlots(ctx context.Context, pipeline string, sources []slotKeeper) (failures error) {
	found := false
	for _, source := range sources {
		dropped, err := source.DropSlots(ctx, pipeline)
		for _, name := range dropped {
			a.console.say("Dropped %s.", name)
		}
		found, failures = found || len(dropped) > 0, errors.Join(failures, setting.NewRedactor(source).Err(err))
	}
	if found {
		a.console.say("To run %s again, add --fresh.", pipeline)
	} else if failures == nil {
		a.console.say("%s has no slot on the server.", pipeline)
	}
	return failures
}
