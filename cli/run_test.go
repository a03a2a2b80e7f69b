package cli_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin"
)

// longRun is a process that has written its first row, and would go on for days.
type longRun struct {
	*exec.Cmd
	stdout, stderr io.ReadCloser
}

func startLongRun(t *testing.T) longRun {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix signals and pipes")
	}
	t.Chdir(t.TempDir())
	t.Setenv(admin.FolderVariable, "sockets")
	pipeline := `operators: {n: {type: generate, count: 1_000_000_000_000}, out: {type: write, from: n, path: "-"}}`
	if err := os.WriteFile("p.yaml", []byte(pipeline), 0o644); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), "weir", "run", "p.yaml")
	stdout, outErr := command.StdoutPipe()
	stderr, errErr := command.StderrPipe()
	if err := errors.Join(outErr, errErr, command.Start()); err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "{\"n\":0}\n" {
		t.Fatalf("the first row is %q (%v)", line, err)
	}
	return longRun{command, stdout, stderr}
}

func (r longRun) interrupt(t *testing.T) {
	if err := r.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
}

func (r longRun) expectEnd(t *testing.T, status int, message string) {
	said, err := io.ReadAll(r.stderr)
	if got := statusOf(r.Wait()); err != nil || got != status || !strings.Contains(string(said), message) || message == "" && len(said) > 0 {
		t.Errorf("got status %d and %q (%v), want %d and %q", got, said, err, status, message)
	}
}

func TestClosedPipeEndsTheRunQuietly(t *testing.T) {
	run := startLongRun(t)
	if err := run.stdout.Close(); err != nil {
		t.Fatal(err)
	}
	run.expectEnd(t, 0, "")
}

func TestASignalThatComesTwiceAtOnceCountsOnce(t *testing.T) {
	run := startLongRun(t)
	run.interrupt(t)
	if _, err := run.stderr.Read(make([]byte, 1)); err != nil { // it has had the first
		t.Fatal(err)
	}
	run.interrupt(t)
	if _, err := io.Copy(io.Discard, run.stdout); err != nil {
		t.Fatal(err)
	}
	run.expectEnd(t, 1, weir.ErrCutShort.Error())
}

func TestSignalStopsInOrder(t *testing.T) {
	run := startLongRun(t)
	run.interrupt(t)
	if _, err := io.Copy(io.Discard, run.stdout); err != nil {
		t.Fatal(err)
	}
	run.expectEnd(t, 1, weir.ErrCutShort.Error())
}
