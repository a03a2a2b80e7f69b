package http_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/connector/connectortest"
)

func zipped(t *testing.T, text string) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, err := io.WriteString(writer, text)
	must(t, err)
	must(t, writer.Close())
	return buffer.String()
}

func TestBodiesAreBoundedAndWhole(t *testing.T) {
	t.Parallel()
	p, job, url := startEndpoint(t, "max_body: 1000")
	fits := `{"id":1}` + strings.Repeat(" ", 992)
	wantStatus(t, post(url, fits), http.StatusOK)
	wantStatus(t, post(url, zipped(t, fits), "Content-Encoding", "gzip"), http.StatusOK)
	wantStatus(t, post(url, fits+" "), http.StatusRequestEntityTooLarge)
	wantStatus(t, postBy(&http.Transport{}, url, io.MultiReader(strings.NewReader(fits+" "))), http.StatusRequestEntityTooLarge)
	wantStatus(t, post(url, zipped(t, fits+" "), "Content-Encoding", "gzip"), http.StatusRequestEntityTooLarge)
	whole := zipped(t, fits)
	wantStatus(t, post(url, whole[:len(whole)-4], "Content-Encoding", "gzip"), http.StatusBadRequest)
	wantStatus(t, post(url, fits, "Content-Encoding", "br"), http.StatusUnsupportedMediaType)
	stop(t, job)
	awaitOutput(t, p, `{"id":1}`, `{"id":1}`)
}

func TestWebPagesCannotPost(t *testing.T) {
	t.Parallel()
	p, job, url := startEndpoint(t, "hosts: [orders.test]")
	for _, headers := range [][]string{
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://page.test"}, {"Origin", "null"},
		{"Host", "page.test", "Origin", "http://page.test", "Sec-Fetch-Site", "same-origin"}, {"Host", "localhost.page.test"},
	} {
		wantStatus(t, post(url, `{"id":0}`, headers...), http.StatusForbidden)
	}
	response, err := http.Get(url)
	must(t, err)
	must(t, response.Body.Close())
	wantStatus(t, reply{Status: response.StatusCode}, http.StatusMethodNotAllowed)
	for _, host := range []string{"localhost:80", "[::1]:80", "Orders.test"} {
		wantStatus(t, post(url, `{"id":1}`, "Host", host), http.StatusOK)
	}
	stop(t, job)
	awaitOutput(t, p, `{"id":1}`, `{"id":1}`, `{"id":1}`)
}

func TestAnEndpointAsksForItsTokenAndACertificate(t *testing.T) {
	t.Parallel()
	files := connectortest.Certificate(t, t.TempDir())
	p, job, plain := startEndpoint(t, fmt.Sprintf("token: '${env:WEIR_HTTP_SECRET}', tls: {cert: %s, key: %s, ca: %[1]s}", files.Cert, files.Key))
	try := func(client connector.TLS, authorization string) reply {
		config, err := client.Client()
		must(t, err)
		return postBy(&http.Transport{TLSClientConfig: config}, "https"+plain[4:], strings.NewReader(`{"id":1}`), "Authorization", authorization)
	}
	for _, wrong := range []string{"", "Bearer", "Bearer wrong", "Basic " + secret} {
		wantStatus(t, try(files, wrong), http.StatusUnauthorized)
	}
	wantStatus(t, try(connector.TLS{CA: files.CA}, "Bearer "+secret), 0)
	wantStatus(t, post(plain, `{"id":1}`, "Authorization", "Bearer "+secret), 0)
	wantStatus(t, try(files, "Bearer "+secret), http.StatusOK)
	stop(t, job)
	awaitOutput(t, p, `{"id":1}`)
	wantNoSecret(t, p, job)
}

func stall(t *testing.T, url, start string) net.Conn {
	connection, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	must(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	_, err = io.WriteString(connection, start)
	must(t, err)
	return connection
}

const halfARequest = "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 65536\r\n\r\n{\"id\":2}"

func TestSlowClientsHoldUpNeitherOthersNorAStop(t *testing.T) {
	t.Parallel()
	p, job, url := startEndpoint(t, "max_body: 64KiB, max_pending: 64KiB, timeout: 1h")
	for range 50 {
		stall(t, url, halfARequest)
	}
	wantStatus(t, post(url, `{"id":1}`), http.StatusOK)
	stop(t, job)
	awaitOutput(t, p, `{"id":1}`)
}

func TestSlowClientsAreCutOff(t *testing.T) {
	t.Parallel()
	_, _, url := startEndpoint(t, "timeout: 1s")
	inHeaders, inBody := stall(t, url, "POST / HTTP/1.1\r\n"), stall(t, url, halfARequest)
	if said, _ := io.ReadAll(inBody); !strings.HasPrefix(string(said), "HTTP/1.1 408") {
		t.Errorf("got %q", said)
	}
	if said, _ := io.ReadAll(inHeaders); strings.Contains(string(said), "200") {
		t.Errorf("got %q", said)
	}
}

// check starts nothing, so it binds no address and calls no URL.
func check(p *connectortest.Pipeline) (*weir.Plan, error) {
	pipeline, err := weir.Load(filepath.Join(p.Folder, "pipeline.yaml"), registry, nil)
	if err != nil {
		return nil, err
	}
	return pipeline.Check(p.Config)
}

func TestTheCheckFindsMistakes(t *testing.T) {
	t.Parallel()
	const (
		read  = "type: http_read, schema: 'id: int', "
		poll  = "type: http_poll, schema: 'id: int', every: 1s, "
		write = "type: http_write, from: source, url: 'http://localhost', "
	)
	for settings, want := range map[string]string{
		read + "listen: '0.0.0.0:1'":                                            "needs both token and tls",
		read + "listen: '[::]:1', token: " + secret:                             "needs both token and tls",
		read + "listen: localhost":                                              "expected PORT or HOST:PORT",
		read + "listen: 'localhost:8080'":                                       "127.0.0.1:8080 is used by",
		read + "listen: 1, tls: true":                                           "needs cert and key",
		read + "listen: 1, token: ' '":                                          "it is empty",
		read + "listen: 1, max_pending: 1KB":                                    "less than max_body",
		poll + "url: 'ftp://" + secret + "'":                                    "expected a URL",
		poll + "url: '${env:WEIR_HTTP_UNSET}'":                                  "WEIR_HTTP_UNSET is not set",
		poll + "url: 'http://localhost', tls: true":                             "https://",
		poll + "url: 'http://localhost', format: csv, records: a":               "it is for json",
		poll + "url: 'http://localhost?a=1', cursor: {field: id, parameter: a}": "the URL has it already",
		write + `headers: {X: "` + secret + `\nY: 1"}`:                          "line end",
		write + "headers: {idempotency-key: a}":                                 "sets this header itself",
		write + "batch: 2, idempotency_key: id":                                 "needs batch: 1",
		write + "idempotency_key: '1'":                                          "cannot tell rows apart",
	} {
		_, err := check(connectortest.NewPipeline(t, fmt.Sprintf(
			"operators:\n  source: {%s}\n  tried: {%s}\n  sink: {type: write, from: source, path: '-'}\n", read, settings)))
		wantError(t, err, want)
	}
}

func TestTheCheckStatesTheGuarantee(t *testing.T) {
	t.Parallel()
	const poll = "type: http_poll, url: 'http://localhost', every: 1s"
	for settings, want := range map[string]string{
		"type: http_read, listen: '0.0.0.0:1', insecure: true": "at least once",
		poll: "at most once",
		poll + ", cursor: {field: id, parameter: after}": "exactly once",
	} {
		plan, err := check(intoFile(t, "schema: 'id: int', %s", settings))
		must(t, err)
		if got := plan.Guarantee(); !strings.HasPrefix(got, want) {
			t.Errorf("with %s it is %s", settings, got)
		}
	}
}
