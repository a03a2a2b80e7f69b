package over

import (
	"context"

	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// maintained makes the second step one that keeps its results current. Unless its frames are short, it
// computes all of a key's results anew when that changes.
func (q *query) maintained(plan operator.Plan) operator.Plan {
	keys, output := changes.TypesOf(q.entries, plan.Inputs[0].Keys), &plan.Outputs[0]
	plan.Inputs[0].Changes, plan.Inputs[0].Order, output.Mode = operator.TakeChanges, operator.AnyOrder, operator.Changing
	if back, ahead, ok := q.neighbours(); ok {
		return q.mended(plan, keys, back, ahead)
	}
	spec := changes.DeclareGroups(keys, q.entries.Fields()[len(keys):], output.Schema, q.meaning())
	plan.State, plan.New = spec.State(), func(_ context.Context, c operator.Context) (operator.Instance, error) {
		m := &maintainer{computer: q.newComputer(c)}
		m.groups = spec.Open(c, m.kept)
		return operator.Instance{Batch: m.add, Epoch: func(context.Context) error { return m.groups.Update(m.renew) }}, nil
	}
	return plan
}

type maintainer struct {
	computer
	groups *changes.Groups
	ids    []int32
}

func (m *maintainer) add(_ context.Context, _ int, b *tuple.Batch) error {
	keys, entries := m.split(b)
	m.groups.Add(keys, entries.Columns[m.q.order], entries)
	return nil
}

func (m *maintainer) renew(key int32, results *tuple.Batch) error {
	m.ids = m.groups.Rows.ReadRows(key, 0, m.ids[:0])
	m.emit = func(b *tuple.Batch, _ []int32) error { results.AppendRange(b, 0, b.Len); return nil }
	return m.compute(m.groups.Rows, m.ids, 0, len(m.ids))
}

// computer gives results to rows that are in a bag.
type computer struct {
	*kernel
	kept []bool // the columns that the bag has
	run  run
}

func (q *query) newComputer(c operator.Context) computer {
	k := computer{kernel: q.newKernel(c), kept: q.layout(c.Used(0)).Used, run: run{progress: new(progress), stacks: make([]stacks, len(q.calls))}}
	k.source = &tuple.Batch{Columns: tuple.NewPrunedBatch(q.entries, append(make([]bool, len(q.keys)), k.kept...)).Columns[len(q.keys):]}
	k.kept[q.order] = false // it is the sort key there
	return k
}

func (k *computer) split(b *tuple.Batch) (keys []*tuple.Vector, entries *tuple.Batch) {
	return b.Columns[:len(k.q.keys)], &tuple.Batch{Columns: b.Columns[len(k.q.keys):], Weights: b.Weights, Len: b.Len}
}

// compute emits the results for a range of some consecutive rows.
func (k *computer) compute(rows *changes.Bag, ids []int32, from, to int) error {
	k.source.Reset()
	rows.Decode(ids, k.source.Columns)
	for _, id := range ids {
		k.source.Columns[k.q.order].AppendBytes(rows.Order(id))
	}
	r := &k.run
	k.begin(r, statestore.UpTo(len(ids)))
	for k.source.Len, r.next = len(ids), from; r.next < to; {
		if err := k.advance(r, min(to-r.next, k.room())); err != nil {
			return err
		}
		if err := k.flush(); err != nil {
			return err
		}
	}
	return nil
}
