package pipefile

import (
	"errors"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// ReadSuite parses a file of tests by the rules of a pipeline file. It returns the slips
// that it could read past, and fails for the others.
func ReadSuite(path string) (root *setting.Node, slips []*setting.Error, err error) {
	text, err := readFile(path)
	if err != nil {
		return nil, nil, err
	}
	source, err := newSource(path, text)
	if err != nil {
		return nil, nil, err
	}
	tree, err := newTree(source, fileKind{"test suite", "tests"})
	if err != nil {
		return nil, nil, err
	}
	return tree.root, tree.mistakes, nil
}

// Configure returns a copy of a registry's operator with the settings filled in.
func Configure(prototype operator.Operator, settings *setting.Node, variables setting.Variables) (operator.Operator, error) {
	config, result := copyOf(prototype)
	var errs []error
	for _, mistake := range setting.Decode(settings, variables, config.Interface()) {
		errs = append(errs, mistake)
	}
	return result.Interface().(operator.Operator), errors.Join(errs...)
}

// IsComposite reports whether a pipeline file defines op.
func IsComposite(op operator.Operator) bool {
	_, is := op.(composite)
	return is
}

// WithVariables returns a capture in which these environment variables are set, or nil if there are none.
func WithVariables(variables map[string]string) *Capture {
	if len(variables) == 0 {
		return nil
	}
	c := new(Capture)
	for name, value := range variables {
		_, _ = c.ask(variableKind, name, func(string) (string, error) { return value, nil })
	}
	return c
}
