package plan

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Mermaid draws the explanation as a flowchart: a box for each stage, thin arrows for
// direct calls and thick ones for exchanges.
func (e Explanation) Mermaid() string {
	var chart strings.Builder
	chart.WriteString("flowchart TD\n")
	ids := map[string]int{}
	for i, stage := range e.Stages {
		fmt.Fprintf(&chart, "  subgraph stage%d [%s]\n", i+1, mermaidLabel(stage.title(i)))
		for _, step := range stage.Steps {
			ids[step.Name] = len(ids) + 1
			fmt.Fprintf(&chart, "    step%d[%s]\n", len(ids), mermaidLabel(append([]string{step.Name + ": " + step.Type}, step.details()...)...))
		}
		chart.WriteString("  end\n")
	}
	for _, stage := range e.Stages {
		for _, step := range stage.Steps {
			for _, in := range step.Inputs {
				fmt.Fprintf(&chart, "  step%d %s step%d\n", ids[in.From], in.arrow(), ids[step.Name])
			}
		}
	}
	return chart.String()
}

func (in ExplainedInput) arrow() string {
	arrow, lines := "-->", []string(nil)
	if in.FromPort != "" {
		lines = append(lines, "from "+in.FromPort)
	}
	if in.Port != "" {
		lines = append(lines, "into "+in.Port)
	}
	if !in.isFused() {
		arrow, lines = "==>", slices.Concat([]string{in.Exchange + in.order(), in.Why}, lines)
	}
	if lines == nil {
		return arrow
	}
	return arrow + "|" + mermaidLabel(lines...) + "|"
}

// mermaidLabel quotes lines of text. It writes as an entity whatever Mermaid, Markdown or
// HTML could read as markup.
func mermaidLabel(lines ...string) string {
	escaped := make([]string, len(lines))
	for i, line := range lines {
		var text strings.Builder
		for _, r := range line {
			if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ,/()", r) {
				text.WriteRune(r)
			} else {
				fmt.Fprintf(&text, "#%d;", r)
			}
		}
		// A colon is markup only before a word, as in an icon's fa:fa-user.
		escaped[i] = strings.ReplaceAll(text.String(), "#58; ", ": ")
	}
	return `"` + strings.Join(escaped, "<br>") + `"`
}
