package storage_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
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
	"github.com/weirstream/weir/window"
)

var (
	seed = flag.Uint64("seed", 1, "of the simulation's parallelisms, batch sizes and power cuts")
	long = flag.Bool("long", false, "disturb every call of a run whose state has spilled, and not only every fourth")
)

var errInjected = errors.New("injected failure")

func noFault(_ string, do func() error) error { return do() }

// ledger is a sink that shows lines once a checkpoint covers them, and fails if its
// state ever lacks one that it has shown.
type ledger struct{ shown *[]string }

func (ledger) Define() operator.Definition {
	return operator.Definition{Type: "ledger", Inputs: operator.In()}
}

func (l ledger) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	spec, err := state.DeclareList[string]("lines", state.Unkeyed)
	return operator.Plan{State: []state.Spec{spec.Spec}, Commits: true, New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
		lines := spec.Open(c.Store())
		prepared := len(lines.Items)
		return operator.Instance{
			Row: func(_ context.Context, _ int, row tuple.Row) error {
				lines.Items = append(lines.Items, row.Batch.Columns[0].StringAt(row.Index))
				return nil
			},
			Prepare: func(context.Context, uint64) error { prepared = len(lines.Items); return nil },
			Commit: func(context.Context, uint64) error {
				if prepared < len(*l.shown) || !slices.Equal(lines.Items[:len(*l.shown)], *l.shown) {
					return errors.New("committed lines were taken back")
				}
				*l.shown = slices.Clone(lines.Items[:prepared])
				return nil
			},
		}, nil
	}}, err
}

// simulation is one pipeline, run as often as it takes on one disk.
type simulation struct {
	*testing.T
	random *rand.Rand
	memory int64 // for state
	disk   *volatileDisk
	store  *faultyStore
	shown  []string
	log    strings.Builder
}

func simulate(t *testing.T, stream int, memory int64, test func(s *simulation)) {
	synctest.Test(t, func(t *testing.T) {
		disk := &volatileDisk{t.TempDir(), noFault, map[string]*inode{}, map[string]*inode{}}
		folder := storage.FolderOn{Folder: storage.Folder(filepath.Join(disk.root, "pipeline", "state")), Disk: disk}
		test(&simulation{T: t, memory: memory, random: rand.New(rand.NewPCG(*seed, uint64(stream))), disk: disk, store: &faultyStore{Store: folder, fault: noFault}})
	})
}

// run takes a little over four seconds from the start, and so five checkpoints.
func (s *simulation) run(ctx context.Context) error {
	p := weir.New("simulation")
	numbers := p.Add("numbers", ops.Generate{Count: new(int64(30)), Rate: 7, Time: ops.Time{
		EventTime: "to_timestamp(n + n // 8 * 5)", MaxDelay: new(time.Duration(0)),
	}})
	lines := func(name string, windows *window.Spec) weir.Stream {
		return p.Add(name+"_lines", ops.Map{Select: expr.Select("line")}, p.Add(name, ops.Aggregate{
			Window: windows, By: expr.Select("n % 3 as key"),
			Select: expr.Select("concat_ws(' ', window_start, window_end, key, count(*), sum(n)) as line"),
		}, numbers))
	}
	p.Add("out", ledger{&s.shown}, lines("windows", window.Hopping(10*time.Second, 5*time.Second)), lines("sessions", window.Sessions(4*time.Second)))
	_, err := p.Run(ctx, weir.Config{
		State: s.store, StateMemory: s.memory, Parallelism: 1 + s.random.IntN(3), BatchSize: 1 + s.random.IntN(8),
		Rejects: filepath.Join(s.TempDir(), "rejects.jsonl"), Logger: slog.New(slog.NewTextHandler(&s.log, nil)),
	})
	return err
}

// finish runs the pipeline to its end, unless it is there, and checks the output.
func (s *simulation) finish(want []string, after string) {
	s.Helper()
	s.disk.fault, s.store.fault = noFault, noFault
	if err := s.run(s.Context()); err != nil && !errors.Is(err, weir.ErrFinished) || strings.Contains(s.log.String(), "damaged") {
		s.Fatalf("after %s: %v\n%s", after, err, &s.log)
	}
	if got := slices.Sorted(slices.Values(s.shown)); !slices.Equal(got, want) {
		s.Fatalf("after %s:\ngot  %q\nwant %q", after, got, want)
	}
}

// inTurn tries each call from the first, until one is never reached. Try returns the
// call that it disturbed, or "". Another run must then give the undisturbed output.
func inTurn(t *testing.T, try func(s *simulation, turn int) string) {
	t.Parallel()
	t.Run("in memory", func(t *testing.T) { inTurnWith(t, 0, try) })
	t.Run("spilled", func(t *testing.T) { inTurnWith(t, 1, try) })
}

func inTurnWith(t *testing.T, memory int64, try func(s *simulation, turn int) string) {
	t.Parallel()
	var want []string
	simulate(t, 0, 0, func(s *simulation) {
		must(s.T, s.run(s.Context()))
		want = slices.Sorted(slices.Values(s.shown))
	})
	turn, stride := 0, 1
	if memory > 0 && !*long {
		turn, stride = int(*seed%4), 4
	}
	for reached := true; reached && !t.Failed(); turn += stride {
		simulate(t, turn, memory, func(s *simulation) {
			call := try(s, turn)
			reached = call != ""
			s.finish(want, fmt.Sprintf("call %d (%s) with seed %d", turn, call, *seed))
		})
	}
	if t.Log(turn, "calls"); !t.Failed() && (len(want) < 30 || turn < 40) {
		t.Errorf("there were only %d rows and %d calls", len(want), turn)
	}
}

// from lets calls through until the turn'th, which it names, and gives that and all later ones to then.
func from(turn int, name *string, then fault) fault {
	return func(call string, do func() error) error {
		if turn--; turn >= 0 {
			return do()
		}
		if *name == "" {
			*name = call
		}
		return then(call, do)
	}
}

func failOnce(afterEffect bool) fault {
	failed := false
	return func(_ string, do func() error) error {
		if failed {
			return do()
		}
		if failed = true; afterEffect {
			_ = do()
		}
		return errInjected
	}
}

// interrupt ends a run in the middle, so that the next one has to restore.
func (s *simulation) interrupt() {
	ctx, cancel := context.WithTimeout(s.Context(), 2500*time.Millisecond)
	defer cancel()
	_ = s.run(ctx)
}

func TestEveryStoreCallFailsInTurn(t *testing.T) {
	for name, afterEffect := range map[string]bool{"before it takes effect": false, "after it took effect": true} {
		t.Run(name, func(t *testing.T) {
			inTurn(t, func(s *simulation, turn int) (call string) {
				s.store.fault = from(turn, &call, failOnce(afterEffect))
				s.interrupt()
				// The run gets over it by itself, unless it was the check that failed.
				if err := s.run(s.Context()); err != nil && !errors.Is(err, errInjected) {
					s.Errorf("call %d (%s) gave %v", turn, call, err)
				}
				return call
			})
		})
	}
}

func TestThePowerIsCutAtEveryDiskCallInTurn(t *testing.T) {
	for name, chance := range map[string]float64{"all that is unsynced is lost": 0, "some is": 0.5} {
		t.Run(name, func(t *testing.T) {
			inTurn(t, func(s *simulation, turn int) (call string) {
				ctx, cancel := context.WithCancel(s.Context())
				defer cancel()
				s.disk.fault = from(turn, &call, func(string, func() error) error { cancel(); return errInjected })
				_ = s.run(ctx)
				s.disk.cutPower(s.T, s.random, chance)
				return call
			})
		})
	}
}

// What a failed call left unsynced, such as a new folder, must not be relied on later.
func TestEveryDiskCallFailsInTurnAndThenThePowerIsCut(t *testing.T) {
	inTurn(t, func(s *simulation, turn int) (call string) {
		s.disk.fault = from(turn, &call, failOnce(false))
		s.interrupt()
		s.disk.cutPower(s.T, s.random, 0)
		return call
	})
}

func TestAFullDiskIsNamedAndLosesNothing(t *testing.T) {
	inTurn(t, func(s *simulation, turn int) (call string) {
		s.disk.fault = from(turn, &call, func(call string, do func() error) error {
			if call == "write" {
				return syscall.ENOSPC
			}
			return do()
		})
		err := s.run(s.Context())
		if err != nil && (!errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "the state store failed")) || err == nil && turn < 40 {
			s.Errorf("call %d (%s) gave %v", turn, call, err)
		}
		if drafts, _ := filepath.Glob(filepath.Join(s.store.String(), "*", ".draft-*")); len(drafts) > 0 {
			s.Errorf("%v take up room", drafts)
		}
		return call
	})
}
