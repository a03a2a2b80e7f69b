package cli

import (
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/pipefile"
	"github.com/weirstream/weir/setting"
)

// markdownText keeps text within a table's cell, and from being read as markup.
var markdownText = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "\n", " ")

func markdownPage(references []pipefile.Type) string {
	var page strings.Builder
	page.WriteString("# Operators\n\n`weir operators --markdown` writes this page from the operators' definitions.\n\n")
	page.WriteString("| Type | What it does |\n|---|---|\n")
	for _, r := range references {
		fmt.Fprintf(&page, "| [`%s`](#%[1]s) | %s |\n", r.Type, markdownText.Replace(summaryOf(r)))
	}
	page.WriteString("\n## Settings of every operator\n" + markdownSettings(pipefile.CommonSettings()))
	for _, r := range references {
		page.WriteString("\n" + markdownOf(r))
	}
	return page.String()
}

func markdownOf(r pipefile.Type) string {
	inputs, outputs := portsOf(r)
	return fmt.Sprintf("## %s\n\n%s\n\nInputs: %s. Outputs: %s.\n%s",
		r.Type, markdownText.Replace(r.Doc), inputs, outputs, markdownSettings(r.Settings))
}

func markdownSettings(settings []setting.Description) string {
	if len(settings) == 0 {
		return ""
	}
	var table strings.Builder
	table.WriteString("\n| Setting | Form | Meaning |\n|---|---|---|\n")
	for _, s := range settings {
		fmt.Fprintf(&table, "| `%s` | %s | %s |\n", s.Name, markdownText.Replace(formOf(s)), markdownText.Replace(s.Doc))
	}
	return table.String()
}
