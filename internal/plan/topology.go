package plan

import (
	"github.com/weirstream/weir/operator"
)

// Topology is the operators that run and the streams between them, without steps and plumbing.
type Topology struct {
	// Operators has each composite before what is inside it, and otherwise each operator after all that feed it.
	Operators []TopologyOperator `json:"operators"`
	Links     []Link             `json:"links"`
}

// TopologyOperator is an operator or a composite.
type TopologyOperator struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Parent    string `json:"parent,omitempty"` // the composite around it
	Composite bool   `json:"composite,omitempty"`
	Why       string `json:"why,omitempty"` // the planner added it

	Inputs  []TopologyPort `json:"inputs,omitempty"` // of an operator, not of a composite
	Outputs []TopologyPort `json:"outputs,omitempty"`
}

// TopologyPort is an input or an output.
type TopologyPort struct {
	Name      string   `json:"name"`
	Connected bool     `json:"connected"`
	Columns   []Column `json:"columns"`
	Changing  bool     `json:"changing,omitempty"` // its rows are inserts and deletes
}

// Column is a column of a port.
type Column struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Pruned bool   `json:"pruned,omitempty"` // nothing reads it, so it is not made
}

// Link is a stream from one operator to another. Neither is a composite.
type Link struct {
	From     string `json:"from"`
	FromPort string `json:"from_port"`
	To       string `json:"to"`
	ToPort   string `json:"to_port"`
	Changing bool   `json:"changing,omitempty"`
}

// Path is the parts of the plan that make up a [Link].
type Path struct {
	Ports []*OutPort
	Edges []*Edge
}

// Topology describes the plan, and gives the path of each link.
func (p *Plan) Topology() (t Topology, paths []Path) {
	listed, places := map[string]bool{}, map[Link]int{}
	var list func(op *Operator)
	list = func(op *Operator) {
		if op != nil && !listed[op.Name] {
			listed[op.Name] = true
			list(op.scope.parent)
			t.Operators = append(t.Operators, op.describe())
		}
	}
	for _, op := range p.Operators {
		if op.Hidden {
			continue
		}
		list(op)
		for _, in := range op.Steps[0].In {
			for _, edges := range chainsInto(in) {
				from := edges[0].From
				link := Link{from.Step.Operator.Name, from.Name, op.Name, op.inputName(in.Index), from.Weighted && in.Weighted}
				if _, seen := places[link]; !seen {
					places[link], t.Links, paths = len(paths), append(t.Links, link), append(paths, Path{})
				}
				path := &paths[places[link]]
				path.Ports, path.Edges = union(path.Ports, []*OutPort{from}), union(path.Edges, edges)
			}
		}
	}
	return t, paths
}

// chainsInto follows each edge of a port back through doors, to an operator that is shown.
func chainsInto(in *InPort) (chains [][]*Edge) {
	for _, edge := range in.Edges {
		switch from := edge.From.Step; {
		case !from.Operator.Hidden:
			chains = append(chains, []*Edge{edge})
		case !from.IsSource() && edge.From == from.Out[0]:
			for _, chain := range chainsInto(from.In[0]) {
				chains = append(chains, append(chain, edge))
			}
		}
	}
	return chains
}

func (o *Operator) describe() TopologyOperator {
	described := TopologyOperator{Name: o.Name, Type: o.Definition.Type, Composite: o.exports != nil, Why: o.Why}
	if parent := o.scope.parent; parent != nil {
		described.Parent = parent.Name
	}
	if !described.Composite {
		for _, in := range o.Steps[0].In {
			described.Inputs = append(described.Inputs, TopologyPort{o.inputName(in.Index), true, columnsOf(in.Stream, in.Used), in.Weighted})
		}
	}
	for _, name := range o.shownOutputs() {
		ports, _ := o.ports(name) // it has each port that it defines
		described.Outputs = append(described.Outputs, TopologyPort{name, len(ports[0].Edges) > 0, columnsOf(ports[0].Stream, ports[0].Used), ports[0].Weighted})
	}
	return described
}

func columnsOf(stream operator.Stream, used []bool) []Column {
	columns := make([]Column, stream.Schema.Len())
	for i, field := range stream.Schema.Fields() {
		columns[i] = Column{field.Name, field.Type.String(), !used[i]}
	}
	return columns
}
