package aggregate

import (
	"context"
	"slices"

	"github.com/weirstream/weir/internal/exec/firing"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// combiner is an instance of the second step, for tumbling or hopping windows or for none.
type combiner struct {
	*feeder
	panes *panes
	out   *results

	firing   statestore.Window[*groups] // that is being emitted, if it has a pane
	emitted  int                        // up to this id
	needsRow bool                       // with no window and no keys there is one, even for no input
}

func (q *query) newCombiner(_ context.Context, c operator.Context) (operator.Instance, error) {
	m := &combiner{feeder: newFeeder(q), out: newResults(q, c), needsRow: q.windows == nil && q.keys == 0}
	m.panes = m.newPanes(c.Watermark())
	c.Store().Bind(stateName, m.panes)
	var windows firing.Windows = m
	if q.gap > 0 {
		windows = &sessions{combiner: m, watermark: c.Watermark()}
		m.out.reviser.HoldAt(tuple.BeforeTime)
	}
	instance, err := firing.Instance(c, windows, q.windows != nil, q.every)
	instance.Mark = func(context.Context, int) error { return nil } // the output has marks of its own
	return instance, err
}

func (m *combiner) Add(port int, b *tuple.Batch) error {
	if port == partialsPort {
		return m.panes.Load(b)
	}
	m.addRows(m.panes, b)
	return nil
}

func (m *combiner) Fire(watermark int64) (more bool, err error) {
	if m.needsRow {
		m.needsRow = false
		m.panes.At(0).PinRows(nil, 1)
	}
	for {
		if m.firing.Pane == nil {
			if m.firing, err = m.panes.Fire(watermark); err != nil {
				return false, err
			} else if m.firing.Pane == nil {
				return false, m.out.emit()
			}
		}
		m.block, m.emitted = m.firing.Pane.Scan(m.emitted, m.out.room(), m.block[:0])
		if m.out.addWindow(m.firing, m.block); m.emitted < m.firing.Pane.Span() {
			return true, m.out.emit()
		}
		if m.firing.Pane, m.emitted = nil, 0; m.firing.More {
			continue
		}
		if err := m.out.endFiring(); err != nil {
			return false, err
		}
	}
}

func (m *combiner) SendEarly() (more bool, err error) {
	defer m.out.beginEarly()()
	more = m.panes.BringChanged(m.q.changesClock(), changedIn, false)
	err = m.panes.Preview(hasChanges, func(w statestore.Window[*groups]) error {
		for ids := range slices.Chunk(changedIn(w.Pane), m.out.limit) {
			m.out.addWindow(w, ids)
			if err := m.out.emit(); err != nil {
				return err
			}
		}
		return m.out.endFiring()
	})
	m.forgetChanges()
	return more, err
}

func (m *combiner) forgetChanges() {
	for _, p := range m.panes.All() {
		for _, id := range changedIn(p) {
			p.Touch(id)
		}
		clear(p.State.changes())
	}
}
