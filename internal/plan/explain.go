package plan

import (
	"fmt"
	"strings"
)

// Explain describes the stages, and why each exchange is there.
func (p *Plan) Explain() string {
	var text strings.Builder
	for i, stage := range p.Stages {
		if stage.Steps[0].Operator.Name == RejectsName {
			continue
		}
		noun := "partitions"
		if stage.Partitions == 1 {
			noun = "partition"
		}
		fmt.Fprintf(&text, "stage %d: %d %s (%s)\n", i+1, stage.Partitions, noun, stage.Why)
		for _, step := range stage.Steps {
			step.explain(&text)
		}
	}
	return text.String()
}

func (s *Step) explain(text *strings.Builder) {
	var detail string
	for _, edge := range s.Edges() {
		if edge.Exchange == Fused {
			detail = ", fused with " + edge.From.label()
			continue
		}
		order := ""
		if edge.Merge {
			order = ", merged back into arrival order"
		}
		fmt.Fprintf(text, "  ← %s from %s%s (%s)\n", edge.Exchange, edge.From.label(), order, edge.Why)
	}
	if s.IsSource() {
		var used []int
		for column, isUsed := range s.Out[0].Used {
			if isUsed {
				used = append(used, column)
			}
		}
		detail = fmt.Sprintf(", gives %d of %d columns", len(used), len(s.Out[0].Used))
		if len(used) > 0 {
			detail += ": " + columnNames(s.Out[0].Schema, used)
		}
	}
	fmt.Fprintf(text, "  %s: %s%s\n", s.Name(), s.Operator.Definition.Type, detail)
}

// label names the port as `from` would.
func (o *OutPort) label() string {
	if len(o.Step.Out) > 0 && o == o.Step.Out[0] {
		return o.Step.Name()
	}
	return o.Step.Name() + "." + o.Name
}
