package studio_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

type previewed struct {
	Rows     []json.RawMessage
	Count    int
	Rejected int
	Sources  []struct{ Note string }
	Cut      bool
	Failure  string
}

func (p previewed) String() string { return fmt.Sprintf("%s", p.Rows) }

func preview(s server, text, stream string) previewed {
	s.t.Helper()
	return call[previewed](s, "preview", object{"text": text, "stream": stream})
}

func TestAPreviewLeavesNoTrace(t *testing.T) {
	t.Parallel()
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s %s was called", r.Method, r.URL) }))
	defer hook.Close()
	text := strings.ReplaceAll(`composites:
  logged:
    outputs: kept
    operators:
      kept: {type: filter, from: in, where: n > 1}
      log: {type: write, from: in, path: log.csv}
operators:
  stored: {type: read, path: in.csv, schema: "n: int"}
  piped: {type: read, path: pipe, format: jsonl, schema: "n: int"}
  polled: {type: http_poll, url: "HOOK/poll", every: 1s, schema: "n: int"}
  all: {type: union, from: [stored, piped, polled]}
  inner: {type: logged, from: all}
  hook: {type: http_write, from: inner, url: "HOOK/write"}
  out: {type: write, from: inner, path: out/rows.csv}
`, "HOOK", hook.URL)
	f := newFolder(t, "p.yaml", text, "in.csv", "n\n1\n2\nx\n")
	succeed(t, syscall.Mkfifo(filepath.Join(f.path, "pipe"), 0o600))
	pipe, err := os.OpenFile(filepath.Join(f.path, "pipe"), os.O_RDWR, 0)
	succeed(t, err)
	_, err = pipe.WriteString(`{"n": 5}` + "\n")
	succeed(t, err)

	s := f.studio("p.yaml")
	call[object](s, "check", object{"text": text})
	if got := check(s, `operators: {q: {type: sql, query: "FROM read('pipe', format := 'jsonl')"}}`, nil).Problems; len(got) != 1 || !strings.Contains(got[0].Message, "declare its columns") {
		t.Errorf("a pipe in a query gave %+v", got)
	}
	for _, stream := range []string{"inner", "hook", "out"} {
		if got := preview(s, text, stream); got.String() != `[["2"]]` || got.Rejected != 1 {
			t.Errorf("%s: got %+v", stream, got)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(f.path, "*")); len(left) != 3 {
		t.Errorf("the folder holds %s", left)
	}
	_, err = pipe.WriteString("the end.\n")
	succeed(t, err)
	waiting, err := io.ReadAll(io.LimitReader(pipe, 9))
	if succeed(t, err); string(waiting) != `{"n": 5}`+"\n" {
		t.Errorf("the pipe's row was taken")
	}
	succeed(t, pipe.Close())
}

func TestAnOperatorThatCallsOutIsRunOnlyIfItLeavesNoTrace(t *testing.T) {
	t.Parallel()
	const text = numbers + "  calls: {type: caller, from: large}\n  reads: {type: reader, from: large}\n"
	s := newFolder(t).studio("p.yaml")
	s.refuses("preview", object{"text": text, "stream": "calls"}, "might leave a trace")
	if got := preview(s, text, "reads"); got.Count != 3 {
		t.Errorf("got %+v", got)
	}
	s.refuses("test", object{"text": text, "stream": "reads"}, "no test may")
}

// Each saved test passes, and a sample that is whole gives what a run does.
func TestEveryStreamOfTheExamplesIsPreviewedAndTested(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"bargains/pipeline.yaml", "sensors/pipeline.yaml", "sessions/pipeline.yaml", "vwap/pipeline.yaml", "fraud/pipeline.sql"} {
		t.Run(path, func(t *testing.T) {
			f, name := newFolder(t), filepath.Base(path)
			succeed(t, os.CopyFS(f.path, os.DirFS(filepath.Join("../../examples", filepath.Dir(path)))))
			s, text := f.studio(name), f.read(name)
			var last previewed
			for _, box := range check(s, text, nil).Drawing.Boxes {
				last = preview(s, text, box.Name)
				call[object](s, "test", object{"text": text, "stream": box.Name})
			}
			s.weir("test")
			if ran := strings.Count(s.weir("run", name), "\n"); last.Count != ran || ran == 0 {
				t.Errorf("the preview has %d rows, and the run %d", last.Count, ran)
			}
		})
	}
}

func TestValuesComeThroughASampleUnchanged(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.weir("sql", `COPY (SELECT 9223372036854775807 AS whole, 'nan'::double AS odd, 0.1::double AS tenth, 1.10::decimal(30, 2) AS price, '${env:HOME}: #' AS text,
		'' AS blank, 'null' AS word, NULL::int AS nothing, TIMESTAMP '2026-03-02 09:00:00.123456' AS "at", DATE '2026-03-02' AS day, INTERVAL 90 MINUTE AS long,
		'a'::blob AS raw, [1, NULL] AS list, {'a': [{'b': 'c'}]} AS nested) TO 'in.parquet'`)
	const text = "operators:\n  rows: {type: read, path: in.parquet}\n  out: {type: write, from: rows, path: \"-\"}\n"
	f.write("p.yaml", text)
	s := f.studio("p.yaml")
	const want = `[["9223372036854775807","NaN","0.1","1.10","${env:HOME}: #","","null",null,"2026-03-02T09:00:00.123456Z","2026-03-02","1h30m","YQ==",` +
		`"[1,null]","{\"a\":[{\"b\":\"c\"}]}"]]`
	if got := preview(s, text, "out"); got.String() != want {
		t.Errorf("got %s, want %s", got, want)
	}
	call[object](s, "test", object{"text": text, "stream": "out"})
	s.weir("test")
}

func TestASampleFollowsItsFile(t *testing.T) {
	t.Parallel()
	const text = "operators: {rows: {type: read, path: in.csv}}"
	s := newFolder(t, "in.csv", "n\n"+strings.Repeat("1\n", 5000)).studio("p.yaml")
	if got := preview(s, text, "rows"); got.Count != 1000 || got.Sources[0].Note != "the first 1,000 rows" {
		t.Errorf("got %d rows of %v", got.Count, got.Sources)
	}
	s.write("in.csv", "n\nnew\n")
	if got := preview(s, text, "rows"); got.String() != `[["new"]]` {
		t.Errorf("got %s", got)
	}
}

func TestChangingRowsArePreviewedAsTheirTable(t *testing.T) {
	t.Parallel()
	text := numbers + "  counts: {type: aggregate, from: large, by: n % 2 as odd, select: count(*) as rows, changes: true}\n  out: {type: discard, from: counts}\n"
	s := newFolder(t, "p.yaml", text).studio("p.yaml")
	if got := preview(s, text, "counts"); got.Count != 2 || !strings.Contains(got.String(), `["0","1"`) || !strings.Contains(got.String(), `["1","2"`) {
		t.Errorf("got %s", got)
	}
	call[object](s, "test", object{"text": text, "stream": "counts"})
	s.weir("test")
}

func TestAPreviewWithoutEndIsCutAndMakesNoTest(t *testing.T) {
	t.Parallel()
	const text = "operators: {many: {type: sql, query: FROM range(1000000000000)}, out: {type: discard, from: many}}"
	s := newFolder(t).studio("p.yaml")
	if got := preview(s, text, "many"); !got.Cut && got.Count != 1000 {
		t.Errorf("got %d rows", got.Count)
	}
	s.refuses("test", object{"text": text, "stream": "many"}, "a test ")
}

// BenchmarkEdit times the check and the preview after an edit to a filter, with an aggregate behind it.
// The file is as large as one can be and still have all its rows looked at for their types.
func BenchmarkEdit(b *testing.B) {
	f := newFolder(b)
	f.weir("sql", "COPY (SELECT range AS n, range % 97 AS shop, to_timestamp(range) AS placed, range / 7 AS amount FROM range(1200000)) TO 'in.csv'")
	s, limit := f.studio("p.yaml"), 0
	for b.Loop() {
		limit++
		text := fmt.Sprintf(`operators:
  rows: {type: read, path: in.csv, event_time: placed}
  some: {type: filter, from: rows, where: n > -%d}
  sums: {type: aggregate, from: some, window: {tumble: 1m}, by: shop, select: sum(amount) as total}`, limit)
		if call[object](s, "check", object{"text": text}); preview(s, text, "sums").Count == 0 {
			b.Fatal("the preview is empty")
		}
	}
}
