package ops_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/weirstream/weir/expr"
	ot "github.com/weirstream/weir/operator/operatortest"
	"github.com/weirstream/weir/ops"
)

func counted(n int) (rows []string) {
	for i := range n {
		rows = append(rows, fmt.Sprintf(`{"n":%d}`, i))
	}
	return rows
}

func TestGenerateCountsInOrder(t *testing.T) {
	for name, op := range map[string]ops.Generate{
		"none": upTo(0), "at full speed": upTo(300), "paced": {Count: new(int64(300)), Rate: 1e4},
	} {
		t.Run(name, ot.Example{Operator: op, Script: []ot.Step{
			ot.Advance(10 * time.Millisecond), ot.Advance(time.Second), ot.Expect(counted(int(*op.Count))...), ot.ExpectFinished(),
		}}.Run)
	}
}

func TestGenerateKeepsItsRate(t *testing.T) {
	ot.Example{
		Operator:  ops.Generate{Rate: 0.5},
		NoRestart: "a new instance makes its first row at once",
		Script: []ot.Step{
			ot.Expect(`{"n":0}`),
			ot.Advance(1999 * time.Millisecond), ot.ExpectNothing(),
			ot.Advance(2002 * time.Millisecond), ot.Expect(`{"n":1}`, `{"n":2}`),
		},
	}.Run(t)
}

func TestGenerateEventTimes(t *testing.T) {
	for eventTime, want := range map[expr.SQL][2]string{
		"epoch_ms(n * 1500)":                          {"0s", "1.5s"},
		"date '1969-12-30' + n":                       {"1969-12-30T00:00:00Z", "1969-12-31T00:00:00Z"},
		"'1969-12-31 23:59:59.9999995'::timestamp(9)": {"-1us", "-1us"},
	} {
		t.Run(string(eventTime), ot.Example{
			Operator: ops.Generate{Count: new(int64(2)), Time: ops.Time{EventTime: eventTime}},
			Script:   []ot.Step{ot.Expect(want[0]+` {"n":0}`, want[1]+` {"n":1}`)},
		}.Run)
	}
}

func TestGenerateMistakes(t *testing.T) {
	ot.ExpectMistakes(t, ops.Generate{Count: new(int64(-1)), Rate: -1, Time: ops.Time{EventTime: "n", MaxDelay: new(-time.Second)}}, nil,
		"count: it cannot be negative", "rate: it must be", "to_timestamp(n)", "max_delay: it cannot be negative")
	ot.ExpectMistakes(t, ops.Generate{Time: ops.Time{MaxAhead: time.Hour, FollowClock: true}}, nil,
		"max_ahead: it needs max_delay", "follow_clock: it needs idle_timeout")
}
