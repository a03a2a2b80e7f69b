package plan_test

import (
	"context"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/exec/sorting"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/staging"
	"github.com/weirstream/weir/tuple"
)

// The columns of every stream, unless an operator says otherwise.
const a, b, c = 0, 1, 2

var abc = tuple.MustSchema("a: int, b: int, c: int")

// stub is an operator that is only ever planned.
type stub struct {
	inputs, outputs []string
	plan            operator.Plan
}

func (s stub) Define() operator.Definition {
	return operator.Definition{Type: "stub", Inputs: s.inputs, Outputs: s.outputs}
}

func (s stub) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	s.plan.New = func(context.Context, operator.Context) (operator.Instance, error) { return operator.Instance{}, nil }
	return s.plan, nil
}

func source(kind operator.Source, schema *tuple.Schema) stub {
	return stub{nil, operator.Out(), operator.Plan{Source: kind, Outputs: []operator.Output{{Schema: schema}}}}
}

// passing has these needs, and passes its rows on unchanged.
func passing(needs operator.Input) stub {
	return stub{operator.In(), operator.Out(), operator.Plan{
		Inputs: []operator.Input{needs}, Outputs: []operator.Output{operator.InOrder(operator.Stream{Schema: abc})},
	}}
}

func sink(needs operator.Input) stub {
	return stub{operator.In(), nil, operator.Plan{Inputs: []operator.Input{needs}}}
}

// reading is the needs of an input that reads only these columns, in any partition.
func reading(columns ...int) operator.Input {
	return operator.Input{Distribution: operator.Any, Prune: true, Reads: columns}
}

func hashed(column int) operator.Input {
	return operator.Input{Distribution: operator.ByHash, Keys: []int{column}, Prune: true}
}

// types is the operators that a script can use, by name.
type types map[string]operator.Operator

// common is those that every script can use.
var common = types{
	"source": source(operator.Source{Parallel: true}, abc),
	"pass":   passing(reading()),
	"by-a":   passing(hashed(a)),
	"by-b":   passing(hashed(b)),
	"single": passing(operator.Input{Prune: true}),
	"sink":   sink(reading()),
}

// graph reads a script, whose statements are parted by semicolons. "NAME: TYPE STREAM…" adds an
// operator, and "-> STREAM…" feeds a composite's output. PORT=STREAM names the port that is fed.
func (ts types) graph(script string) (g operator.Graph) {
	for statement := range strings.SplitSeq(script, ";") {
		switch words := strings.Fields(statement); {
		case len(words) == 0:
		case words[0] == "->":
			g.Outputs = append(g.Outputs, links(words[1:])...)
		default:
			op, known := ts[words[1]]
			if !known {
				op = common[words[1]]
			}
			g.Nodes = append(g.Nodes, operator.Node{Name: strings.TrimSuffix(words[0], ":"), Operator: op, From: links(words[2:])})
		}
	}
	return g
}

func links(words []string) (all []operator.Link) {
	for _, word := range words {
		port, stream, named := strings.Cut(word, "=")
		if !named {
			port, stream = "", word
		}
		all = append(all, operator.Ref(stream).Into(port))
	}
	return all
}

// composite is made of a script, in which "in" is its input.
func (ts types) composite(script string) stub {
	return stub{operator.In(), operator.Out(), operator.Plan{Composite: new(ts.graph(script))}}
}

// deferred is a composite that has these needs. Its partitions take the scripts in turn.
func (ts types) deferred(needs operator.Input, scripts ...string) stub {
	return stub{operator.In(), operator.Out(), operator.Plan{
		Inputs: []operator.Input{needs},
		Deferred: &operator.Deferred{Derive: true, Compose: func(g *operator.Graph, index, _ int) error {
			*g = ts.graph(scripts[index%len(scripts)])
			return nil
		}},
	}}
}

// build plans a script for two partitions.
func (ts types) build(script string) (*plan.Plan, []*plan.Problem) {
	return plan.Build("test", ts.graph(script), plan.Settings{Parallelism: 2, Rejects: ops.Discard{}, Staging: staging.Stage{}, Sort: sorting.By})
}

// compose is build, and then makes the children of deferred composites.
func (ts types) compose(script string) (*plan.Plan, error) {
	p, problems := ts.build(script)
	if p != nil {
		problems = p.Compose()
	}
	return p, plan.Join(problems...)
}

// shown returns the steps of a plan without its plumbing.
func shown(p *plan.Plan) []*plan.Step {
	return slices.DeleteFunc(p.Steps(), func(step *plan.Step) bool { return step.Operator.Hidden })
}
