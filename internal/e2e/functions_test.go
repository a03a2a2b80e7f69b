package e2e_test

import (
	"context"
	"errors"
	"log"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/operator"
	ot "github.com/weirstream/weir/operator/operatortest"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/window"
)

type weightedMean struct{ Sum, Weight float64 }

func (m *weightedMean) Add(row struct{ X, Weight float64 }) {
	m.Merge(weightedMean{row.X * row.Weight, row.Weight})
}

func (m *weightedMean) Merge(other weightedMean) {
	m.Sum, m.Weight = m.Sum+other.Sum, m.Weight+other.Weight
}

func (m *weightedMean) Result() (float64, error) {
	if m.Weight == 0 {
		return 0, errors.New("the weights add up to zero")
	}
	return m.Sum / m.Weight, nil
}

// smallSet has a state that grows, and an argument that not every int fits.
type smallSet struct{ Members []int8 }

func (s *smallSet) Add(row struct{ X int8 }) { s.Members = append(s.Members, row.X) }
func (s *smallSet) Merge(other smallSet)     { s.Members = append(s.Members, other.Members...) }
func (s *smallSet) Result() ([]int8, error) {
	return slices.Compact(slices.Sorted(slices.Values(s.Members))), nil
}

var ownFunctions = []operator.Function{
	agg.Of[*weightedMean]("wavg"), agg.Of[*smallSet]("small_set"),
	expr.Func2("hypot", func(x, y float64) (float64, error) { return math.Hypot(x, y), nil }).Pure(),
	expr.Func3("word", func(text, separator string, i int) (*string, error) {
		switch words := strings.Split(text, separator); {
		case i < 0:
			return nil, errors.New("the index is negative")
		case i < len(words):
			return &words[i], nil
		}
		return nil, nil
	}),
	expr.Func1("explode", func(int) (int, error) { panic("bang") }),
}

func ExamplePipeline_functions() {
	p := weir.New("functions")
	p.Functions = []operator.Function{
		expr.Func2("hypot", func(x, y float64) (float64, error) { return math.Hypot(x, y), nil }),
		agg.Of[*weightedMean]("wavg"),
	}
	numbers := p.Add("numbers", ops.Generate{Count: new(int64(3))})
	mean := p.Add("mean", ops.Aggregate{Select: expr.Select("round(wavg(hypot(3 * n, 4 * n), n), 2) as mean")}, numbers)
	p.Add("out", ops.Write{Path: "-", Format: "jsonl"}, mean)
	if _, err := p.Run(context.Background(), weir.Config{}); err != nil {
		log.Fatal(err)
	}
	// Output: {"mean":8.33}
}

func TestScalarFunctions(t *testing.T) {
	inputs := []ot.Input{{Schema: "s: string, i: int"}}
	ot.Example{
		Operator: ops.Map{Select: expr.Select("WORD(s, ' ', i) as w", "hypot(i, 0) as h")}, Functions: ownFunctions, Inputs: inputs,
		Script: []ot.Step{
			ot.Rows(`{"s":"a b","i":1}`, `{"s":"a b","i":-1}`, `{"s":"a b","i":2}`, `{"s":"a b"}`),
			ot.Expect(`{"w":"b","h":1}`, `{"h":2}`, `{}`),
			ot.ExpectRejects(operator.Reject{Reason: operator.Failed, Message: "the index is negative"}),
		},
	}.Run(t)
	ot.Example{
		Operator: ops.Filter{Where: "try(explode(i)) > 0"}, Functions: ownFunctions, Inputs: inputs,
		Script: []ot.Step{ot.Rows(`{"i":1}`), ot.ExpectFailure("bang, in the function explode")},
	}.Run(t)
}

func TestOnlyAPureFunctionIsFolded(t *testing.T) {
	var calls atomic.Int64
	next := expr.Func1("next", func(step int64) (int64, error) { return calls.Add(step), nil })
	for want, f := range map[bool]expr.Func{false: next, true: next.Pure()} {
		calls.Store(0)
		program, err := expr.Compile("next(1) + 1", expr.Scope{Functions: []operator.Function{f}})
		if err != nil {
			t.Fatal(err)
		}
		if _, folded := program.Constant(); folded != want || (calls.Load() > 0) != want {
			t.Errorf("pure: %v, folded: %v, calls: %d", want, folded, calls.Load())
		}
	}
}

func TestAggregateFunctions(t *testing.T) {
	for name, windows := range map[string]*window.Spec{
		"none": nil, "tumbling": window.Tumbling(time.Hour), "sessions": window.Sessions(time.Minute),
		"hopping": window.Hopping(time.Hour, 59*time.Minute), "count": {Tumble: window.Count(3)},
	} {
		t.Run(name, ot.Example{
			Operator: withoutBounds{ops.Aggregate{Window: windows, By: expr.Select("k"), Select: expr.Select("wavg(x, w) as m", "small_set(x) as s")}},
			Inputs:   []ot.Input{{Schema: "k: string, x: int, w: float", Timed: true}}, Functions: ownFunctions,
			Script: []ot.Step{
				ot.Rows(`58m {"k":"a","x":4,"w":1}`, `58m {"k":"empty"}`, `58m {"k":"zero","x":1,"w":0}`, `58m {"k":"large","x":300,"w":1}`),
				ot.Rows(`58m30s {"k":"a","x":8,"w":3}`, `58m40s {"k":"a","x":4}`, `58m {"k":"large","x":1,"w":1}`),
				ot.End(), ot.Expect(`{"k":"a","m":7,"s":[4,8]}`, `{"k":"empty"}`).InAnyOrder(),
				ot.ExpectRejects(operator.Reject{Message: "add up to zero"}, operator.Reject{Message: "300"}),
			},
		}.Run)
	}
}

func TestAggregateFunctionsInSlidingWindows(t *testing.T) {
	for name, windows := range map[string]*window.Spec{"count": {Slide: window.Count(2)}, "trailing": window.Trailing(2 * time.Second)} {
		t.Run(name, ot.Example{
			Operator: ops.Aggregate{Window: windows, Select: expr.Select("wavg(x, 1) as m", "small_set(x) as s")},
			Inputs:   []ot.Input{{Schema: "x: int", Timed: true}}, Functions: ownFunctions,
			Script: []ot.Step{
				ot.Rows(`1s {"x":2}`, `2s {"x":4}`, `3s {"x":8}`, `4s {"x":8}`), ot.End(),
				ot.Expect(`{"m":2,"s":[2]}`, `{"m":3,"s":[2,4]}`, `{"m":6,"s":[4,8]}`, `{"m":8,"s":[8]}`),
			},
		}.Run)
	}
}

// withoutBounds is an aggregate whose columns are the same for every kind of window.
type withoutBounds struct{ ops.Aggregate }

func (w withoutBounds) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	var g operator.Graph
	g.Output("", g.Add("shaped", ops.Map{Select: expr.Select("k, m, s")}, g.Add("groups", w.Aggregate, operator.InputRef(0))))
	return operator.Plan{Composite: &g}, nil
}

func TestALaterBuiltInGivesWayToAUsersFunction(t *testing.T) {
	add := func(a, b int) (int, error) { return a + b, nil }
	functions := []operator.Function{
		expr.Func2("age", add), expr.Func2("reduce", add), expr.Func2("map", add), expr.Func2("struct_insert", add),
		expr.Func2("corr", add), agg.Of[*weightedMean]("fmod"),
	}
	ot.Example{
		Operator: ops.Aggregate{Select: expr.Select(
			"corr(sum(age(n, 1) + reduce(n, 1) + map(n, 1) + struct_insert(n, 1)), 100) as total", "fmod(n, 2) as mean")},
		Functions: functions, Inputs: []ot.Input{{Schema: "n: int"}},
		Script: []ot.Step{ot.Rows(`{"n":1}`, `{"n":2}`), ot.End(), ot.Expect(`{"total":120,"mean":1.5}`)},
	}.Run(t)
}

func TestMistakesWithFunctions(t *testing.T) {
	same := func(n int) (int, error) { return n, nil }
	p := weir.New("mistakes")
	p.Functions = append(slices.Clone(ownFunctions),
		expr.Func1("Upper", same), expr.Func1("sum", same), agg.Of[*smallSet]("lag"), expr.Func1("wavg", same),
		expr.Func1("two words", same), expr.Func1("cast", same), expr.Func1("channel", func(chan int) (int, error) { return 0, nil }))
	numbers := p.Add("numbers", ops.Generate{Count: new(int64(1))})
	p.Add("rows", ops.Map{Select: expr.Select("hypot(n)", "hypo(n, n)", "small_set(n)", "channel(n)")}, numbers)
	p.Add("groups", ops.Aggregate{Select: expr.Select("wavg(n, 'x')", "small_set(n, n)")}, numbers)
	_, err := p.Check(weir.Config{Rejects: filepath.Join(t.TempDir(), "rejects.jsonl")})
	for _, part := range []string{
		`"upper": a built-in function`, `"sum": a built-in function`, `"lag": a built-in function`, `"wavg": another function`,
		`"two words": its name`, `"cast": its name`, "hypot(float, float) → float", `did you mean "hypot"`, "small_set is an aggregate",
		"function channel", "wavg takes (x: float, weight: float), not (int, string)", "small_set takes 1 argument, not 2",
	} {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%q is not in:\n%v", part, err)
		}
	}
}
