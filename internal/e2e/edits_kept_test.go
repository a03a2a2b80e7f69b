package e2e_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// editTrial runs versions of a pipeline file, one after the other, on the same state.
type editTrial struct {
	t      *testing.T
	config weir.Config
	folder string
	delay  time.Duration
}

// editWays runs a test with state in memory, and with all of it on disk.
func editWays(t *testing.T, test func(e *editTrial)) {
	for _, limit := range []int64{0, 1} {
		synctest.Test(t, func(t *testing.T) {
			e := &editTrial{t: t, config: statefulConfig(t), folder: t.TempDir()}
			e.config.StateMemory = limit
			test(e)
		})
	}
}

// run sends numbers to the input in, and checks what is said of op's state and the rows that it gives.
func (e *editTrial) run(operators, wantReason string, numbers []int64, want ...string) {
	e.t.Helper()
	t, path := e.t, filepath.Join(e.folder, "p.yaml")
	file := "operators:\n  in: {type: input, schema: {n: int}, event_time: to_timestamp(n), max_delay: " + e.delay.String() + "}\n" + operators + "\n  out: {type: collect, from: op}\n"
	must(t, os.WriteFile(path, []byte(file), 0o600))
	var out collector[string]
	p, err := weir.Load(path, ops.Standard().With(rowCollector{&out}), nil)
	must(t, err)
	e.config.Parallelism = e.config.Parallelism%3 + 1
	plan, err := p.Check(e.config)
	must(t, err)
	_, fits, err := plan.State()
	must(t, err)
	for _, fit := range fits {
		if fit.Operator == "op" && !strings.Contains(fit.Reason, wantReason) {
			t.Errorf("its state is %s: %q; want %q", fit.Fate, fit.Reason, wantReason)
		}
	}
	runWith(t, p, e.config, numbers...)
	if got := slices.Sorted(slices.Values(out.take())); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// rowCollector is a sink that gathers the text of its rows.
type rowCollector struct{ rows *collector[string] }

func (rowCollector) Define() operator.Definition {
	return operator.Definition{Type: "collect", Inputs: operator.In()}
}

func (r rowCollector) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	return operator.Plan{New: func(context.Context, operator.Context) (operator.Instance, error) {
		return operator.Instance{Row: func(_ context.Context, _ int, row tuple.Row) error {
			var values []string
			for i, column := range row.Batch.Columns {
				switch {
				case strings.HasPrefix(row.Batch.Schema.Field(i).Name, "window_"):
				case column.IsNull(row.Index):
					values = append(values, "null")
				default:
					values = append(values, string(text.Append(nil, column, row.Index)))
				}
			}
			return r.rows.add(strings.Join(values, " "))
		}}, nil
	}}, nil
}

func TestAnAggregateGainsAndLosesCalls(t *testing.T) {
	aggregate := func(window, calls string) string {
		return fmt.Sprintf("  op: {type: aggregate, from: in, window: %s, by: {k: n %% 2}, select: %q}", window, calls)
	}
	editWays(t, func(e *editTrial) {
		e.run(aggregate("{tumble: 10s}", "sum(n) as a, min(n) as b"), "", []int64{1, 3})
		e.run(aggregate("{tumble: 10s}", "count(*) as c, sum(n) as a"), "it gains count(*), which is null for the groups that have rows already; it forgets min(n)",
			[]int64{4, 5})
		e.run(aggregate("{tumble: 10s}", "list(n) as l, sum(n) as a, count(*) as c, min(n) as b"), "it gains list(n), min(n)",
			[]int64{6, 7, 11, 20}, "0 null 10 2 null", "1 [11] 11 1 11", "1 null 16 null null")
	})
	editWays(t, func(e *editTrial) {
		e.run(aggregate("{slide: 20s, every: 10s}", "sum(n) as a"), "", []int64{1})
		e.run(aggregate("{slide: 20s, every: 10s}", "sum(n) as a, max(n) as b"), "it gains max(n)", []int64{11, 30}, "1 1 null", "1 11 11", "1 12 null")
	})
	editWays(t, func(e *editTrial) {
		e.run(aggregate("{session: 5s}", "sum(n) as a"), "", []int64{1})
		e.run(aggregate("{session: 5s}", "sum(n) as a, max(n) as b"), "it gains max(n)", []int64{5, 9, 21, 40}, "1 15 null", "1 21 21")
	})
	editWays(t, func(e *editTrial) {
		e.run(aggregate("{tumble: {count: 2}}", "sum(n) as a"), "", []int64{1})
		e.run(aggregate("{tumble: {count: 2}}", "sum(n) as a, max(-n) as b"), "it gains max", []int64{3, 5, 7}, "1 12 -5", "1 4 null")
	})
	editWays(t, func(e *editTrial) {
		e.run(aggregate("{slide: {count: 2}}", "min(-n) as b, sum(n) as a"), "", []int64{1}, "1 -1 1")
		e.run(aggregate("{slide: {count: 2}}", "sum(n) as a, count(*) as c"), "", []int64{3}, "1 4 2")
	})
}

func TestAJoinAndARankingGainColumns(t *testing.T) {
	const before, after = "  rows: {type: map, from: in, select: 'n % 2 as k, n, -n as gone'}\n", "  rows: {type: map, from: in, select: 'n * 10 as x, n, n % 2 as k'}\n"
	for _, match := range []string{"always", "{within: [-1h, 1h]}"} {
		editWays(t, func(e *editTrial) {
			join := "  op: {type: join, from: {left: rows, right: rows}, keys: k, where: left.n < right.n, match: " + match
			e.run(before+join+", select: 'left.n as a, right.n as b'}", "", []int64{1})
			e.run(after+join+", select: 'left.n as a, left.x as x, right.x as y'}", `column "x" is null in the rows that it has kept`,
				[]int64{3, 5}, "1 null 30", "1 null 50", "3 30 50")
		})
	}
	editWays(t, func(e *editTrial) {
		const top = "  op: {type: top, from: rows, window: {tumble: 10s}, by: k, order_by: n desc, limit: 2}"
		e.run(before+top, "", []int64{1, 3})
		e.run(after+top, `column "x" is null`, []int64{5, 10}, "50 5 1 1", "null 3 1 2")
	})
}

func TestAColumnThatNothingReadsMayBeAddedBeforeASort(t *testing.T) {
	editWays(t, func(e *editTrial) {
		e.delay = time.Second
		const rest = "  sorted: {type: sort, from: rows}\n  op: {type: map, from: sorted, select: n}"
		e.run("  rows: {type: map, from: in, select: 'n, n as gone'}\n"+rest, "", []int64{1})
		e.run("  rows: {type: map, from: in, select: '-n as x, n'}\n"+rest, "", []int64{2, 3}, "1", "2")
	})
}

func TestAWiderPatternKeepsThePositionsOfItsFiles(t *testing.T) {
	for _, follow := range []bool{false, true} {
		folder, config := t.TempDir(), statefulConfig(t)
		config.BatchSize = 1
		for name, text := range map[string]string{"a.csv": "n\n1\n2\n", "b.csv": "n\n3\n", "c.csv": "n\n4\n"} {
			must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
		}
		var out collector[number]
		build := func(pattern string) *weir.Pipeline {
			p := weir.New("test")
			p.Add("out", ops.ToFunc(out.add), p.Add("rows", ops.Read{Path: filepath.Join(folder, pattern), Follow: follow}))
			p.Add("idle", ops.Discard{}, p.Add("in", numberInput))
			return p
		}
		synctest.Test(t, func(t *testing.T) {
			run := func(pattern string, want ...number) {
				job := start(t, build(pattern), config)
				time.Sleep(time.Second)
				out.want(t, want...)
				must(t, job.Stop(t.Context()))
				must(t, job.Wait())
			}
			run("a.csv", number{1}, number{2})
			wantError(t, startError(t, build("[bc].csv"), config), "rows: its saved state would be lost")
			if follow {
				run("{a,b}.csv", number{3})
			} else { // a source that has finished would never read the rest
				wantError(t, startError(t, build("{a,b}.csv"), config), "rows: its saved state would be lost")
			}
		})
	}
}

// visit keeps a V for each number, and shows it after change has had its turn.
func visit[V any](t *testing.T, config weir.Config, migrate func(state.Spec) (state.Spec, error), change func(*V)) (reason, shown string, err error) {
	spec, err := state.DeclareMap[V]("visits", numberSchema, 0)
	if must(t, err); migrate != nil {
		spec.Spec, err = migrate(spec.Spec)
		must(t, err)
	}
	p := weir.New("test")
	p.Add("op", sinkOf(operator.Plan{State: []state.Spec{spec.Spec}}, func(c operator.Context) operator.Instance {
		visits := spec.Open(c.Store())
		return operator.Instance{Row: func(_ context.Context, _ int, row tuple.Row) error {
			value := visits.At(row).Value
			change(value)
			shown = fmt.Sprintf("%+v", *value)
			return nil
		}}
	}), p.Add("in", numberInput))
	plan, err := p.Check(config)
	must(t, err)
	_, fits, err := plan.State()
	if err == nil {
		runWith(t, p, config, 7)
	}
	return fits[len(fits)-1].Reason, shown, err
}

func TestAGoStructGainsAndLosesFieldsAndIsConverted(t *testing.T) {
	type (
		page  struct{ Path string }
		first struct {
			Count int
			Gone  bool
			Pages []page
		}
		timedPage struct {
			Took time.Duration
			Path string
		}
		second struct {
			Pages []timedPage
			Best  *page
			Count int
		}
		third struct{ Count string }
	)
	editWays(t, func(e *editTrial) {
		expect := func(reason, shown string, err error) func(wantReason, want string) {
			return func(wantReason, want string) {
				if must(e.t, err); reason != wantReason || shown != want {
					e.t.Errorf("got %s after %q", shown, reason)
				}
			}
		}
		expect(visit(e.t, e.config, nil, func(v *first) { *v = first{1, true, []page{{"/"}}} }))("", "{Count:1 Gone:true Pages:[{Path:/}]}")
		expect(visit(e.t, e.config, nil, func(v *second) { v.Count++ }))(
			`state "visits" gains pages.took, best, which starts at zero; state "visits" loses gone`, "{Pages:[{Took:0s Path:/}] Best:<nil> Count:2}")
		_, _, err := visit(e.t, e.config, nil, func(*third) {})
		wantError(e.t, err, "op: its saved state would be lost")
		converting := func(spec state.Spec) (state.Spec, error) {
			return state.Converting(spec, func(old second) (third, error) { return third{strings.Repeat("I", old.Count)}, nil })
		}
		expect(visit(e.t, e.config, converting, func(v *third) { v.Count += "I" }))(`state "visits" is converted from an earlier type`, "{Count:III}")
		expect(visit(e.t, e.config, converting, func(v *third) { v.Count += "I" }))("", "{Count:IIII}")
	})
}
