package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirstream/weir/cli"
	"github.com/weirstream/weir/ops"
)

func TestTestStatuses(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"a/p.yaml":            "operators: {one: {type: generate, count: 1}}",
		"a/p.test.yaml":       "tests: {right: {steps: [{expect: one, rows: [{n: 0}]}]}, wrong: {steps: [{expect: one, rows: []}]}}",
		"a/.old/p.test.yaml":  "hidden",
		"b/p.test.yaml":       "tests: {idle: {steps: []}}",
		"empty/pipeline.yaml": "",
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		args   string
		status int
		says   string
	}{
		{"a --run right", 0, "1 passed, 0 failed\n"},
		{"a a/p.yaml a/p.test.yaml", 1, "1 passed, 1 failed\n"},
		{"", 2, "1 passed, 1 failed, 1 with mistakes\n"},
		{"a --run other", 2, "no tests found"},
		{"a empty", 2, "no tests found"},
		{"empty/pipeline.yaml", 2, "no tests found"},
	} {
		var output strings.Builder
		status := cli.Run(ops.Standard(), strings.Fields("test "+c.args), cli.Streams{Out: &output, Err: &output})
		if status != c.status || !strings.Contains(output.String(), c.says) {
			t.Errorf("weir test %s ended with status %d, and not %d with %q:\n%s", c.args, status, c.status, c.says, &output)
		}
	}
}
