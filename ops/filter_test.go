package ops_test

import (
	"testing"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	ot "github.com/weirstream/weir/operator/operatortest"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/tuple"
)

func TestFilterSortsEveryRowOnce(t *testing.T) {
	ot.Example{
		Operator: ops.Filter{Where: "case when n = 5 then " + overflowsAtTwo + " > 0 when n <> 3 then n % 2 = 0 end"},
		Inputs:   numberInput,
		Script: []ot.Step{
			ot.Rows(`{"n":1}`, `{"n":2}`, `{"n":3}`, `{"n":4}`, `{"n":5}`, `{"n":6}`, `{}`),
			ot.Expect(`{"n":2}`, `{"n":4}`, `{"n":6}`),
			ot.Expect(`{"n":1}`, `{"n":3}`, `{"n":null}`).From("else"),
			ot.ExpectRejects(operator.Reject{
				Reason: operator.Failed, Message: "where: (n * 4611686018427387904): integer overflow", Data: `{"n":5}`,
			}),
		},
	}.Run(t)
}

func TestFilterPassesTimeAndMarksToBothOutputs(t *testing.T) {
	ot.Example{Operator: ops.Filter{Where: "n > 0"}, Inputs: []ot.Input{{Schema: "n: int", Timed: true}}, Script: []ot.Step{
		ot.Rows(`2s {"n":1}`), ot.Mark(), ot.Rows(`1s {"n":0}`, `3s {"n":2}`), ot.Watermark("3s"),
		ot.Expect(`2s {"n":1}`, ot.MarkLine, `3s {"n":2}`),
		ot.Expect(ot.MarkLine, `1s {"n":0}`).From("else"),
		ot.ExpectWatermark("3s"), ot.ExpectWatermark("3s").From("else"),
	}}.Run(t)
}

func TestFilterMistakes(t *testing.T) {
	ot.ExpectMistakes(t, ops.Filter{}, numberInput, "where: ")
	ot.ExpectMistakes(t, ops.Filter{Where: "n + 1"}, numberInput, "where: ", "bool")
}

func TestAConditionMayBeAProgram(t *testing.T) {
	build := expr.NewBuilder(expr.Scope{Schema: tuple.MustSchema("n: int")})
	large := build.Call(">", build.Column(0), build.Parse("1"))
	for _, op := range []operator.Operator{ops.Filter{WhereProgram: large}, ops.Route{Routes: expr.List{{Name: "out", Program: large}}}} {
		ot.Example{Operator: op, Inputs: numberInput, Script: []ot.Step{
			ot.Rows(`{"n":1}`, `{"n":2}`), ot.Expect(`{"n":2}`), ot.Expect(`{"n":1}`).From("else"),
		}}.Run(t)
	}
	ot.ExpectMistakes(t, ops.Filter{WhereProgram: build.Column(0)}, numberInput, "where: ", "bool")
}
