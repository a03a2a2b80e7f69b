package changetest

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/storage"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// Build adds a view of the streams a, b and c to a pipeline.
type Build func(p *weir.Pipeline) operator.Ref

// Trial is a seeded history of transactions, with restarts at other parallelisms and memory limits, also inside a transaction.
type Trial struct {
	Seed uint64
	// Growing is how many of the last tables only gain rows, and Fixed how many after those never change.
	Growing, Fixed int
}

const transactions = 10

// Hold fails the test unless all that a sink shows is the view after some transaction, in order, and it shows the latest whenever the source rests.
func (trial Trial) Hold(t *testing.T, build Build) {
	t.Helper()
	r, live := rand.New(rand.NewPCG(trial.Seed, 20)), len(Tables)-trial.Fixed
	source := database{newHistory(r, transactions, live-trial.Growing, live), live - trial.Growing, live, new(atomic.Int64)}
	seen := &screen{}
	for _, tables := range source.states {
		p, answer := weir.New("anew"), &screen{}
		for i, name := range Tables {
			p.Add(name, ops.FromSlice(tables[i]))
		}
		p.Add("screen", answer, withoutChanges(p, build(p)))
		if _, err := p.Run(t.Context(), weir.Config{Parallelism: 1}); err != nil {
			t.Fatal(err)
		}
		seen.answers = append(seen.answers, answer.shown)
	}
	p := weir.New("live")
	p.Add("database", source)
	for i, name := range Tables {
		if i < live {
			p.Add(name, ops.Filter{Where: "true"}, operator.Ref("database."+name))
		} else {
			p.Add(name, ops.FromSlice(source.states[0][i]))
		}
	}
	p.Add("screen", seen, build(p))
	synctest.Test(t, func(t *testing.T) {
		for folder := t.TempDir(); int(source.allowed.Load()) < len(source.changes) && !t.Failed(); {
			config := weir.Config{
				State: storage.Folder(folder), Logger: slog.New(slog.DiscardHandler), Rejects: filepath.Join(folder, "rejects"), CheckpointInterval: time.Duration(1+r.IntN(5)) * time.Second,
				Parallelism: 1 + r.IntN(3), BatchSize: []int{1, 7, 0}[r.IntN(3)], StateMemory: []int64{0, 1, 16 << 10}[r.IntN(3)],
			}
			runSome(t, p, config, r, source, seen)
		}
	})
}

// withoutChanges has the operators that were asked for changing rows work as they do without.
func withoutChanges(p *weir.Pipeline, view operator.Ref) operator.Ref {
	for i := range p.Nodes {
		switch op := p.Nodes[i].Operator.(type) {
		case ops.Aggregate:
			op.Changes = false
			p.Nodes[i].Operator = op
		case ops.Top:
			op.Changes = false
			p.Nodes[i].Operator = op
		case ops.Join:
			op.Changes = false
			p.Nodes[i].Operator = op
		}
	}
	return view
}

func runSome(t *testing.T, p *weir.Pipeline, config weir.Config, r *rand.Rand, source database, seen *screen) {
	t.Logf("parallelism %d, batch size %d, state memory %d", config.Parallelism, config.BatchSize, config.StateMemory)
	plan, err := p.Check(config)
	if err != nil {
		t.Fatal(err)
	}
	job, err := plan.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for i := 1 + r.IntN(6); i > 0 && !t.Failed(); i-- {
		next, _ := slices.BinarySearch(source.ends, int(source.allowed.Load())+1)
		next = min(next+r.IntN(2), transactions-1)
		allowed := max(source.ends[next]-r.IntN(2)*r.IntN(5), int(source.allowed.Load()))
		source.allowed.Store(int64(allowed))
		time.Sleep(3 * time.Second)
		synctest.Wait()
		if seen.mu.Lock(); seen.fault != "" {
			t.Errorf("it showed\n%s\nwhich is no answer from\n%s\non", seen.fault, seen.answers[seen.at])
		} else if allowed == source.ends[next] && seen.shown != seen.answers[next] {
			t.Errorf("after transaction %d it shows\n%s\nand not\n%s", next, seen.shown, seen.answers[next])
		}
		seen.mu.Unlock()
	}
	if err := errors.Join(job.Stop(t.Context()), job.Wait()); err != nil {
		t.Fatal(err)
	}
}

// screen is a sink that keeps its table as lines of JSON.
type screen struct {
	mu           sync.Mutex
	answers      []string
	at           int
	shown, fault string
}

func (*screen) Define() operator.Definition {
	return operator.Definition{Type: "screen", Inputs: operator.In(), Log: &operator.Log{}}
}

func (s *screen) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	saved, err := state.DeclareValue[[]string]("lines", state.Unkeyed)
	isLog := tc.Inputs[0].Logged
	return operator.Plan{State: []state.Spec{saved.Spec}, New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
		lines := saved.Open(c.Store())
		instance := operator.Instance{Batch: func(_ context.Context, _ int, b *tuple.Batch) error {
			for row := range b.Len {
				line, isDelete := lineOf(b, row, isLog), isLog && b.Columns[0].StringAt(row) == operator.Delete
				switch at, found := slices.BinarySearch(*lines, line); {
				case !isDelete:
					*lines = slices.Insert(*lines, at, line)
				case found:
					*lines = slices.Delete(*lines, at, at+1)
				default:
					return errors.New("there is no row to delete like " + line)
				}
			}
			if !isLog {
				s.shown = strings.Join(*lines, "\n")
			}
			return nil
		}}
		instance.Epoch = func(context.Context) error { s.show(strings.Join(*lines, "\n")); return nil }
		return instance, nil
	}}, err
}

func lineOf(b *tuple.Batch, row int, isLog bool) string {
	var line []byte
	for i, column := range b.Columns {
		if i > 0 || !isLog {
			line = append(text.AppendJSON(line, column, row), ' ')
		}
	}
	return string(line)
}

func (s *screen) show(table string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if later := slices.Index(s.answers[s.at:], table); later >= 0 {
		s.at += later
	} else if s.fault == "" {
		s.fault = table + "\n"
	}
	s.shown = table
}
