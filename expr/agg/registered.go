package agg

import (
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
