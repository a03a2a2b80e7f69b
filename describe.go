package weir

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
)

// StreamInfo describes one output of an operator.
type StreamInfo struct {
	Name string // as `from` would give it
	operator.Stream
}

// Streams returns each operator's first output, and the others that are connected.
func (p *Plan) Streams() (streams []StreamInfo) {
	for _, op := range p.plan.Declared() {
		if op.Hidden {
			continue
		}
		for i, port := range op.Last().Out {
			if i == 0 {
				streams = append(streams, StreamInfo{op.Name, port.Stream})
			} else if len(port.Edges) > 0 {
				streams = append(streams, StreamInfo{op.Name + "." + port.Name, port.Stream})
			}
		}
		for _, port := range []*plan.OutPort{op.Steps[0].Late, op.Steps[0].Errors} {
			if port != nil && len(port.Edges) > 0 && port.Edges[0].To.Step.Operator.Name != plan.RejectsName {
				streams = append(streams, StreamInfo{op.Name + "." + port.Name, port.Stream})
			}
		}
	}
	return streams
}

// Notes returns what the check has to say that is no mistake.
func (p *Plan) Notes() []string { return p.plan.Notes }

// Explain describes the physical plan: stages, partitions and exchanges, each with its reason.
func (p *Plan) Explain() string { return p.plan.Explain() }
