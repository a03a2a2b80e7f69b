package runtime

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weirstream/weir/operator"
)

var (
	// ErrCutShort ends a run that was stopped with work undone and nothing to resume from.
	ErrCutShort = errors.New("the run was cut short, and there is nothing to resume it from")
	// ErrOutOfMemory ends a run whose state has reached the limit.
	ErrOutOfMemory = errors.New("out of memory")
	// ErrEnded answers a command to a pipeline that is no longer running.
	ErrEnded = errors.New("the pipeline has ended")
)

// OperatorError is a failure of one operator.
type OperatorError struct {
	Operator string
	Err      error
}

func (e *OperatorError) Error() string { return e.Operator + ": " + e.Err.Error() }
func (e *OperatorError) Unwrap() error { return e.Err }

// TimeoutError names an operator whose hooks or goroutines did not follow a change of state
// in time. It has been shut down and cut off.
type TimeoutError struct {
	Operator, Change string
	Timeout          time.Duration
}

func (e *TimeoutError) Error() string {
	return fmt.Sprintf("%s: it did not %s within state_change_timeout (%v), so it was shut down and cut off",
		e.Operator, e.Change, e.Timeout)
}

func stuckError(n *node) error {
	return &OperatorError{n.vertex.Name, fmt.Errorf(
		"it is stuck in a call that has not returned within state_change_timeout (%v)", n.vertex.timeout)}
}

// blame makes an instance's error its operator's.
func (n *node) blame(err error) error { return n.vertex.blame(n.execution.withWaysOn(n.vertex, err)) }

// withWaysOn tells the user what to do about an earlier run's output. Other errors stay as they are.
func (e *Execution) withWaysOn(v *vertex, err error) error {
	if _, found := errors.AsType[*operator.EarlierOutputError](err); !found {
		return err
	}
	if e.recovery.Restored > 0 {
		return fmt.Errorf("%w; write somewhere else, or allow it with --drop-state %s", err, ShellWord(v.Name))
	}
	return fmt.Errorf("%w; to resume the earlier run, start in its working directory or name its state with --state; "+
		"to start over, add --fresh", err)
}

// ShellWord quotes the names of the operators that the planner adds, which have parentheses.
func ShellWord(name string) string {
	if strings.Contains(name, "(") {
		return "'" + name + "'"
	}
	return name
}
