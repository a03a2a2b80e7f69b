package admin

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/ops"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// shortTempDir is like t.TempDir, whose path may be too long for a socket.
func shortTempDir(t *testing.T) string {
	folder, err := os.MkdirTemp("", "weir") //nolint:usetesting // see above
	succeed(t, err)
	t.Cleanup(func() { succeed(t, os.RemoveAll(folder)) })
	return folder
}

// isolate keeps a test's sockets apart from all others.
func isolate(t *testing.T) (folder string) {
	folder = shortTempDir(t)
	t.Setenv(FolderVariable, folder)
	return folder
}

const fedPipeline = `
operators:
  in: {type: input, schema: {id: int, unread: string}}
  big: {type: filter, from: in, where: id > 1}
  ids: {type: map, from: [big, big.else], select: id}
  out: {type: write, from: ids, path: "${here}/out.jsonl"}
`

// serve runs a pipeline behind a socket, until the test ends.
func serve(t *testing.T, name, text string) (*weir.Job, *Client) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name+".yaml")
	succeed(t, os.WriteFile(path, []byte(text), 0o600))
	pipeline, err := weir.Load(path, ops.Standard(), nil)
	succeed(t, err)
	plan, err := pipeline.Check(weir.Config{Parallelism: 2, Rejects: path + ".rejects"})
	succeed(t, err)
	socket := listen(t, name)
	job, err := plan.Start(t.Context())
	succeed(t, err)
	t.Cleanup(func() { <-job.Done() })
	socket.Serve(job)
	client, err := Find(t.Context(), name)
	succeed(t, err)
	return job, client
}

func listen(t *testing.T, name string) *Socket {
	t.Helper()
	socket, err := Listen(name)
	succeed(t, err)
	t.Cleanup(func() { socket.Close(context.WithoutCancel(t.Context())) })
	return socket
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}
