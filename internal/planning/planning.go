// Package planning gives the planner the built-in operators that it adds by itself.
package planning

import (
	"bufio"
	"io"
	"strings"

	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/internal/exec/sorting"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/staging"
)

// Settings returns those for a run whose rejects go to some sink.
func Settings(parallelism int, environment operator.Environment, rejects operator.Operator) plan.Settings {
	return plan.Settings{
		Parallelism: parallelism, Environment: environment, Rejects: rejects,
		Staging: staging.Stage{}, Sort: sorting.By, Log: changes.Log, Settle: changes.Settle{},
	}
}

// Offline returns an environment with nothing on standard input, and nobody at standard output.
func Offline(registry operator.Registry) operator.Environment {
	return operator.Environment{Functions: registry.Functions(), Operators: registry, Stdin: bufio.NewReader(strings.NewReader("")), Stdout: io.Discard}
}
