package pipefile

import (
	"slices"
	"strings"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// Written is an operator of a file's top level, as far as it could be read.
type Written struct {
	operator.Node
	// Definition is what its settings make it, even if they have mistakes. It is zero for an unknown type.
	Definition operator.Definition
	// Settings is nil in a script. Line is 0 if it is not known.
	Settings *setting.Node
	Line     int
}

// Written returns the operators in the order of the file.
func (f *File) Written() (all []Written) {
	for _, node := range f.Nodes() {
		w := Written{Node: node, Definition: f.top.defined[node.Name]}
		if node.Operator != nil {
			w.Definition = operator.DefinitionOf(node.Operator)
		}
		if f.script == nil {
			entry := entryOf(f.top.operators, node.Name)
			w.Settings, w.Line = entry.Value, entry.Key.Position.Line
		} else if offset, ok := f.script.Locate(node.Name, "", nil); ok {
			w.Line = 1 + strings.Count(f.script.text[:min(offset, len(f.script.text))], "\n")
		}
		all = append(all, w)
	}
	return all
}

// Nodes returns those of Graph, and then the others of Unused.
func (f *File) Nodes() []operator.Node {
	nodes := slices.Clone(f.Graph.Nodes)
	for _, node := range f.Unused {
		if !slices.ContainsFunc(nodes, func(other operator.Node) bool { return other.Name == node.Name }) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
