package agg

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
)

// FunctionName implements [operator.Function].
func (f Function) FunctionName() string { return f.Name }

// LibraryOf returns the built-in functions and the user's own.
func LibraryOf(tc *operator.Typecheck) Library {
	library := Standard()
	for _, f := range tc.Functions {
		if aggregate, ok := f.(Function); ok {
			library = append(library, aggregate)
		}
	}
	return library
}

// CheckNames returns an error for each of a user's functions, scalar or aggregate,
// whose name is taken or cannot be called.
func CheckNames(functions []operator.Function) (mistakes []error) {
	builtIn, seen := Standard().names(), map[string]bool{}
	for _, f := range functions {
		name := f.FunctionName()
		err := expr.CheckFunctionName(name)
		if slices.Contains(builtIn, name) {
			err = errors.New("a built-in aggregate has that name")
		} else if seen[name] {
			err = errors.New("another function has that name")
		}
		if seen[name] = true; err != nil {
			mistakes = append(mistakes, fmt.Errorf("function %q: %w", name, err))
		}
	}
	return mistakes
}
