package e2e_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/ops"
)

func startText(t *testing.T, text string) *weir.Job {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	p, err := weir.Load(path, ops.Standard(), nil)
	must(t, err)
	return start(t, p, testConfig(t, 2, 0))
}

func TestTheDiagnosisNamesWhatHasStoppedPassingRows(t *testing.T) {
	const failing = `type: map, from: in, select: "(case when n < 200 then '1' else 'x' end)::int as n"`
	for step, want := range map[string]string{
		failing:                                  "step has rejected ",
		failing + ", on_error: drop":             "step has rejected 0 and dropped ",
		"type: filter, from: in, where: n < 200": "step has sent none of its last ",
	} {
		for _, after := range []string{"type: map, select: n", "type: aggregate, window: {tumble: 1s}, select: sum(n) as n"} {
			synctest.Test(t, func(t *testing.T) {
				job := startText(t, `operators:
  in: {type: generate, rate: 100, event_time: now(), max_delay: 0s}
  step: {`+step+`}
  after: {from: step, `+after+`}
  out: {type: discard, from: after}`)
				time.Sleep(1500 * time.Millisecond)
				wantDiagnosis(t, job, "Rows are flowing.")
				time.Sleep(6 * time.Second)
				wantDiagnosis(t, job, want)
			})
		}
	}
}

func TestTheDiagnosisNamesTheChildWhereRowsWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := startText(t, `composites:
  pair:
    outputs: second
    operators:
      first: {type: map, from: in, select: n}
      second: {type: map, from: first, select: n}
operators:
  numbers: {type: generate, rate: 100}
  both: {type: pair, from: numbers}
  out: {type: discard, from: both}`)
		must(t, job.Suspend(t.Context(), "both"))
		time.Sleep(time.Second)
		wantDiagnosis(t, job, "both/first is suspended and is holding its input")
	})
}
