package plan

import (
	"slices"

	"github.com/weirstream/weir/operator"
)

// StreamInfo describes one output of an operator.
type StreamInfo struct {
	Name string // as `from` would give it
	operator.Stream
}

// Streams returns each operator's first output and the others that are connected, and
// every output of a composite after those of its children.
func (p *Plan) Streams() (streams []StreamInfo) {
	for _, op := range p.written() {
		if op.isInQuery() {
			continue
		}
		for i, name := range op.shownOutputs() {
			ports, _ := op.ports(name) // it has each port that it defines
			stream, _ := merged(ports) // and the check has passed
			if i == 0 && !op.IsSink() {
				streams = append(streams, StreamInfo{op.Name, stream})
			} else if op.exports != nil || len(ports[0].Edges) > 0 {
				streams = append(streams, StreamInfo{op.Name + "." + name, stream})
			}
		}
	}
	return streams
}

// written returns the operators that the pipeline's author wrote, with the composites:
// each after all that feed it or are inside it.
func (p *Plan) written() []*Operator {
	last := map[*Operator]int{}
	extend := func(op *Operator, to int) {
		for ; op != nil; op = op.scope.parent {
			last[op] = max(last[op], to)
		}
	}
	for i, op := range p.Operators {
		extend(op, i)
	}
	for _, op := range p.composites {
		for _, ports := range op.exports {
			for _, port := range ports {
				extend(op, last[port.Step.Operator])
			}
		}
	}
	written := slices.DeleteFunc(p.addressable(), func(op *Operator) bool { return op.Why != "" || op.Partition() != Every })
	slices.SortStableFunc(written, func(a, b *Operator) int { return last[a] - last[b] })
	return written
}

// isInQuery reports whether a composite around the operator explains it, as a query does the steps of its plan.
func (o *Operator) isInQuery() bool {
	parent := o.scope.parent
	return parent != nil && (parent.composite != nil && parent.composite.Explanation != "" || parent.isInQuery())
}
