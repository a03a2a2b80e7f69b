package operatortest_test

import (
	"slices"
	"testing"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"

	ot "github.com/weirstream/weir/operator/operatortest"
)

var table = []ot.Input{{Schema: "k: string, v: int", Changing: true, Endless: true}}

func TestAChangingOutputShowsWholeEpochs(t *testing.T) {
	ot.Example{
		Operator: ops.SQL{Query: "select k, sum(v) as total from input0 group by k"}, Inputs: table,
		Script: []ot.Step{
			ot.Rows(`{"k":"a","v":1}`, `+2{"k":"a","v":2}`, `{"k":"b","v":7}`),
			ot.ExpectNothing(),
			ot.EndEpoch(),
			ot.Expect(`{"k":"b","total":7}`, `+{"k":"a","total":5}`),
			ot.Rows(`-{"k":"a","v":2}`, `-{"k":"b","v":7}`, `{"k":"b","v":7}`),
			ot.EndEpoch(),
			ot.Expect(`-{"k":"a","total":5}`, `{"k":"a","total":3}`),
		},
		NoRestart: "a composite has no instances",
	}.Run(t)
	ot.Example{
		Operator: ops.Filter{Where: "v > 1"}, Inputs: []ot.Input{{Schema: "v: int", Changing: true, Timed: true}},
		Script: []ot.Step{ot.Rows(`1s -2{"v":2}`, `2s {"v":1}`), ot.ExpectNothing(), ot.End(), ot.Expect(`-{"v":2}`, `-{"v":2}`), ot.Expect(`{"v":1}`).From("else")},
	}.Run(t)
}

func TestAGoSinkTakesChangesOnlyWithAFieldForThem(t *testing.T) {
	type plain struct{ K string }
	ot.ExpectMistakes(t, ops.ToSlice(new([]plain)), table, "cannot take a delete")

	type change struct {
		Change string `weir:"_change"`
		K      string
	}
	var got []change
	ot.Example{
		Build: func(*testing.T) operator.Operator { got = nil; return ops.ToSlice(&got) }, Inputs: table,
		Script: []ot.Step{
			ot.Rows(`{"k":"a"}`, `{"k":"b"}`, `-{"k":"b"}`), ot.EndEpoch(), ot.Rows(`{"k":"c"}`, `-{"k":"a"}`), ot.EndEpoch(),
			ot.Do(func() error {
				if want := []change{{"insert", "a"}, {"delete", "a"}, {"insert", "c"}}; !slices.Equal(got, want) {
					t.Errorf("got %v", got)
				}
				return nil
			}),
		},
	}.Run(t)
}
