package plan

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/weirstream/weir/internal/terminal"
	"github.com/weirstream/weir/tuple"
)

const composedLater = "composed at run time"

// Text lays the explanation out for reading.
func (e Explanation) Text() string {
	var blocks []string
	for _, composite := range e.Composites {
		if composite.How != "" {
			blocks = append(blocks, composite.Name+" "+composite.How)
		}
	}
	for i, stage := range e.Stages {
		block := stage.title(i) + "\n"
		for _, step := range stage.Steps {
			block += step.text()
		}
		blocks = append(blocks, block)
	}
	var composites string
	for _, composite := range e.Composites {
		if composite.Children != nil {
			composites += fmt.Sprintf("  %s: %s, made of %s\n", composite.Name, composite.Type, strings.Join(composite.Children, ", "))
		}
	}
	if composites != "" {
		blocks = append(blocks, "composites\n"+composites)
	}
	return strings.Join(blocks, "\n")
}

func (s ExplainedStage) title(index int) string {
	return fmt.Sprintf("stage %d: %d %s (%s)", index+1, s.Partitions, english.PluralWord(s.Partitions, "partition", ""), s.Why)
}

func (s ExplainedStep) text() string {
	var exchanges string
	parts := []string{s.Type}
	for _, in := range s.Inputs {
		from := in.From
		if in.FromPort != "" {
			from += "." + in.FromPort
		}
		if in.Port != "" {
			from += " into " + in.Port
		}
		if in.isFused() {
			parts = append(parts, "fused with "+from)
		} else {
			exchanges += fmt.Sprintf("  ← %s from %s%s (%s)\n", in.Exchange, from, in.order(), terminal.Line(in.Why))
		}
	}
	return fmt.Sprintf("%s  %s: %s\n", exchanges, s.Name, terminal.Line(strings.Join(append(parts, s.details()...), ", ")))
}

func (s ExplainedStep) details() (details []string) {
	if s.Deferred {
		details = append(details, composedLater)
	}
	if s.Why != "" {
		details = append(details, "added because "+s.Why)
	}
	if s.Columns != nil {
		details = append(details, s.Columns.text())
	}
	if s.Key != nil {
		details = append(details, "sends changes with the key ("+strings.Join(quoted(s.Key), ", ")+")")
	} else if s.Changing {
		details = append(details, "sends changes")
	}
	if s.Wanted != nil {
		details = append(details, "reads only row groups that may have "+strings.Join(s.Wanted, " and "))
	}
	return details
}

func (c *ExplainedColumns) text() string {
	if len(c.Read) == 0 {
		return "gives no columns"
	}
	names := quoted(c.Read)
	if len(c.Pruned) == 0 {
		return "gives every column: " + strings.Join(names, ", ")
	}
	return fmt.Sprintf("gives %d of %d columns: %s", len(names), len(names)+len(c.Pruned), strings.Join(names, ", "))
}

func quoted(columns []string) []string {
	names := make([]string, len(columns))
	for i, name := range columns {
		names[i] = tuple.QuoteName(name)
	}
	return names
}

func (in ExplainedInput) isFused() bool { return in.Exchange == Fused.String() }

func (in ExplainedInput) order() string {
	switch {
	case !in.Ordered:
		return ""
	case in.Exchange == Balance.String():
		return ", in numbered chunks that keep arrival order"
	default:
		return ", merged back into arrival order"
	}
}
