package plan

import (
	"fmt"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// Sketch is as much as the check has found out of a graph, whatever its mistakes.
type Sketch struct {
	Problems []*Problem
	Notes    []string
	// Outputs has an entry for each operator or composite that has passed, with its streams by port.
	Outputs map[string]map[string]operator.Stream
	Sources []SketchedSource
}

// SketchedSource is a source that has passed the check.
type SketchedSource struct {
	Name        string
	Operator    operator.Operator
	Environment operator.Environment
	InQuery     bool
	// Version is another whenever its settings or their parameters are. Files are those that it reads.
	Version string
	Files   []string
}

// NewSketch checks a graph as [Build] does. It also returns the plan, or nil.
func NewSketch(name string, graph operator.Graph, settings Settings) (Sketch, *Plan) {
	p, ok := build(name, graph, settings)
	s := Sketch{Problems: p.problems, Notes: p.Notes, Outputs: map[string]map[string]operator.Stream{}}
	for _, op := range p.addressable() {
		if !op.checked {
			continue
		}
		s.Outputs[op.Name] = map[string]operator.Stream{}
		for _, port := range OutputNames(op.Definition) {
			if ports, _ := op.ports(port); len(ports) > 0 {
				s.Outputs[op.Name][port], _ = merged(ports) // the check has passed
			}
		}
		if op.IsSource() && op.exports == nil && op.Partition() == Every {
			first := op.Steps[0]
			version := fmt.Sprint(op.Definition.Type, setting.Values(op.Operator), first.params)
			s.Sources = append(s.Sources, SketchedSource{op.Name, op.Operator, op.scope.environment, op.isInQuery(), version, first.Plan.ReadsFiles})
		}
	}
	if !ok {
		return s, nil
	}
	return s, p
}
