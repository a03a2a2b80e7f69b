package ops_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/internal/opstest"
)

var printed = ops.Write{Path: "-", Format: "csv"}

func upTo(n int64) ops.Generate { return ops.Generate{Count: &n} }

// overflowsAtTwo is n times 2^62, which fits an int for n below 2.
const overflowsAtTwo = "n * 4611686018427387904"

func TestFilterSortsEveryRowOnce(t *testing.T) {
	const where = "case when n = 5 then " + overflowsAtTwo + " > 0 when n <> 3 then n % 2 = 0 end"
	for port, want := range map[string]string{"out": "n\n0\n2\n4\n6\n", "else": "n\n1\n3\n7\n"} {
		opstest.EachLayout(t, func(t *testing.T, config weir.Config) {
			result := opstest.Run(t, config, upTo(8), opstest.Port(port, ops.Filter{Where: where}), printed)
			result.Expect(t, want)
			result.ExpectRejects(t, `error||where: (n * 4611686018427387904): integer overflow|{"n":5}`)
		})
	}
}

func TestMap(t *testing.T) {
	wide := ops.Map{Select: expr.Select("n as a, n + 10 as b, 'x' as c")}
	for name, test := range map[string]struct {
		op   ops.Map
		want string
	}{
		"select":                {ops.Map{Select: expr.Select("c, a + b as total")}, "c,total\nx,10\nx,12\n"},
		"set sees the input":    {ops.Map{Set: expr.Select("b as a, a as b, a * 2 as d")}, "a,b,c,d\n10,0,x,0\n11,1,x,2\n"},
		"set ignores case":      {ops.Map{Set: expr.Select("7 as B")}, "a,B,c\n0,7,x\n1,7,x\n"},
		"set reads a dropped":   {ops.Map{Set: expr.Select("a as z"), Drop: []string{"a", "C"}}, "b,z\n10,0\n11,1\n"},
		"rename to other case":  {ops.Map{Set: expr.Select("a as A"), Drop: []string{"a"}}, "b,c,A\n10,x,0\n11,x,1\n"},
		"one column used twice": {ops.Map{Select: expr.Select("a, a as again")}, "a,again\n0,0\n1,1\n"},
	} {
		t.Run(name, func(t *testing.T) {
			opstest.Run(t, weir.Config{}, upTo(2), wide, test.op, printed).Expect(t, test.want)
		})
	}
}

func TestMapRejectsOnlyForColumnsThatAreRead(t *testing.T) {
	risky := ops.Map{Set: expr.List{{Name: "big", SQL: overflowsAtTwo}}}
	opstest.EachLayout(t, func(t *testing.T, config weir.Config) {
		result := opstest.Run(t, config, upTo(3), risky, printed)
		result.Expect(t, "n,big\n0,0\n1,4611686018427387904\n")
		result.ExpectRejects(t, `error||set.big: (n * 4611686018427387904): integer overflow|{"n":2}`)

		result = opstest.Run(t, config, upTo(3), risky, ops.Map{Drop: []string{"big"}}, printed)
		result.Expect(t, "n\n0\n1\n2\n")
		result.ExpectRejects(t)
	})
}

func TestEventTimes(t *testing.T) {
	for eventTime, want := range map[expr.SQL]string{
		"epoch_ms(n * 1500)":                          "1970-01-01T00:00:00Z\n1970-01-01T00:00:01.5Z\n",
		"date '1969-12-30' + n":                       "1969-12-30T00:00:00Z\n1969-12-31T00:00:00Z\n",
		"'1969-12-31 23:59:59.9999995'::timestamp(9)": "1969-12-31T23:59:59.999999Z\n1969-12-31T23:59:59.999999Z\n",
	} {
		source := ops.Generate{Count: new(int64(2)), Time: ops.Time{EventTime: eventTime}}
		opstest.Run(t, weir.Config{}, source, ops.Map{Select: expr.Select("event_time() as at")}, printed).Expect(t, "at\n"+want)
	}
}

func TestGenerateCountsInOrder(t *testing.T) {
	var want strings.Builder
	want.WriteString("n\n")
	for n := range 300 {
		fmt.Fprintln(&want, n)
	}
	opstest.EachLayout(t, func(t *testing.T, config weir.Config) {
		opstest.Run(t, config, upTo(300), printed).Expect(t, want.String())
		opstest.Run(t, config, ops.Generate{Count: new(int64(300)), Rate: 1e5}, printed).Expect(t, want.String())
		opstest.Run(t, config, upTo(0), printed).Expect(t, "n\n")
	})
}

func TestMistakesAreReportedTogether(t *testing.T) {
	for name, test := range map[string]struct {
		chain []operator.Operator
		want  []string
	}{
		"generate": {
			[]operator.Operator{ops.Generate{Count: new(int64(-1)), Rate: -1, Time: ops.Time{EventTime: "n", MaxDelay: new(-time.Second)}}},
			[]string{"count: it cannot be negative", "rate: it must be", "to_timestamp(n)", "max_delay: it cannot be negative"},
		},
		"time settings": {
			[]operator.Operator{ops.Generate{Time: ops.Time{MaxAhead: time.Hour, FollowClock: true}}},
			[]string{"max_ahead: it needs max_delay", "follow_clock: it needs idle_timeout"},
		},
		"no condition":    {[]operator.Operator{upTo(1), ops.Filter{}}, []string{"where: "}},
		"not a condition": {[]operator.Operator{upTo(1), ops.Filter{Where: "n + 1"}}, []string{"where: ", "bool"}},
		"empty map":       {[]operator.Operator{upTo(1), ops.Map{}}, []string{"needs select, set or drop"}},
		"nothing left":    {[]operator.Operator{upTo(1), ops.Map{Drop: []string{"n"}}}, []string{"no column is left"}},
		"select and drop": {
			[]operator.Operator{upTo(1), ops.Map{Select: expr.Select("n"), Drop: []string{"n"}}}, []string{"cannot go with set or drop"},
		},
		"unknown names": {
			[]operator.Operator{upTo(1), ops.Map{Set: expr.Select("nn as x"), Drop: []string{"other"}}}, []string{`"nn"`, `"other"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			opstest.ExpectMistakes(t, weir.Config{}, append(test.chain, printed), test.want...)
		})
	}
}
