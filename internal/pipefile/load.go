// Package pipefile reads a pipeline file into a graph, and finds the place in the
// file of each problem that the check reports later.
//
// The text becomes YAML nodes, those a tree of setting nodes with aliases expanded,
// and that tree the operators' configs. No step stops at the first mistake.
package pipefile

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
)

// File is a loaded pipeline file, with those that it includes.
type File struct {
	Name string
	// Graph has a nil Operator in each node with a mistake, so that the check can go on
	// and [File.Report] can show all mistakes at once.
	Graph operator.Graph
	// Unused has a script's views that no sink reads, and those that feed them. They are checked, and not run.
	Unused []operator.Node

	top    *body   // of a script, only its registry and its parameters
	script *script // or nil
}

// Params returns the names of the file's parameters, sorted.
func (f *File) Params() []string { return slices.Sorted(maps.Keys(f.top.scope.params)) }

// fileSections is the top level of a pipeline file.
type fileSections struct {
	Name   deferredText `weir:"name" doc:"The pipeline's name; by default the file's, less its extension."`
	Params deferred     `weir:"params" doc:"Parameters and their defaults. ${NAME} stands for one, and -p NAME=VALUE sets it."`
	library
	Operators deferred `weir:"operators" doc:"The operators by name, in any order."`
}

// loader is what one load keeps across files.
type loader struct {
	capture     *Capture
	builtIn     operator.Registry
	documents   map[string]*document // by real path
	reading     []*document          // the chain of includes
	paths       []string             // of the files, in the order of reading
	definitions []*definition
	children    int // of composites, so far
	problems    []*plan.Problem
}

// Load reads the pipeline file or the .sql script at path, with params in place of its defaults. It
// fails only if the file cannot be read or parsed. Capture may be nil.
func Load(path string, registry operator.Registry, params map[string]string, capture *Capture) (*File, error) {
	text, err := capture.readFile(path)
	if err != nil {
		return nil, err
	}
	if strings.EqualFold(filepath.Ext(path), ".sql") {
		return loadScript(path, text, registry, params, capture)
	}
	return loadText(path, text, registry, params, capture)
}

func loadText(path, text string, registry operator.Registry, params map[string]string, capture *Capture) (*File, error) {
	l := &loader{capture: capture, builtIn: registry, documents: map[string]*document{}}
	top, err := l.open(path, text)
	if err != nil {
		return nil, err
	}
	var sections fileSections
	top.decode(top.root, &sections)
	top.declareTypes(sections.library)
	top.declareParams(top.section(sections.Params, "names to defaults"), params)
	top.operators = top.section(sections.Operators, "names to operators")
	f := &File{Name: top.pipelineName(sections.Name.deferred), top: top}
	f.Graph = top.graph()
	l.checkUnused()
	return f, nil
}

func (b *body) pipelineName(d deferred) string {
	name := strings.TrimSuffix(filepath.Base(b.tree.path), filepath.Ext(b.tree.path))
	if d.node != nil && !b.decode(d.node, &name) {
		return name
	}
	if !isFolderName(name) {
		b.report(cmp.Or(d.node, b.tree.root), fmt.Errorf(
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
