package join_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	test "github.com/weirstream/weir/operator/operatortest"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/join"
	"github.com/weirstream/weir/tuple"
)

var (
	untimed = test.Input{Schema: "k: string, v: int"}
	timed   = test.Input{Schema: "k: string, v: int", Timed: true}
	endless = test.Input{Schema: "k: string, v: int", Timed: true, Endless: true}
)

// unpaced is a join whose left source does not wait for a table, as when it feeds both sides.
type unpaced struct{ join.Join }

func (u unpaced) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	plan, err := u.Join.Typecheck(tc)
	for port := range plan.Inputs {
		plan.Inputs[port].First = false
	}
	return plan, err
}

func TestTheDefaultSelectGivesEachKeyOnce(t *testing.T) {
	test.Example{
		Operator: join.Join{Keys: join.Keys{{Left: "k", Right: "name"}, {Left: "n", Right: "n"}}, Match: join.Always(), Kind: join.Full},
		Inputs:   []test.Input{{Schema: "k: string, n: int, v: int"}, {Schema: `n: int, name: string, V: int, "a b": list<int>`}},
		Script: []test.Step{
			test.ExpectSchema(`k: string, n: int, v: int, right_V: int, "a b": list<int>`),
			test.Rows(`{"k":"a","n":1,"v":1}`, `{"k":"a","v":2}`), test.Expect(`{"k":"a","v":2}`),
			test.Rows(`{"name":"a","n":1,"V":3,"a b":[4]}`, `{"name":"a","n":2,"V":5}`).On(right),
			test.Expect(`{"k":"a","n":1,"v":1,"right_V":3,"a b":[4]}`),
			test.End(), test.Expect(`{"k":"a","n":2,"right_V":5}`),
		},
	}.Run(t)
}

func TestATableKeepsTheOrderAndTimeOfTheLeft(t *testing.T) {
	test.Example{
		Operator: unpaced{join.Join{
			Keys: join.On("k"), Match: join.Table(), Kind: join.Left, Where: "left.v <> 2", Select: expr.Select("left.*", "right.v as w"),
		}},
		Inputs: []test.Input{endless, untimed},
		Script: []test.Step{
			test.Rows(`9s {"k":"a","v":1}`, `3s {"k":"a","v":2}`, `5s {"k":"a","v":3}`), test.Watermark("10s"),
			test.Rows(`{"k":"a","v":7}`, `{"k":"a","v":8}`).On(right), test.ExpectNothing(),
			test.End().On(right),
			test.Expect(`9s {"k":"a","v":1,"w":7}`, `9s {"k":"a","v":1,"w":8}`, `3s {"k":"a","v":2}`,
				`5s {"k":"a","v":3,"w":7}`, `5s {"k":"a","v":3,"w":8}`),
			test.ExpectWatermark("10s"),
			test.Rows(`11s {"k":"b","v":4}`), test.Expect(`11s {"k":"b","v":4}`),
		},
	}.Run(t)
}

func TestWhereMayBeAProgram(t *testing.T) {
	schema := tuple.MustSchema(untimed.Schema)
	build := expr.NewBuilder(expr.Scope{Sides: []expr.Side{{Name: "left", Schema: schema}, {Name: "right", Schema: schema}}})
	test.Example{
		Operator: join.Join{
			Keys: join.On("k"), Match: join.Always(), Select: expr.Select("right.v"),
			WhereProgram: build.Call("<", build.Column(1), build.Column(3)),
		},
		Inputs: []test.Input{untimed, untimed},
		Script: []test.Step{
			test.Rows(`{"k":"a","v":2}`), test.Rows(`{"k":"a","v":1}`, `{"k":"a","v":3}`).On(right), test.Expect(`{"v":3}`),
		},
	}.Run(t)
	test.ExpectMistakes(t, join.Join{Match: join.Always(), WhereProgram: build.Column(1)}, []test.Input{untimed, untimed}, "where: ", "bool")
}

func TestManyRowsThatWaitedForATableLeaveWithoutFurtherInput(t *testing.T) {
	t.Parallel()
	var rows []string
	for v := range 70 {
		rows = append(rows, fmt.Sprintf(`{"k":"a","v":%d}`, v))
	}
	table := strings.Split(strings.Repeat(`{"k":"a","v":0};`, 69)+`{"k":"a","v":1}`, ";")
	test.Example{
		Operator: unpaced{join.Join{Keys: join.On("k"), Match: join.Table(), Where: "right.v = 1", Select: expr.Select("left.*")}},
		Inputs:   []test.Input{untimed, untimed},
		Script: []test.Step{
			test.Rows(rows...), test.Rows(table...).On(right), test.End().On(right), test.Expect(rows...),
			test.Rows(rows[0]), test.Expect(rows[0]),
		},
	}.Run(t)
}

func TestTheWatermarkIsHeldAtTheEarliestRowThatCanGiveAResult(t *testing.T) {
	test.Example{
		Operator: join.Join{Keys: join.On("k"), Match: join.Within(0, 5*time.Second)},
		Inputs:   []test.Input{timed, timed},
		Script: []test.Step{
			test.Rows(`10s {"k":"a","v":1}`), test.Watermark("15s"), test.ExpectWatermark("10s"),
			test.Rows(`15s {"k":"a","v":2}`).On(right), test.Expect(`10s {"k":"a","v":1,"right_v":2}`),
			test.Watermark("16s"), test.ExpectWatermark("16s"),
		},
	}.Run(t)
}

func TestLateRowsAndFailingPairsAreRejected(t *testing.T) {
	for _, match := range []join.Match{join.Within(-time.Second, 0), join.AsOfAtMost(0), join.Tumbling(10 * time.Second)} {
		test.Example{
			Operator: join.Join{
				Keys: join.On("k"), Match: match, Kind: join.Left,
				Where: "left.v * right.v > 0", Select: expr.Select("left.k", "right.v * right.v as square"),
			},
			Inputs: []test.Input{timed, timed},
			Script: []test.Step{
				test.Watermark("5s"),
				test.Rows(`5s {"k":"a","v":2}`, `4s {"k":"late"}`, `5s {"k":"b","v":5000000000}`, `5s {"k":"c","v":5000000000}`).On(right),
				test.Rows(`5s {"k":"a","v":1}`, `5s {"k":"b","v":5000000000}`, `4s {"k":"a"}`, `5s {"k":"c","v":1}`),
				test.Watermark("10s"),
				test.Expect(`{"k":"a","square":4}`, `{"k":"b"}`).InAnyOrder(),
				test.ExpectRejects(
					operator.Reject{Reason: operator.Late, Data: `"late"`}, operator.Reject{Reason: operator.Late, Data: `"a"`},
					operator.Reject{Reason: operator.Failed, Message: "where", Data: `"left.k":"b"`},
					operator.Reject{Reason: operator.Failed, Message: "select.square", Data: `"right.k":"c"`},
				),
			},
		}.Run(t)
	}
}

func TestWindowsFollowAZone(t *testing.T) {
	test.Example{
		Operator: join.Join{Match: join.Monthly(1).In("America/New_York"), Select: expr.Select("right.v")},
		Inputs:   []test.Input{timed, timed},
		Script: []test.Step{
			test.Rows(`1999-01-10T00:00:00Z {}`),
			test.Rows(`1999-01-01T04:00:00Z {"v":1}`, `1999-02-01T04:00:00Z {"v":2}`).On(right),
			test.Expect(`1999-02-01T04:59:59.999999Z {"v":2}`),
		},
	}.Run(t)
}

func TestMistakes(t *testing.T) {
	expect := func(j join.Join, l, r test.Input, parts ...string) {
		t.Helper()
		test.ExpectMistakes(t, j, []test.Input{l, r}, parts...)
	}
	expect(join.Join{}, timed, timed, "match", "asof")
	expect(join.Join{Match: join.AsOf(), Keys: join.On("kk"), Where: "v > 1", Select: expr.Select("right.w")}, timed, untimed,
		"right side has no event time", "on the left side", "left.v or right.v", `"w"`)
	expect(join.Join{Match: join.Always(), Keys: join.On("v")}, timed, test.Input{Schema: "v: string"}, "left.v is int and right.v is string")
	expect(join.Join{Match: join.Within(time.Second, 0)}, timed, timed, "range is empty")
	expect(join.Join{Match: join.AsOfAtMost(-time.Second)}, timed, timed, "negative")
	expect(join.Join{Match: join.Table()}, timed, endless, "right side is endless")
	expect(join.Join{Match: join.Table(), Kind: join.Full}, endless, timed, "only when the left side ends")
	expect(join.Join{Match: join.Always(), Kind: join.Left}, timed, endless, "only when the right side ends")
	expect(join.Join{Match: join.Table(), Kind: join.Right, Where: "event_time() is null"}, timed, untimed, "event_time()")
}

func TestSettingsInAPipelineFile(t *testing.T) {
	for settings, want := range map[string]string{
		"keys: n, match: {within: [-5s, 10s]}":            "",
		"keys: {n: n}, match: {asof: 0s}":                 "",
		"keys: [n: n], match: {tumble: 1mo, zone: UTC}":   "",
		"match: {within: [5s]}":                           "expected one of",
		"match: {asof: 1s, tumble: 1s}":                   "expected one of",
		"match: {asof: 1s, zone: UTC}":                    "expected one of",
		"match: {tumbel: 1s}":                             `"tumble"`,
		"match: {tumble: 1h, zone: Europe/Paris}":         "",
		"match: tabel":                                    `"table"`,
		"match: within":                                   "expected {within",
		"match: asof, keys: {n: [n]}":                     "keys",
		"match: asof, keys: [n], select: left.n, right.n": "right.n",
	} {
		path := filepath.Join(t.TempDir(), "pipeline.yaml")
		if err := os.WriteFile(path, []byte(`operators:
  g: {type: generate, count: 1, event_time: to_timestamp(n)}
  j: {type: join, from: {left: g, right: g}, `+settings+`}
  out: {type: write, from: j, path: "-"}`), 0o600); err != nil {
			t.Fatal(err)
		}
		p, err := weir.Load(path, ops.Standard(), nil)
		if err == nil {
			_, err = p.Check(configOf(t, 1, 0))
		}
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: want a mistake with %q, got %v", settings, want, err)
		}
	}
}

func TestTheCheckSaysWhereStateGrows(t *testing.T) {
	stream := operator.Stream{Schema: numbers, Timed: true, Endless: true, Watermarked: true}
	for match, grows := range map[join.Match]bool{
		join.Always(): true, join.AsOf(): true, join.AsOfAtMost(time.Hour): false, join.Within(0, time.Hour): false,
	} {
		plan, err := join.Join{Keys: join.On("n"), Match: match}.Typecheck(&operator.Typecheck{Inputs: []operator.Stream{stream, stream}})
		if err != nil || strings.Contains(fmt.Sprint(plan.Notes), "without bound") != grows {
			t.Errorf("%s: %v, with the notes %q", match, err, plan.Notes)
		}
	}
}

func TestAnAsOfUpdateBehindTheWatermarkServesTheRowsToCome(t *testing.T) {
	for _, match := range []join.Match{join.AsOf(), join.AsOfAtMost(2 * time.Hour)} {
		test.Example{
			Operator: join.Join{Keys: join.On("k"), Match: match, Select: expr.Select("right.v")},
			Inputs:   []test.Input{timed, timed},
			Script: []test.Step{
				test.Rows(`1s {"k":"a","v":1}`).On(right), test.Rows(`9s {"k":"a"}`), test.Watermark("10s"), test.Expect(`{"v":1}`),
				test.Rows(`7s {"k":"a","v":2}`).On(right), test.Rows(`1h {"k":"a"}`), test.Watermark("61m"), test.Expect(`{"v":2}`),
			},
		}.Run(t)
	}
}
