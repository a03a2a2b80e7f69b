package ops_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	test "github.com/weirstream/weir/operator/operatortest"
	"github.com/weirstream/weir/ops"
)

func TestRouteTakesTheFirstMatch(t *testing.T) {
	test.Example{
		Operator: ops.Route{Routes: expr.List{{Name: "huge", SQL: "v > 5000000000"}, {Name: "big", SQL: "v * v > 100"}}},
		Inputs:   []test.Input{{Schema: "v: int"}},
		Script: []test.Step{
			test.Rows(`{"v":6000000000}`, `{"v":11}`, `{"v":1}`, `{}`, `{"v":-6000000000}`),
			test.Expect(`{"v":6000000000}`), test.Expect(`{"v":11}`).From("big"), test.Expect(`{"v":1}`, `{}`).From("else"),
			test.ExpectRejects(operator.Reject{Reason: operator.Failed, Message: "routes.big"}),
		},
	}.Run(t)
}

func TestUnnestKeepsOrderAndTime(t *testing.T) {
	test.Example{
		Operator: ops.Unnest{Column: "tags"},
		Inputs:   []test.Input{{Schema: "id: int, tags: list<string>", Timed: true}},
		Script: []test.Step{
			test.Rows(`1s {"id":1,"tags":["a",null,"b","c","d"]}`, `2s {"id":2,"tags":[]}`, `3s {"id":3}`, `4s {"id":4,"tags":["e"]}`),
			test.Expect(`1s {"id":1,"tags":"a"}`, `1s {"id":1}`, `1s {"id":1,"tags":"b"}`, `1s {"id":1,"tags":"c"}`,
				`1s {"id":1,"tags":"d"}`, `4s {"id":4,"tags":"e"}`),
		},
	}.Run(t)
}

func TestUnnestTakesListsApartInStep(t *testing.T) {
	test.Example{
		Operator: ops.Unnest{Column: "a", Beside: []string{"b"}, Position: "n", KeepEmpty: true},
		Inputs:   []test.Input{{Schema: "id: int, a: list<int>, b: list<string>"}},
		Script: []test.Step{
			test.Rows(`{"id":1,"a":[7],"b":["x","y"]}`, `{"id":2,"a":[]}`, `{"id":3,"a":[8,9]}`),
			test.Expect(`{"id":1,"a":7,"b":"x","n":1}`, `{"id":1,"b":"y","n":2}`, `{"id":2}`, `{"id":3,"a":8,"n":1}`, `{"id":3,"a":9,"n":2}`),
		},
	}.Run(t)
}

func TestLimitPassesARunOfRows(t *testing.T) {
	test.Example{
		Operator: ops.Limit{Count: new(int64(3)), Skip: 1},
		Inputs:   []test.Input{{Schema: "n: int"}},
		Script: []test.Step{
			test.Rows(`{"n":1}`, `{"n":2}`), test.Expect(`{"n":2}`),
			test.Rows(`{"n":3}`, `{"n":4}`, `{"n":5}`), test.Expect(`{"n":3}`, `{"n":4}`),
			test.Rows(`{"n":6}`), test.ExpectNothing(),
		},
	}.Run(t)
}

func TestLimitEndsOnlyTheSourcesThatNothingElseReads(t *testing.T) {
	type row struct{ N int64 }
	var few, all []row
	p := weir.New("test")
	endless, finite := p.Add("endless", ops.Generate{}), p.Add("finite", ops.Generate{Count: new(int64(100_000))})
	p.Add("few", ops.ToSlice(&few), p.Add("first", ops.Limit{Count: new(int64(2))}, p.Add("odd", ops.Filter{Where: "n % 2 = 1"}, endless)))
	p.Add("none", ops.Discard{}, p.Add("second", ops.Limit{Count: new(int64(0))}, finite))
	p.Add("all", ops.ToSlice(&all), finite)
	if _, err := p.Run(t.Context(), weir.Config{BatchSize: 100}); err != nil || !slices.Equal(few, []row{{1}, {3}}) || len(all) != 100_000 {
		t.Fatal(err, few, len(all))
	}
}

func TestDedupeMatchesAModel(t *testing.T) {
	const within = 7
	for _, disorder := range []int{6, 40, 400} {
		r := rand.New(rand.NewPCG(7, uint64(disorder)))
		var script []test.Step
		passed := map[int][]int{}
		for now := 0; now < 60; now += 3 {
			var rows, firsts []string
			for range 6 {
				v, at := r.IntN(12), now+r.IntN(disorder)
				row := fmt.Sprintf(`%ds {"v":%d}`, at, v)
				near := func(other int) bool { return max(at-other, other-at) < within }
				if rows = append(rows, row); !slices.ContainsFunc(passed[v%5], near) {
					firsts, passed[v%5] = append(firsts, row), append(passed[v%5], at)
				}
			}
			script = append(script, test.Rows(rows...), test.Expect(firsts...).InAnyOrder(), test.Watermark(fmt.Sprintf("%ds", now+3)))
		}
		test.Example{
			Operator: ops.Dedupe{By: expr.Select("v % 5 as key"), Within: within * time.Second},
			Inputs:   []test.Input{{Schema: "v: int", Timed: true}},
			Script:   script,
		}.Run(t)
	}
}

func TestDedupeWithoutEventTimeGoesByTheClock(t *testing.T) {
	test.Example{
		Operator: ops.Dedupe{Within: time.Minute},
		Inputs:   []test.Input{{Schema: "v: int"}},
		Script: []test.Step{
			test.Rows(`{"v":1}`, `{"v":1}`), test.Expect(`{"v":1}`),
			test.Advance(30 * time.Second), test.Rows(`{"v":1}`), test.ExpectNothing(),
			test.Advance(31 * time.Second), test.Rows(`{"v":1}`), test.Expect(`{"v":1}`),
			test.End(), test.ExpectFinished(),
		},
	}.Run(t)
}
