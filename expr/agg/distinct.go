package agg

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

// Distinct returns the plan that applies inner, which was bound to args, to each
// distinct input of a group once. Where order matters, an input stands at its first place.
func Distinct(inner Plan, args []Argument) Plan {
	types := typesOf(args[:inner.Inputs])
	plan, buffers := inner, newDistinctBuffers(types)
	plan.Partial, plan.Growing, plan.inOrder = bagPartial(types, inner.Ordered), true, nil
	plan.Weighted, plan.Leading = nil, nil
	plan.New = func() Accumulator {
		a := &distinct{bag: newBag(types, inner.Ordered), newInner: inner.New, buffers: buffers}
		if !inner.Ordered && !inner.Growing {
			a.running = inner.New()
		}
		return a
	}
	return plan
}

type distinct struct {
	bag
	seen     statestore.Keys // pairs of a group and an input, whose ids are the bag's entries
	arrivals []int64         // by entry, if ordered
	clock    int64
	newInner func() Accumulator
	running  Accumulator // if not nil, it has had every entry, so that a result need not read them
	buffers  *sync.Pool
}

type distinctBuffers struct {
	pairs           []*tuple.Vector
	keys            statestore.KeyList
	places, entries []int32
	fresh           Selection
}

// newDistinctBuffers returns a pool for a plan's accumulators to share, since a run may hold 100,000s of them.
func newDistinctBuffers(inputs []tuple.Type) *sync.Pool {
	return &sync.Pool{New: func() any {
		return &distinctBuffers{pairs: newVectors(append([]tuple.Type{tuple.Bytes}, inputs...))}
	}}
}

// lookUp sets entries to the entry of each row, and fresh to the rows that add one to those that are held.
func (b *distinctBuffers) lookUp(seen *statestore.Keys, held int, selected Selection, inputs []*tuple.Vector) {
	n := len(selected.Rows)
	for len(b.places) < n {
		b.places = append(b.places, int32(len(b.places)))
	}
	if len(b.pairs) == 2 && inputs[0].Type.Layout() == tuple.LayoutInts {
		b.keys.EncodePairs(selected.IDs, inputs[0], selected.Rows)
	} else {
		b.encode(selected, inputs)
	}
	b.entries = seen.Insert(&b.keys, b.places[:n], b.entries[:0])
	fresh := Selection{b.fresh.Rows[:0], b.fresh.IDs[:0]}
	for i, entry := range b.entries {
		if int(entry) == held+len(fresh.Rows) {
			fresh.Rows, fresh.IDs = append(fresh.Rows, selected.Rows[i]), append(fresh.IDs, selected.IDs[i])
		}
	}
	b.fresh = fresh
}

func (b *distinctBuffers) encode(selected Selection, inputs []*tuple.Vector) {
	groups := b.pairs[0]
	groups.Reset()
	for _, id := range selected.IDs {
		groups.Data = binary.AppendUvarint(groups.Data, uint64(id)) // short, so that more keys are inline
		groups.EndBytes()
	}
	for i, column := range b.pairs[1:] {
		column.Reset()
		column.AppendRows(inputs[i], selected.Rows)
	}
	b.keys.Encode(b.pairs, 0, len(selected.Rows))
}

func (a *distinct) Grow(groups int) {
	if a.bag.Grow(groups); a.running != nil {
		a.running.Grow(groups)
	}
}

func (a *distinct) Add(selected Selection, inputs []*tuple.Vector, times []int64) {
	b := a.buffers.Get().(*distinctBuffers)
	defer a.buffers.Put(b)
	b.lookUp(&a.seen, len(a.previous), selected, inputs)
	if a.bag.Add(b.fresh, inputs, times); a.running != nil {
		a.running.Add(b.fresh, inputs, times)
	}
	if !a.ordered {
		return
	}
	for i, entry := range b.entries {
		a.clock++
		if at := timeAt(times, selected.Rows[i]); int(entry) == len(a.arrivals) {
			a.arrivals = append(a.arrivals, a.clock)
		} else if at < a.times[entry] {
			a.times[entry], a.arrivals[entry] = at, a.clock
		}
	}
}

// appendArrived appends a group's entries in arrival order.
func (a *distinct) appendArrived(entries []int32, id int32) []int32 {
	start := len(entries)
	entries = a.appendEntries(entries, id)
	if a.ordered {
		slices.SortFunc(entries[start:], func(x, y int32) int { return cmp.Compare(a.arrivals[x], a.arrivals[y]) })
	}
	return entries
}

func (a *distinct) Export(ids []int32, partial []*tuple.Vector) {
	var entries []int32
	for _, id := range ids {
		entries = a.appendArrived(entries[:0], id)
		a.export(entries, partial)
	}
}

func (a *distinct) Merge(selected Selection, partial []*tuple.Vector) error {
	a.Add(a.unpack(selected, partial))
	return nil
}

func (a *distinct) Result(ids []int32, result *tuple.Vector, failed *expr.Failures) {
	if a.running != nil {
		a.running.Result(ids, result, failed)
		return
	}
	var selected Selection
	groups := make([]int32, len(ids))
	for i, id := range ids {
		groups[i] = int32(i)
		for selected.Rows = a.appendArrived(selected.Rows, id); len(selected.IDs) < len(selected.Rows); {
			selected.IDs = append(selected.IDs, groups[i])
		}
	}
	inner := a.newInner()
	inner.Grow(len(groups))
	inner.Add(selected, a.columns, a.times)
	inner.Result(groups, result, failed)
}

func (a *distinct) Reset() {
	if a.bag.Reset(); a.running != nil {
		a.running.Reset()
	}
	a.seen.Reset()
	a.arrivals = a.arrivals[:0]
}

func (a *distinct) Size() int {
	size := a.bag.Size() + a.seen.Size() + 8*cap(a.arrivals)
	if a.running != nil {
		size += a.running.Size()
	}
	return size
}
