package models_test

import (
	"testing"

	"github.com/weirstream/weir/expr"
	ot "github.com/weirstream/weir/operator/operatortest"
	"github.com/weirstream/weir/ops/models"
)

var (
	mean  = models.Merge{Select: expr.Select("sum(total) / sum(n) as mean")}
	parts = []ot.Input{{Schema: "n: int, total: int"}}
)

func TestModelsBecomeOne(t *testing.T) {
	ot.Example{Operator: mean, Inputs: parts, Script: []ot.Step{
		ot.Rows(`{"n":1,"total":4}`), ot.Rows(`{"n":3,"total":6}`), ot.ExpectNothing(), ot.End(), ot.Expect(`{"mean":2.5}`),
	}}.Run(t)
}

func TestThereIsAModelForNoInput(t *testing.T) {
	ot.Example{Operator: mean, Inputs: parts, Script: []ot.Step{ot.End(), ot.Expect(`{}`)}}.Run(t)
}

func TestMistakes(t *testing.T) {
	ot.ExpectMistakes(t, models.Merge{}, parts, "at least one column")
	ot.ExpectMistakes(t, models.Merge{Select: expr.Select("sum(totl)")}, parts, "select", `"totl"`)
}
