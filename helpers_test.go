package weir_test

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// number is a row of ops.Generate.
type number struct{ N int64 }

var numberSchema = tuple.MustSchema("n: int")

// custom is an operator that a test puts together from funcs.
type custom struct {
	definition operator.Definition
	typecheck  func(tc *operator.Typecheck) (operator.Plan, error)
}

func (c custom) Define() operator.Definition { return c.definition }

func (c custom) Typecheck(tc *operator.Typecheck) (operator.Plan, error) { return c.typecheck(tc) }

// stepOf returns an operator whose output has the schema of its input.
func stepOf(needs operator.Input, instance func(c operator.Context) operator.Instance) custom {
	return custom{
		operator.Definition{Type: "step", Inputs: operator.In(), Outputs: operator.Out()},
		func(tc *operator.Typecheck) (operator.Plan, error) {
			return operator.Plan{
				Inputs:  []operator.Input{needs},
				Outputs: []operator.Output{operator.PassThrough(tc.Inputs[0])},
				New:     func(_ context.Context, c operator.Context) (operator.Instance, error) { return instance(c), nil },
			}, nil
		},
	}
}

func forward(c operator.Context) func(context.Context, int, *tuple.Batch) error {
	return func(_ context.Context, _ int, b *tuple.Batch) error { return c.Emit(0, b) }
}

func testConfig(t *testing.T, parallelism, batchSize int) weir.Config {
	return weir.Config{
		Parallelism: parallelism, BatchSize: batchSize,
		Rejects: filepath.Join(t.TempDir(), "rejects.jsonl"), Logger: slog.New(slog.DiscardHandler),
	}
}

// everyWay runs a test at several parallelisms and batch sizes.
func everyWay(t *testing.T, test func(t *testing.T, config weir.Config)) {
	for _, way := range [][2]int{{1, 0}, {2, 1}, {3, 7}, {4, 0}} {
		t.Run(fmt.Sprintf("parallelism %d, batch size %d", way[0], way[1]), func(t *testing.T) {
			test(t, testConfig(t, way[0], way[1]))
		})
	}
}

func mustRun(t *testing.T, p *weir.Pipeline, config weir.Config) weir.Status {
	t.Helper()
	status, err := p.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return status
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want an error with %q in it, got: %v", part, err)
		}
	}
}

func countUp(n int64) []number {
	numbers := make([]number, n)
	for i := range numbers {
		numbers[i].N = int64(i)
	}
	return numbers
}
