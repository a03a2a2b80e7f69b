package expr_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/weirstream/weir/expr"
)

var update = flag.Bool("update", false, "rewrite the function tables in docs/expressions.md")

func TestManualListsEveryFunction(t *testing.T) {
	const path, marker = "../docs/expressions.md", "<!-- Generated from here on: go test ./expr -run Manual -update -->\n"
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(content), marker)
	want := prose + marker + functionTables()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(content) != want {
		t.Errorf("%s is out of date; run go test ./expr -run Manual -update", path)
	}
}

func functionTables() string {
	var tables strings.Builder
	group := ""
	for _, f := range expr.Functions() {
		if f.Group != group {
			group = f.Group
			fmt.Fprintf(&tables, "\n### %s\n\n| function | gives |\n|---|---|\n", group)
		}
		summary := f.Summary
		if len(f.Aliases) > 0 {
			summary += " Also `" + strings.Join(f.Aliases, "`, `") + "`."
		}
		fmt.Fprintf(&tables, "| `%s` | %s |\n", strings.Join(f.Signatures, "`<br>`"), summary)
	}
	return tables.String()
}
