package join

import (
	"context"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// merger is the as-of join. Rows wait until the watermark has passed them, and are then
// taken in time order, the right's first: a right row becomes its key's current one, and a
// left row meets that.
//
// Saved rows do not say which are current. They are loaded into their queue, ahead of all the
// others, and become current again.
type merger struct {
	*store
	pairs  *pairer
	maxAge int64 // if the match is bounded

	current []int32 // by key id: one more than a right row, or 0
	taken   []int32
}

func (m *merger) start() operator.Instance {
	for side := range m.sides {
		m.open(side, func(k *keptSide) {
			k.queue = k.stored.AddQueue(func(row int32) int64 { return m.timing.placeOf(side, k.rows, row) })
			if side == right {
				m.watchCurrent(k)
			}
		})
		m.table.ExpectKeys(side, m.keys[side], nil)
	}
	m.holdWatermark()
	return operator.Instance{Batch: m.take, Watermark: m.advance}
}

// watchCurrent keeps track of the current rows, which are those that have left the right side's queue.
func (m *merger) watchCurrent(k *keptSide) {
	k.onReset = func() { m.current = nil }
	k.onAdd = func(first int32) {
		for row := first; int(row) < k.rows.Len; row++ {
			if k.queue.IsKept(row) {
				*m.currentOf(k.stored.Keys[row]) = row + 1
			}
		}
	}
	if !m.timing.bounded && !m.outer[right] {
		return
	}
	k.addTimers(m.outer[right], func(row int32) int64 {
		if !m.timing.bounded && k.matched()[row] {
			return tuple.AfterTime // with no limit on its age, it needs no more watching
		}
		return k.rows.Times[row]
	})
}

func (m *merger) currentOf(key int32) *int32 {
	if int(key) >= len(m.current) {
		m.current = append(m.current, make([]int32, m.table.Span()-len(m.current))...)
	}
	return &m.current[key]
}

func (m *merger) currentRow(key int32) int32 {
	if row := *m.currentOf(key) - 1; row != none && m.sides[right].stored.Has(row) {
		return row
	}
	return none
}

// take keeps the rows of a batch that can still matter. A right row behind the watermark
// does, for the left rows still to come, unless it is too old for them or turns out to be replaced.
func (m *merger) take(_ context.Context, side int, b *tuple.Batch) error {
	keys, watermark := m.arrive(side, b, true), m.c.Watermark()
	m.taken = m.taken[:0]
	for row, t := range b.Times {
		if !m.timing.bounded || t+m.maxAge >= watermark {
			keys[len(m.taken)], m.taken = keys[row], append(m.taken, int32(row))
		} else if err := m.c.RejectRow(b.Row(row), operator.Late, operator.Behind(t, watermark)); err != nil {
			return err
		}
	}
	return m.keep(side, m.taken, keys[:len(m.taken)])
}

// advance takes a turn at the rows that lie before the watermark.
func (m *merger) advance(_ context.Context, watermark int64) error {
	m.pairs.begin(m.sources())
	done := m.merge(m.timing.place(watermark)) && m.expire(watermark)
	err := m.pairs.end()
	m.holdWatermark()
	return laterUnless(done, err)
}

func (m *merger) merge(watermark int64) (done bool) {
	lefts, rights := m.sides[left].queue, m.sides[right].queue
	l, hasLeft := lefts.Peek()
	r, hasRight := rights.Peek()
	for m.pairs.step() {
		switch {
		case hasRight && r.Time < watermark && (!hasLeft || r.Time <= l.Time):
			rights.Pop(r)
			m.makeCurrent(r.ID)
			r, hasRight = rights.Peek()
		case hasLeft && l.Time < watermark:
			lefts.Pop(l)
			m.meet(l.ID)
			l, hasLeft = lefts.Peek()
		default:
			return true
		}
	}
	return false
}

func (m *merger) makeCurrent(row int32) {
	rights := &m.sides[right]
	key := rights.stored.Keys[row]
	if key == none {
		m.retire(right, row)
		return
	}
	if replaced, times := m.currentRow(key), rights.rows.Times; replaced != none && times[row] < times[replaced] {
		shown := tuple.Batch{Schema: m.inputs[right].Schema, Columns: rights.columns(), Times: times, Len: len(times)}
		m.pairs.err = m.c.RejectRow(shown.Row(int(row)), operator.Late, operator.Behind(times[row], m.c.Watermark()))
		rights.stored.Delete(row)
		return
	} else if replaced != none {
		m.retire(right, replaced)
	}
	m.current[key] = row + 1
	rights.queue.Keep(row)
}

func (m *merger) meet(row int32) {
	lefts := &m.sides[left]
	if key := lefts.stored.Keys[row]; key != none {
		partner := m.currentRow(key)
		if partner != none && (!m.timing.bounded || lefts.rows.Times[row]-m.sides[right].rows.Times[partner] <= m.maxAge) {
			m.pairs.offer(left, row, partner)
		}
	}
	m.retire(left, row)
}

func (m *merger) retire(side int, row int32) {
	m.pairs.retire(side, row)
	m.sides[side].stored.Delete(row)
}

// expire retires the current rows that no left row can meet any more.
func (m *merger) expire(watermark int64) (done bool) {
	var through int64 = tuple.AfterTime - 1
	switch {
	case m.sides[right].timers == nil || watermark != tuple.AfterTime && !m.timing.bounded:
		return true
	case watermark != tuple.AfterTime:
		through = max(watermark, tuple.MinTimestamp) - m.maxAge - 1
	}
	return m.pairs.retireThrough(right, &m.sides[right], through)
}

// holdWatermark holds it at the earliest right row that may yet appear alone. Left rows
// need no hold, since they leave as the watermark passes them.
func (m *merger) holdWatermark() {
	var hold int64 = tuple.AfterTime
	if rights := &m.sides[right]; m.outer[right] {
		if current, ok := rights.timers.Earliest(tuple.AfterTime); ok {
			hold = current.Time
		} else if next, ok := rights.queue.Peek(); ok {
			hold = rights.rows.Times[next.ID]
		}
	}
	m.c.HoldWatermark(hold)
}
