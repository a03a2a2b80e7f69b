package cli

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir"
)

// checked is a pipeline that has passed the check.
type checked struct {
	name   string
	memory int64 // its limit in bytes, or 0
	*weir.Plan
}

// pipelineCommand makes a command that loads and checks a pipeline file, and hands
// its plan to use. Such commands have the same flags, so that one can stand in for another.
func (a *app) pipelineCommand(name, summary string, use func(context.Context, checked) error) *cobra.Command {
	var assignments []string
	var state, memory string
	config := weir.Config{
		Stdin:    a.console.in,
		Stdout:   a.console.out,
		Terminal: a.console.outIsTerminal,
		Logger:   slog.New(logHandler{to: a.console.err, stamped: !a.console.errIsTerminal}),

		StateIfEndless: true,
	}
	command := &cobra.Command{
		Use:   name + " FILE",
		Short: summary,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("%s takes one pipeline file, and was given %d", name, len(args))
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(command *cobra.Command, args []string) error {
			params, err := parseAssignments("-p", assignments)
			if err != nil {
				return err
			}
			if config.Memory, err = memoryLimit(memory); err != nil {
				return err
			}
			if command.Flags().Changed("state") {
				if err := openState(command.Context(), state, &config); err != nil {
					return err
				}
			}
			pipeline, err := weir.Load(args[0], a.registry, params)
			if err != nil {
				return &exitError{statusUsage, err}
			}
			plan, err := pipeline.Check(config)
			if err != nil {
				return &exitError{statusUsage, err}
			}
			return use(command.Context(), checked{pipeline.Name(), config.Memory, plan})
		},
	}
	flags := command.Flags()
	flags.StringArrayVarP(&assignments, "param", "p", nil, "set a parameter, as `NAME=VALUE`; may be repeated")
	flags.IntVar(&config.Parallelism, "parallelism", 0, "run `N` partitions side by side (default: the cores)")
	flags.IntVar(&config.BatchSize, "batch-size", 0, "pass at most `N` rows at a time")
	flags.StringVar(&config.Rejects, "rejects", "", "write rejected rows to `FILE` (default: .weir/NAME/rejects.jsonl)")
	flags.StringVar(&memory, "memory", "", "use at most `SIZE` of memory, such as 2GB (default: 80% of the machine or cgroup)")
	flags.StringVar(&state, "state", "",
		"keep checkpoints at `URL`: a folder, s3://BUCKET/PREFIX or none (default: .weir/NAME/state if a source is endless)")
	flags.DurationVar(&config.CheckpointInterval, "checkpoint-interval", 0, "take a checkpoint every `DURATION` (default: 1s)")
	flags.DurationVar(&config.Lease, "lease", 0, "let another run take over once this one is silent for `DURATION` (default: 3s)")
	flags.BoolVar(&config.Standby, "standby", false, "follow the run that holds the state, and take over when it is gone")
	flags.BoolVar(&config.Fresh, "fresh", false, "start over, without the saved state")
	flags.StringVar(&config.From, "from", "", "start from the checkpoint that was kept as `NAME`")
	flags.StringArrayVar(&config.DropState, "drop-state", nil, "start `OPERATOR` without its saved state; may be repeated")
	return command
}

// parseAssignments reads a flag's NAME=VALUE pairs. The last value of a name counts.
func parseAssignments(flag string, assignments []string) (map[string]string, error) {
	values := map[string]string{}
	for _, assignment := range assignments {
		name, value, found := strings.Cut(assignment, "=")
		if !found || name == "" {
			return nil, fmt.Errorf("%s takes NAME=VALUE, not %q", flag, assignment)
		}
		values[name] = value
	}
	return values, nil
}
