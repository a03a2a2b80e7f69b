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

// LibraryOf returns the user's own functions, and the built-in ones whose names no function of theirs has.
func LibraryOf(tc *operator.Typecheck) Library {
	library := slices.DeleteFunc(Standard(), func(builtIn Function) bool {
		return slices.ContainsFunc(tc.Functions, func(own operator.Function) bool { return own.FunctionName() == builtIn.Name })
	})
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
	seen := map[string]bool{}
	for _, f := range functions {
		name := f.FunctionName()
		err := expr.CheckFunctionName(name)
		if seen[name] {
			err = errors.New("another function has that name")
		}
		if seen[name] = true; err != nil {
			mistakes = append(mistakes, fmt.Errorf("function %q: %w", name, err))
		}
	}
	return mistakes
}
