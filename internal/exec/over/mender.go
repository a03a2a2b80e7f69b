package over

import (
	"bytes"
	"cmp"
	"context"

	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// farthestNeighbour is the most rows that a mender's frames reach.
const farthestNeighbour = 1 << 12

// neighbours returns how many rows the frames go back and ahead, if all stay that near.
func (q *query) neighbours() (back, ahead int, ok bool) {
	for _, c := range q.calls {
		if !c.hasFrame() || c.start.kind != byRows || c.end.kind != byRows {
			return 0, 0, false
		}
		back, ahead = max(back, -c.start.rows), max(ahead, c.end.rows)
	}
	return back, ahead, q.ordering != nil && back+ahead <= farthestNeighbour
}

// mended completes a plan whose results each hang on a few rows around their own.
func (q *query) mended(plan operator.Plan, keys []tuple.Type, back, ahead int) operator.Plan {
	places := changes.Shape{Keys: keys, Keyed: true, Ordered: true}
	rows, sent := changes.DeclareRows(keys, q.entries.Fields()[len(keys):], q.meaning()), changes.DeclareOrderedResults(keys, plan.Outputs[0].Schema)
	reversed, changed := changes.Declare("reversed sort keys", places), changes.Declare("changed sort keys", places)
	plan.State = []state.Spec{rows.Spec, sent.Spec, reversed.Spec, changed.Spec}
	plan.New = func(_ context.Context, c operator.Context) (operator.Instance, error) {
		m := &mender{
			computer: q.newComputer(c), back: back, ahead: ahead, sent: changes.OpenResults(c, sent), reversed: reversed.Open(c, nil), changed: changed.Open(c, nil),
			results: c.NewBatch(0), orders: tuple.NewVector(tuple.Bytes),
		}
		m.current = rows.Open(c, m.kept)
		m.emit = func(b *tuple.Batch, rows []int32) error {
			m.results.AppendRange(b, 0, b.Len)
			m.orders.AppendRows(m.source.Columns[q.order], rows)
			return nil
		}
		return operator.Instance{Batch: m.add, Epoch: m.update}, nil
	}
	return plan
}

// mender computes anew only the results near the rows that have changed.
type mender struct {
	computer
	back, ahead int
	current     *changes.Bag
	// reversed counts the rows by their sort keys with the bits flipped, since a bag is read only forwards.
	reversed, changed *changes.Bag
	sent              *changes.Results

	taken, keys, ids []int32
	owners           []int32 // the key of each span
	spans            []changes.Span
	results          *tuple.Batch
	orders           *tuple.Vector // of the results
	scanned          int
}

func (m *mender) add(_ context.Context, _ int, b *tuple.Batch) error {
	keys, entries := m.split(b)
	order := entries.Columns[m.q.order]
	m.current.Apply(keys, order, entries)
	m.changed.Apply(keys, order, &tuple.Batch{Len: b.Len})
	m.reversed.Apply(keys, &tuple.Vector{Type: tuple.Bytes, Offsets: order.Offsets, Data: flipped(order.Data)}, &tuple.Batch{Weights: b.Weights, Len: b.Len})
	return nil
}

func flipped(order []byte) []byte {
	result := make([]byte, len(order))
	for i, b := range order {
		result[i] = ^b
	}
	return result
}

func (m *mender) update(context.Context) error {
	if m.taken = m.changed.Take(m.c.BatchSize(), m.taken[:0]); len(m.taken) == 0 {
		return nil
	}
	m.results.Reset()
	m.orders.Reset()
	m.keys, m.owners, m.spans, m.scanned = m.keys[:0], m.owners[:0], m.spans[:0], 0
	for _, id := range m.taken {
		m.keys = append(m.keys, m.changed.KeyOf(id))
	}
	current, reversed := m.current.Seek(m.changed.Keys(), m.keys), m.reversed.Seek(m.changed.Keys(), m.keys)
	at := 0
	for at < len(m.taken) && m.hasRoom() {
		done, err := m.mend(current[at], reversed[at], m.taken[at:])
		if err != nil {
			return err
		}
		m.owners, at = append(m.owners, m.keys[at]), at+done
	}
	for _, id := range m.taken[at:] {
		m.changed.Add(m.changed.KeyOf(id), m.changed.Item(id), 1, 0)
	}
	return cmp.Or[error](m.sent.ReplaceSpans(m.changed.Keys(), m.owners, m.spans, m.orders, m.results), operator.Later{})
}

func (m *mender) hasRoom() bool { return m.scanned < 4*max(m.c.BatchSize(), m.back+m.ahead) }

// mend computes the span of results around the first of some changes, and returns how many of those it has covered.
func (m *mender) mend(key, reversed int32, changed []int32) (done int, err error) {
	span := changes.Span{First: m.before(reversed, m.changed.Order(changed[0]), m.ahead)}
	isNext := func() bool {
		return done == 0 || done < len(changed) && m.changed.KeyOf(changed[done]) == m.changed.KeyOf(changed[0]) && m.hasRoom()
	}
	// The rows are those that the span's frames go back to, its own, and those that they go ahead to.
	from, to, owed := 0, 0, 0
	m.ids = m.ids[:0]
	for id := range m.current.RowsFrom(key, m.before(reversed, span.First, m.back)) {
		order := m.current.Order(id)
		for ; isNext() && bytes.Compare(m.changed.Order(changed[done]), order) <= 0; done++ {
			span.Last, owed = m.changed.Order(changed[done]), m.back
		}
		m.ids, m.scanned = append(m.ids, id), m.scanned+1
		switch {
		case bytes.Compare(order, span.First) < 0:
			from, to = from+1, to+1
		case done == 0 || bytes.Compare(order, span.Last) <= 0:
			to = len(m.ids)
		case owed > 0:
			span.Last, owed, to = order, owed-1, len(m.ids)
		}
		if len(m.ids) > to+m.ahead {
			break
		}
	}
	for ; to == len(m.ids) && isNext(); done++ { // these were past the last row
		span.Last = m.changed.Order(changed[done])
	}
	err = m.compute(m.current, m.ids, from, to)
	span.End = m.results.Len
	m.spans = append(m.spans, span)
	return done, err
}

// before returns a sort key from which on there are so many rows before another, or all that there are.
func (m *mender) before(key int32, order []byte, rows int) []byte {
	if rows == 0 {
		return order
	}
	start := flipped(order)
	last := start
	for id := range m.reversed.RowsFrom(key, start) {
		if last = m.reversed.Order(id); !bytes.Equal(last, start) {
			if rows--; rows == 0 {
				break
			}
		}
	}
	return flipped(last)
}
