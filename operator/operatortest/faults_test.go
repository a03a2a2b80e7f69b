package operatortest

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// custom is an operator whose output has the columns of its first input.
type custom struct {
	inputs []string // by default one
	needs  operator.Input
	state  []state.Spec
	build  func(operator.Context) operator.Instance
}

func (o custom) Define() operator.Definition {
	if o.inputs == nil {
		o.inputs = operator.In()
	}
	return operator.Definition{Type: "custom", Inputs: o.inputs, Outputs: operator.Out()}
}

func (o custom) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	operator.InputColumn[int64](tc, 0, "n")
	return operator.Plan{
		Inputs: slices.Repeat([]operator.Input{o.needs}, len(tc.Inputs)), Outputs: []operator.Output{operator.PassThrough(tc.Inputs[0])},
		State: o.state,
		New:   func(_ context.Context, c operator.Context) (operator.Instance, error) { return o.build(c), nil },
	}, nil
}

func onBatches(process func(*tuple.Batch) error) operator.Instance {
	return operator.Instance{Batch: func(_ context.Context, _ int, b *tuple.Batch) error { return process(b) }}
}

func passOn(c operator.Context) operator.Instance {
	return onBatches(func(b *tuple.Batch) error { return c.Emit(0, b) })
}

// addUp replaces each n by the sum so far.
func addUp(c operator.Context, total *int64) operator.Instance {
	return onBatches(func(b *tuple.Batch) error {
		b = b.Clone()
		for i, n := range b.Columns[0].Ints {
			*total += n
			b.Columns[0].Ints[i] = *total
		}
		return c.Emit(0, b)
	})
}

var (
	numbers      = []Input{{Schema: "n: int"}}
	timedNumbers = []Input{{Schema: "n: int", Timed: true}}
	echo         = custom{build: passOn}
	sums         = []Step{Rows(`{"n":1}`), Rows(`{"n":2}`), Expect(`{"n":1}`, `{"n":3}`)}
)

// expectCaught expects an example to fail in just the named ways, or with none named in all.
func expectCaught(t *testing.T, e Example, message string, in ...string) {
	t.Helper()
	for _, w := range ways {
		err := e.try(t, w)
		if len(in) > 0 && !slices.Contains(in, strings.TrimPrefix(w.name, "spilled and ")) {
			if err != nil {
				t.Errorf("it should pass: %v", err)
			}
		} else if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%s: got %v\nwant an error with %q", w.name, err, message)
		}
	}
}

func TestUndeclaredStateIsCaught(t *testing.T) {
	forgetful := Example{
		Operator: custom{build: func(c operator.Context) operator.Instance { return addUp(c, new(int64)) }},
		Inputs:   numbers, Script: sums,
	}
	expectCaught(t, forgetful, "-{\"n\":3}\n+{\"n\":2}", "restarted", "restored")
	forgetful.NoRestart = "the total is not declared"
	t.Run("unless it opts out", forgetful.Run)

	type sum struct{ Total int64 }
	spec, err := state.DeclareValue[sum]("sum", state.Unkeyed)
	if err != nil {
		t.Fatal(err)
	}
	declared := custom{state: []state.Spec{spec.Spec}, build: func(c operator.Context) operator.Instance {
		return addUp(c, &spec.Open(c.Store()).Total)
	}}
	t.Run("or declares it", Example{Operator: declared, Inputs: numbers, Script: sums}.Run)
}

func TestStateInTheSessionIsCaught(t *testing.T) {
	unsaved := custom{build: func(c operator.Context) operator.Instance {
		total, _ := operator.Session(c, func() (*int64, error) { return new(int64), nil })
		return addUp(c, total)
	}}
	expectCaught(t, Example{Operator: unsaved, Inputs: numbers, Script: sums}, "differ", "restored")
}

// forgetfulSource counts to two, and keeps its place in no split.
type forgetfulSource struct{ relay }

func (forgetfulSource) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	return operator.Plan{
		Outputs: []operator.Output{{Schema: tuple.MustSchema("n: int")}},
		Source:  operator.Source{Replays: true},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			var n int64
			return operator.Instance{Pull: func(context.Context) error {
				if n++; n > 2 {
					return io.EOF
				}
				b := c.NewBatch(0)
				b.Columns[0].Ints, b.Len = []int64{n}, 1
				return c.Emit(0, b)
			}}, nil
		},
	}, nil
}

func TestASourceThatLosesItsPlaceIsCaught(t *testing.T) {
	expectCaught(t, Example{Operator: forgetfulSource{}, Script: []Step{Expect(`{"n":1}`, `{"n":2}`)}}, `+{"n":1}`, "restarted", "restored")
}

func TestAWrongDistributionIsCaught(t *testing.T) {
	spread := custom{needs: operator.Input{Distribution: operator.Any}, build: func(c operator.Context) operator.Instance {
		return addUp(c, new(int64))
	}}
	expectCaught(t, Example{Operator: spread, Inputs: numbers, Script: sums}, "differ", "partitioned", "restarted", "restored", "spilled")
}

func TestKeptInputIsCaught(t *testing.T) {
	for _, byRow := range []bool{false, true} {
		keeper := custom{build: func(c operator.Context) operator.Instance {
			var kept *tuple.Batch
			hooks := operator.Instance{Flush: func(context.Context) error { return c.Emit(0, kept) }}
			hooks.Finish = hooks.Flush
			keep := func(b *tuple.Batch) error {
				kept = b
				return nil
			}
			if hooks.ReuseRows = byRow; byRow {
				hooks.Row = func(_ context.Context, _ int, row tuple.Row) error { return keep(row.Batch) }
			} else {
				hooks.Batch = onBatches(keep).Batch
			}
			return hooks
		}}
		script := []Step{Rows(`{"n":1}`), End(), Expect(`{"n":1}`)}
		if err := (Example{Operator: keeper, Inputs: numbers, Script: script}).try(t, ways[0]); err == nil || !strings.Contains(err.Error(), `+{"n":-666666}`) {
			t.Errorf("by row: %t; got %v", byRow, err)
		}
	}
}

func TestChangedInputIsCaught(t *testing.T) {
	vandal := custom{build: func(operator.Context) operator.Instance {
		return onBatches(func(b *tuple.Batch) error {
			b.Columns[0].Ints[0]++
			return nil
		})
	}}
	expectCaught(t, Example{Operator: vandal, Inputs: numbers, Script: sums}, "read-only")
}

func TestDependenceOnBatchSizeIsCaught(t *testing.T) {
	firstOnly := custom{build: func(c operator.Context) operator.Instance {
		return onBatches(func(b *tuple.Batch) error { return c.EmitRow(0, b.Row(0)) })
	}}
	script := []Step{Rows(`{"n":1}`), Rows(`{"n":2}`), Expect(`{"n":1}`, `{"n":2}`)}
	expectCaught(t, Example{Operator: firstOnly, Inputs: numbers, Script: script}, "at once, step 3 (Expect at faults_test.go:", "at once")
}

func TestLossAtSuspensionIsCaught(t *testing.T) {
	careless := custom{build: func(c operator.Context) operator.Instance {
		total := new(int64)
		hooks := addUp(c, total)
		hooks.Resume = func(context.Context) error {
			*total = 0
			return nil
		}
		return hooks
	}}
	expectCaught(t, Example{Operator: careless, Inputs: numbers, Script: sums}, "differ", "suspended", "restarted", "restored")
}

func tickForEver() {
	for {
		time.Sleep(time.Second)
	}
}

func TestALeakNamesItself(t *testing.T) {
	leaky := custom{build: func(c operator.Context) operator.Instance {
		go tickForEver()
		return passOn(c)
	}}
	expectCaught(t, Example{Operator: leaky, Inputs: numbers, Script: []Step{End()}}, "operatortest.tickForEver")
}

func TestARowBehindTheWatermarkIsCaught(t *testing.T) {
	script := []Step{Watermark("5s"), Rows(`4s {"n":1}`), Expect(`4s {"n":1}`)}
	expectCaught(t, Example{Operator: echo, Inputs: timedNumbers, Script: script}, `4s {"n":1} came behind the watermark 5s`)
}

func TestAFailingShutdownIsCaught(t *testing.T) {
	sore := custom{build: func(operator.Context) operator.Instance {
		return operator.Instance{Shutdown: func(context.Context) error { return errors.New("it will not close") }}
	}}
	expectCaught(t, Example{Operator: sore, Inputs: numbers, Script: []Step{End()}}, "it will not close")
}
