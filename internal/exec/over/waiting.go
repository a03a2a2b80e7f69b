package over

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// waitingRows holds entries until the watermark has passed them, and gives them out in order.
type waitingRows struct {
	q     *query
	most  int // that are given out at once, unless more have one time
	table statestore.Table
	rows  *statestore.Rows
	queue *statestore.RowQueue

	due       *tuple.Batch
	taken, of []int32 // rows, and their keys
}

func (q *query) openWaitingRows(c operator.Context) *waitingRows {
	layout := q.layout(c.Used(0))
	w := &waitingRows{q: q, most: c.BatchSize(), due: tuple.NewPrunedBatch(q.entries, append(slices.Repeat([]bool{true}, len(q.keys)), layout.Used...))}
	w.rows = w.table.AddRows(layout, nil)
	w.queue = w.rows.AddQueue(func(row int32) int64 { return w.rows.Batch.Columns[q.time].Ints[row] })
	c.Store().Bind(waitingState, w.rows)
	return w
}

func (w *waitingRows) add(b *tuple.Batch) error {
	keys := len(w.q.keys)
	_, err := w.rows.Append(&tuple.Batch{Columns: b.Columns[keys:], Len: b.Len}, statestore.UpTo(b.Len), w.table.PinRows(b.Columns[:keys], b.Len))
	return err
}

// takeBefore removes the first entries that are before a time. It also returns a time that none is left before.
func (w *waitingRows) takeBefore(watermark int64) (due *tuple.Batch, settled int64) {
	w.taken, w.of, settled = w.taken[:0], w.of[:0], watermark
	var last int64
	for next, ok := w.queue.Peek(); ok && next.Time < watermark; next, ok = w.queue.Peek() {
		if len(w.taken) >= w.most && next.Time > last {
			settled = next.Time
			break
		}
		w.queue.Pop(next)
		w.taken, last = append(w.taken, next.ID), next.Time
	}
	columns := w.rows.Batch.Columns
	times, order := columns[w.q.time].Ints, columns[w.q.order]
	slices.SortStableFunc(w.taken, func(a, b int32) int {
		if times[a] != times[b] {
			return cmp.Compare(times[a], times[b])
		}
		return bytes.Compare(order.BytesAt(int(a)), order.BytesAt(int(b)))
	})
	w.due.Reset()
	tuple.Gather(&w.of, w.rows.Keys, w.taken)
	w.table.Keys().Decode(w.of, w.due.Columns[:len(w.q.keys)])
	for i, column := range w.due.Columns[len(w.q.keys):] {
		if column != nil {
			column.AppendRows(columns[i], w.taken)
		}
	}
	for _, row := range w.taken {
		w.rows.Delete(row)
	}
	w.due.Len = len(w.taken)
	return w.due, settled
}
