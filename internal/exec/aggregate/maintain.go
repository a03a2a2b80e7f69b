package aggregate

import (
	"context"
	"slices"

	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/internal/exec/firing"
	"github.com/weirstream/weir/internal/grid"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// maintainedStep is the second step of an aggregate whose results are kept current.
func (q *query) maintainedStep(grouping string) operator.Plan {
	input := operator.Input{Order: operator.AnyOrder}
	if q.ordered {
		input.Order = operator.NeedOrder
	}
	saved := changes.UniquelyNamed(append(slices.Clone(q.partials.Fields()), tuple.Field{Name: changesName, Type: tuple.Timestamp}))
	groups := state.Spec{Name: "current groups", Schema: saved, Keys: q.keys, Meaning: grouping}
	output := operator.Output{Schema: q.output, Mode: q.mode, Time: operator.Untimed, Origins: make([]operator.Origin, q.output.Len())}
	for key := range q.keys {
		input.Distribution, input.Keys, groups.Scope = operator.ByHash, append(input.Keys, key), state.Keyed
		output.Origins[key], output.Key = operator.CopyOf(key), append(output.Key, key)
	}
	sent := changes.DeclareResults(q.keyTypes(), q.output)
	plan := operator.Plan{Inputs: []operator.Input{input}, Outputs: []operator.Output{output}, State: []state.Spec{groups, sent.Spec}}
	if q.preAggregates {
		plan.Inputs = append(plan.Inputs, input)
	}
	for _, c := range q.calls {
		if c.kept != nil {
			plan.State = append(plan.State, c.kept.spec.Spec)
		}
	}
	plan.New = func(_ context.Context, c operator.Context) (operator.Instance, error) {
		return q.newMaintainer(c, groups, sent)
	}
	return plan
}

func (q *query) keyTypes() (types []tuple.Type) {
	for _, key := range q.columns[:q.keys] {
		types = append(types, key.program.Type())
	}
	return types
}

// maintainer notes which groups have changed, and sends their results at the end of an epoch.
type maintainer struct {
	*feeder
	c       operator.Context
	table   statestore.Table
	groups  *groups
	changed *statestore.Timers
	kept    []*keptRows // by call, or nil
	out     *results
	sent    *changes.Results

	begun, isDue bool
	rows         *tuple.Batch
	counts       tuple.Vector
	live         []int32
	ends         []int
}

func (q *query) newMaintainer(c operator.Context, groups state.Spec, sent changes.BagSpec) (operator.Instance, error) {
	m := &maintainer{feeder: newFeeder(q), c: c, out: newResults(q, c), sent: changes.OpenResults(c, sent), rows: c.NewBatch(0)}
	m.groups, m.changed, m.counts.Type = m.newGroups(&grid.AllTime), statestore.NewTimers(&m.table), tuple.Int
	c.Store().Bind(groups.Name, m.table.AddEntries(groups.Schema, m.groups, m.changed))
	m.table.ExpectKeys(statestore.AnyPort, q.keyPlaces(), nil)
	for i := range q.calls {
		m.kept = append(m.kept, q.calls[i].open(c))
	}
	_, err := firing.NewEarly(c, q.every, func() (bool, error) { m.isDue = true; return false, nil })
	return operator.Instance{Batch: m.add, Epoch: m.update}, err
}

func (q *query) keyPlaces() (places []int) {
	for key := range q.keys {
		places = append(places, key)
	}
	return places
}

func (m *maintainer) add(_ context.Context, port int, b *tuple.Batch) error {
	all := agg.Selection{Rows: statestore.UpTo(b.Len), IDs: m.table.PinRows(b.Columns[:m.q.keys], b.Len)}
	for _, id := range all.IDs {
		m.changed.Set(id, 0)
	}
	if port == partialsPort {
		return m.groups.merge(all, m.q.partialForms(b))
	}
	m.Begin()
	for i, accumulator := range m.groups.accumulators {
		if c := &m.q.calls[i].Call; m.kept[i] == nil {
			m.FeedSame(accumulator, c, all, b, b.Times)
		} else {
			m.FeedSame(m.kept[i].feeding(b, m.q.keys, accumulator), c, all, b, nil)
		}
	}
	return nil
}

// update sends a batch of groups at each call.
func (m *maintainer) update(context.Context) error {
	if m.q.every > 0 && !m.isDue && !m.c.Ended(rowsPort) {
		return nil
	}
	if !m.begun && m.q.keys == 0 { // there is one row, even for no input
		m.changed.Set(m.table.PinRows(nil, 1)[0], 0)
	}
	m.begun, m.ids = true, m.ids[:0]
	for len(m.ids) < m.out.limit {
		due, ok := m.changed.Pop(0)
		if !ok {
			break
		}
		m.ids = append(m.ids, due.ID)
	}
	if m.isDue = len(m.ids) > 0; !m.isDue {
		return nil
	}
	if err := m.send(); err != nil {
		return err
	}
	return operator.Later{}
}

// send gives the groups their results, and deletes those that have no rows left.
func (m *maintainer) send() error {
	m.counts.Reset()
	m.groups.accumulators[len(m.q.calls)-1].Result(m.ids, &m.counts, nil)
	grouped := m.out.grouped
	defer grouped.Reset()
	defer m.out.failed.Reset()
	m.live = m.live[:0]
	for i, id := range m.ids {
		if m.counts.Ints[i] > 0 || m.q.keys == 0 {
			m.live, grouped.Weights = append(m.live, id), append(grouped.Weights, int64(i+1)) // to tell whose each result is
		}
	}
	m.table.Keys().Decode(m.live, m.out.keyColumns())
	for i := range m.q.selectCalls() {
		if m.kept[i] == nil || m.kept[i].isDistinct {
			m.out.addCall(i, m.groups.accumulators[i], m.live)
		} else if grouped.Columns[m.q.keys+i] != nil {
			m.out.addCall(i, m.kept[i].reread(m.table.Keys(), m.live), statestore.UpTo(len(m.live)))
		}
	}
	m.rows.Reset()
	if grouped.Len = len(m.live); grouped.Len > 0 {
		if err := m.out.projector.Each(m.c, grouped, &m.out.failed, func(good *tuple.Batch) error { m.rows.AppendRange(good, 0, good.Len); return nil }); err != nil {
			return err
		}
	}
	m.ends = m.ends[:0]
	for i, end := 0, 0; i < len(m.ids); i++ {
		if end < m.rows.Len && m.rows.Weights[end] == int64(i+1) {
			end++
		}
		m.ends = append(m.ends, end)
	}
	err := m.sent.Replace(m.table.Keys(), m.ids, m.rows, m.ends)
	for i, id := range m.ids {
		if m.counts.Ints[i] == 0 {
			m.table.Delete(id)
		}
	}
	return err
}
