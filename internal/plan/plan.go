package plan

import (
	"errors"
	"fmt"
	"slices"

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
	// Remembered is what typechecks found out in an earlier run, by operator.
	Remembered map[string]map[string]string
	// Rejects is the sink for the errors ports that nothing is connected to.
	Rejects operator.Operator
}

// Plan is a checked pipeline, laid out for running. It is immutable.
type Plan struct {
	Name      string
	Operators []*Operator // each after all that feed it
	Stages    []*Stage    // likewise
	Notes     []string

	settings Settings
}

// Operator is a node of the graph, typechecked.
type Operator struct {
	Node
	Definition operator.Definition
	Steps      []*Step // its phases; there is at least one

	feeds [][]feed // by input port
}

// Step is one phase of an operator.
type Step struct {
	Operator *Operator
	Phase    int
	Plan     operator.Plan
	In       []*InPort
	Out      []*OutPort // those that the plan declares
	Errors   *OutPort
	Late     *OutPort // of a source
	Stage    *Stage
}

// InPort is an input of a step.
type InPort struct {
	Step  *Step
	Index int
	operator.Stream
	Needs operator.Input
	Edges []*Edge

	Used      []bool // the columns that must arrive
	UsesMarks bool
}

// OutPort is an output of a step.
type OutPort struct {
	Step *Step
	Name string
	operator.Stream
	Origins []operator.Origin
	Edges   []*Edge

	Used   []bool // the columns that something reads
	layout layout
}

// Edge connects two ports.
type Edge struct {
	From     *OutPort
	To       *InPort
	Exchange Exchange
	// Merge has the consumer put the producers' chunks back into their order.
	Merge bool
	// Sequenced says that a merge lies here or further on in the stage, so that the
	// end of each chunk must be announced.
	Sequenced bool
	Why       string
}

// Exchange says how rows cross an edge.
type Exchange uint8

// The exchanges. All but Fused go through queues.
const (
	Fused   Exchange = iota // a direct call
	Forward                 // to the partition of the same number
	Gather                  // to the only partition
	Shuffle                 // by the hash of the consumer's keys
)

func (e Exchange) String() string { return [...]string{"fused", "forward", "gather", "shuffle"}[e] }

// Stage is a tree of steps that are fused into direct calls. Only the first has
// inputs from outside.
type Stage struct {
	Steps      []*Step
	Partitions int
	Why        string // it has that many partitions
}

// Build checks and plans a graph. If there are problems it returns them all, and no plan.
func Build(graph Graph, settings Settings) (*Plan, []*Problem) {
	p := &Plan{Name: graph.Name, settings: settings}
	var problems []*Problem
	p.Operators, problems = connect(graph)
	for _, op := range p.Operators {
		problems = append(problems, op.typecheck(settings)...)
	}
	unchecked := slices.ContainsFunc(p.Operators, func(op *Operator) bool { return op.Steps == nil })
	if len(problems) > 0 || unchecked {
		return nil, problems
	}
	if problems := append(p.addRejectsSink(), p.rivals()...); len(problems) > 0 {
		return nil, problems
	}
	p.prune()
	p.place()
	return p, nil
}

func (p *Plan) addRejectsSink() []*Problem {
	sink := &Operator{Node: Node{Name: RejectsName, Operator: p.settings.Rejects}, feeds: make([][]feed, 1)}
	sink.Definition = operator.DefinitionOf(sink.Operator)
	for _, op := range p.Operators {
		if len(op.Steps[0].Errors.Edges) == 0 {
			sink.feeds[0] = append(sink.feeds[0], feed{op, operator.ErrorsPort})
		}
	}
	p.Operators = append(p.Operators, sink)
	return sink.typecheck(p.settings)
}

// rivals finds the operators that want something which another has to itself.
func (p *Plan) rivals() (problems []*Problem) {
	owners := map[string]string{}
	for _, step := range p.Steps() {
		for _, thing := range step.Plan.Exclusive {
			if owner, taken := owners[thing]; taken {
				problems = append(problems, &Problem{Operator: step.Operator.Name, Err: fmt.Errorf(
					"%s is used by %s already, and cannot be shared; connect to that operator instead", thing, owner)})
			}
			owners[thing] = step.Operator.Name
		}
	}
	return problems
}

// Steps returns every step, each after all that feed it.
func (p *Plan) Steps() []*Step {
	var steps []*Step
	for _, op := range p.Operators {
		steps = append(steps, op.Steps...)
	}
	return steps
}

// Declared returns the operators that the pipeline itself names.
func (p *Plan) Declared() []*Operator { return p.Operators[:len(p.Operators)-1] }

// Endless reports whether any source is.
func (p *Plan) Endless() bool {
	return slices.ContainsFunc(p.Operators, func(op *Operator) bool { return op.Steps[0].Plan.Source.Endless })
}

// Find returns the operator of that name.
func (p *Plan) Find(name string) (*Operator, error) {
	var names []string
	for _, op := range p.Declared() {
		if op.Name == name {
			return op, nil
		}
		names = append(names, op.Name)
	}
	return nil, suggest.Unknown("operator", name, names)
}

// IsSource reports whether the operator has no inputs.
func (o *Operator) IsSource() bool { return len(o.Definition.Inputs) == 0 }

// IsSink reports whether the operator has no outputs of its own.
func (o *Operator) IsSink() bool { return len(o.Definition.Outputs) == 0 }

// Last returns the phase whose outputs are the operator's.
func (o *Operator) Last() *Step { return o.Steps[len(o.Steps)-1] }

// Ports returns what makes up the named output: one port, or for the errors port
// that of each phase. The empty name stands for the first output.
func (o *Operator) Ports(name string) ([]*OutPort, error) {
	name, err := o.outputName(name)
	switch {
	case err != nil:
		return nil, err
	case name == operator.ErrorsPort:
		var ports []*OutPort
		for _, step := range o.Steps {
			ports = append(ports, step.Errors)
		}
		return ports, nil
	case name == operator.LatePort && o.IsSource():
		return []*OutPort{o.Steps[0].Late}, nil
	default:
		return []*OutPort{o.Last().Out[slices.Index(o.Definition.Outputs, name)]}, nil
	}
}

func (o *Operator) outputName(name string) (string, error) {
	if name == "" && o.IsSink() {
		return "", errors.New(o.Name + " has no output")
	}
	names := append(slices.Clone(o.Definition.Outputs), operator.ErrorsPort)
	if o.IsSource() {
		names = append(names, operator.LatePort)
	}
	switch {
	case name == "":
		return names[0], nil
	case slices.Contains(names, name):
		return name, nil
	default:
		return "", fmt.Errorf("%s: %w", o.Name, suggest.Unknown("output port", name, names))
	}
}

// Name is the operator's name, with the phase if it has several.
func (s *Step) Name() string {
	if len(s.Operator.Steps) == 1 {
		return s.Operator.Name
	}
	return fmt.Sprintf("%s[%d]", s.Operator.Name, s.Phase+1)
}

// IsSource reports whether the step has no inputs.
func (s *Step) IsSource() bool { return len(s.In) == 0 }

// Ports returns every output: the declared ones, then errors, then late.
func (s *Step) Ports() []*OutPort {
	ports := append(slices.Clone(s.Out), s.Errors)
	if s.Late != nil {
		ports = append(ports, s.Late)
	}
	return ports
}

// Edges returns the edges into every input.
func (s *Step) Edges() []*Edge {
	var edges []*Edge
	for _, in := range s.In {
		edges = append(edges, in.Edges...)
	}
	return edges
}
