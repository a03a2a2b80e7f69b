package studio_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/weirstream/weir/cli"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/all"
	"github.com/weirstream/weir/tuple"
)

const asWeir = "STUDIO_TEST_AS_WEIR"

// The tests' binary is also a custom weir, with operators of its own.
func TestMain(m *testing.M) {
	if os.Getenv(asWeir) != "" {
		os.Exit(cli.Main(all.Registry().With(deal{}, caller{}, reader{})))
	}
	os.Exit(m.Run())
}

type deal struct {
	Hands int `weir:"hands" doc:"How many outputs take rows in turn."`
}

func (d deal) Define() operator.Definition {
	definition := operator.Definition{Type: "deal", Display: "Card dealer", Doc: "Deals rows out.", Inputs: operator.In()}
	for i := range max(d.Hands, 1) {
		definition.Outputs = append(definition.Outputs, fmt.Sprint("hand", i+1))
	}
	return definition
}

func (d deal) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	plan := operator.Plan{Inputs: []operator.Input{{Distribution: operator.Single}}}
	for range d.Define().Outputs {
		plan.Outputs = append(plan.Outputs, operator.PassThrough(tc.Inputs[0]))
	}
	plan.New = func(_ context.Context, c operator.Context) (operator.Instance, error) {
		dealt := -1
		return operator.Instance{Row: func(_ context.Context, _ int, row tuple.Row) error {
			dealt++
			return c.EmitRow(dealt%len(plan.Outputs), row)
		}}, nil
	}
	return plan, nil
}

// caller says that it calls out, and reader also that this leaves no trace.
type (
	caller struct{ deal }
	reader struct{ deal }
)

func (caller) Define() operator.Definition { return callingOut("caller") }
func (reader) Define() operator.Definition { return callingOut("reader") }

func (r reader) Sample() (operator.Operator, error) { return r, nil }

func callingOut(name string) operator.Definition {
	return operator.Definition{Type: name, Inputs: operator.In(), Outputs: operator.Out(), CallsOut: true}
}

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder is where a user works.
type folder struct {
	t    testing.TB
	path string
}

// newFolder takes names and contents in turn.
func newFolder(t testing.TB, files ...string) folder {
	t.Helper()
	f := folder{t, t.TempDir()}
	for i := 0; i < len(files); i += 2 {
		f.write(files[i], files[i+1])
	}
	return f
}

func (f folder) write(name, text string) {
	f.t.Helper()
	succeed(f.t, os.MkdirAll(filepath.Dir(filepath.Join(f.path, name)), 0o700))
	succeed(f.t, os.WriteFile(filepath.Join(f.path, name), []byte(text), 0o600))
}

func (f folder) read(name string) string {
	f.t.Helper()
	text, err := os.ReadFile(filepath.Join(f.path, name))
	succeed(f.t, err)
	return string(text)
}

func (f folder) want(name, text string) {
	f.t.Helper()
	if got := f.read(name); got != text {
		f.t.Errorf("%s holds\n%s\nwant\n%s", name, got, text)
	}
}

func (f folder) command(args ...string) *exec.Cmd {
	program, err := os.Executable()
	succeed(f.t, err)
	command := exec.CommandContext(f.t.Context(), program, args...)
	command.Dir, command.Env = f.path, append(os.Environ(), asWeir+"=1", "DATABASE_URL=")
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	return command
}

// weir runs a command, which must succeed, and returns its standard output.
func (f folder) weir(args ...string) string {
	f.t.Helper()
	command, complaints := f.command(args...), new(bytes.Buffer)
	command.Stderr = complaints
	output, err := command.Output()
	if err != nil {
		f.t.Fatalf("weir %s: %v\n%s%s", args, err, output, complaints)
	}
	return string(output)
}

// server is a running `weir studio`.
type server struct {
	folder
	link, url, token string
}

func (f folder) studio(args ...string) server {
	f.t.Helper()
	command := f.command(append([]string{"studio"}, args...)...)
	said, err := command.StderrPipe()
	succeed(f.t, err)
	succeed(f.t, command.Start())
	lines := bufio.NewReader(said)
	first, _ := lines.ReadString('\n')
	rest := make(chan []byte)
	go func() {
		text, _ := io.ReadAll(lines)
		rest <- text
	}()
	f.t.Cleanup(func() {
		text := <-rest
		if _ = command.Wait(); !command.ProcessState.Success() {
			f.t.Errorf("Studio ended with %v:\n%s", command.ProcessState, text)
		}
	})
	link, ok := strings.CutPrefix(strings.TrimSpace(first), "Studio is at ")
	if !ok {
		f.t.Fatalf("Studio said %q", first)
	}
	url, token, _ := strings.Cut(link, "/studio/#token=")
	return server{f, link, url, token}
}

// object is what is sent to the API.
type object = map[string]any

func (s server) request(method, path string, body object) *http.Request {
	encoded, err := json.Marshal(body)
	succeed(s.t, err)
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, bytes.NewReader(encoded))
	succeed(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	return request
}

func (s server) send(request *http.Request) (status int, answer string) {
	s.t.Helper()
	response, err := http.DefaultClient.Do(request)
	succeed(s.t, err)
	text, err := io.ReadAll(response.Body)
	succeed(s.t, err)
	succeed(s.t, response.Body.Close())
	return response.StatusCode, string(text)
}

// call makes a call that must succeed. Without a body it is a GET.
func call[Answer any](s server, what string, body object) (answer Answer) {
	s.t.Helper()
	status, text := s.send(s.request(map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == nil], "/studio/api/"+what, body))
	if status != http.StatusOK {
		s.t.Fatalf("%s: %d %s", what, status, text)
	}
	succeed(s.t, json.Unmarshal([]byte(text), &answer))
	return answer
}

func (s server) refuses(what string, body object, why string) {
	s.t.Helper()
	if status, text := s.send(s.request(http.MethodPost, "/studio/api/"+what, body)); status == http.StatusOK || !strings.Contains(text, why) {
		s.t.Errorf("%s %v: got %d %s, want a refusal with %q", what, body, status, text, why)
	}
}
