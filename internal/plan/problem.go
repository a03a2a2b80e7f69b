package plan

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/terminal"
	"github.com/weirstream/weir/setting"
)

// Problem is a mistake that the check found.
type Problem struct {
	Position setting.Position // zero unless the pipeline came from a file
	Operator string           // "" for the pipeline as a whole
	Setting  string           // a path such as "window.every", "from" or ""
	Err      error
}

func (p *Problem) Error() string {
	var prefix string
	if p.Position.Line > 0 {
		prefix = fmt.Sprintf("%s:%d:%d: ", p.Position.File, p.Position.Line, p.Position.Column)
	}
	for _, part := range []string{p.Operator, p.Setting} {
		if part != "" {
			prefix += part + ": "
		}
	}
	return terminal.Line(prefix) + p.Err.Error()
}

func (p *Problem) Unwrap() error { return p.Err }

// CheckError is every mistake that the check found.
type CheckError struct{ Problems []*Problem }

// Join returns a [*CheckError], or nil if there are no problems.
func Join(problems ...*Problem) error {
	if len(problems) == 0 {
		return nil
	}
	return &CheckError{problems}
}

func (e *CheckError) Error() string { return fmt.Sprint(errors.Join(e.Unwrap()...)) }

func (e *CheckError) Unwrap() []error {
	errs := make([]error, len(e.Problems))
	for i, problem := range e.Problems {
		errs[i] = problem
	}
	return errs
}
