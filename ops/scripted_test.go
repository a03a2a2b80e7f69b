package ops_test

import (
	"testing"
	"time"

	"github.com/weirstream/weir/operator"
	ot "github.com/weirstream/weir/operator/operatortest"
	"github.com/weirstream/weir/ops"
)

// These scripts hold the live operators to the rules of the lifecycle.
func TestLiveOperatorsByScript(t *testing.T) {
	timed := []ot.Input{{Schema: "n: int", Timed: true}}
	for name, example := range map[string]ot.Example{
		"input": {
			Operator: ops.Input{
				Schema: numberSchema, Splits: []string{"a", "b"},
				Time: ops.Time{EventTime: "to_timestamp(n)", MaxDelay: new(time.Second)},
			},
			Script: []ot.Step{
				ot.Deliver(operator.Delivery{Split: "a", Records: []byte(`{"n":9}`)}),
				ot.Deliver(operator.Delivery{Split: "b", Records: []byte(`{"n":4}`), Mark: true}),
				ot.Expect(`9s {"n":9}`, `4s {"n":4}`, ot.MarkLine), ot.ExpectWatermark("3s"),
				ot.Deliver(operator.Delivery{Split: "b", End: true}), ot.ExpectWatermark("8s"),
				ot.Deliver(operator.Delivery{Split: "a", End: true}), ot.ExpectFinished(),
			},
		},
		"tick": {
			Operator: ops.Tick{Every: time.Minute, Count: new(int64(2))},
			Script: []ot.Step{
				ot.Advance(time.Minute), ot.Expect(`{"n":0,"time":"2000-01-01 00:01:00"}`), ot.ExpectWatermark("2000-01-01T00:01:00Z"),
				ot.Advance(time.Minute), ot.Expect(`{"n":1,"time":"2000-01-01 00:02:00"}`), ot.ExpectFinished(),
			},
		},
		"punctuate": {
			Operator: ops.Punctuate{After: "n = 2"}, Inputs: timed,
			Script: []ot.Step{
				ot.Rows(`1s {"n":1}`, `2s {"n":2}`, `3s {"n":3}`), ot.Mark(),
				ot.Expect(`1s {"n":1}`, `2s {"n":2}`, ot.MarkLine, `3s {"n":3}`, ot.MarkLine),
			},
		},
		"throttle": {
			Operator: ops.Throttle{Rate: 0.5}, Inputs: timed,
			NoRestore: "a new run starts with a full allowance",
			Script: []ot.Step{
				ot.Rows(`1s {"n":1}`, `2s {"n":2}`), ot.Watermark("5s"), ot.Expect(`1s {"n":1}`),
				ot.Advance(1900 * time.Millisecond), ot.ExpectNothing(),
				ot.Advance(200 * time.Millisecond), ot.Expect(`2s {"n":2}`), ot.ExpectWatermark("5s"),
			},
		},
		"async": {
			Operator: ops.AsyncFunc(slowEcho(time.Second).call, ops.AsyncOptions{}), Inputs: timed,
			NoRestore: "a checkpoint waits for the calls, which moves the clock",
			Script: []ot.Step{
				ot.Rows(`1s {"n":1}`), ot.Mark(), ot.Rows(`2s {"n":2}`), ot.End(), ot.ExpectNothing(),
				ot.Advance(2 * time.Second), ot.Expect(`1s {"n":1}`, ot.MarkLine, `2s {"n":2}`), ot.ExpectFinished(),
			},
		},
	} {
		t.Run(name, example.Run)
	}
}
