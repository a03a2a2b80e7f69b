package over

import (
	"context"

	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// maintained makes the second step one that keeps its results current. It computes them anew for each key that changes.
func (q *query) maintained(plan operator.Plan) operator.Plan {
	keys, output := changes.TypesOf(q.entries, plan.Inputs[0].Keys), &plan.Outputs[0]
	spec := changes.DeclareGroups(keys, q.entries.Fields()[len(keys):], output.Schema, q.meaning())
	plan.Inputs[0].Changes, plan.Inputs[0].Order, output.Mode, plan.State = operator.TakeChanges, operator.AnyOrder, operator.Changing, spec.State()
	plan.New = func(_ context.Context, c operator.Context) (operator.Instance, error) {
		kept := q.layout(c.Used(0)).Used
		m := &maintainer{kernel: q.newKernel(c), current: run{progress: new(progress), stacks: make([]stacks, len(q.calls))}}
		m.source = &tuple.Batch{Columns: tuple.NewPrunedBatch(q.entries, append(make([]bool, len(keys)), kept...)).Columns[len(keys):]}
		kept[q.order] = false // the bag has it as the sort key
		m.groups = spec.Open(c, kept)
		return operator.Instance{Batch: m.add, Epoch: func(context.Context) error { return m.groups.Update(m.compute) }}, nil
	}
	return plan
}

type maintainer struct {
	*kernel
	groups  *changes.Groups
	current run
	ids     []int32
}

func (m *maintainer) add(_ context.Context, _ int, b *tuple.Batch) error {
	entries := &tuple.Batch{Columns: b.Columns[len(m.q.keys):], Weights: b.Weights, Len: b.Len}
	m.groups.Add(b.Columns[:len(m.q.keys)], entries.Columns[m.q.order], entries)
	return nil
}

func (m *maintainer) compute(key int32, results *tuple.Batch) error {
	rows, r := m.groups.Rows, &m.current
	m.ids = rows.ReadRows(key, 0, m.ids[:0])
	m.source.Reset()
	rows.Decode(m.ids, m.source.Columns)
	for _, id := range m.ids {
		m.source.Columns[m.q.order].AppendBytes(rows.Order(id))
	}
	m.source.Len, m.emit = len(m.ids), func(b *tuple.Batch) error { results.AppendRange(b, 0, b.Len); return nil }
	for m.begin(r, statestore.UpTo(len(m.ids))); r.next < len(r.rows); {
		if err := m.advance(r, min(len(r.rows)-r.next, m.room())); err != nil {
			return err
		}
		if err := m.flush(); err != nil {
			return err
		}
	}
	return nil
}
