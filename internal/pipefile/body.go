package pipefile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// body reads operators under one set of parameters: those of a file's top level, or of
// one use of a composite.
type body struct {
	*document
	root      *setting.Node // the file's top level, or the definition
	operators *setting.Node
	scope     scope
	mistakes  []*setting.Error
	inner     map[string]*body               // of the composites among its operators
	defined   map[string]operator.Definition // of its operators, also of those that have mistakes

	// In a composite:
	name       string // of the use, with those of the composites around it
	definition *definition
	outer      *body
	unused     bool // it is read only for its mistakes
}

func (b *body) report(node *setting.Node, err error) {
	b.mistakes = append(b.mistakes, &setting.Error{Node: node, Err: err})
}

// decode reports the mistakes in node, and returns whether there were none.
func (b *body) decode(node *setting.Node, target any) bool {
	mistakes := setting.Decode(node, b.scope.text, target)
	b.mistakes = append(b.mistakes, mistakes...)
	return len(mistakes) == 0
}

// deferred is a setting that is decoded in a step of its own.
type deferred struct{ node *setting.Node }

func (d *deferred) DecodeSetting(node *setting.Node, _ func(*setting.Node, any) error) error {
	d.node = node
	return nil
}

func (*deferred) SettingForm() string { return "mapping" }

// deferredText is text that is decoded once it is known what its variables stand for.
type deferredText struct{ deferred }

func (*deferredText) SettingForm() string { return "text" }

// section returns a mapping, or an empty node if it is left out.
func (b *body) section(d deferred, of string) *setting.Node {
	if d.node == nil {
		empty := &setting.Node{Position: b.root.Position}
		b.tree.sites[empty] = b.tree.sites[b.root]
		return empty
	}
	if d.node.Shape == setting.List || d.node.Shape == setting.Scalar {
		b.report(d.node, fmt.Errorf("expected a mapping of %s", of))
	}
	return d.node
}

// graph reads the operators. A node with a mistake gets no Operator.
func (b *body) graph() operator.Graph {
	graph := operator.Graph{Params: b.scope.value, Resources: b.capture.folder(b.scope.dir)}
	b.inner, b.defined = map[string]*body{}, map[string]operator.Definition{}
	for _, entry := range b.operators.Entries {
		graph.Nodes = append(graph.Nodes, b.node(entry))
	}
	failed := b.gatherProblems()
	for i, node := range graph.Nodes {
		if failed[b.qualified(node.Name)] {
			graph.Nodes[i].Operator = nil
		}
	}
	return graph
}

func (b *body) qualified(name string) string {
	if b.definition == nil {
		return name
	}
	return b.name + "/" + name
}

// gatherProblems hands the mistakes to the loader, and returns the operators that have any.
func (b *body) gatherProblems() (failed map[string]bool) {
	failed = map[string]bool{}
	for _, mistake := range b.mistakes {
		problem := b.problemOf(mistake)
		failed[problem.Operator] = true
		if !errors.Is(mistake, errReported) {
			b.problems = append(b.problems, problem)
		}
	}
	return failed
}

func (b *body) problemOf(mistake *setting.Error) *plan.Problem {
	node := cmp.Or(mistake.Node, b.root)
	problem := problemAt(node.Position, mistake.Err)
	at, known := b.tree.sites[node]
	if !known {
		return problem
	}
	path := at.path()
	if own := b.tree.sites[b.root].path(); len(path) > len(own)+1 && slices.Equal(path[:len(own)+1], append(own, "operators")) {
		problem.Operator, path = b.qualified(path[len(own)+1]), path[len(own)+2:]
	}
	problem.Setting = strings.Join(path, ".")
	return problem
}
