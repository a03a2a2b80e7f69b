package window

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/tuple"
)

// waitingRoom puts rows in order of event time, then arrival.
type waitingRoom struct {
	rows   *tuple.Batch // in order of arrival, with some that have left
	order  heap[waiter]
	due    *tuple.Batch
	picked []int32
}

type waiter struct {
	time int64
	row  int32
}

func (a waiter) Before(b waiter) bool { return a.time < b.time || a.time == b.time && a.row < b.row }

func (r *waitingRoom) add(b *tuple.Batch) {
	for i, t := range b.Times[:b.Len] {
		r.order.push(waiter{t, int32(r.rows.Len + i)})
	}
	r.rows.AppendRange(b, 0, b.Len)
}

func (r *waitingRoom) hasDue(watermark int64) bool {
	return len(r.order) > 0 && r.order[0].time <= watermark
}

// take removes at most n of the rows that are due. They are valid until the next call.
func (r *waitingRoom) take(watermark int64, n int) *tuple.Batch {
	for r.picked = r.picked[:0]; len(r.picked) < n && r.hasDue(watermark); {
		r.picked = append(r.picked, r.order.pop().row)
	}
	r.due.Reset()
	r.due.AppendRows(r.rows, r.picked)
	if r.rows.Len > 2*len(r.order)+leastGarbage {
		left := r.rows.Empty()
		left.AppendRows(r.rows, r.sorted())
		r.rows, r.order = left, slices.Clone(r.order)
		for i := range r.order {
			r.order[i].row = int32(i)
		}
	}
	return r.due
}

// sorted returns the rows that still wait, in order. A sorted heap is a heap too.
func (r *waitingRoom) sorted() []int32 {
	slices.SortFunc(r.order, func(a, b waiter) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.row, b.row)) })
	rows := make([]int32, len(r.order))
	for i, each := range r.order {
		rows[i] = each.row
	}
	return rows
}
