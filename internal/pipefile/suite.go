package pipefile

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// ReadSuite parses a file of tests by the rules of a pipeline file. It returns the mistakes
// that it could read past, and fails for the others.
func ReadSuite(path string) (root *setting.Node, mistakes []*setting.Error, err error) {
	text, err := readFile(path)
	if err != nil {
		return nil, nil, err
	}
	tree, err := parseTree(path, text, fileKind{"test suite", "tests"})
	if err != nil {
		return nil, nil, err
	}
	return tree.root, tree.mistakes, nil
}

// ReadOperator reads a mapping of an operator's type and settings, outside any graph.
func ReadOperator(registry operator.Registry, node *setting.Node, variables setting.Variables) (operator.Operator, error) {
	typed := entryOf(node, "type")
	if typed.Value == nil {
		return nil, errors.New("expected an operator's type and settings, such as {type: map, select: …}")
	}
	prototype, err := registry.Lookup(typed.Value.Text)
	if err != nil {
		return nil, &setting.Error{Node: typed.Value, Err: err}
	}
	settings := *node
	settings.Entries = slices.DeleteFunc(slices.Clone(node.Entries), func(entry setting.Entry) bool { return entry == typed })
	return configure(prototype, &settings, variables)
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
