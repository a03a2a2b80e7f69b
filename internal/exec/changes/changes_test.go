package changes_test

import (
	"testing"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/changetest"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
)

func TestOperatorsThatGoRowByRowPassChangesOn(t *testing.T) {
	type key struct{ K *int64 }
	for seed := range uint64(10) {
		changetest.Trial{Seed: seed, Growing: 1}.Hold(t, func(p *weir.Pipeline, _ bool) operator.Ref {
			some := p.Add("some", ops.Filter{Where: "v <> 2"}, operator.Ref("a"))
			lists := p.Add("lists", ops.Map{Select: expr.Select("k", "range(v) as n")}, some)
			doubled := p.Add("doubled", ops.FlatFunc(func(k key) ([]key, error) { return []key{k, k}, nil }).Pure(), operator.Ref("b"))
			each := p.Add("each", ops.Unnest{Column: "n"}, lists)
			return p.Add("all", ops.Union{}, each, operator.Ref("some.else"), doubled, operator.Ref("c"))
		})
	}
}
