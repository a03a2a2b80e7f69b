package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple/suggest"
)

// feed is what an input is connected to: an operator's output, or what feeds the
// composite around it. It is neither if the link is broken, which has been reported.
type feed struct {
	name  operator.Ref
	from  *Operator
	port  string
	ports []*OutPort
}

// connector resolves the names of one graph.
type connector struct {
	*Plan
	scope  scope
	byName map[string]*Operator
	inputs map[string][]*OutPort // of the composite around it
	names  []string
}

func newConnector(p *Plan, in scope) *connector {
	c := &connector{Plan: p, scope: in, byName: map[string]*Operator{}, inputs: map[string][]*OutPort{}}
	for port, sources := range in.inputs {
		name := in.parent.inputName(port)
		c.inputs[name], c.inputs[string(operator.InputRef(port))] = append(c.inputs[name], sources...), sources
		c.names = append(c.names, name)
	}
	return c
}

// connect resolves every link, and returns the operators, each after all that feed it.
func (c *connector) connect(graph operator.Graph) (operators []*Operator) {
	if len(graph.Nodes) == 0 && c.scope.parent == nil {
		c.report("", "", errors.New("the pipeline has no operators"))
	}
	for _, node := range graph.Nodes {
		name := node.Name
		node.Name = c.scope.qualified(name)
		if c.byName[name] != nil || c.inputs[name] != nil {
			c.report(node.Name, "", errors.New("another operator, or an input, has this name"))
			continue
		}
		if name == "" || strings.IndexFunc(name, notNameRune) >= 0 {
			c.report(node.Name, "", errors.New("an operator's name is made of letters, digits, _ and -"))
		}
		op := &Operator{Node: node, scope: c.scope}
		if op.Operator != nil && c.settings.Substitute != nil && (c.settings.InQueries || !op.isInQuery()) {
			op.Operator = c.settings.Substitute(op.Name, op.Operator)
		}
		if op.Operator != nil {
			op.Definition = operator.DefinitionOf(op.Operator)
		}
		operators, c.byName[name], c.names = append(operators, op), op, append(c.names, name)
	}
	for _, op := range operators {
		c.link(op)
	}
	return c.sort(operators)
}

// OutputsSetting is the [Problem.Setting] of a mistake in what feeds a composite's outputs.
const OutputsSetting = "outputs"

// CheckWiring finds the mistakes in a composite's graph that show without its inputs.
func CheckWiring(name string, definition operator.Definition, graph operator.Graph) []*Problem {
	parent := &Operator{Node: operator.Node{Name: name}, Definition: definition}
	c := newConnector(new(Plan), parent.inside(slices.Repeat([][]*OutPort{{nil}}, len(definition.Inputs))))
	c.connect(graph)
	for _, link := range graph.Outputs {
		c.resolve(parent, OutputsSetting, link.From)
	}
	return c.problems
}

// portNamed is -1 if there is no such port. The empty name stands for the first.
func portNamed(names []string, name string) int {
	if name == "" && len(names) > 0 {
		return 0
	}
	return slices.Index(names, name)
}

func notNameRune(r rune) bool {
	return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

func (c *connector) link(op *Operator) {
	inputs := op.Definition.Inputs
	op.feeds = make([][]feed, len(inputs))
	misdirected := false
	for _, link := range op.From {
		from, port := c.resolve(op, "from", link.From), portNamed(inputs, link.Port)
		switch {
		case op.Operator == nil:
		case len(inputs) == 0:
			c.report(op.Name, "from", fmt.Errorf("%s is a source, and takes no input", op.Definition.Type))
		case port < 0:
			c.report(op.Name, "from", suggest.Unknown("input port", link.Port, inputs))
			misdirected = true
		case op.Definition.Variadic && port == len(inputs)-1 && len(op.feeds[port]) > 0:
			op.feeds = append(op.feeds, []feed{from})
		default:
			op.feeds[port] = append(op.feeds[port], from)
		}
	}
	if last := len(inputs) - 1; op.Definition.Variadic && (last > 0 || op.Definition.Optional) && len(op.feeds[last]) == 0 {
		op.feeds = op.feeds[:last]
	}
	for port, feeds := range op.feeds {
		if len(feeds) > 0 {
			continue
		}
		op.feeds[port] = []feed{{}}
		if !misdirected {
			c.report(op.Name, "from", fmt.Errorf("nothing is connected to input %q: %w", inputs[port], c.countError(op)))
		}
	}
}

func (c *connector) countError(op *Operator) error {
	connected := map[string]bool{}
	for _, link := range op.From {
		connected[link.Port] = true
	}
	return &operator.PortCountError{Want: len(op.Definition.Inputs), Got: len(connected)}
}

func (c *connector) resolve(op *Operator, setting string, stream operator.Ref) feed {
	if ports := c.inputs[string(stream)]; ports != nil {
		return feed{name: stream, ports: ports}
	}
	name, port, _ := strings.Cut(string(stream), ".")
	from := c.byName[name]
	if from == nil {
		c.report(op.Name, setting, suggest.Unknown("operator", name, c.names))
		return feed{}
	}
	if from.Operator == nil {
		return feed{}
	}
	port, err := from.outputName(port)
	if err != nil {
		c.report(op.Name, setting, err)
		return feed{}
	}
	return feed{name: stream, from: from, port: port}
}

// sort orders the operators depth first, and reports and cuts each cycle.
func (c *connector) sort(operators []*Operator) []*Operator {
	var sorted, path []*Operator
	placed, onPath := map[*Operator]bool{nil: true}, map[*Operator]bool{}
	var visit func(op *Operator)
	visit = func(op *Operator) {
		if placed[op] {
			return
		}
		path, onPath[op] = append(path, op), true
		for _, feeds := range op.feeds {
			for i, feed := range feeds {
				if onPath[feed.from] {
					c.report(op.Name, "from", cycleError(path[slices.Index(path, feed.from):]))
					feeds[i].from = nil
				}
				visit(feeds[i].from)
			}
		}
		path, onPath[op] = path[:len(path)-1], false
		sorted, placed[op] = append(sorted, op), true
	}
	for _, op := range operators {
		visit(op)
	}
	return sorted
}

func cycleError(consumersFirst []*Operator) error {
	names := []string{consumersFirst[0].Name}
	for _, op := range slices.Backward(consumersFirst) {
		names = append(names, op.Name)
	}
	return fmt.Errorf("the operators form a cycle: %s", strings.Join(names, " → "))
}
