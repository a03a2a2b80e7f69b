package admin

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator"
)

func TestCommandsChangeState(t *testing.T) {
	isolate(t)
	_, client := serve(t, "p", fedPipeline)
	ctx := t.Context()
	expect := func(err error, want string) {
		t.Helper()
		succeed(t, err)
		status, err := client.Status(ctx)
		succeed(t, err)
		var states []string
		for _, op := range status.Operators {
			states = append(states, string(op.State))
		}
		if got := strings.Join(states, " "); got != want {
			t.Errorf("the states are %q, want %q", got, want)
		}
	}
	expect(client.Suspend(ctx, "big"), "started suspended started started")
	expect(client.Suspend(ctx, weir.Whole), "suspended suspended suspended suspended")
	expect(client.Resume(ctx, weir.Whole), "started started started started")
	expect(client.Shutdown(ctx, "big"), "started shutdown started started")
	failWith(t, client.Resume(ctx, "big"), "big is shut down")
	failWith(t, client.Suspend(ctx, "bgi"), `did you mean "big"`)
	failWith(t, client.Suspend(ctx, "a/b&c"), `"a/b&c"`)
	failWith(t, client.Restart(ctx, "big", weir.RestartOptions{Set: map[string]string{"where": "nope"}}), "nope")
	expect(client.Restart(ctx, "big", weir.RestartOptions{}), "started started started started")
}

func TestTapShowsEachRowAtOnceWithoutPrunedColumns(t *testing.T) {
	isolate(t)
	job, client := serve(t, "p", fedPipeline)
	tap, err := client.Tap(t.Context(), "big.else", 0)
	succeed(t, err)
	lines := bufio.NewReader(tap)
	succeed(t, client.Send(t.Context(), "in", operator.Delivery{Records: []byte(`{"id":2}` + "\n" + `{"id":1,"unread":"x"}`)}))
	if line, err := lines.ReadString('\n'); line != `{"id":1}`+"\n" {
		t.Errorf("got %q (%v)", line, err)
	}
	succeed(t, client.Send(t.Context(), "in", operator.Delivery{End: true}))
	if rest, err := io.ReadAll(lines); len(rest) > 0 || err != nil {
		t.Errorf("got %q (%v), want a clean end", rest, err)
	}
	succeed(t, errors.Join(tap.Close(), job.Wait()))
}

func TestTapShowsInsertsAndDeletes(t *testing.T) {
	isolate(t)
	job, client := serve(t, "p", `operators:
  in: {type: input, schema: "id: int, v: string", changes: {upsert: [id]}}
  out: {type: write, from: in, path: "${here}/out.jsonl"}
`)
	tap, err := client.Tap(t.Context(), "in", 0)
	succeed(t, err)
	succeed(t, client.Send(t.Context(), "in", operator.Delivery{Records: []byte(`{"id":1,"v":"a"}` + "\n" + `{"id":1,"v":"b"}`), End: true}))
	const want = `{"_change":"insert","id":1,"v":"a"}
{"_change":"delete","id":1,"v":"a"}
{"_change":"insert","id":1,"v":"b"}
`
	if got, err := io.ReadAll(tap); string(got) != want || err != nil {
		t.Errorf("got %q (%v)", got, err)
	}
	succeed(t, errors.Join(tap.Close(), job.Wait()))
}

func TestTapThatNobodyReadsHoldsNothingUp(t *testing.T) {
	isolate(t)
	job, client := serve(t, "p", `
operators:
  n: {type: generate, count: 5_000_000, start: manual}
  wide: {type: map, from: n, select: "repeat('x', 100) as text"}
  none: {type: filter, from: wide, where: text = ''}
  out: {type: write, from: none, path: "${here}/out.jsonl"}
`)
	unread, err := client.Tap(t.Context(), "wide", 0)
	succeed(t, err)
	limited, err := client.Tap(t.Context(), "n", 3)
	succeed(t, err)
	succeed(t, client.Resume(t.Context(), "n"))
	if rows, err := io.ReadAll(limited); strings.Count(string(rows), "\n") != 3 || err != nil {
		t.Errorf("got %q (%v), want three rows", rows, err)
	}
	succeed(t, errors.Join(job.Wait(), unread.Close(), limited.Close()))
}

func TestStopSaysHowTheJobEnded(t *testing.T) {
	for failure, source := range map[string]string{
		"":                       "{type: input, schema: {n: int}}",
		weir.ErrCutShort.Error(): "{type: generate, count: 1_000_000, rate: 10}",
	} {
		isolate(t)
		_, client := serve(t, "p", `operators: {in: `+source+`, out: {type: write, from: in, path: "${here}/out.jsonl"}}`)
		outcome, err := client.Stop(t.Context())
		if err != nil || outcome.Failure != failure || outcome.Status.Name != "p" {
			t.Errorf("got %+v (%v), want the failure %q", outcome, err, failure)
		}
		_, err = Find(t.Context(), "p")
		failWith(t, err, "none is running")
		if err := client.Resume(t.Context(), weir.Whole); !errors.Is(err, weir.ErrEnded) {
			t.Errorf("a later command gave %v", err)
		}
	}
}

func TestHandlerRefusesBadCalls(t *testing.T) {
	isolate(t)
	job, _ := serve(t, "p", fedPipeline)
	expect := func(code int, method, target, body string) {
		t.Helper()
		answer := httptest.NewRecorder()
		NewHandler(job).ServeHTTP(answer, httptest.NewRequest(method, target, strings.NewReader(body)))
		if answer.Code != code {
			t.Errorf("%s %s: got %d %s, want %d", method, target, answer.Code, answer.Body, code)
		}
	}
	expect(http.StatusMethodNotAllowed, "GET", "/v1/stop", "")
	expect(http.StatusBadRequest, "POST", "/v1/restart?operator=big", `{"rest": true}`)
	expect(http.StatusBadRequest, "GET", "/v1/tap?stream=big&limit=-1", "")
	expect(http.StatusBadRequest, "POST", "/v1/send?operator=in", strings.Repeat("\n", maxBodySize+1))
	expect(http.StatusConflict, "GET", "/v1/tap?stream=big.nope", "")
	expect(http.StatusConflict, "POST", "/v1/send?operator=big", "{}")
	expect(http.StatusOK, "POST", "/v1/stop", "")
	expect(http.StatusGone, "POST", "/v1/suspend", "")
}
