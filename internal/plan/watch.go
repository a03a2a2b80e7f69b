package plan

import (
	"fmt"
	"strings"

	"github.com/weirstream/weir/operator"
)

// Watched returns the ports whose rows a name stands for: those of a stream, or those that
// feed a sink. NAME.INPUT picks one input of a sink.
func (p *Plan) Watched(name string) (ports []*OutPort, err error) {
	sink, input, _ := strings.Cut(name, ".")
	for _, op := range p.addressable() {
		if port := portNamed(op.Definition.Inputs, input); op.Name == sink && op.IsSink() && port >= 0 {
			sources, _ := p.resolveFeeds(op, op.feeds)
			ports = append(ports, sources[port]...)
		}
	}
	if ports == nil {
		return p.Ports(name)
	}
	return ports, nil
}

// Watch adds a hidden sink to a composed plan. The ports keep their other consumers, the
// rejects sink too.
func (p *Plan) Watch(ports []*OutPort, sink operator.Operator) []*Problem {
	declared := len(p.Declared())
	rejects := p.Operators[declared]
	watcher := &Operator{Node: operator.Node{Name: fmt.Sprintf("(watcher %d)", declared), Operator: sink}, Hidden: true, scope: rejects.scope}
	p.Operators = p.Operators[:declared]
	added := p.add(watcher, [][]*OutPort{ports})
	if p.Operators = append(p.Operators, rejects); !added {
		return p.problems
	}
	return p.finish()
}
