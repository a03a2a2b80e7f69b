package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/tuple"
)

// planned is an operator with one input and one output, whose plan a test gives.
func planned(plan func(in operator.Stream) operator.Plan) custom {
	return custom{
		operator.Definition{Type: "planned", Inputs: operator.In(), Outputs: operator.Out()},
		func(tc *operator.Typecheck) (operator.Plan, error) { return plan(tc.Inputs[0]), nil },
	}
}

// chain is a composite of operators in a row, called a, b and so on.
func chain(children ...operator.Operator) custom {
	return planned(func(operator.Stream) operator.Plan {
		g, last := new(operator.Graph), operator.Ref("in")
		for i, child := range children {
			last = g.Add(string(rune('a'+i)), child, last)
		}
		g.Output("", last)
		return operator.Plan{Composite: g}
	})
}

func deferredOf(needs operator.Input, compose func(g *operator.Graph, in operator.Ref, index, count int) operator.Ref) custom {
	return planned(func(operator.Stream) operator.Plan { return operator.Defer(needs, compose) })
}

func passing(needs operator.Input) custom {
	return stepOf(needs, func(c operator.Context) operator.Instance { return operator.Instance{Batch: forward(c)} })
}

var (
	anywhere = operator.Input{Distribution: operator.Any}
	byFirst  = operator.Input{Distribution: operator.ByHash, Keys: []int{0}}
)

func TestChildrenAreNamedAndSteeredLikeAnyOperator(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out collector[number]
		var failed collector[struct{ Operator string }]
		p := weir.New("test")
		outer := p.Add("outer", chain(ops.Filter{Where: "n > 0"}, chain(ops.Map{Set: expr.Select("n * n as n")})), p.Add("in", numberInput))
		p.Add("out", ops.ToFunc(out.add), outer)
		p.Add("failed", ops.ToFunc(failed.add), outer.Port("errors"))
		job := start(t, p, testConfig(t, 2, 0))
		must(t, job.Suspend(t.Context(), "outer/b"))
		send(t, job, "in", "", 0, 3, 1<<40)
		out.want(t)
		wantDiagnosis(t, job, "outer/b/a is suspended")
		must(t, job.Restart(t.Context(), "outer", weir.RestartOptions{}))
		out.want(t)
		must(t, job.Resume(t.Context(), "outer"))
		out.want(t, number{9})
		failed.want(t, struct{ Operator string }{"outer/b/a"})
	})
}

func TestACompositeCannotContainItself(t *testing.T) {
	var endless custom
	endless = planned(func(in operator.Stream) operator.Plan {
		plan, _ := chain(endless).Typecheck(&operator.Typecheck{Inputs: []operator.Stream{in}})
		return plan
	})
	p := weir.New("test")
	p.Add("loop", endless, p.Add("n", ops.Generate{}))
	_, err := p.Check(weir.Config{})
	wantError(t, err, "loop/a/a", "does one contain itself?")
}

func TestOrderSurvivesChangesOfParallelism(t *testing.T) {
	path := writeCSV(t, "n", 3000, strconv.Itoa)
	everyWay(t, func(t *testing.T, config weir.Config) {
		for _, source := range []operator.Operator{ops.Read{Path: path}, ops.FromSlice(countUp(3000))} {
			var got []number
			var windows []string
			p := weir.New("test")
			marked := p.Add("marked", ops.Punctuate{After: "n % 10 = 9"}, p.Add("in", source))
			five := p.Add("five", passing(anywhere), marked, weir.Options{Parallelism: 5})
			spread := p.Add("spread", passing(operator.Input{Distribution: operator.Balanced}), five)
			composed := p.Add("composed", deferredOf(anywhere, func(g *operator.Graph, in operator.Ref, index, _ int) operator.Ref {
				for i := range index { // each partition gets a longer chain
					in = g.Add(fmt.Sprint("step", i), passing(anywhere), in)
				}
				return in
			}), spread)
			p.Add("out", ops.ToSlice(&got), composed)
			p.Add("windows", betweenMarks(&windows), composed)
			if mustRun(t, p, config); !slices.Equal(got, countUp(3000)) || len(windows) != 300 || windows[299] != "10 [299]" {
				t.Errorf("got %d rows in order: %v, and %d windows", len(got), slices.Equal(got, countUp(3000)), len(windows))
			}
		}
	})
}

func TestEveryPartitionSeesAFullInput(t *testing.T) {
	everyWay(t, func(t *testing.T, config weir.Config) {
		var got []number
		p := weir.New("test")
		p.Add("out", ops.ToSlice(&got), p.Add("all", passing(operator.Input{Distribution: operator.Full}), p.Add("n", ops.FromSlice(countUp(50)))))
		if mustRun(t, p, config); len(got) != 50*config.Parallelism {
			t.Errorf("got %d rows", len(got))
		}
	})
}

// keyedCount counts by key in each partition, through branches that meet again.
func keyedCount(composed *atomic.Int64) custom {
	return deferredOf(byFirst, func(g *operator.Graph, in operator.Ref, _, _ int) operator.Ref {
		composed.Add(1)
		odd := g.Add("odd", ops.Filter{Where: "n % 2 = 1"}, in)
		return g.Add("count", ops.Aggregate{Window: tenSeconds, By: expr.Select("n"), Select: expr.Select("count(*) as rows")}, odd, odd.Port("else"))
	})
}

func TestDeferredChildrenAreCheckpointedAndSteered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type count struct{ N, Rows int64 }
		var composed atomic.Int64
		var out collector[count]
		build := func() *weir.Pipeline {
			p := weir.New("test")
			p.Add("out", ops.ToFunc(out.add), p.Add("each", keyedCount(&composed), p.Add("in", timedInput(0))))
			return p
		}
		config := statefulConfig(t)
		plan, err := build().Check(config)
		if must(t, err); composed.Swap(0) != 1 || !slices.Contains(plan.Notes(), "each: it is composed for each partition, so its children's state cannot be rescaled") {
			t.Errorf("the notes are %q", plan.Notes())
		}
		job := start(t, build(), config)
		send(t, job, "in", "", 1, 1, 2, 3)
		must(t, job.Restart(t.Context(), "each/count", weir.RestartOptions{}))
		if synctest.Wait(); composed.Load() != 3 || statusOf(job, "each/count").RowsIn != 4 || statusOf(job, "each/odd").Partitions != 2 {
			t.Errorf("composed %d times: %+v", composed.Load(), job.Status())
		}
		must(t, job.Stop(t.Context()))

		config.Parallelism = 3
		wantError(t, startError(t, build(), config), "each/count: its saved state would be lost", "one of 2 partitions")
		config.Parallelism = 2
		job = start(t, build(), config)
		send(t, job, "in", "", 3, 10)
		synctest.Wait()
		got := out.take()
		if slices.SortFunc(got, func(a, b count) int { return int(a.N - b.N) }); fmt.Sprint(got) != "[{1 2} {2 1} {3 2}]" {
			t.Errorf("got %v", got)
		}
	})
}

func TestADeferredSourceIsNeverComposedAtPlanning(t *testing.T) {
	everyWay(t, func(t *testing.T, config weir.Config) {
		composed := 0
		shards := custom{operator.Definition{Type: "shards", Outputs: operator.Out()}, func(*operator.Typecheck) (operator.Plan, error) {
			return operator.Plan{
				Source: operator.Source{Parallel: true}, Outputs: []operator.Output{{Schema: numberSchema}},
				Deferred: &operator.Deferred{Compose: func(g *operator.Graph, index, _ int) error {
					composed++
					g.Output("", g.Add("shard", ops.FromSlice([]number{{int64(index)}})))
					return nil
				}},
			}, nil
		}}
		var got []number
		p := weir.New("test")
		p.Add("out", ops.ToSlice(&got), p.Add("shards", shards))
		if _, err := p.Check(config); err != nil || composed > 0 {
			t.Fatalf("composed %d times: %v", composed, err)
		}
		mustRun(t, p, config)
		if slices.SortFunc(got, func(a, b number) int { return int(a.N - b.N) }); !slices.Equal(got, countUp(int64(config.Parallelism))) {
			t.Errorf("got %v", got)
		}
	})
}

func TestDeferredCompositesHaveRestrictions(t *testing.T) {
	holding := func(needs operator.Input, child operator.Operator) custom {
		return deferredOf(needs, func(g *operator.Graph, in operator.Ref, _, _ int) operator.Ref { return g.Add("child", child, in) })
	}
	stages := planned(func(in operator.Stream) operator.Plan {
		plan, _ := passing(anywhere).Typecheck(&operator.Typecheck{Inputs: []operator.Stream{in}})
		plan.Stages = true
		return plan
	})
	for want, op := range map[string]operator.Operator{
		"d/child: it needs rows hashed by n, but gets rows spread in any way":          holding(anywhere, passing(byFirst)),
		"d/child: it needs every row in a single partition, but gets rows hashed by n": holding(byFirst, passing(operator.Input{})),
		"d/child: it needs every row in every partition":                               holding(byFirst, passing(operator.Input{Distribution: operator.Full})),
		"d/child: it needs rows in order of n desc":                                    holding(byFirst, passing(operator.Input{Sorted: operator.Sorting{{Descending: true}}})),
		"d/child/a/a: it stages its input, which nothing inside":                       holding(anywhere, chain(chain(stages))),
		`d: partition 1 differs from what was declared for output "out": it has {m: int}, and not {n: int}`: deferredOf(byFirst,
			func(g *operator.Graph, in operator.Ref, index, _ int) operator.Ref {
				return g.Add("child", ops.Map{Select: expr.Select([]expr.SQL{"n", "n as m"}[index])}, in)
			}),
	} {
		p := weir.New("test")
		p.Add("d", op, p.Add("n", ops.FromSlice(countUp(1))))
		wantError(t, startError(t, p, testConfig(t, 2, 0)), want)
	}
}

func TestAFinishedOperatorIsToldOfALaterFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told collector[string]
		p := weir.New("test")
		p.Add("early", sourceOf(func(c operator.Context) (operator.Instance, error) {
			c.OnFailure(func(cause error) { _ = told.add(cause.Error()) })
			return operator.Instance{}, nil
		}))
		p.Add("late", stepOf(operator.Input{}, func(operator.Context) operator.Instance {
			return operator.Instance{Batch: func(context.Context, int, *tuple.Batch) error {
				time.Sleep(time.Second)
				return errors.New("broken")
			}}
		}), p.Add("n", ops.FromSlice(countUp(1))))
		_, _ = p.Run(t.Context(), testConfig(t, 1, 0))
		told.want(t, "late: broken")
	})
}
