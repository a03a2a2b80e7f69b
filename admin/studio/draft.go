package studio

import (
	"slices"
	"strings"

	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/pipefile"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/planning"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
)

// draft is a text that has been loaded and checked, mistakes and all.
type draft struct {
	*pipefile.File
	plan.Sketch
}

// load fails only if the text cannot be parsed.
func (s *Studio) load(text string) (*pipefile.File, error) {
	path, capture := s.file.path(), new(pipefile.Capture)
	capture.Provide(path, text)
	return pipefile.Load(path, s.config.Registry, s.config.Params, capture)
}

// sketch checks some of a file's operators, as `weir check` does before it asks any server about grants or state.
func (s *Studio) sketch(file *pipefile.File, nodes []operator.Node) draft {
	settings, graph := planning.Settings(1, s.environment, ops.Discard{}), file.Graph
	graph.Nodes = nodes
	sketch, built := plan.NewSketch(file.Name, graph, settings)
	if built != nil {
		sketch.Problems = planning.FileClashes(built)
	}
	for _, err := range agg.CheckNames(s.config.Registry.Functions()) {
		sketch.Problems = append(sketch.Problems, &plan.Problem{Err: err})
	}
	sketch.Problems = file.Report(sketch.Problems)
	return draft{file, sketch}
}

// upTo returns an operator and all that feed it.
func upTo(name string, all []operator.Node) []operator.Node {
	needed := map[string]bool{name: true}
	for before := 0; len(needed) > before; {
		before = len(needed)
		for _, node := range all {
			for i := 0; i < len(node.From) && needed[node.Name]; i++ {
				needed[operatorOf(string(node.From[i].From))] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(node operator.Node) bool { return !needed[node.Name] })
}

// operatorOf returns the operator of the top level that a stream or another operator belongs to.
func operatorOf(name string) string { return name[:strings.IndexAny(name+".", "./")] }
