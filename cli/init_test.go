package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/weirstream/weir/cli"
	"github.com/weirstream/weir/ops/all"
)

func TestTheStarterModuleBuildsAndPassesItsTests(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "My Operators")
	if status := cli.Run(all.Registry(), []string{"init", "--go", "--checkout", "..", dir}, cli.Streams{Out: t.Output(), Err: t.Output()}); status != 0 {
		t.Fatalf("exit status %d", status)
	}
	// With Weir's own checksums, the modules that built this test are enough.
	sums, err := os.ReadFile("../go.sum")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	test := exec.CommandContext(t.Context(), "go", "test", "-mod=mod")
	test.Dir = dir
	if output, err := test.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
