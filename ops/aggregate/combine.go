package aggregate

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// savedRows bounds a batch of saved state.
const savedRows = 1 << 16

// firing turns panes into results, for one kind of window.
type firing interface {
	// fire adds the results that are due at the watermark, in order of their end. It
	// stops when there is no room, and reports whether more may be due.
	fire(watermark int64, out *results) (more bool, err error)
	// unfinished returns the groups that it took from the open panes and still needs.
	// It is not called while more is due.
	unfinished() ([]groups, error)
	// preview adds the present results of the unfinished groups that have changed. Held
	// is all that there are, in order of time.
	preview(held []groups, watermark int64, out *results) error
	// size returns the bytes that it holds besides tables.
	size() int
}

// groups is some groups of a pane, or all of them if ids is nil.
type groups struct {
	pane *pane
	ids  []int32
}

// combiner is an instance of the second phase, and the holder of its state.
type combiner struct {
	q       *query
	panes   *panes
	firing  firing
	results *results
	sieve   sieve

	watermark int64
	cutShort  bool // the firing for that watermark has more to emit
}

func (q *query) newCombiner(_ context.Context, c operator.Context) (operator.Instance, error) {
	m := &combiner{q: q, panes: newPanes(q), results: newResults(q, c), sieve: sieve{emitter: c}, watermark: c.Watermark()}
	instance := operator.Instance{
		Batch: m.process, Watermark: m.advance, Flush: m.finishFiring,
		Mark:   func(context.Context, int) error { return nil }, // the output has marks of its own
		Finish: func(ctx context.Context) error { return m.advance(ctx, tuple.AfterTime) },
	}
	switch {
	case q.windows == nil:
		m.firing, instance.Watermark = &totals{panes: m.panes}, nil
	case q.gap > 0:
		m.firing = &sessions{panes: m.panes}
	default:
		m.firing = newAligned(m.panes, m.watermark)
	}
	c.Store().Bind(stateName, m)
	return instance, q.scheduleEarly(c, m.sendEarly)
}

func (m *combiner) process(_ context.Context, port int, b *tuple.Batch) error {
	var within span
	if m.q.windows != nil {
		// The first phase goes by its own watermark, which trails this one after it was idle.
		within = m.sieve.checkTimes(b.Times, m.watermark)
	}
	b, err := m.sieve.sift(b, b)
	switch {
	case err != nil || b.Len == 0:
		return err
	case port == partialsPort:
		return m.panes.addPartials(b)
	}
	m.panes.addRows(b, within)
	return nil
}

func (m *combiner) advance(_ context.Context, watermark int64) (err error) {
	m.watermark = max(m.watermark, watermark)
	if m.cutShort, err = m.firing.fire(m.watermark, m.results); err != nil {
		return err
	}
	if err := m.results.emit(); err != nil || !m.cutShort {
		return err
	}
	return operator.Later{}
}

// finishFiring makes sure that no window is saved half fired.
func (m *combiner) finishFiring(ctx context.Context) error {
	if !m.cutShort {
		return nil
	}
	return m.advance(ctx, m.watermark)
}

// held returns every group that is not finished, in order of time.
func (m *combiner) held() ([]groups, error) {
	held, err := m.firing.unfinished()
	for _, open := range m.panes.queue {
		held = append(held, groups{pane: open.pane})
	}
	slices.SortFunc(held, func(a, b groups) int { return cmp.Compare(a.pane.Start, b.pane.Start) })
	return held, err
}

// Save implements [state.Holder].
func (m *combiner) Save() iter.Seq2[*tuple.Batch, error] {
	return func(yield func(*tuple.Batch, error) bool) {
		held, err := m.held()
		if err != nil {
			yield(nil, err)
			return
		}
		rows := tuple.NewBatch(m.q.partials)
		for _, g := range held {
			if g.ids == nil {
				g.ids = m.panes.idRange(0, g.pane.keys.Len())
			}
			for ids := range slices.Chunk(g.ids, savedRows) {
				if rows.Len+len(ids) > savedRows {
					if !yield(rows, nil) {
						return
					}
					rows = rows.Empty()
				}
				m.panes.appendPartials(rows, g.pane, ids)
			}
		}
		yield(rows, nil)
	}
}

// Load implements [state.Holder].
func (m *combiner) Load(rows *tuple.Batch) error {
	if rows.Len == 0 {
		return nil
	}
	return m.panes.addPartials(rows)
}

// Size implements [state.Holder].
func (m *combiner) Size() int { return m.panes.size + m.panes.spareSize + m.firing.size() }
