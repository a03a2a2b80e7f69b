// Package pipefile reads a pipeline file into a graph, and finds the place in the
// file of each problem that the check reports later.
//
// The text becomes YAML nodes, those a tree of setting nodes with aliases expanded,
// and that tree the operators' configs. No step stops at the first mistake.
package pipefile

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
)

// File is a loaded pipeline file.
type File struct {
	Name  string
	Graph operator.Graph
	Dir   string // the folder that the file is in
	// Params returns the value of ${name} in an expression, as a vector of one row.
	Params func(name string) (*tuple.Vector, bool)
	// Problems were found while loading, and have their positions. A node with one has
	// a nil Operator, so that the check can go on and show all mistakes at once.
	Problems []*plan.Problem

	tree  *tree
	scope scope
}

// Load reads the pipeline file at path, with params in place of its defaults. It
// fails only if the file cannot be read or is no YAML mapping.
func Load(path string, registry operator.Registry, params map[string]string) (*File, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return loadText(path, text, registry, params)
}

func loadText(path, text string, registry operator.Registry, params map[string]string) (*File, error) {
	source, err := newSource(path, text)
	if err != nil {
		return nil, err
	}
	tree, err := newTree(source)
	if err != nil {
		return nil, err
	}
	f := &File{Dir: filepath.Dir(path), tree: tree}
	f.scope.dir, f.Params = f.Dir, f.scope.value

	var top struct {
		Name      deferred `weir:"name"`
		Params    deferred `weir:"params"`
		Operators deferred `weir:"operators"`
	}
	f.decode(tree.root, &top)
	f.declareParams(f.section(top.Params, "names to defaults"), params)
	f.Name = f.name(top.Name)
	for _, entry := range f.section(top.Operators, "names to operators").Entries {
		f.Graph.Nodes = append(f.Graph.Nodes, f.node(entry, registry))
	}
	f.gatherProblems()
	return f, nil
}

// decode reports the mistakes in node, and returns whether there were none.
func (f *File) decode(node *setting.Node, target any) bool {
	mistakes := setting.Decode(node, f.scope.text, target)
	f.tree.mistakes = append(f.tree.mistakes, mistakes...)
	return len(mistakes) == 0
}

// deferred is a setting that is decoded in a step of its own.
type deferred struct{ node *setting.Node }

func (d *deferred) DecodeSetting(node *setting.Node, _ func(*setting.Node, any) error) error {
	d.node = node
	return nil
}

func (*deferred) SettingForm() string { return "mapping" }

// section returns a mapping of the top level, or an empty node if it is left out.
func (f *File) section(d deferred, of string) *setting.Node {
	if d.node == nil {
		empty := &setting.Node{Position: f.tree.root.Position}
		f.tree.sites[empty] = f.tree.sites[f.tree.root]
		return empty
	}
	if d.node.Shape == setting.List || d.node.Shape == setting.Scalar {
		f.tree.report(d.node, fmt.Errorf("expected a mapping of %s", of))
	}
	return d.node
}

func (f *File) name(d deferred) string {
	name := strings.TrimSuffix(filepath.Base(f.tree.path), filepath.Ext(f.tree.path))
	if d.node != nil && !f.decode(d.node, &name) {
		return name
	}
	if !isFolderName(name) {
		f.tree.report(cmp.Or(d.node, f.tree.root), fmt.Errorf(
			`%.60q cannot be the pipeline's name, which is also a folder's; set name to at most %d bytes, `+
				`without any of %s, and with no dot or space at the end`, name, longestName, notInNames))
	}
	return name
}

const (
	longestName = 128
	notInNames  = `/\:*?"<>|`
)

func isFolderName(name string) bool {
	return filepath.IsLocal(name) && len(name) <= longestName && strings.TrimRight(name, ". ") == name &&
		!strings.ContainsAny(name, notInNames) && !strings.ContainsFunc(name, unicode.IsControl)
}

// gatherProblems turns the mistakes into problems, in the order of the file, and
// takes the Operator from each node that has one.
func (f *File) gatherProblems() {
	failed := map[string]bool{}
	for _, mistake := range f.tree.mistakes {
		problem := f.problemOf(mistake)
		failed[problem.Operator] = true
		if !errors.Is(mistake, errReported) {
			f.Problems = append(f.Problems, problem)
		}
	}
	slices.SortStableFunc(f.Problems, func(a, b *plan.Problem) int {
		return cmp.Or(a.Position.Line-b.Position.Line, a.Position.Column-b.Position.Column)
	})
	for i, node := range f.Graph.Nodes {
		if failed[node.Name] {
			f.Graph.Nodes[i].Operator = nil
		}
	}
}

func (f *File) problemOf(mistake *setting.Error) *plan.Problem {
	node := cmp.Or(mistake.Node, f.tree.root)
	problem := problemAt(node.Position, mistake.Err)
	at, known := f.tree.sites[node]
	if !known {
		return problem
	}
	path := at.path()
	if len(path) > 1 && path[0] == "operators" {
		problem.Operator, path = path[1], path[2:]
	}
	problem.Setting = strings.Join(path, ".")
	return problem
}
