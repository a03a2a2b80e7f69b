package join_test

import (
	"log/slog"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/join"
	"github.com/weirstream/weir/tuple"
)

var numbers = tuple.MustSchema("n: int")

func configOf(t *testing.T, parallelism, batchSize int) weir.Config {
	return weir.Config{
		Parallelism: parallelism, BatchSize: batchSize,
		Rejects: filepath.Join(t.TempDir(), "rejects.jsonl"), Logger: slog.New(slog.DiscardHandler),
	}
}

// addCount joins two streams, and returns where the number of results will be.
func addCount(p *weir.Pipeline, j join.Join, l, r weir.Stream) *[]struct{ N int64 } {
	var count []struct{ N int64 }
	joined := p.Add("join", j, l.Into("left"), r.Into("right"))
	p.Add("out", ops.ToSlice(&count), p.Add("count", ops.Aggregate{Select: expr.Select("count(*) as n")}, joined))
	return &count
}

func TestTheQuickSideWaitsAndStateStaysFlat(t *testing.T) {
	const rows, mostBytes = 600_000, 16 << 20 // all of one side would take about 50 MB
	for _, match := range []join.Match{join.Within(0, time.Second), join.AsOfAtMost(time.Second), join.Tumbling(time.Second)} {
		synctest.Test(t, func(t *testing.T) {
			p := weir.New("test")
			side := ops.Generate{Count: new(int64(rows)), Time: ops.Time{EventTime: "epoch_ms(n)", MaxDelay: new(time.Duration(0))}}
			quick := p.Add("quick", side)
			side.Rate = 100_000
			count := addCount(p, join.Join{Keys: join.On("n"), Match: match}, quick, p.Add("slow", side))
			plan, err := p.Check(configOf(t, 2, 0))
			if err != nil {
				t.Fatal(err)
			}
			job, err := plan.Start(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			statusOf := func(name string) weir.OperatorStatus {
				all := job.Status().Operators
				return all[slices.IndexFunc(all, func(op weir.OperatorStatus) bool { return op.Name == name })]
			}
			var lead, bytes int64
			for ; !statusOf("slow").Finished; time.Sleep(100 * time.Millisecond) {
				synctest.Wait()
				lead, bytes = max(lead, statusOf("quick").RowsOut-statusOf("slow").RowsOut), max(bytes, statusOf("join").StateBytes)
			}
			if err := job.Wait(); err != nil || (*count)[0].N != rows || lead > 100_000 || bytes == 0 || bytes > mostBytes {
				t.Errorf("%s: %v, with %v results, a lead of %d rows and %d bytes of state", match, err, *count, lead, bytes)
			}
		})
	}
}

// Trying every pair of these rows would take 10^10 steps, and outlast the test.
func TestOneKeyInRandomOrderFromOneSource(t *testing.T) {
	const rows = 100_003 // a prime, so the times are a permutation
	for match, want := range map[join.Match]int64{
		join.Within(0, time.Millisecond): 2*rows - 1, join.AsOf(): rows, join.Tumbling(time.Millisecond): rows,
	} {
		p := weir.New("test")
		both := p.Add("both", ops.Generate{Count: new(int64(rows)), Time: ops.Time{EventTime: "epoch_ms(n * 61813 % 100003)"}})
		count := addCount(p, join.Join{Match: match}, both, both)
		if _, err := p.Run(t.Context(), configOf(t, 2, 0)); err != nil || (*count)[0].N != want {
			t.Errorf("%s: %v, with %v results and not %d", match, err, *count, want)
		}
	}
}

func TestAnOutputFarLargerThanItsInputIsWhole(t *testing.T) {
	for _, match := range []join.Match{join.Always(), join.Table()} {
		p := weir.New("test")
		both := p.Add("both", ops.Generate{Count: new(int64(1000))})
		count := addCount(p, join.Join{Match: match, Kind: join.Full, Where: "left.n < right.n"}, both, both)
		if _, err := p.Run(t.Context(), configOf(t, 2, 100)); err != nil || (*count)[0].N != 1000*999/2+2 {
			t.Errorf("%s: %v, with %v results", match, err, *count)
		}
	}
}

func TestRowsThatWaitedForATableAreNotOvertaken(t *testing.T) {
	const rows = 200_000
	p := weir.New("test")
	l, r := p.Add("l", ops.Generate{Count: new(int64(rows))}), p.Add("r", ops.Generate{Count: new(int64(rows / 4))})
	j := unpaced{join.Join{Keys: join.On("n"), Match: join.Table(), Kind: join.Left}}
	var got []struct{ N int }
	p.Add("out", ops.ToSlice(&got), p.Add("join", j, l.Into("left"), r.Into("right")))
	_, err := p.Run(t.Context(), configOf(t, 1, 100))
	if inOrder := slices.IsSortedFunc(got, func(a, b struct{ N int }) int { return a.N - b.N }); err != nil || len(got) != rows || !inOrder {
		t.Errorf("%v, with %d results; in order: %t", err, len(got), inOrder)
	}
}
