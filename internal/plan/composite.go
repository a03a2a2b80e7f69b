package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple/suggest"
)

// maxNesting ends a composite that contains itself, and maxOperators one that multiplies.
const (
	maxNesting   = 32
	maxOperators = 10_000
)

// scope is where a graph stands: at the top, or inside a composite.
type scope struct {
	parent      *Operator
	inputs      [][]*OutPort // what feeds the parent, by port
	environment operator.Environment
	depth       int

	// Inside a deferred composite: which, and which partition of it.
	deferred  *deferred
	partition int
}

func (s scope) qualified(name string) string {
	if s.parent == nil {
		return name
	}
	return s.parent.Name + "/" + name
}

// inside returns the scope of a composite's children.
func (o *Operator) inside(inputs [][]*OutPort) scope {
	inner := o.scope
	inner.parent, inner.inputs, inner.depth = o, inputs, o.scope.depth+1
	return inner
}

// addGraph plans a graph's operators, and returns what its outputs are connected to.
func (p *Plan) addGraph(graph operator.Graph, in scope) (exports map[string][]*OutPort, ok bool) {
	if graph.Params != nil {
		in.environment.Params = graph.Params
	}
	if graph.Resources != nil {
		in.environment.Resources = graph.Resources
	}
	before := len(p.problems)
	c := newConnector(p, in)
	ok = true
	for _, op := range c.connect(graph) {
		sources, fed := p.resolveFeeds(op, op.feeds)
		ok = fed && op.Operator != nil && p.add(op, sources) && ok
	}
	if in.parent != nil {
		var fed bool
		exports, fed = p.export(c, graph.Outputs)
		ok = ok && fed
	}
	return exports, ok && len(p.problems) == before
}

// resolveFeeds fails in silence where a feed has a problem, since that was reported.
func (p *Plan) resolveFeeds(consumer *Operator, feeds [][]feed) (sources [][]*OutPort, ok bool) {
	sources = make([][]*OutPort, len(feeds))
	for port := range feeds {
		for _, feed := range feeds[port] {
			ports := feed.ports
			if feed.from != nil && feed.from.checked {
				var err error
				if ports, err = feed.from.ports(feed.port); err != nil {
					p.report(consumer.Name, "from", err)
				}
			}
			if ports == nil {
				return nil, false
			}
			sources[port] = append(sources[port], ports...)
		}
	}
	return sources, true
}

func (p *Plan) export(c *connector, links []operator.Link) (exports map[string][]*OutPort, ok bool) {
	parent := c.scope.parent
	names := parent.Definition.Outputs
	feeds := make([][]feed, len(names))
	for _, link := range links {
		if port := portNamed(names, link.Port); port >= 0 {
			feeds[port] = append(feeds[port], c.resolve(parent, OutputsSetting, link.From))
		} else {
			p.report(parent.Name, "", suggest.Unknown("output port", link.Port, names))
		}
	}
	sources, ok := p.resolveFeeds(parent, feeds)
	exports = map[string][]*OutPort{}
	for port, ports := range sources {
		if exports[names[port]] = ports; ports == nil {
			p.report(parent.Name, "", fmt.Errorf("nothing inside it is connected to its output %q", names[port]))
		} else if _, err := merged(ports); err != nil {
			p.report(parent.Name, OutputsSetting, fmt.Errorf("%s: %w", names[port], err))
		}
	}
	return exports, ok
}

// expand plans a composite's children in its place.
func (p *Plan) expand(op *Operator, planned *operator.Plan, sources [][]*OutPort) (ok bool) {
	if op.scope.depth == maxNesting {
		p.report(op.Name, "", fmt.Errorf("composites are nested more than %d deep; does one contain itself?", maxNesting))
		return false
	}
	first, known := len(p.Operators), len(p.problems)
	op.composite = planned
	if op.exports, ok = p.addGraph(*planned.Composite, op.inside(sources)); !ok {
		op.takeBlame(p.problems[known:])
		return false
	}
	for port, output := range planned.Outputs {
		if ports := op.exports[op.Definition.Outputs[port]]; output.Facts != nil && len(ports) == 1 {
			ports[0].Facts = *output.Facts
		}
	}
	for _, note := range planned.Notes {
		p.note(op, "%s", note)
	}
	op.exports[operator.ErrorsPort] = slices.DeleteFunc(openErrors(p.Operators[first:]), func(port *OutPort) bool {
		return slices.ContainsFunc(op.Definition.Outputs, func(name string) bool { return slices.Contains(op.exports[name], port) })
	})
	p.composites = append(p.composites, op)
	return true
}

// takeBlame gives a composite those of its children's problems that it claims.
func (o *Operator) takeBlame(problems []*Problem) {
	for _, problem := range problems {
		child, isChild := strings.CutPrefix(problem.Operator, o.Name+"/")
		if !isChild || o.composite.Blame == nil {
			continue
		}
		if own := o.composite.Blame(child, &operator.SettingError{Setting: problem.Setting, Err: problem.Err}); own != nil {
			problem.Operator, problem.Setting, problem.Err = o.Name, own.Setting, own.Err
		}
	}
}

// Remembered returns what the composites' typechecks are to find again, by name.
func (p *Plan) Remembered() map[string]map[string]string {
	remembered := map[string]map[string]string{}
	for _, op := range p.composites {
		if op.composite != nil && op.composite.Remember != nil {
			remembered[op.Key()] = op.composite.Remember
		}
	}
	return remembered
}

var errTooLarge = errors.New("the pipeline has more than " + fmt.Sprint(maxOperators) + " operators, counting those in composites")

// helper plans an operator that the planner puts in front of op, and returns its output.
func (p *Plan) helper(op *Operator, added *Operator, role string, sources ...[]*OutPort) []*OutPort {
	added.Name, added.scope = op.Name+"/("+role+")", op.scope
	added.Options = operator.Options{Parallelism: added.Options.Parallelism, StateChangeTimeout: op.Options.StateChangeTimeout}
	if !p.add(added, sources) {
		return nil
	}
	return added.Last().Out[:1]
}

// meetNeeds puts a stage, a sort or the like before each input of op that needs one.
func (p *Plan) meetNeeds(op *Operator, step *Step, sources [][]*OutPort) (ok bool) {
	var models [][]*OutPort
	for _, in := range step.In {
		if in.Needs.Model {
			models = append(models, sources[in.Index])
		}
	}
	for _, in := range step.In {
		port, name := in.Index, op.inputLabel(in.Index)
		if sources[port] = p.settle(op, in, sources[port]); sources[port] == nil {
			return false
		}
		if len(models) > 0 && !in.Needs.Model {
			stage := &Operator{Node: operator.Node{Operator: p.settings.Staging}, Why: "its rows wait on disk for the model"}
			if sources[port] = p.helper(op, stage, "stage "+name, slices.Concat(sources[port:port+1], models)...); sources[port] == nil {
				return false
			}
			if in.Needs.Distribution == operator.Any {
				in.Needs.Distribution = operator.Balanced
			}
		}
		if len(in.Needs.Sorted) > 0 && !arriving(sources[port], in.Needs).sorted.Meets(in.Needs.Sorted) {
			if sources[port] = p.helper(op, p.newSort(op, in), "sort "+name, sources[port]); sources[port] == nil {
				return false
			}
		}
	}
	return true
}

// newSort returns a sort whose partitions are those that the consumer needs.
func (p *Plan) newSort(consumer *Operator, in *InPort) *Operator {
	sort := &Operator{
		Node: operator.Node{Operator: p.settings.Sort(in.Needs.Sorted)},
		Why:  consumer.Name + " needs its rows in order of " + in.Needs.Sorted.Describe(in.Schema),
	}
	if in.Needs.Distribution == operator.ByHash && !in.Step.isSingle() {
		sort.arrange = &operator.Input{Distribution: operator.ByHash, Keys: in.Needs.Keys}
		sort.Rigid, sort.Options.Parallelism = true, consumer.Options.Parallelism
		p.note(consumer, "the state of the sort before it cannot be rescaled")
	}
	return sort
}
