package console_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin/console"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/setting"
)

func request(t *testing.T, job *weir.Job, target string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	console.New(job).ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil))
	return response
}

func fetch[T any](t *testing.T, job *weir.Job, target string) (body T) {
	t.Helper()
	response := request(t, job, target)
	if response.Code != http.StatusOK {
		t.Fatalf("%s: %d %s", target, response.Code, response.Body)
	}
	succeed(t, json.Unmarshal(response.Body.Bytes(), &body))
	return body
}

type place struct {
	Name                string
	Open                bool
	X, Y, Width, Height float64
}

func (p place) overlaps(q place) bool {
	return p.X < q.X+q.Width && q.X < p.X+p.Width && p.Y < q.Y+q.Height && q.Y < p.Y+p.Height
}

func TestOnlyAFrameAndItsChildrenOverlap(t *testing.T) {
	job := start(t, load(t, large), "")
	composites := []string{"antwerp", "bergen", "cork", "gdansk", "readings", "alarms"}
	for set := range 1 << len(composites) {
		target, want := fmt.Sprint("/console/layout?shape=", set%3), 20
		for i, name := range composites {
			if set>>i&1 == 1 {
				target, want = target+"&open="+name, want+[]int{6, 6, 6, 6, 1, 1}[i]
			}
		}
		boxes := fetch[struct{ Boxes []place }](t, job, target).Boxes
		if len(boxes) != want {
			t.Fatalf("%s has %d boxes, want %d", target, len(boxes), want)
		}
		for i, outer := range boxes {
			for _, inner := range boxes[i+1:] {
				if outer.overlaps(inner) != strings.HasPrefix(inner.Name, outer.Name+"/") {
					t.Fatalf("%s: %+v and %+v are misplaced", target, outer, inner)
				}
			}
		}
	}
}

func TestEachPortHasItsOwnCount(t *testing.T) {
	job := start(t, loadText(t, `
operators:
  numbers: {type: generate, count: 1000}
  few: {type: filter, from: numbers, where: n < 10}
  kept: {type: discard, from: few}
  rest: {type: discard, from: few.else}
`), "")
	succeed(t, job.Wait())
	expectFlows(t, job, "numbers.out>few 1000", "few.out>kept 10", "few.else>rest 990")
}

func expectFlows(t *testing.T, job *weir.Job, want ...string) {
	t.Helper()
	figures := fetch[struct {
		Flows []weir.Flow
		Ended bool
	}](t, job, "/console/figures?wait")
	var got []string
	for i, link := range fetch[weir.Topology](t, job, "/console/topology").Links {
		got = append(got, fmt.Sprintf("%s.%s>%s %d", link.From, link.FromPort, link.To, figures.Flows[i].Rows))
	}
	if slices.Sort(got); !figures.Ended || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q, ended %t; want %q", got, figures.Ended, want)
	}
}

// sharded is a deferred composite.
type sharded struct{}

func (sharded) Define() operator.Definition {
	return operator.Definition{Type: "sharded", Inputs: []string{"in"}, Outputs: []string{"out"}}
}

func (sharded) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	return operator.Defer(operator.Input{Distribution: operator.ByHash, Keys: []int{0}}, func(g *operator.Graph, in operator.Ref, _, _ int) operator.Ref {
		return g.Add("few", ops.Filter{Where: "n < 10"}, in)
	}), nil
}

func TestADeferredCompositeShowsNoPlumbing(t *testing.T) {
	pipeline := loadText(t, "operators: {numbers: {type: generate, count: 1000}}")
	pipeline.Add("out", ops.Discard{}, pipeline.Add("shards", sharded{}, weir.Stream("numbers")))
	job := start(t, pipeline, "")
	succeed(t, job.Wait())
	expectFlows(t, job, "numbers.out>shards/few 1000", "shards/few.out>out 10")
	if boxes := fetch[struct{ Boxes []place }](t, job, "/console/layout?open=shards").Boxes; len(boxes) != 4 {
		t.Errorf("got %+v, want three operators and a frame", boxes)
	}
}

type details struct {
	Settings []weir.Setting
	Rejects  []weir.Rejection
}

func TestOnlyTheLatestRejectsAreKeptAndCutShort(t *testing.T) {
	job := start(t, loadText(t, `
operators:
  numbers: {type: generate, count: 50}
  long: {type: map, from: numbers, select: "n || ' ' || repeat('é', 5000) as text"}
  bad: {type: map, from: long, select: cast(text as int) as n, parallelism: 1}
  out: {type: discard, from: bad}
`), "")
	succeed(t, job.Wait())
	rejects := fetch[details](t, job, "/console/operator?name=bad").Rejects
	if len(rejects) != 20 {
		t.Fatalf("got %d rejects, want 20", len(rejects))
	}
	for i, reject := range rejects {
		if !strings.HasPrefix(reject.Data, fmt.Sprintf(`{"text":"%d é`, 49-i)) || !strings.HasSuffix(reject.Data, "é…") || len(reject.Data) > 2100 {
			t.Errorf("reject %d has %d bytes: %.30s", i, len(reject.Data), reject.Data)
		}
	}
}

// login is a sink with a secret.
type login struct {
	ops.Discard
	Password setting.Secret `weir:"password"`
}

func TestSettingsFollowARestartAndHideSecrets(t *testing.T) {
	pipeline := loadText(t, nested)
	pipeline.Add("login", login{Password: setting.SecretOf("hunter2")}, weir.Stream("numbers"))
	job := start(t, pipeline, "")
	succeed(t, job.Restart(t.Context(), "inner/even", weir.RestartOptions{Set: map[string]string{"where": "n > 7"}}))
	for name, want := range map[string]weir.Setting{"inner/even": {Name: "where", Text: "n > 7"}, "login": {Name: "password", Text: "***"}} {
		if got := fetch[details](t, job, "/console/operator?name="+name).Settings; !slices.Equal(got, []weir.Setting{want}) {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
	}
}

func TestCheckpointHistoryIsBounded(t *testing.T) {
	job := start(t, loadText(t, "operators: {in: {type: input, schema: {n: int}}, out: {type: discard, from: in}}"), t.TempDir())
	for range 125 {
		succeed(t, job.Checkpoint(t.Context(), ""))
	}
	history := fetch[struct{ Checkpoints []weir.TakenCheckpoint }](t, job, "/console/figures").Checkpoints
	if len(history) != 120 || !slices.IsSortedFunc(history, func(a, b weir.TakenCheckpoint) int { return a.At.Compare(b.At) }) {
		t.Errorf("got %d checkpoints, want the last 120 in order: %v", len(history), history)
	}
}

func TestAQuickStreamIsSampled(t *testing.T) {
	job := start(t, loadText(t, "operators: {numbers: {type: generate, rate: 100000}, out: {type: discard, from: numbers}}"), "")
	server := httptest.NewServer(console.New(job))
	defer server.Close()
	var numbers []int
	for range 2 {
		response, err := (&http.Client{Timeout: time.Minute}).Get(server.URL + "/console/rows?stream=numbers")
		succeed(t, err)
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			var n int
			_, err := fmt.Sscanf(lines.Text(), `["%d"]`, &n)
			succeed(t, err)
			numbers = append(numbers, n)
		}
		succeed(t, response.Body.Close())
	}
	if len(numbers) > 200 || len(numbers) == 0 || !slices.IsSorted(numbers) {
		t.Errorf("got %v, want two samples of at most 100 rows", numbers)
	}
}

func TestBadNamesAreRefused(t *testing.T) {
	job := start(t, loadText(t, nested), "")
	for target, want := range map[string]string{
		"/console/operator?name=doubel":        `did you mean \"double\"`,
		"/console/rows?stream=nothing":         "unknown operator",
		"/console/rows?stream=inner/even.else": "nothing is connected",
	} {
		if response := request(t, job, target); response.Code != http.StatusConflict || !strings.Contains(response.Body.String(), want) {
			t.Errorf("%s: got %d %s, want %q", target, response.Code, response.Body, want)
		}
	}
}
