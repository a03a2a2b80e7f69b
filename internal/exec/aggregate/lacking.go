package aggregate

import (
	"iter"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/tuple"
)

// lacking says which groups began before an edit added one of select's calls, whose result is
// then null. As an accumulator it is merged and saved like any other. Its partial form
// has a bit for each call, and is empty for a group that lacks nothing.
type lacking struct {
	byCall []tuple.Bitmap // nil while no group lacks anything
}

const lackingName = "lacks"

func lackingPlan() agg.Plan {
	return agg.Plan{Partial: []tuple.Type{tuple.Bytes}, Result: tuple.Bytes, New: func() agg.Accumulator { return &lacking{} }}
}

// nullLacking makes the last results of a call null for those of their groups that lack rows for it.
func (g *groups) nullLacking(call int, ids []int32, results *tuple.Vector) {
	byCall := g.accumulators[g.q.selectCalls()].(*lacking).byCall
	if call >= len(byCall) || !byCall[call].Any() {
		return
	}
	first := results.Len() - len(ids)
	computed := tuple.NewVector(results.Type)
	computed.AppendRange(results, first, results.Len())
	results.Truncate(first)
	for i, id := range ids {
		if byCall[call].Has(int(id)) {
			results.AppendNull()
		} else {
			results.AppendRange(computed, i, i+1)
		}
	}
}

func (*lacking) Grow(int)                                    {}
func (*lacking) Add(agg.Selection, []*tuple.Vector, []int64) {}

func (a *lacking) Export(ids []int32, partial []*tuple.Vector) { a.Result(ids, partial[0], nil) }

func (a *lacking) Merge(selected agg.Selection, partial []*tuple.Vector) error {
	for i := 0; i < len(selected.Rows) && len(partial[0].Data) > 0; i++ {
		for call := range callsIn(partial[0].BytesAt(int(selected.Rows[i]))) {
			for len(a.byCall) <= call {
				a.byCall = append(a.byCall, nil)
			}
			a.byCall[call].Add(int(selected.IDs[i]))
		}
	}
	return nil
}

func (a *lacking) Result(ids []int32, result *tuple.Vector, _ *expr.Failures) {
	if a.byCall == nil {
		result.Offsets = tuple.Grow(result.Offsets, len(ids))
		for range ids {
			result.Offsets = append(result.Offsets, len(result.Data))
		}
		return
	}
	var mask []byte
	for _, id := range ids {
		mask = mask[:0]
		for call, groups := range a.byCall {
			if groups.Has(int(id)) {
				mask = withCall(mask, call)
			}
		}
		result.AppendBytes(mask)
	}
}

func (a *lacking) Reset() { a.byCall = nil }

func (a *lacking) Size() (size int) {
	for _, groups := range a.byCall {
		size += 8 * cap(groups)
	}
	return size
}

func withCall(mask []byte, call int) []byte {
	for len(mask) <= call/8 {
		mask = append(mask, 0)
	}
	mask[call/8] |= 1 << (call % 8)
	return mask
}

func callsIn(mask []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for call := range 8 * len(mask) {
			if mask[call/8]>>(call%8)&1 != 0 && !yield(call) {
				return
			}
		}
	}
}
