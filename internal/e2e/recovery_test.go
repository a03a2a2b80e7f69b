package e2e_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/storage"
	"github.com/weirstream/weir/tuple"
)

func statefulConfig(t *testing.T) weir.Config {
	config := testConfig(t, 2, 0)
	config.State = storage.Folder(t.TempDir())
	return config
}

// crash ends a job with no last checkpoint.
func crash(t *testing.T, job *weir.Job) { must(t, job.Shutdown(t.Context(), weir.Whole)) }

func startError(t *testing.T, p *weir.Pipeline, config weir.Config) error {
	plan, err := p.Check(config)
	if err == nil {
		_, err = plan.Start(t.Context())
	}
	return err
}

func TestTheWatermarkIsRestored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, config := weir.New("test"), statefulConfig(t)
		counts := countWindows(p, p.Add("in", timedInput(0)))
		job := start(t, p, config)
		send(t, job, "in", "", 1, 2, 12)
		must(t, job.Checkpoint(t.Context(), ""))
		crash(t, job)
		config.Parallelism = 3
		job = start(t, p, config)
		send(t, job, "in", "", 3, 20)
		if counts.want(t, windowCount{0, 2}, windowCount{10, 1}); statusOf(job, "in").Rejected != 1 {
			t.Error("3 was not late")
		}
	})
}

func TestStateFollowsNamesThroughEdits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out collector[number]
		build := func(name, by string, filtered bool) *weir.Pipeline {
			p := weir.New("test")
			in := p.Add("in", timedInput(0))
			if filtered {
				in = p.Add("positive", ops.Filter{Where: "n > 0"}, in)
			}
			count := ops.Aggregate{Window: tenSeconds, By: expr.Select(expr.SQL(by + " as key")), Select: expr.Select("count(*) as n")}
			p.Add("out", ops.ToFunc(out.add), p.Add(name, count, in))
			return p
		}
		config := statefulConfig(t)
		job := start(t, build("count", "n // 100", false), config)
		send(t, job, "in", "", 1, 2, 3)
		must(t, job.Stop(t.Context()))
		must(t, job.Wait())

		wantError(t, startError(t, build("count", "n // 5", false), config), "count: its saved state would be lost", "n // 5", "--drop-state count")
		renamed := build("tally", "n // 100", false)
		wantError(t, startError(t, renamed, config), "no operator of that name", "--drop-state count")
		plan, err := renamed.Check(config)
		must(t, err)
		_, fits, _ := plan.State()
		var fates []string
		for _, fit := range fits {
			fates = append(fates, fit.Operator+" "+string(fit.Fate))
		}
		if want := []string{"in kept", "tally new", "count dropped"}; !slices.Equal(fates, want) {
			t.Errorf("got %v", fates)
		}

		job = start(t, build("count", "n // 100", true), config)
		must(t, job.Checkpoint(t.Context(), "three"))
		send(t, job, "in", "", 4, 10)
		out.want(t, number{4})
		must(t, job.Stop(t.Context()))

		config.DropState = []string{"cuont"}
		wantError(t, startError(t, renamed, config), `unknown operator "cuont"; did you mean "count"`)
		config.From, config.DropState = "three", []string{"count"}
		job = start(t, renamed, config)
		send(t, job, "in", "", 4, 10)
		out.want(t, number{1})
	})
}

func TestFinishedStateThatDoesNotFitIsRefused(t *testing.T) {
	build := func(source string) *weir.Pipeline {
		p := weir.New("test")
		p.Add("out", ops.ToFunc(func(number) error { return nil }), p.Add(source, ops.Generate{Count: new(int64(3))}))
		return p
	}
	config := statefulConfig(t)
	mustRun(t, build("one"), config)
	wantError(t, startError(t, build("one"), config), "finished already")
	wantError(t, startError(t, build("other"), config), "one: its saved state would be lost", "--fresh")
}

func TestADamagedCheckpointIsNamedAndTheOneBeforeUsed(t *testing.T) {
	for _, pattern := range []string{"data/*.manifest", "data/*.blocks"} {
		synctest.Test(t, func(t *testing.T) {
			var log bytes.Buffer
			p, config := weir.New("test"), statefulConfig(t)
			config.Logger = slog.New(slog.NewTextHandler(&log, nil))
			counts := countWindows(p, p.Add("in", timedInput(0)))
			job := start(t, p, config)
			for n := range int64(2) {
				send(t, job, "in", "", n)
				must(t, job.Checkpoint(t.Context(), ""))
			}
			crash(t, job)
			files, _ := filepath.Glob(filepath.Join(config.State.String(), pattern))
			must(t, os.Truncate(files[1], 20))
			job = start(t, p, config)
			send(t, job, "in", "", 10)
			counts.want(t, windowCount{0, 1})
			crash(t, job)
			if !strings.Contains(log.String(), filepath.Base(files[1])+" is damaged") {
				t.Errorf("the log says: %s", &log)
			}
			must(t, os.Truncate(files[0], 20))
			wantError(t, startError(t, p, config), filepath.Base(files[0]), "--fresh")
		})
	}
}

// replayable makes a number a second, and can make them again.
func replayable(count int64) ops.Generate { return ops.Generate{Count: &count, Rate: 1} }

// committed is a sink that shows its rows only once a checkpoint covers them.
func committed(shown *[]int64) custom {
	return custom{operator.Definition{Type: "committed", Inputs: operator.In()}, func(*operator.Typecheck) (operator.Plan, error) {
		spec, err := state.DeclareList[int64]("rows", state.Unkeyed)
		return operator.Plan{State: []state.Spec{spec.Spec}, Commits: true, New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			rows := spec.Open(c.Store())
			prepared := len(rows.Items)
			return operator.Instance{
				Batch: func(_ context.Context, _ int, b *tuple.Batch) error {
					rows.Items = append(rows.Items, b.Columns[0].Ints...)
					return nil
				},
				Prepare: func(context.Context, uint64) error { prepared = len(rows.Items); return nil },
				Commit:  func(context.Context, uint64) error { *shown = slices.Clone(rows.Items[:prepared]); return nil },
			}, nil
		}}, err
	}}
}

func wantCountUp(t *testing.T, got []int64, n int) {
	t.Helper()
	for i := range max(n, len(got)) {
		if len(got) != n || got[i] != int64(i) {
			t.Fatalf("got %d rows, and want %d in order: %.100s", len(got), n, fmt.Sprint(got))
		}
	}
}

func TestSuspensionOutlivesTheRunAndItsInputIsReplayed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shown []int64
		p, config := weir.New("test"), statefulConfig(t)
		p.Add("out", committed(&shown), p.Add("gate", ops.Filter{Where: "n >= 0"}, p.Add("n", replayable(20))))
		job := start(t, p, config)
		time.Sleep(5 * time.Second)
		must(t, job.Suspend(t.Context(), "gate"))
		time.Sleep(5 * time.Second)
		wantDiagnosis(t, job, "gate is suspended", "Checkpoints wait")
		wantError(t, job.Checkpoint(t.Context(), ""), "gate is suspended and holds its input")
		must(t, job.Stop(t.Context()))
		must(t, job.Wait())

		job = start(t, p, config)
		if state := statusOf(job, "gate").State; state != operator.Suspended {
			t.Errorf("it is %s", state)
		}
		must(t, job.Resume(t.Context(), "gate"))
		must(t, job.Wait())
		wantCountUp(t, shown, 20)

		shown = nil
		if err := startError(t, p, config); !errors.Is(err, weir.ErrFinished) || shown != nil {
			t.Errorf("running it again gave %v", err)
		}
		config.Fresh = true
		mustRun(t, p, config)
		wantCountUp(t, shown, 20)
	})
}

func TestCheckpointsOvertakeASlowOperatorsInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rows = 600_000
		var shown []int64
		p, config := weir.New("test"), statefulConfig(t)
		build := func(rate float64) *weir.Pipeline {
			p = weir.New("test")
			keyed := p.Add("keyed", stepOf(operator.Input{Distribution: operator.ByHash}, func(c operator.Context) operator.Instance {
				return operator.Instance{Batch: forward(c)}
			}), p.Add("n", ops.Generate{Count: new(int64(rows))}))
			p.Add("out", committed(&shown), p.Add("slow", ops.Throttle{Rate: rate}, keyed))
			return p
		}
		job := start(t, build(10), config)
		time.Sleep(20 * time.Second)
		if status := job.Status(); status.Checkpoint.Number < 15 || status.Read == rows {
			t.Errorf("%d checkpoints finished, and %d rows were read", status.Checkpoint.Number, status.Read)
		}
		must(t, job.Stop(t.Context()))
		must(t, job.Wait())
		mustRun(t, build(1e7), config)
		wantCountUp(t, shown, rows)
	})
}

func TestAStopRepeatsNoRowsThatItsCheckpointOvertook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rows = 5000
		var out collector[number]
		build := func(rate float64) *weir.Pipeline {
			p := weir.New("test")
			p.Add("out", ops.ToFunc(out.add), p.Add("slow", ops.Throttle{Rate: rate}, p.Add("n", ops.Generate{Count: new(int64(rows))})))
			p.Add("lingering", stepOf(operator.Input{Distribution: operator.ByHash}, func(operator.Context) operator.Instance {
				return operator.Instance{Commit: func(context.Context, uint64) error { time.Sleep(time.Second); return nil }}
			}), p.Add("none", ops.Generate{Count: new(int64(0))}))
			return p
		}
		config := statefulConfig(t)
		job := start(t, build(100), config)
		time.Sleep(500 * time.Millisecond)
		must(t, job.Stop(t.Context()))
		must(t, job.Wait())
		mustRun(t, build(1e7), config)
		if got := out.take(); !slices.Equal(got, countUp(rows)) {
			t.Errorf("got %d rows, want %d", len(got), rows)
		}
	})
}

func TestPassingFailuresRestartFromTheLastCheckpoint(t *testing.T) {
	for failures, wantSuccess := range map[int]bool{3: true, 100: false} {
		synctest.Test(t, func(t *testing.T) {
			var shown []int64
			p, left := weir.New("test"), failures
			flaky := p.Add("flaky", stepOf(operator.Input{}, func(c operator.Context) operator.Instance {
				return operator.Instance{Batch: func(_ context.Context, _ int, b *tuple.Batch) error {
					if b.Columns[0].Ints[0] == 7 && left > 0 {
						left--
						return operator.Passing(errors.New("connection lost"))
					}
					return c.Emit(0, b)
				}}
			}), p.Add("n", replayable(10)))
			p.Add("out", committed(&shown), flaky)
			status, err := p.Run(t.Context(), statefulConfig(t))
			if !wantSuccess {
				wantError(t, err, "flaky: connection lost", "after 5 restarts")
				return
			}
			if must(t, err); status.Checkpoint.Restarts != failures || status.Read != 10 {
				t.Errorf("got %+v and %+v", status, status.Checkpoint)
			}
			wantCountUp(t, shown, 10)
		})
	}
}

func TestAManualStartThatHadFinishedDoesNotWaitAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var first, second collector[number]
		p, config := weir.New("test"), statefulConfig(t)
		p.Add("first", ops.ToFunc(first.add), p.Add("manual", ops.Generate{Count: new(int64(1))}, weir.Options{Start: operator.StartManual}))
		p.Add("second", ops.ToFunc(second.add), p.Add("in", timedInput(0)))
		job := start(t, p, config)
		must(t, job.Resume(t.Context(), "manual"))
		first.want(t, number{0})
		must(t, job.Stop(t.Context()))

		job = start(t, p, config)
		if first.want(t); statusOf(job, "manual").State != operator.ShutDown {
			t.Errorf("it is %s", statusOf(job, "manual").State)
		}
	})
}

// A checkpoint may pass a restored operator before that has wound up again.
func TestWhatHadFinishedStaysFinishedInEveryLaterCheckpoint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var totals, others collector[number]
		p, config := weir.New("test"), statefulConfig(t)
		numbers := p.Add("numbers", ops.Generate{Count: new(int64(3))})
		p.Add("totals", ops.ToFunc(totals.add), p.Add("count", ops.Aggregate{Select: expr.Select("count(*) as n")}, numbers))
		p.Add("others", ops.ToFunc(others.add), p.Add("in", timedInput(0)))
		job := start(t, p, config)
		totals.want(t, number{3})
		for range 60 {
			must(t, job.Checkpoint(t.Context(), ""))
			crash(t, job)
			plan, err := p.Check(config)
			must(t, err)
			job, err = plan.Start(t.Context())
			must(t, err)
		}
		totals.want(t)
		crash(t, job)
	})
}

func TestChangedSettingsOutliveAPassingFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out collector[number]
		p := weir.New("test")
		numbers := p.Add("n", ops.Generate{Count: new(int64(10)), Rate: 1})
		p.Add("out", ops.ToFunc(out.add), p.Add("some", ops.Filter{Where: "n < 0"}, numbers))
		p.Add("flaky", ops.FailingSink{Failure: ops.Failure{After: 5, Passing: true, Times: 1}}, numbers)
		job := start(t, p, statefulConfig(t))
		must(t, job.Restart(t.Context(), "some", weir.RestartOptions{Set: map[string]string{"where": "n = 9"}}))
		must(t, job.Wait())
		out.want(t, number{9})
	})
}

func TestStateThatHasNotChangedIsNotWrittenAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := weir.New("test")
		in := p.Add("in", timedInput(0))
		p.Add("out", ops.ToFunc(func(number) error { return nil }), p.Add("count", ops.Aggregate{
			Window: tenSeconds, By: expr.Select("n"),
		}, p.Add("many", ops.Generate{Count: new(int64(500_000)), Time: ops.Time{EventTime: "to_timestamp(100)"}}), in))
		config := statefulConfig(t)
		config.CheckpointInterval = time.Hour
		job := start(t, p, config)
		written := func() int64 {
			synctest.Wait()
			must(t, job.Checkpoint(t.Context(), ""))
			return job.Status().Checkpoint.Written
		}
		first, idle := written(), written()
		send(t, job, "in", "", 1)
		written() // state of which little changes takes its incremental form
		send(t, job, "in", "", 2)
		if later := written(); first < 400_000 || idle != 0 || later == 0 || later > first/100 {
			t.Errorf("the checkpoints wrote %d, %d and %d bytes", first, idle, later)
		}
	})
}

// hoarder keeps all its numbers in state that cannot spill, and gives their count at the end.
func hoarder(t *testing.T) custom {
	spec, err := state.DeclareList[int64]("numbers", state.Unkeyed)
	must(t, err)
	return custom{operator.Definition{Type: "hoarder", Inputs: operator.In(), Outputs: operator.Out()}, func(*operator.Typecheck) (operator.Plan, error) {
		return operator.Plan{
			State: []state.Spec{spec.Spec}, Outputs: []operator.Output{{Schema: numberSchema, Time: operator.Untimed}},
			New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
				held := spec.Open(c.Store())
				return operator.Instance{
					Batch: func(_ context.Context, _ int, b *tuple.Batch) error {
						held.Items = append(held.Items, b.Columns[0].Ints...)
						return nil
					},
					Finish: func(context.Context) error { return emitNumber(c, int64(len(held.Items))) },
				}, nil
			},
		}, nil
	}}
}

func TestTheMemoryLimitStopsTheRunResumably(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var groups []number
		p, config := weir.New("test"), statefulConfig(t)
		hungry := p.Add("hungry", hoarder(t), p.Add("n", ops.Generate{Count: new(int64(600_000)), Rate: 60_000}))
		p.Add("out", ops.ToSlice(&groups), hungry)
		config.Memory = 6 << 20
		_, err := p.Run(t.Context(), config)
		if wantError(t, err, "hungry: out of memory", "--memory"); !errors.Is(err, weir.ErrOutOfMemory) {
			t.Fatal(err)
		}
		config.Memory = 1 << 30
		if status := mustRun(t, p, config); status.Checkpoint.Restored == 0 || !slices.Equal(groups, []number{{600_000}}) {
			t.Errorf("got %v after %+v", groups, status.Checkpoint)
		}
	})
}

func TestAStandbyFollowsAndTakesOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shown []int64
		var events collector[string]
		build := func(events *collector[string]) *weir.Pipeline {
			p := weir.New("test")
			p.Add("out", committed(&shown), p.Add("op", stepOf(operator.Input{}, func(c operator.Context) operator.Instance {
				_, _ = operator.Session(c, func() (*pool, error) { return &pool{events}, events.add("opened") })
				_ = events.add(fmt.Sprint("standby ", c.Recovery().Standby))
				return operator.Instance{Batch: forward(c), Resume: func(context.Context) error { return events.add("resume") }}
			}), p.Add("n", replayable(30))))
			return p
		}
		config := statefulConfig(t)
		// At a whole second a checkpoint would race with the next row, and one with nothing new is not written.
		config.CheckpointInterval = time.Second + time.Millisecond
		primary := start(t, build(new(collector[string])), config)
		if err := startError(t, build(new(collector[string])), config); !errors.Is(err, weir.ErrInUse) {
			t.Errorf("a second run gave %v", err)
		}
		config.Standby, config.Parallelism = true, 3
		standby := start(t, build(&events), config)
		time.Sleep(10 * time.Second)
		wantDiagnosis(t, standby, "standby")
		wantError(t, standby.Suspend(t.Context(), "op"), "standby")
		crash(t, primary)
		must(t, standby.Wait())
		wantCountUp(t, shown, 30)
		seen := events.take()
		if got := fmt.Sprint(slices.Compact(slices.Clone(seen))); got != "[opened standby true standby false resume closed]" || len(seen) < 12 {
			t.Errorf("got %v", seen)
		}
	})
}

func TestTheCheckStatesTheGuarantee(t *testing.T) {
	for want, ends := range map[string][2]operator.Operator{
		"exactly once":                     {replayable(1), committed(nil)},
		"at least once: out cannot commit": {replayable(1), ops.Write{Path: "-"}},
		"at most once: in cannot replay":   {numberInput, committed(nil)},
	} {
		p := weir.New("test")
		p.Add("out", ends[1], p.Add("in", ends[0]))
		plan, err := p.Check(statefulConfig(t))
		if must(t, err); !strings.HasPrefix(plan.Guarantee(), want) {
			t.Errorf("got %q, want %q", plan.Guarantee(), want)
		}
	}
}

func TestARescaleNeverTurnsAPartitionsTimeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shown []int64
		var reached, restored [2]int64 // by partition
		p, config, ready := weir.New("test"), statefulConfig(t), time.Now().Add(3*time.Second)
		numbers := p.Add("n", ops.Generate{Rate: 10, Time: ops.Time{EventTime: "to_timestamp(n)", MaxDelay: new(time.Duration(0))}})
		// With no key columns one partition gets every row, and falls behind the other.
		p.Add("out", committed(&shown), p.Add("timed", stepOf(operator.Input{Distribution: operator.ByHash}, func(c operator.Context) operator.Instance {
			partition, _ := c.Partition()
			restored[partition] = c.Watermark()
			return operator.Instance{
				Batch: func(_ context.Context, _ int, b *tuple.Batch) error {
					if wait := time.Until(ready); wait > 0 {
						return operator.Later{Wait: wait}
					}
					return c.Emit(0, b)
				},
				Watermark: func(_ context.Context, watermark int64) error {
					reached[partition] = watermark
					return nil
				},
			}
		}), numbers))
		job := start(t, p, config)
		time.Sleep(500 * time.Millisecond)
		must(t, job.Stop(t.Context()))
		furthest := slices.Max(reached[:])
		config.Parallelism = 1
		crash(t, start(t, p, config))
		if furthest == 0 || restored[0] != furthest {
			t.Errorf("a partition had reached %d, and its keys go on from %d", furthest, restored[0])
		}
	})
}
