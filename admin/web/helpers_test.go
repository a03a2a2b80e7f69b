package web

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/ops"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	token       = "0123456789abcdef"
	fedPipeline = `
operators:
  in: {type: input, schema: {id: int}}
  out: {type: discard, from: in}
`
)

func start(t *testing.T, text string, config weir.Config) *weir.Job {
	t.Helper()
	path := filepath.Join(t.TempDir(), "fed.yaml")
	succeed(t, os.WriteFile(path, []byte(text), 0o600))
	pipeline, err := weir.Load(path, ops.Standard(), nil)
	succeed(t, err)
	config.Rejects = path + ".rejects"
	plan, err := pipeline.Check(config)
	succeed(t, err)
	job, err := plan.Start(t.Context())
	succeed(t, err)
	t.Cleanup(func() { <-job.Done() })
	return job
}

// site is a server on a free port of loopback, and its client.
type site struct {
	*Server
	transport *http.Transport
}

func listen(t *testing.T, config Config) site {
	t.Helper()
	config.Address = cmp.Or(config.Address, "0")
	server, err := Listen(config)
	succeed(t, err)
	t.Cleanup(func() { server.Close(context.WithoutCancel(t.Context())) })
	return site{server, &http.Transport{DisableKeepAlives: true}}
}

type reply struct {
	code   int
	header http.Header
	body   string
}

// call takes "METHOD PATH", and headers as "Name: value".
func (s site) call(t *testing.T, line string, headers ...string) reply {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL()+path, nil)
	succeed(t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := s.transport.RoundTrip(request)
	succeed(t, err)
	body, err := io.ReadAll(response.Body)
	succeed(t, cmp.Or(err, response.Body.Close()))
	return reply{response.StatusCode, response.Header, string(body)}
}

func (s site) expect(t *testing.T, want int, line string, headers ...string) reply {
	t.Helper()
	got := s.call(t, line, headers...)
	if got.code != want {
		t.Errorf("%s with %q: got %d %s, want %d", line, headers, got.code, got.body, want)
	}
	return got
}

// await waits for a phase, and checks what the probes then say.
func (s site) await(t *testing.T, phase weir.Phase, health, readiness int) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(time.Millisecond) {
		healthy, ready := s.call(t, "GET /healthz"), s.call(t, "GET /readyz")
		if want := string(phase) + "\n"; healthy.body == want && ready.body == want {
			if healthy.code != health || ready.code != readiness {
				t.Errorf("%s: got %d and %d, want %d and %d", phase, healthy.code, ready.code, health, readiness)
			}
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the phase is %s, not %s", ready.body, phase)
		}
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
