package operator

import (
	"io/fs"
	"strconv"

	"github.com/weirstream/weir/tuple"
)

// Graph is operators and their connections: a pipeline, or the inside of a composite.
// Mistakes in it are reported by the check, all at once.
type Graph struct {
	Nodes []Node
	// Outputs connects a composite's output ports, which the links name, to its children.
	Outputs []Link

	// Params and Resources, if set, take the place of the [Environment]'s for these nodes.
	Params    func(name string) (*tuple.Vector, bool)
	Resources fs.FS
}

// Node is one operator of a graph.
type Node struct {
	Name string
	// Operator is nil if its settings could not be read. That was reported, and what
	// depends on the node is then passed over in silence.
	Operator Operator
	From     []Link
	Options  Options
}

// Link connects a stream to a port.
type Link struct {
	Port string // "" is the first
	From Ref
}

// Ref names a stream: NAME for an operator's first output, or NAME.PORT. Inside a
// composite it may also be the name of one of the composite's inputs.
type Ref string

// InputRef names a composite's input by number, which tells those of a variadic port apart.
func InputRef(port int) Ref { return Ref("#" + strconv.Itoa(port)) }

// Port returns another output of the same operator.
func (r Ref) Port(name string) Ref { return r + "." + Ref(name) }

// Into feeds the named input.
func (r Ref) Into(port string) Link { return Link{port, r} }

// Wiring is what [Graph.Add] takes besides the operator: a [Ref], which feeds the first
// input, a [Link], or [Options].
type Wiring interface{ apply(*Node) }

func (r Ref) apply(node *Node)     { r.Into("").apply(node) }
func (l Link) apply(node *Node)    { node.From = append(node.From, l) }
func (o Options) apply(node *Node) { node.Options = o }

// Add adds an operator, and returns its first output.
func (g *Graph) Add(name string, op Operator, wiring ...Wiring) Ref {
	node := Node{Name: name, Operator: op}
	for _, each := range wiring {
		each.apply(&node)
	}
	g.Nodes = append(g.Nodes, node)
	return Ref(name)
}

// Output connects streams to an output port of the composite; "" is its first.
func (g *Graph) Output(port string, from ...Ref) {
	for _, stream := range from {
		g.Outputs = append(g.Outputs, stream.Into(port))
	}
}

// Deferred is the inside of a composite that is composed at run time, once for each
// partition. The plan's Inputs (or Source) say how rows reach the partitions, and no row
// moves between them inside: a child's needs are assertions. No child may stage its input.
type Deferred struct {
	// Compose fills the graph of one partition. Its outputs must be as the plan declares.
	Compose func(g *Graph, index, count int) error
	// Derive has the planner compose the first partition to find the outputs, so that the
	// plan declares none. Leave it off if composing touches the machine that it runs on.
	Derive bool
}

// Defer is the plan of a deferred composite with one input and one output, which is derived.
func Defer(needs Input, compose func(g *Graph, in Ref, index, count int) Ref) Plan {
	return Plan{Inputs: []Input{needs}, Deferred: &Deferred{Derive: true, Compose: func(g *Graph, index, count int) error {
		g.Output("", compose(g, InputRef(0), index, count))
		return nil
	}}}
}
