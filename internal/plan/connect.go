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

// feed is an output that an input is connected to. Its operator is nil if the link
// is broken, which has been reported.
type feed struct {
	from *Operator
	port string
}

type connector struct {
	byName   map[string]*Operator
	names    []string
	problems []*Problem
}

// connect resolves every link, and returns the operators, each after all that feed it.
func connect(graph Graph) ([]*Operator, []*Problem) {
	c := connector{byName: map[string]*Operator{}}
	if len(graph.Nodes) == 0 {
		c.report("", "", errors.New("the pipeline has no operators"))
	}
	var operators []*Operator
	for _, node := range graph.Nodes {
		if c.byName[node.Name] != nil {
			c.report(node.Name, "", errors.New("two operators have this name"))
			continue
		}
		if node.Name == "" || strings.IndexFunc(node.Name, notNameRune) >= 0 {
			c.report(node.Name, "", errors.New("an operator's name is made of letters, digits, _ and -"))
		}
		op := &Operator{Node: node}
		if node.Operator != nil {
			op.Definition = operator.DefinitionOf(node.Operator)
		}
		operators, c.byName[node.Name], c.names = append(operators, op), op, append(c.names, node.Name)
	}
	for _, op := range operators {
		c.link(op)
	}
	return c.sort(operators), c.problems
}

func notNameRune(r rune) bool {
	return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

func (c *connector) report(name, setting string, err error) {
	c.problems = append(c.problems, &Problem{Operator: name, Setting: setting, Err: err})
}

func (c *connector) link(op *Operator) {
	inputs := op.Definition.Inputs
	op.feeds = make([][]feed, len(inputs))
	misdirected := false
	for _, link := range op.From {
		from := c.resolve(op, link.Stream)
		port := 0
		if link.Input != "" {
			port = slices.Index(inputs, link.Input)
		}
		switch {
		case op.Operator == nil:
		case len(inputs) == 0:
			c.report(op.Name, "from", fmt.Errorf("%s is a source, and takes no input", op.Definition.Type))
		case port < 0:
			c.report(op.Name, "from", suggest.Unknown("input port", link.Input, inputs))
			misdirected = true
		case op.Definition.Variadic && port == len(inputs)-1 && len(op.feeds[port]) > 0:
			op.feeds = append(op.feeds, []feed{from})
		default:
			op.feeds[port] = append(op.feeds[port], from)
		}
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
		connected[link.Input] = true
	}
	return &operator.PortCountError{Want: len(op.Definition.Inputs), Got: len(connected)}
}

func (c *connector) resolve(op *Operator, stream string) feed {
	name, port, _ := strings.Cut(stream, ".")
	from := c.byName[name]
	if from == nil {
		c.report(op.Name, "from", suggest.Unknown("operator", name, c.names))
		return feed{}
	}
	if from.Operator == nil {
		return feed{}
	}
	port, err := from.outputName(port)
	if err != nil {
		c.report(op.Name, "from", err)
		return feed{}
	}
	return feed{from, port}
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
