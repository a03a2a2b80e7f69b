package aggregate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/exec/aggregate"
	"github.com/weirstream/weir/internal/statestore/statetest"
	"github.com/weirstream/weir/operator"
	ot "github.com/weirstream/weir/operator/operatortest"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

func TestTrailingWindowsFollowEventTime(t *testing.T) {
	op := aggregate.Aggregate{Window: window.Trailing(10 * time.Second), By: expr.Select("k"), Select: expr.Select("list(v) as held")}
	ot.Example{Operator: op, Inputs: timedPairs, Script: []ot.Step{
		ot.Rows(`5s {"k":1,"v":2}`, `1s {"k":1,"v":1}`, `11s {"k":1,"v":4}`, `5s {"k":1,"v":3}`),
		ot.ExpectNothing(),
		ot.Watermark("5s"),
		ot.Expect(`1s {"k":1,"held":[1]}`, `5s {"k":1,"held":[1,2]}`, `5s {"k":1,"held":[1,2,3]}`),
		ot.Rows(`4s {"k":1,"v":9}`), ot.ExpectRejects(operator.Reject{Reason: operator.Late}),
		ot.Rows(`40s {"k":1,"v":5}`),
		ot.Watermark("30s"), ot.Expect(`11s {"k":1,"held":[2,3,4]}`), ot.ExpectWatermark("30s"),
		ot.End(), ot.Expect(`40s {"k":1,"held":[5]}`),
	}}.Run(t)
}

func TestAnOpenPolicyWindowHoldsTheWatermark(t *testing.T) {
	ot.Example{Operator: sumByKey(&window.Spec{Tumble: window.Count(3)}), Inputs: timedPairs, Script: []ot.Step{
		ot.Rows(`1s {"k":1,"v":1}`, `2s {"k":1,"v":2}`),
		ot.Watermark("9s"), ot.ExpectWatermark("2s"),
		ot.Rows(`10s {"k":1,"v":4}`), ot.Expect(`10s {"k":1,"total":7}`),
		ot.Watermark("12s"), ot.ExpectWatermark("12s"),
	}}.Run(t)
}

func TestAMarkFollowsEachFiring(t *testing.T) {
	for _, spec := range []*window.Spec{
		window.Tumbling(10 * time.Second), window.Sessions(6 * time.Second), {Tumble: window.Count(2)}, {Slide: window.Count(2), Every: window.Count(2)},
	} {
		want := []string{`{"total":3}`, ot.MarkLine, `{"total":12}`, ot.MarkLine}
		if !spec.IsPolicy() {
			want[0], want[2] = between(0, 10, `"total":3`), between(10, 20, `"total":12`)
		}
		t.Run(spec.String(), ot.Example{
			Operator: aggregate.Aggregate{Window: spec, Select: expr.Select("sum(v) as total")}, Inputs: timedPairs,
			Script: []ot.Step{
				ot.Rows(`0s {"v":1}`, `4s {"v":2}`), ot.Mark(), ot.Rows(`10s {"v":4}`, `14s {"v":8}`), ot.End(), ot.Expect(want...),
			},
		}.Run)
	}
}

func TestRunningTotals(t *testing.T) {
	op := sumByKey(nil)
	op.Every = time.Second
	ot.Example{Operator: op, Inputs: []ot.Input{{Schema: "k: int, v: int", Endless: true}}, Script: []ot.Step{
		ot.Advance(time.Second), ot.Rows(`{"k":1,"v":1}`, `{"k":2,"v":2}`), ot.ExpectNothing(),
		ot.Advance(time.Second), ot.Expect(`{"k":1,"total":1}`, `{"k":2,"total":2}`),
		ot.Rows(`{"k":1,"v":4}`),
		ot.Advance(3 * time.Second), ot.Expect(`{"k":1,"total":5}`),
		ot.End(), ot.Expect(`{"k":1,"total":5}`, `{"k":2,"total":2}`), ot.ExpectFinished(),
	}}.Run(t)
}

func TestEarlyResults(t *testing.T) {
	const three, four, seven = `"k":1,"total":3`, `"k":1,"total":4`, `"k":1,"total":7`
	for _, c := range []struct {
		spec                 *window.Spec
		first, second, final []string
	}{
		{
			window.Tumbling(20 * time.Second),
			[]string{between(0, 20, three)}, []string{between(20, 40, four)}, []string{between(0, 20, three), between(20, 40, four)},
		},
		{
			window.Hopping(20*time.Second, 10*time.Second),
			[]string{between(0, 20, three), between(10, 30, three)},
			[]string{between(10, 30, seven), between(20, 40, four)},
			[]string{between(0, 20, three), between(10, 30, seven), between(20, 40, four)},
		},
		{
			window.Sessions(4 * time.Second),
			[]string{between(11, 17, three)}, []string{between(25, 29, four)}, []string{between(11, 17, three), between(25, 29, four)},
		},
		{&window.Spec{Tumble: window.Count(5)}, []string{"13s {" + three + "}"}, []string{"{" + seven + "}"}, []string{"{" + seven + "}"}},
	} {
		op := sumByKey(c.spec)
		op.Every = time.Second
		t.Run(c.spec.String(), ot.Example{Operator: op, Inputs: timedPairs, Script: []ot.Step{
			ot.Rows(`11s {"k":1,"v":1}`, `13s {"k":1,"v":2}`), ot.Watermark("16s"),
			ot.Advance(2 * time.Second), ot.Expect(c.first...),
			ot.Rows(`25s {"k":1,"v":4}`),
			ot.Advance(2 * time.Second), ot.Expect(c.second...),
			ot.End(), ot.Expect(c.final...), ot.ExpectFinished(),
		}}.Run)
	}
}

func TestUnboundedStateIsNoted(t *testing.T) {
	input := operator.Stream{Schema: tuple.MustSchema("k: int, v: int"), Timed: true, Endless: true, Watermarked: true}
	for spec, want := range map[*window.Spec]bool{
		nil:                      true,
		{Slide: window.Count(5)}: true,
		{Slide: window.Count(5), Limits: window.Limits{MaxIdle: time.Hour}}: false,
		window.Trailing(time.Hour): false,
		window.Tumbling(time.Hour): false,
	} {
		op := sumByKey(spec)
		if spec == nil {
			op.Every = time.Second
		}
		plan, err := typecheck(op, input)
		must(t, err)
		if got := strings.Contains(strings.Join(plan.Notes, ";"), "without bound"); got != want {
			t.Errorf("%v: the notes are %q", spec, plan.Notes)
		}
	}
}

var series = operator.Stream{Schema: tuple.MustSchema("k: int, v: int, x: float")}

// rising returns rows whose v grows by one a row, less up to jitter.
func rising(rows, keys int, jitter int64) (batches []*tuple.Batch) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range int64(rows) {
		if i%benchBatch == 0 {
			batches = append(batches, tuple.NewBatch(series.Schema))
		}
		b := batches[len(batches)-1]
		b.Columns[0].Ints = append(b.Columns[0].Ints, int64(random.IntN(keys)))
		b.Columns[1].Ints = append(b.Columns[1].Ints, i-random.Int64N(jitter+1))
		b.Columns[2].Floats = append(b.Columns[2].Floats, random.Float64())
		b.Len++
	}
	return batches
}

// A long run passes through many collections of rows, sums and groups.
func TestLongRunsStayRightAndSmall(t *testing.T) {
	batches := rising(40_000, 3, 150)
	for _, spec := range []window.Spec{{Slide: window.Count(5)}, {Slide: window.Count(600)}, {Slide: window.Delta(100, "v")}, {Tumble: window.Count(7)}} {
		var got, want [][3]int64
		op := aggregate.Aggregate{Window: &spec, By: expr.Select("k"), Select: expr.Select("sum(v), first(v), arg_max(v, v)")}
		h := newHarness(t, op, series, 1, benchBatch)
		h.onResult = func(b *tuple.Batch) {
			for i := range b.Len {
				got = append(got, [3]int64{b.Columns[1].Ints[i], b.Columns[2].Ints[i], b.Columns[3].Ints[i]})
			}
		}
		held := map[int64][]int64{}
		for _, b := range batches {
			h.send(b)
			for i, k := range b.Columns[0].Ints {
				v := b.Columns[1].Ints[i]
				rows := append(slices.DeleteFunc(held[k], func(old int64) bool { return spec.Slide.Delta != "" && v-old > 100 }), v)
				if len(rows) > spec.Slide.Count && spec.Slide.Count > 0 {
					rows = rows[1:]
				}
				if held[k] = rows; len(rows) < spec.Tumble.Count {
					continue
				}
				var total int64
				for _, each := range rows {
					total += each
				}
				if want = append(want, [3]int64{total, rows[0], slices.Max(rows)}); spec.Tumble.Count > 0 {
					held[k] = nil
				}
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: the %d results differ from the %d wanted", spec, len(got), len(want))
		}
		if size := h.stateSize(); size > 1<<20 {
			t.Errorf("%s: the state takes %d bytes", spec, size)
		}
	}
}

func BenchmarkSliding(b *testing.B) {
	const rows = 2_000_000
	for _, c := range []struct {
		name   string
		jitter int64
		extent func(size int) window.Policy
	}{
		{"count", 0, window.Count},
		{"delta", 0, func(size int) window.Policy { return window.Delta(size, "v") }},
		{"delta out of order", 20, func(size int) window.Policy { return window.Delta(size, "v") }},
	} {
		batches := rising(rows, 1, c.jitter)
		for _, size := range []int{10, 100_000} {
			op := aggregate.Aggregate{Window: &window.Spec{Slide: c.extent(size)}, Select: expr.Select("sum(x), min(x), max(v)")}
			b.Run(fmt.Sprint(c.name, "/", size), func(b *testing.B) {
				for b.Loop() {
					h := newHarness(b, op, series, 1, benchBatch)
					for _, batch := range batches {
						h.send(batch)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
			})
		}
	}
}

func TestOneOffKeysAreForgotten(t *testing.T) {
	input := operator.Stream{Schema: series.Schema, Timed: true, Watermarked: true}
	op := aggregate.Aggregate{Window: window.Trailing(10 * time.Second), By: expr.Select("v"), Select: expr.Select("count(*)")}
	h, results := newHarness(t, op, input, 1, benchBatch), 0
	h.onResult = func(b *tuple.Batch) { results += b.Len }
	for _, b := range rising(100_000, 1, 0) {
		b.Times = b.Columns[1].Ints
		h.send(b)
	}
	h.advance(60*second, true)
	saved := statetest.Save(t, h.second[0].store)
	if results != 100_000 || len(saved) > 0 {
		t.Errorf("there are %d results, and %d pieces of state are left", results, len(saved))
	}
}
