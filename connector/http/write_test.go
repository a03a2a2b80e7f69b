package http_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/connector/connectortest"
)

func intoWebhook(t *testing.T, url, settings string) *connectortest.Pipeline {
	return connectortest.NewPipeline(t, fmt.Sprintf(
		"operators:\n  source: {type: input, schema: 'id: string'}\n  sink: {type: http_write, from: source, url: '%s', %s}\n", url, settings))
}

func awaitWritten(t *testing.T, job *weir.Job, rows int64) {
	t.Helper()
	await(t, "the sink", func() bool { return statusOf(job, "sink").RowsIn == rows })
}

func TestChangingRowsGainAColumn(t *testing.T) {
	t.Parallel()
	hook := startServer(t, func(http.ResponseWriter, call, int) {})
	into := func(settings string) *connectortest.Pipeline {
		return connectortest.NewPipeline(t, fmt.Sprintf("operators:\n  source: {type: input, schema: 'id: string, v: int', changes: {upsert: [id]}}\n"+
			"  sink: {type: http_write, from: source, url: '%s', %s}\n", hook.URL, settings))
	}
	job := into("columns: [v]").Start()
	send(t, job, `{"id":"a","v":1}`)
	hook.awaitCalls(t, 1)
	send(t, job, `{"id":"a","v":2}`)
	var bodies string
	for _, call := range hook.awaitCalls(t, 3) {
		bodies += call.body
	}
	if stop(t, job); bodies != `{"_change":"insert","v":1}{"_change":"delete","v":1}{"_change":"insert","v":2}` {
		t.Errorf("got %s", bodies)
	}
	_, err := into("idempotency_key: id").TryStart()
	wantError(t, err, "leave it out")
}

func TestRetriesKeepTheKeyAndEqualRowsDoNotShareOne(t *testing.T) {
	t.Parallel()
	var refusedAt, retriedAt atomic.Pointer[time.Time]
	hook := startServer(t, func(w http.ResponseWriter, _ call, number int) {
		switch number {
		case 0:
			panic(http.ErrAbortHandler)
		case 1:
			w.WriteHeader(http.StatusRequestTimeout)
		case 2:
			w.WriteHeader(http.StatusInternalServerError)
		case 3:
			refusedAt.Store(new(time.Now()))
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case 4:
			retriedAt.Store(new(time.Now()))
		}
	})
	p := intoWebhook(t, hook.URL, "")
	p.Config.State = nil
	job := p.Start()
	send(t, job, `{"id":"a"}`)
	hook.awaitCalls(t, 4)
	send(t, job, `{"id":"a"}`)
	awaitWritten(t, job, 2)
	calls := hook.calls()
	for i, c := range calls {
		if c.body != `{"id":"a"}` || c.Header.Get("Content-Type") != "application/json" || (c.key == calls[0].key) != (i < 5) {
			t.Errorf("request %d has the key %s and the body %s", i, c.key, c.body)
		}
	}
	if waited := retriedAt.Load().Sub(*refusedAt.Load()); len(calls) != 6 || waited < time.Second {
		t.Errorf("%d requests, and a wait of %v", len(calls), waited)
	}
}

func TestCommandsAnswerAndKeepTheKeyWhileTheServerHangs(t *testing.T) {
	t.Parallel()
	hook := startServer(t, func(_ http.ResponseWriter, c call, number int) {
		if number < 2 {
			<-c.Context().Done()
		}
	})
	p := intoWebhook(t, hook.URL, "timeout: 1h")
	job := p.Start()
	send(t, job, `{"id":"a"}`)
	hook.awaitCalls(t, 1)
	must(t, job.Suspend(t.Context(), "sink"))
	must(t, job.Resume(t.Context(), "sink"))
	must(t, job.Restart(t.Context(), "sink", weir.RestartOptions{}))
	hook.awaitCalls(t, 2)
	stop(t, job)
	p.Start()
	if calls := hook.awaitCalls(t, 3); calls[1].key != calls[0].key || calls[2].key != calls[0].key {
		t.Errorf("the keys are %s, %s and %s", calls[0].key, calls[1].key, calls[2].key)
	}
}

func TestADroppedRowDoesNotPassItsRequestOn(t *testing.T) {
	t.Parallel()
	hook := startServer(t, func(_ http.ResponseWriter, c call, number int) {
		if number == 0 {
			<-c.Context().Done()
		}
	})
	job := intoWebhook(t, hook.URL, "on_suspend: drop, timeout: 1h").Start()
	send(t, job, `{"id":"a"}`)
	hook.awaitCalls(t, 1)
	must(t, job.Suspend(t.Context(), "sink"))
	await(t, "the drop", func() bool { return statusOf(job, "sink").Dropped == 1 })
	must(t, job.Resume(t.Context(), "sink"))
	send(t, job, `{"id":"b"}`)
	if calls := hook.awaitCalls(t, 2); calls[1].body != `{"id":"b"}` || calls[1].key == calls[0].key {
		t.Errorf("then came %s", calls[1].body)
	}
}

func TestARefusedBatchLosesOnlyItsBadRows(t *testing.T) {
	t.Parallel()
	hook := startServer(t, func(w http.ResponseWriter, c call, _ int) {
		if strings.Contains(c.body, "bad") {
			http.Error(w, "no good, "+c.Header.Get("Authorization")[7:], http.StatusUnprocessableEntity)
		}
	})
	p := intoWebhook(t, hook.URL, "batch: 8, format: lines, headers: {Authorization: Bearer "+secret+"}")
	job := p.Start()
	send(t, job, `{"id":"`+strings.ReplaceAll("1 2 bad 3 4 5 6 bad 7 8", " ", "\"}\n{\"id\":\"")+`"}`)
	awaitWritten(t, job, 10)
	stop(t, job)
	var taken []string
	for _, c := range hook.calls() {
		if !strings.Contains(c.body, "bad") {
			taken = append(taken, strings.Fields(c.body)...)
		}
	}
	rejects := p.Lines("rejects.jsonl")
	if strings.Join(taken, "") != "12345678" || len(rejects) != 2 || !strings.Contains(rejects[0], "422") || !strings.Contains(rejects[0], "no good") {
		t.Errorf("it delivered %q and rejected %q", taken, rejects)
	}
	wantNoSecret(t, p, job)
}

func TestKeysFromRowsStayDistinctInAHeader(t *testing.T) {
	t.Parallel()
	hook := startServer(t, func(http.ResponseWriter, call, int) {})
	p := intoWebhook(t, hook.URL, "idempotency_key: id, method: PUT")
	job := p.Start()
	for _, id := range []string{`"a"`, `"a "`, `null`, `"a%20"`, `""`, `"a\r\nX: 1"`, `"` + strings.Repeat("a", 300) + `"`} {
		send(t, job, `{"id":`+id+`}`)
	}
	awaitWritten(t, job, 7)
	stop(t, job)
	var keys []string
	for _, c := range hook.calls() {
		keys = append(keys, fmt.Sprintf("%s %.13s", c.Method, strings.SplitAfter(c.key, "/")[0]))
	}
	if !slices.Equal(keys, []string{"PUT a", "PUT a%20", "PUT a%2520", "PUT a%0D%0AX:%201", "PUT sha256/"}) || len(p.Lines("rejects.jsonl")) != 2 {
		t.Errorf("the keys are %q, and the rejects %q", keys, p.Lines("rejects.jsonl"))
	}
}

func TestWhatNoRowCausesFailsTheRun(t *testing.T) {
	t.Parallel()
	other := startServer(t, func(http.ResponseWriter, call, int) {})
	for _, c := range []struct {
		status         int
		location, want string
	}{
		{401, "", "401 Unauthorized"}, {403, "", "403 Forbidden"}, {404, "", "404 Not Found"}, {402, "", "402 Payment Required"},
		{406, "", "406"}, {411, "", "411"}, {412, "", "412"}, {414, "", "414"}, {426, "", "426"}, {428, "", "428"}, {431, "", "431"},
		{451, "", "451"}, {498, "", "498"}, {501, "", "501 Not Implemented"}, {500, "", "see retry_for"},
		{302, "/next", "turn the POST into a GET"}, {307, other.URL + "/" + secret, "another server"}, {308, "/again", "one too many"},
	} {
		hook := startServer(t, func(w http.ResponseWriter, _ call, _ int) {
			w.Header().Set("Location", c.location)
			http.Error(w, secret, c.status)
		})
		p := intoWebhook(t, hook.URL+"/"+secret, "retry_for: 1ms, headers: {X-Key: '${env:WEIR_HTTP_SECRET}'}")
		job := p.Start()
		send(t, job, `{"id":"a"}`)
		wantError(t, awaitEnd(t, job), c.want)
		wantNoSecret(t, p, job)
		if len(other.calls()) > 0 || slices.ContainsFunc(hook.calls(), func(c call) bool { return c.Method != http.MethodPost }) {
			t.Errorf("the %d was followed", c.status)
		}
	}
}

func TestAWebhookOverTLSWithAPasswordAndARedirect(t *testing.T) {
	t.Parallel()
	files := connectortest.Certificate(t, t.TempDir())
	hook := newServer(t, func(w http.ResponseWriter, c call, _ int) {
		if _, password, _ := c.BasicAuth(); password != secret {
			w.WriteHeader(http.StatusUnauthorized)
		} else if c.URL.Path != "/moved" {
			http.Redirect(w, c.Request, "/moved", http.StatusPermanentRedirect)
		}
	})
	var err error
	hook.TLS, err = files.Server()
	must(t, err)
	hook.EnableHTTP2 = true
	hook.StartTLS()
	url := strings.Replace(hook.URL, "//", "//me:${env:WEIR_HTTP_SECRET}@", 1)

	job := intoWebhook(t, url, "").Start()
	send(t, job, `{"id":"a"}`)
	wantError(t, job.Wait(), "certificate")

	p := intoWebhook(t, url, fmt.Sprintf("tls: {cert: %s, key: %s, ca: %[1]s}", files.Cert, files.Key))
	job = p.Start()
	send(t, job, `{"id":"a"}`)
	awaitWritten(t, job, 1)
	stop(t, job)
	if calls := hook.calls(); len(calls) != 2 || calls[1].body != `{"id":"a"}` || calls[1].key != calls[0].key {
		t.Errorf("the requests were %+v", calls)
	}
	wantNoSecret(t, p, job)
}
