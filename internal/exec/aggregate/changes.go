package aggregate

import (
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// changeFlags says of each group whether it has gained rows since its last early result.
// As an accumulator it is merged and saved like any other.
type changeFlags struct{ statestore.Values[bool] }

const changesName = "changed"

func changesPlan() agg.Plan {
	return agg.Plan{Partial: []tuple.Type{tuple.Bool}, Result: tuple.Bool, New: func() agg.Accumulator { return &changeFlags{} }}
}

// changes returns the flags, by id.
func (g *groups) changes() []bool { return g.accumulators[g.q.selectCalls()+1].(*changeFlags).Of }

func (g *groups) changedIDs() (ids []int32) {
	for id, changed := range g.changes() {
		if changed {
			ids = append(ids, int32(id))
		}
	}
	return ids
}

// changeTime puts a group that has changed first on its clock.
func (g *groups) changeTime(id int32) int64 {
	if g.changes()[id] {
		return 0
	}
	return tuple.AfterTime
}

func hasChanges(p *pane) bool { return slices.Contains(p.State.changes(), true) }

// changedIn leaves out the ids that a pane has deleted.
func changedIn(p *pane) []int32 {
	return slices.DeleteFunc(p.State.changedIDs(), func(id int32) bool { return !p.Has(id) })
}

func (a *changeFlags) Add(selected agg.Selection, _ []*tuple.Vector, _ []int64) {
	for _, id := range selected.IDs {
		a.Of[id] = true
	}
}

func (a *changeFlags) Export(ids []int32, partial []*tuple.Vector) { a.Result(ids, partial[0], nil) }

func (a *changeFlags) Merge(selected agg.Selection, partial []*tuple.Vector) error {
	for i, row := range selected.Rows {
		a.Of[selected.IDs[i]] = a.Of[selected.IDs[i]] || partial[0].Bools[row]
	}
	return nil
}

func (a *changeFlags) Result(ids []int32, result *tuple.Vector, _ *expr.Failures) {
	tuple.Gather(&result.Bools, a.Of, ids)
}
