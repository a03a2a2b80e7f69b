package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weirstream/weir/admin"
)

// patience only keeps a broken script from hanging.
const patience = 20 * time.Second

// process is a program that a script has started, and goes on beside.
type process struct {
	*exec.Cmd
	input *os.File
	ended chan struct{}
}

type processesKey struct{}

// isolateScript gives a script its own sockets, on a path short enough for them.
func isolateScript(env *testscript.Env) error {
	folder, err := os.MkdirTemp("", "weir")
	env.Defer(func() { _ = os.RemoveAll(folder) })
	env.Setenv(admin.FolderVariable, folder)
	env.Values[processesKey{}] = map[string]process{}
	return err
}

func processes(ts *testscript.TestScript) map[string]process {
	return ts.Value(processesKey{}).(map[string]process)
}

// start is "start [-unread|-closed] NAME PROGRAM ARGS...". It sets $NAME to the process
// id. Output goes to NAME.out and NAME.err, or else to a pipe that is unread or closed.
func start(ts *testscript.TestScript, _ bool, args []string) {
	keep := func(file *os.File, err error) *os.File {
		ts.Check(err)
		ts.Defer(func() { _ = file.Close() })
		return file
	}
	pipe := func() (reader, writer *os.File) {
		reader, writer, err := os.Pipe()
		return keep(reader, err), keep(writer, err)
	}
	var mode string
	if strings.HasPrefix(args[0], "-") {
		mode, args = args[0], args[1:]
	}
	name, p := args[0], process{Cmd: exec.Command(args[1], args[2:]...), ended: make(chan struct{})}
	p.Dir, p.Env = ts.MkAbs("."), append(os.Environ(), admin.FolderVariable+"="+ts.Getenv(admin.FolderVariable))
	p.Stdin, p.input = pipe()
	p.Stdout, p.Stderr = keep(os.Create(ts.MkAbs(name+".out"))), keep(os.Create(ts.MkAbs(name+".err")))
	if mode != "" {
		var reader *os.File
		if reader, p.Stdout = pipe(); mode == "-closed" {
			ts.Check(reader.Close())
		}
	}
	ts.Check(p.Start())
	go func() {
		_ = p.Wait() // its status is in ProcessState
		close(p.ended)
	}()
	ts.Defer(func() {
		_ = p.Process.Kill() // it has ended, unless the script failed
		<-p.ended
	})
	ts.Setenv(name, strconv.Itoa(p.Process.Pid))
	processes(ts)[name] = p
}

// feed is "feed NAME [LINE]". With no line it closes the process's input.
func feed(ts *testscript.TestScript, _ bool, args []string) {
	input := processes(ts)[args[0]].input
	if len(args) == 1 {
		ts.Check(input.Close())
		return
	}
	_, err := input.WriteString(args[1] + "\n")
	ts.Check(err)
}

// sendSignal is "signal NAME TERM|KILL".
func sendSignal(ts *testscript.TestScript, _ bool, args []string) {
	signals := map[string]os.Signal{"TERM": syscall.SIGTERM, "KILL": os.Kill}
	ts.Check(processes(ts)[args[0]].Process.Signal(signals[args[1]]))
}

// ends is "ends NAME STATUS".
func ends(ts *testscript.TestScript, _ bool, args []string) {
	p := processes(ts)[args[0]]
	select {
	case <-p.ended:
	case <-time.After(patience):
		ts.Fatalf("it goes on, having said: %s", ts.ReadFile(args[0]+".err"))
	}
	if got := strconv.Itoa(p.ProcessState.ExitCode()); got != args[1] {
		ts.Fatalf("got exit status %s, want %s; it said: %s", got, args[1], ts.ReadFile(args[0]+".err"))
	}
}

// halve is "halve PATTERN". It cuts the last file that matches in half, and sets $halved to its base name.
func halve(ts *testscript.TestScript, _ bool, args []string) {
	paths, err := filepath.Glob(ts.MkAbs(args[0]))
	if err != nil || len(paths) == 0 {
		ts.Fatalf("no file matches (%v)", err)
	}
	last := paths[len(paths)-1]
	ts.Check(os.Truncate(last, int64(len(ts.ReadFile(last))/2)))
	ts.Setenv("halved", filepath.Base(last))
}

// await is "await PATTERN FILE", or "await PATTERN exec PROGRAM ARGS..." for a program's output.
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	file, program := args[1], args[2:]
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		if len(program) > 0 {
			file, _ = "stdout", ts.Exec(program[0], program[1:]...) // it may fail until the run is up
		}
		if text := ts.ReadFile(file); pattern.MatchString(text) {
			return
		} else if time.Now().After(deadline) {
			ts.Fatalf("no match in:\n%s", text)
		}
	}
}
