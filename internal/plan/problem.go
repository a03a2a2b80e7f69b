package plan

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/terminal"
	"github.com/weirstream/weir/setting"
)

// Problem is a mistake that the check found.
type Problem struct {
	Position setting.Position // zero unless the pipeline came from a file
	Operator string           // "" for the pipeline as a whole
	Setting  string           // a path such as "window.every", "from" or ""
	Err      error
	// Excerpt is the line of SQL that has the mistake, and one with a caret.
	Excerpt string
}

// inQuery is an error at a place in some SQL.
type inQuery interface {
	error
	Excerpt() (line, column int, shown string)
}

// PlaceInQuery gives a mistake in a query its excerpt, and if no file has the query, its position there.
func (p *Problem) PlaceInQuery() {
	if mistake, ok := errors.AsType[inQuery](p.Err); ok && p.Excerpt == "" {
		line, column, shown := mistake.Excerpt()
		if p.Excerpt = shown; p.Position.Line == 0 {
			p.Position = setting.Position{File: p.Setting, Line: line, Column: column}
		}
	}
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
	return strings.TrimSuffix(terminal.Line(prefix)+p.Err.Error()+"\n"+p.Excerpt, "\n")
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
