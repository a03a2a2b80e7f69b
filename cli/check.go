package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/terminal"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

func (a *app) checkCommand() *cobra.Command {
	return a.pipelineCommand("check", "Typecheck a pipeline; print its schemas, its guarantee and what state it resumes",
		func(ctx context.Context, plan checked) error {
			if err := plan.Probe(ctx); err != nil {
				return withStatus(statusUsage, err)
			}
			var blocks []string
			for _, stream := range plan.Streams() {
				blocks = append(blocks, describeStream(stream))
			}
			for _, note := range plan.Notes() {
				blocks = append(blocks, "note: "+terminal.Line(note)+"\n")
			}
			state, refusal := describeState(plan.Plan)
			blocks = append(blocks, "guarantee: "+plan.Guarantee()+"\n"+state)
			return cmp.Or(a.print(strings.Join(blocks, "\n")), withStatus(statusUsage, refusal))
		})
}

func describeStream(stream weir.StreamInfo) string {
	traits := "finite"
	if stream.Endless {
		traits = "endless"
	}
	if stream.Mode == operator.Changing {
		traits += ", changing"
	}
	if stream.Timed {
		traits += ", with event time"
	}
	width := 0
	for _, name := range stream.Schema.Names() {
		width = max(width, utf8.RuneCountInString(terminal.Line(tuple.QuoteName(name))))
	}
	lines := []string{fmt.Sprintf("%s (%s)\n", stream.Name, traits)}
	for _, field := range stream.Schema.Fields() {
		lines = append(lines, fmt.Sprintf("  %-*s  %s\n", width, terminal.Line(tuple.QuoteName(field.Name)), terminal.Line(field.Type.String())))
	}
	return strings.Join(lines, "")
}
