package staging_test

import (
	"context"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator"
	ot "github.com/weirstream/weir/operator/operatortest"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/staging"
	"github.com/weirstream/weir/tuple"
)

func TestStageKeepsOrderTimesAndMarks(t *testing.T) {
	ot.Example{Operator: staging.Stage{}, Inputs: []ot.Input{{Schema: "v: int", Timed: true}}, Script: []ot.Step{
		ot.Rows(`2s {"v":1}`, `1s {"v":2}`), ot.Mark(), ot.Watermark("3s"), ot.Rows(`4s {"v":3}`),
		ot.ExpectNothing(),
		ot.End(),
		ot.Expect(`2s {"v":1}`, `1s {"v":2}`, ot.MarkLine, `4s {"v":3}`),
	}}.Run(t)
}

func TestStageWaitsForOtherStreams(t *testing.T) {
	inputs := []ot.Input{{Schema: "v: int", Timed: true}, {Schema: "a: string"}, {Schema: "b: bool"}}
	ot.Example{Operator: staging.Stage{}, Inputs: inputs, Script: []ot.Step{
		ot.Rows(`1s {"v":1}`), ot.End().On(0), ot.Rows(`{"a":"x"}`).On(1), ot.End().On(2),
		ot.ExpectNothing(),
		ot.End(),
		ot.Expect(`1s {"v":1}`),
	}}.Run(t)
}

// thrice sends its input on in each of three passes.
type thrice struct{}

func (thrice) Define() operator.Definition {
	return operator.Definition{Type: "thrice", Inputs: operator.In(), Outputs: operator.Out()}
}

func (thrice) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	plan := operator.Plan{Outputs: []operator.Output{operator.PassThrough(tc.Inputs[0])}}
	return staging.Iterate(tc, plan, func(c operator.Context) (staging.Passes, error) {
		return staging.Passes{
			Batch: func(_ context.Context, _ int, b *tuple.Batch) error { return c.Emit(0, b) },
			End:   func(_ context.Context, pass int) (bool, error) { return pass < 2, nil },
		}, nil
	})
}

func TestPassesGoOnUntilTheOperatorIsDone(t *testing.T) {
	ot.Example{Operator: thrice{}, Inputs: []ot.Input{{Schema: "v: int"}}, Script: []ot.Step{
		ot.Rows(`{"v":1}`), ot.Rows(`{"v":2}`), ot.End(),
		ot.Expect(slices.Repeat([]string{`{"v":1}`, `{"v":2}`}, 3)...),
	}}.Run(t)
}

type number struct{ N int64 }

// spillThrice makes three passes over more rows than fit in memory.
func spillThrice(t *testing.T) (in, out []number, err error) {
	for n := range int64(400_000) {
		in = append(in, number{n})
	}
	p := weir.New("test")
	p.Add("out", ops.ToSlice(&out), p.Add("thrice", thrice{}, p.Add("in", ops.FromSlice(in))))
	_, err = p.Run(t.Context(), weir.Config{Parallelism: 1, Memory: 16 << 20, Rejects: filepath.Join(t.TempDir(), "rejects.jsonl")})
	return in, out, err
}

func TestSpilledRowsAreReadAgain(t *testing.T) {
	if in, out, err := spillThrice(t); err != nil || !slices.Equal(out, slices.Repeat(in, 3)) {
		t.Errorf("got %d rows for %d: %v", len(out), len(in), err)
	}
}

func TestAFolderThatCannotBeWrittenIsNamed(t *testing.T) {
	variable, missing := "TMPDIR", filepath.Join(t.TempDir(), "missing")
	if runtime.GOOS == "windows" {
		variable = "TMP"
	}
	t.Setenv(variable, missing)
	if _, _, err := spillThrice(t); err == nil || !strings.Contains(err.Error(), missing+" (set "+variable) {
		t.Errorf("got %v", err)
	}
}
