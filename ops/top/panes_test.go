package top

import (
	"testing"

	"github.com/weirstream/weir/tuple"
)

func TestStateIsBoundedAndFreed(t *testing.T) {
	q := &query{limit: 3, input: tuple.MustSchema("v: int")}
	if _, err := q.firstPhase(); err != nil {
		t.Fatal(err)
	}
	entries := tuple.NewBatch(q.entries)
	for entries.Len = 0; entries.Len < 10_000; entries.Len++ {
		for _, column := range entries.Columns[:q.inputColumn()] {
			column.AppendNull()
		}
		values := entries.Columns[q.inputColumn()]
		values.Ints = append(values.Ints, int64(-entries.Len)) // each row displaces one
	}
	ps := newPanes(q)
	ps.add(entries, ps.all(entries.Len))
	if b := ps.open[0].board; b.live != q.limit || b.rows.Len > 2*q.limit+leastGarbage {
		t.Errorf("%d rows are held, of which %d are live", b.rows.Len, b.live)
	}
	if ps.dropBefore(tuple.AfterTime); ps.Size() != 0 {
		t.Errorf("%d bytes are left", ps.Size())
	}
}
