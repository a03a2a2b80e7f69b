package aggregate

import (
	"slices"

	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/tuple"
)

// leastBacklog is the bytes from which a session's state is not copied forward.
const leastBacklog = 2048

type group struct {
	pane *pane
	id   int32
}

// backlogs keeps long sessions linear in time where state grows with the rows, as
// that of list does. Copying all of it into each next pane would be quadratic, so
// it travels beside its group as partials, which are merged in when they have
// doubled, and at the end.
type backlogs struct {
	of    map[group]*backlog
	size  int
	spare *backlog
}

type backlog struct {
	partials  *tuple.Batch // only the calls' columns are filled
	firstSize int          // with one row
	size      int
}

// carry moves a group on to its successor in the next pane.
func (bs *backlogs) carry(ts *tables, from, to group) error {
	if b := bs.of[from]; b != nil && b.size > 2*b.firstSize {
		if err := bs.settleGroup(ts, from); err != nil {
			return err
		}
	}
	b := bs.take(ts, from)
	ts.export(from.pane.table, []int32{from.id}, ts.q.partialForms(b.partials))
	b.size = b.partials.Size()
	if b.partials.Len++; b.partials.Len == 1 {
		b.firstSize = b.size
	}
	if b.size < leastBacklog {
		bs.spare = b
		return b.mergeInto(ts, to)
	}
	if bs.of == nil {
		bs.of = map[group]*backlog{}
	}
	bs.of[to], bs.size = b, bs.size+b.size
	return nil
}

// take removes and returns a group's backlog, or gives an empty one.
func (bs *backlogs) take(ts *tables, g group) *backlog {
	b := bs.of[g]
	switch {
	case b != nil:
		delete(bs.of, g)
		bs.size -= b.size
	case bs.spare != nil:
		b, bs.spare = bs.spare, nil
		b.partials.Reset()
	default:
		b = &backlog{partials: tuple.NewBatch(ts.q.partials)}
	}
	return b
}

func (b *backlog) mergeInto(ts *tables, g group) error {
	selected := agg.Selection{Rows: ts.upTo(b.partials.Len), IDs: slices.Repeat([]int32{g.id}, b.partials.Len)}
	return ts.merge(g.pane.table, selected, ts.q.partialForms(b.partials))
}

func (bs *backlogs) settleGroup(ts *tables, g group) error {
	if bs.of[g] == nil {
		return nil
	}
	return bs.take(ts, g).mergeInto(ts, g)
}

// settle merges the backlogs of some groups into them.
func (bs *backlogs) settle(ts *tables, p *pane, ids []int32) error {
	for i := 0; i < len(ids) && len(bs.of) > 0; i++ {
		if err := bs.settleGroup(ts, group{p, ids[i]}); err != nil {
			return err
		}
	}
	return nil
}

func (bs *backlogs) settleAll(ts *tables) error {
	for g := range bs.of {
		if err := bs.settleGroup(ts, g); err != nil {
			return err
		}
	}
	return nil
}
