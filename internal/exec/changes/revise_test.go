package changes_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/internal/opstest"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

var asCSV = ops.Write{Path: "-", Format: "csv"}

func TestEarlyResultsAreNotCountedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rows := ops.Generate{Count: new(int64(20)), Rate: 10}
		counts := ops.Aggregate{By: expr.Select("n % 2 as k"), Select: expr.Select("count(*) as n"), Every: 300 * time.Millisecond}
		total := ops.Aggregate{Select: expr.Select("sum(n) as total")}
		opstest.Run(t, weir.Config{Parallelism: 2}, rows, counts, total, asCSV).Expect(t, "total\n20\n")

		// A sink still gets each as a plain row.
		total.Every = 500 * time.Millisecond
		early := strings.Fields(opstest.Run(t, weir.Config{Parallelism: 2}, rows, counts, total, asCSV).Stdout)
		if len(early) < 4 || early[0] != "total" || early[len(early)-1] != "20" {
			t.Errorf("got %q", early)
		}
	})
}

// Whatever comes after an operator gives the same in the end, whether or not that has early results.
func TestEarlyResultsMakeNoDifferenceInTheEnd(t *testing.T) {
	const every = time.Second
	sums := func(w *window.Spec) func(time.Duration) operator.Operator {
		return func(every time.Duration) operator.Operator {
			return ops.Aggregate{Window: w, By: expr.Select("k"), Select: expr.Select("sum(v) as v"), Every: every}
		}
	}
	best := func(w *window.Spec) func(time.Duration) operator.Operator {
		return func(every time.Duration) operator.Operator {
			return ops.Top{Window: w, By: expr.Select("k"), OrderBy: "v desc", Limit: 2, Every: every}
		}
	}
	sevens := &window.Spec{Tumble: window.Count(7)}
	totals := expr.Select("count(*) as n", "sum(v) as v", "min(v) as least")
	for name, c := range map[string]struct {
		first    func(every time.Duration) operator.Operator
		hasTimes bool
	}{
		"totals": {sums(nil), false}, "tumbling": {sums(window.Tumbling(10 * time.Second)), true}, "hopping": {sums(window.Hopping(10*time.Second, 5*time.Second)), true},
		"sessions": {sums(window.Sessions(4 * time.Second)), true}, "counts": {sums(sevens), false},
		"ranking": {best(nil), false}, "windowed ranking": {best(window.Tumbling(10 * time.Second)), true},
	} {
		seconds := map[string]operator.Operator{
			"aggregate": ops.Aggregate{Select: totals, Changes: true},
			"top":       ops.Top{OrderBy: "v", Limit: 3, Changes: true},
			"query":     ops.SQL{Query: "SELECT k, count(*) FROM step3 a WHERE v >= (SELECT avg(v) FROM step3) GROUP BY k"},
		}
		if c.hasTimes {
			seconds["window"] = ops.Aggregate{Window: window.Tumbling(20 * time.Second), Select: totals}
		}
		for secondName, second := range seconds {
			t.Run(name+" then "+secondName, func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) {
					want := endResult(t, c.first(0), second)
					if got := endResult(t, c.first(every), second); !slices.Equal(got, want) || len(want) == 0 {
						t.Errorf("got %q, want %q", got, want)
					}
				})
			})
		}
	}
}

// endResult sends seeded rows, with pauses and restarts between them, and adds up what comes out.
func endResult(t *testing.T, first, second operator.Operator) (table []string) {
	input := ops.Input{Schema: tuple.MustSchema("ts: int, k: int, v: int")}
	input.EventTime, input.MaxDelay = "to_timestamp(ts)", new(2*time.Second)
	r, config := rand.New(rand.NewPCG(1, 2)), opstest.Stateful(t)
	config.CheckpointInterval = time.Hour
	chain := []operator.Operator{input, withChanges(first), ops.Filter{Where: "v % 5 <> 0"}, ops.Map{Select: expr.Select("k", "v")}, second, ops.Write{Path: "-"}}
	job, output := opstest.Start(t, config, chain...), ""
	for i := range 120 {
		job.Send(t, operator.Delivery{Records: fmt.Appendf(nil, `{"ts":%d,"k":%d,"v":%d}`+"\n", i*2/3+r.IntN(2), r.IntN(4), r.IntN(100)), End: i == 119})
		if time.Sleep(400 * time.Millisecond); i%50 == 49 {
			output += job.Stop(t).Stdout
			config.Parallelism, config.StateMemory = 1+i%3, int64(i/99)
			job = opstest.Start(t, config, chain...)
		}
	}
	result := job.Wait(t)
	result.ExpectRejects(t)
	return fold(t, output+result.Stdout)
}

// withChanges lets an operator that has neither a window nor early results take endless input.
func withChanges(op operator.Operator) operator.Operator {
	switch op := op.(type) {
	case ops.Aggregate:
		op.Changes = op.Window == nil && op.Every == 0
		return op
	case ops.Top:
		op.Changes = op.Window == nil && op.Every == 0
		return op
	default:
		return op
	}
}

// fold returns the table that some JSON Lines add up to.
func fold(t *testing.T, output string) (table []string) {
	for line := range strings.Lines(output) {
		row, isDelete := strings.CutPrefix(line, `{"_change":"delete",`)
		row = strings.TrimPrefix(strings.TrimPrefix(row, `{"_change":"insert",`), "{")
		switch at, found := slices.BinarySearch(table, row); {
		case !isDelete:
			table = slices.Insert(table, at, row)
		case found:
			table = slices.Delete(table, at, at+1)
		default:
			t.Errorf("there is no row to delete like %s", row)
		}
	}
	return table
}

// The first release's state does not have the early results that would be taken back.
func TestStateOfTheFirstReleaseGetsNoDeletes(t *testing.T) {
	tc := &operator.Typecheck{FirstEdition: true, Inputs: []operator.Stream{{Mode: operator.Revised}}}
	if takes, mode, _ := changes.Choose(tc, false, false, true); takes != operator.RefuseChanges || mode != operator.Revised || len(tc.OldRules()) != 1 {
		t.Errorf("got %v and %v, with the rules %q", takes, mode, tc.OldRules())
	}
}
