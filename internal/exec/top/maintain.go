package top

import (
	"context"
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/internal/exec/firing"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// breakTies makes the sort keys of rows that differ differ too, since a bag orders rows by those alone.
func (q *query) breakTies(tc *operator.Typecheck) {
	b := expr.NewBuilder(expr.ScopeOf(tc, tc.Inputs[0]))
	if in := tc.Inputs[0]; in.Timed && in.Mode != operator.Changing {
		q.ordering = append(q.ordering, expr.OrderKey{Program: b.Parse("event_time()")})
	}
	for column := range q.input.Len() {
		if !slices.ContainsFunc(q.ordering, func(key expr.OrderKey) bool { own, plain := key.Program.Column(); return plain && own == column }) {
			q.ordering = append(q.ordering, expr.OrderKey{Program: b.Column(column)})
		}
	}
}

// maintain makes the second step one that keeps its rankings current.
func (q *query) maintain(plan *operator.Plan, meaning string) {
	output := &plan.Outputs[0]
	for _, key := range q.by {
		if column, plain := key.Program.Column(); plain {
			output.Key = append(output.Key, column)
		}
	}
	if len(output.Key) < len(q.by) {
		output.Key = nil
	} else if q.limit > 1 || len(q.by) == 0 {
		output.Key = append(output.Key, q.input.Len())
	}
	spec := changes.DeclareGroups(q.keyTypes(), q.input.Fields(), output.Schema, meaning)
	plan.Inputs[0].Changes, plan.Inputs[0].Optional, plan.State = q.takes, nil, spec.State()
	plan.New = func(_ context.Context, c operator.Context) (operator.Instance, error) {
		m := &maintainer{q: q, c: c, groups: spec.Open(c, c.Used(0)[:q.input.Len()])}
		_, err := firing.NewEarly(c, q.every, func() (bool, error) { m.isDue = true; return false, nil })
		return operator.Instance{Batch: m.add, Epoch: m.update}, err
	}
}

// maintainer keeps every row, since any may come to place when others are deleted.
type maintainer struct {
	q      *query
	c      operator.Context
	groups *changes.Groups
	isDue  bool
	rows   []int32
}

func (m *maintainer) add(_ context.Context, _ int, b *tuple.Batch) error {
	keys, entry := b.Columns[:len(m.q.by)], b.Columns[len(m.q.by):]
	m.groups.Add(keys, entry[orderColumn], &tuple.Batch{Columns: entry[inputColumns:], Weights: b.Weights, Len: b.Len})
	return nil
}

func (m *maintainer) update(context.Context) error {
	if m.q.every > 0 && !m.isDue && !m.c.Ended(0) {
		return nil
	}
	err := m.groups.Update(m.rank)
	m.isDue = err != nil
	return err
}

func (m *maintainer) rank(key int32, results *tuple.Batch) error {
	rows, width := m.groups.Rows, m.q.input.Len()
	m.rows = rows.ReadRows(key, m.q.limit, m.rows[:0])
	rows.Decode(m.rows, results.Columns[:width])
	for rank := 1; rank <= len(m.rows) && results.Columns[width] != nil; rank++ {
		results.Columns[width].Ints = append(results.Columns[width].Ints, int64(rank))
	}
	if results.Len += len(m.rows); len(m.rows) == m.q.limit && m.q.takes != operator.TakeChanges { // the others can never place
		m.rows = rows.Read(key, statestore.After(rows.Item(m.rows[len(m.rows)-1])), maxLimit, m.rows[:0])
		for _, id := range m.rows {
			rows.AddTo(id, -rows.Count(id), 0)
		}
	}
	return nil
}
