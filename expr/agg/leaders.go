package agg

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/tuple"
)

// orLeaders adds to min, max, arg_min or arg_max, which have so many inputs, the form with a
// count after them. It gives a list of that many values, the best first.
func orLeaders(inputs int, toward direction, single bindFunc) bindFunc {
	return func(args []Argument) (Plan, error) {
		if len(args) != inputs+1 {
			return single(args)
		}
		most, err := countOf(args, inputs+1)
		if err != nil {
			return Plan{}, err
		}
		choose := func(columns []*tuple.Vector, rows []int32) []int32 {
			value, by := columns[0], columns[inputs-1]
			slices.SortFunc(rows, func(x, y int32) int {
				return cmp.Or(tuple.Compare(by, int(y), by, int(x))*int(toward), tuple.Compare(value, int(x), value, int(y)))
			})
			return rows[:min(most, len(rows))]
		}
		finish := func(columns []*tuple.Vector, rows []int32, result *tuple.Vector) {
			appendList(columns, choose(columns, rows), result)
		}
		plan, types := holisticPlan(args[:inputs], tuple.ListOf(args[0].Type), false, finish), typesOf(args[:inputs])
		plan.Leading = toward.leading(inputs-1, most)
		plan.New = func() Accumulator { return &leaders{holistic: holistic{newBag(types, false), finish}, choose: choose} }
		return plan, nil
	}
}

// leaders keeps the best few rows of each group. The others are dropped in bulk.
type leaders struct {
	holistic
	choose func(columns []*tuple.Vector, rows []int32) []int32
	kept   int // entries after the last drop
}

func (a *leaders) Add(selected Selection, inputs []*tuple.Vector, _ []int64) {
	const fewEntries = 256
	if a.bag.Add(selected, inputs, nil); len(a.previous) < 2*max(a.kept, len(a.newest.Of), fewEntries) {
		return
	}
	var best Selection
	var entries []int32
	for id := range int32(len(a.newest.Of)) {
		entries = a.appendEntries(entries[:0], id)
		for _, entry := range a.choose(a.columns, entries) {
			best.Rows, best.IDs = append(best.Rows, entry), append(best.IDs, id)
		}
	}
	all := slices.Clone(a.columns)
	for i, column := range all {
		a.columns[i] = tuple.NewVector(column.Type)
	}
	clear(a.newest.Of)
	a.previous, a.kept = a.previous[:0], len(best.Rows)
	a.bag.Add(best, all, nil)
}

func (a *leaders) Export(ids []int32, partial []*tuple.Vector) {
	var entries []int32
	for _, id := range ids {
		entries = a.appendEntries(entries[:0], id)
		a.export(a.choose(a.columns, entries), partial)
	}
}

func (a *leaders) Merge(selected Selection, partial []*tuple.Vector) error {
	a.Add(a.unpack(selected, partial))
	return nil
}

func (a *leaders) Reset() {
	a.bag.Reset()
	a.kept = 0
}
