package plan

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple/suggest"
)

// RejectsName is the name of the sink that takes the rejects which no operator does.
// No operator of a pipeline can have it.
const RejectsName = "(rejects)"

// Settings is what planning needs besides the graph.
type Settings struct {
	Parallelism int
	Environment operator.Environment
	// Remembered is what typechecks found out in an earlier run, by [Operator.Key].
	Remembered map[string]map[string]string
	// FirstEdition, if set, reports by key whether an operator's state goes back to the first release.
	FirstEdition func(key string) bool

	// The operators that the planner adds. Rejects takes the errors ports that nothing is
	// connected to. Staging holds its first input until its second, variadic, has ended.
	Rejects, Staging operator.Operator
	Sort             func(operator.Sorting) operator.Operator

	// Log nets the changes of each epoch for a sink, and Settle holds early results back until they are final.
	Log    func(operator.Log) operator.Operator
	Settle operator.Operator
	// Substitute, if set, gives the operator to plan in place of each node's, in composites too. In a query's plan it is asked only with InQueries.
	Substitute func(name string, op operator.Operator) operator.Operator
	InQueries  bool
}

// Plan is a checked pipeline, laid out for running. Only [Plan.Compose] changes it.
type Plan struct {
	Name      string
	Operators []*Operator // those that run, each after all that feed it
	Rejects   *Operator   // the one of them that takes the rejects which no other does
	Stages    []*Stage
	Notes     []string

	settings   Settings
	composites []*Operator
	deferred   []*deferred
	composing  sync.Once
	problems   []*Problem
}

// Build checks and plans a graph. If there are problems it returns them all, and no plan.
func Build(name string, graph operator.Graph, settings Settings) (*Plan, []*Problem) {
	p, ok := build(name, graph, settings)
	if !ok {
		return nil, p.problems
	}
	return p, nil
}

func build(name string, graph operator.Graph, settings Settings) (p *Plan, ok bool) {
	p = &Plan{Name: name, settings: settings}
	if _, ok := p.addGraph(graph, scope{environment: settings.Environment, partition: Every}); !ok {
		return p, false
	}
	p.Rejects = &Operator{Node: operator.Node{Name: RejectsName, Operator: settings.Rejects}, Hidden: true, IsRejects: true}
	p.Rejects.scope = scope{environment: settings.Environment, partition: Every}
	return p, p.add(p.Rejects, [][]*OutPort{openErrors(p.Operators)}) && p.finish() == nil
}

// finish runs the passes that need the whole graph, and returns every problem so far.
func (p *Plan) finish() []*Problem {
	p.prune()
	p.findWanted()
	p.findDeletes()
	p.findSequences()
	owners := map[string]string{}
	for _, step := range p.Steps() {
		for _, thing := range step.Plan.Exclusive {
			if owner, taken := owners[thing]; taken {
				p.report(step.Operator.Name, "", fmt.Errorf(
					"%s is used by %s already, and cannot be shared; connect to that operator instead", thing, owner))
			}
			owners[thing] = step.Operator.Name
		}
	}
	return p.problems
}

func (p *Plan) report(name, setting string, err error) {
	p.problems = append(p.problems, &Problem{Operator: name, Setting: setting, Err: err})
}

func (p *Plan) note(op *Operator, format string, args ...any) {
	if note := op.Name + ": " + fmt.Sprintf(format, args...); !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}

// openErrors returns the errors ports that nothing is connected to.
func openErrors(operators []*Operator) (ports []*OutPort) {
	for _, op := range operators {
		for _, step := range op.Steps {
			if len(step.Errors.Edges) == 0 {
				ports = append(ports, step.Errors)
			}
		}
	}
	return ports
}

// Steps returns every step, each after all that feed it.
func (p *Plan) Steps() []*Step {
	var steps []*Step
	for _, op := range p.Operators {
		steps = append(steps, op.Steps...)
	}
	return steps
}

// Declared returns the operators but for the rejects sink.
func (p *Plan) Declared() []*Operator {
	return slices.DeleteFunc(slices.Clone(p.Operators), func(op *Operator) bool { return op.IsRejects })
}

// Endless reports whether any source is.
func (p *Plan) Endless() bool {
	return slices.ContainsFunc(p.Operators, func(op *Operator) bool { return op.Steps[0].Plan.Source.Endless })
}

// Select returns the running operators that a name stands for: one, its namesakes in the
// other partitions of a deferred composite, or all that are inside a composite.
func (p *Plan) Select(name string) (selected []*Operator, err error) {
	for _, op := range p.Declared() {
		if op.Name == name && !op.Hidden || strings.HasPrefix(op.Name, name+"/") && p.isComposite(name) {
			selected = append(selected, op)
		}
	}
	if selected == nil {
		return nil, p.unknown(name)
	}
	return selected, nil
}

// addressable returns the operators and composites that a command or a test can name.
func (p *Plan) addressable() []*Operator {
	return slices.DeleteFunc(slices.Concat(p.Operators, p.composites), func(op *Operator) bool { return op.Hidden })
}

func (p *Plan) isComposite(name string) bool {
	return slices.ContainsFunc(p.composites, func(op *Operator) bool { return op.Name == name })
}

// Ports returns the ports that make up a stream, NAME or NAME.PORT.
func (p *Plan) Ports(stream string) (ports []*OutPort, err error) {
	name, port, _ := strings.Cut(stream, ".")
	for _, op := range p.addressable() {
		if op.Name == name {
			found, err := op.ports(port)
			if err != nil {
				return nil, err
			}
			ports = append(ports, found...)
		}
	}
	if ports == nil {
		return nil, p.unknown(name)
	}
	return ports, nil
}

func (p *Plan) unknown(name string) error {
	var names []string
	for _, op := range p.addressable() {
		names = union(names, []string{op.Name})
	}
	return suggest.Unknown("operator", name, names)
}
