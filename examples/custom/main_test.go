package main

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/cli"
)

// command runs the binary's command line in a folder of its own, and returns its output.
func command(t *testing.T, wantStatus int, args ...string) (stdout, stderr string) {
	t.Helper()
	t.Chdir(t.TempDir())
	var out, errs bytes.Buffer
	if status := cli.Run(registry, args, cli.Streams{In: strings.NewReader(""), Out: &out, Err: &errs}); status != wantStatus {
		t.Fatalf("%v ended with status %d:\n%s", args, status, &errs)
	}
	return out.String(), errs.String()
}

func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func pipelinePath(t *testing.T) string {
	t.Helper()
	path, err := filepath.Abs("pipeline.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	return server
}

func TestRun(t *testing.T) {
	server := listen(t)
	go func() {
		if conn, err := server.Accept(); err == nil {
			_, _ = io.WriteString(conn, "roof 3.5\r\nroof 3.75\nroof 5.5")
			_ = conn.Close()
		}
	}()
	stdout, _ := command(t, 0, "run", pipelinePath(t), "-p", "address="+server.Addr().String())
	got := slices.Sorted(strings.FieldsSeq(strings.ReplaceAll(stdout, ".0\n", "\n")))
	if want := []string{"cellar,11", "cellar,11.75", "hall,20.5", "roof,3.5", "roof,5.5", "sensor,celsius"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCheck(t *testing.T) {
	path := pipelinePath(t)
	stdout, _ := command(t, 0, "check", path)
	expectParts(t, stdout, "socket", "line", "moved", "celsius")
	_, stderr := command(t, 2, "check", path, "-p", "address=nowhere")
	expectParts(t, stderr, "pipeline.yaml:15:", "socket", "missing port")
}

func TestFunction(t *testing.T) {
	path := filepath.Join(t.TempDir(), "boiling.yaml")
	const pipeline = `operators:
  one: {type: generate, count: 1}
  boiling: {type: map, from: one, select: fahrenheit(n + 100) as f}
  out: {type: write, from: boiling, path: "-"}
`
	if err := os.WriteFile(path, []byte(pipeline), 0o600); err != nil {
		t.Fatal(err)
	}
	stdout, _ := command(t, 0, "run", path)
	expectParts(t, stdout, `{"f":212`)
}

func TestOperators(t *testing.T) {
	stdout, _ := command(t, 0, "operators")
	expectParts(t, stdout, "filter", "spool", "tcp_lines", "deadband", "Passes the rows whose value has moved")
	stdout, _ = command(t, 0, "operators", "spool")
	expectParts(t, stdout, "folder", "How often to look.", "idle_timeout")
}
