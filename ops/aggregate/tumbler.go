package aggregate

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

// Finished groups are not worth collecting below these.
const (
	leastDeadGroups = 4096
	leastDeadBytes  = 1 << 20
)

// tumbler is the second phase for a tumbling policy window. It keeps no rows: each
// window is a group of one table, whose finished groups are collected in bulk.
type tumbler struct {
	policyResults
	tables *tables
	table  *table  // without keys
	open   []int32 // by partition: its group, or state.Absent
	groups int     // in the table, finished ones too
	kept   int     // the table's size after the last collection

	source *tuple.Batch
	added  agg.Selection // rows of source that the table has yet to take in
}

func (q *query) newTumbler(_ context.Context, c operator.Context) (operator.Instance, error) {
	t := &tumbler{policyResults: policyResults{results: newResults(q, c)}, tables: newTables(q), table: q.newTable()}
	var err error
	t.window, err = q.policies.Open(c, window.Listener{Insert: t.insert, Trigger: t.trigger, Fired: t.afterFiring(t.send), Settle: t.settle})
	if err != nil {
		return operator.Instance{}, err
	}
	c.Store().Bind(stateName, t)
	return t.window.Instance(), q.scheduleEarly(c, t.sendEarly)
}

// groupOf returns the open group of a partition, adding one if there is none.
func (t *tumbler) groupOf(id int32) int32 {
	for int(id) >= len(t.open) {
		t.open = append(t.open, state.Absent)
	}
	if t.open[id] == state.Absent {
		t.open[id] = int32(t.groups)
		t.groups++
	}
	return t.open[id]
}

func (t *tumbler) insert(p window.Partition, row tuple.Row) error {
	t.source = row.Batch
	t.added.Rows, t.added.IDs = append(t.added.Rows, int32(row.Index)), append(t.added.IDs, t.groupOf(p.ID()))
	return nil
}

func (t *tumbler) trigger(p window.Partition) error {
	t.note(p, t.open[p.ID()])
	if t.open[p.ID()] = state.Absent; len(t.due) < t.limit {
		return nil
	}
	return t.send()
}

// send works out the rows and the results that were noted.
func (t *tumbler) send() error {
	t.table.grow(t.groups)
	if len(t.added.Rows) > 0 {
		for i, accumulator := range t.table.accumulators {
			t.tables.feed(accumulator, &t.q.calls[i], t.added, t.source, nil)
		}
	}
	t.addValues(t.table, t.due)
	t.added, t.due = agg.Selection{Rows: t.added.Rows[:0], IDs: t.added.IDs[:0]}, t.due[:0]
	return t.emit()
}

func (t *tumbler) settle() error {
	if err := t.send(); err != nil {
		return err
	}
	t.table.measure()
	live, _ := t.window.Len()
	if t.groups > 2*live+leastDeadGroups || t.groups > live && t.table.size > 2*t.kept+leastDeadBytes {
		return t.collect()
	}
	return nil
}

// collect moves the open groups to a new table.
func (t *tumbler) collect() error {
	var from, to []int32
	for p := range t.window.Partitions() {
		if group := &t.open[p.ID()]; *group != state.Absent {
			from, to = append(from, *group), append(to, int32(len(to)))
			*group = to[len(to)-1]
		}
	}
	old := t.table
	t.table, t.groups = t.q.newTable(), len(to)
	t.table.grow(t.groups)
	for first := 0; first < len(to); first += blockRows {
		last := min(first+blockRows, len(to))
		if err := t.tables.mergeGroups(t.table, to[first:last], old, from[first:last]); err != nil {
			return err
		}
	}
	t.kept = t.table.size
	return nil
}

func (t *tumbler) sendEarly() error {
	changed := t.q.changes(t.table)
	for p := range t.window.Partitions() {
		if group := t.open[p.ID()]; changed[group] {
			t.note(p, group)
		}
	}
	clear(changed)
	if err := t.send(); err != nil {
		return err
	}
	return t.endFiring()
}

// Save implements [state.Holder].
func (t *tumbler) Save() iter.Seq2[*tuple.Batch, error] {
	return func(yield func(*tuple.Batch, error) bool) {
		for partitions := range slices.Chunk(slices.Collect(t.window.Partitions()), savedRows) {
			rows, groups := tuple.NewBatch(t.q.partials), make([]int32, len(partitions))
			for i, p := range partitions {
				p.AppendKey(rows.Columns[:t.q.keys])
				groups[i] = t.open[p.ID()]
			}
			clear(extend(&rows.Columns[t.q.keys].Ints, len(groups))) // there are no panes
			t.tables.export(t.table, groups, t.q.partialForms(rows))
			if rows.Len = len(groups); !yield(rows, nil) {
				return
			}
		}
	}
}

// Load implements [state.Holder].
func (t *tumbler) Load(rows *tuple.Batch) error {
	ids := t.window.Find(rows.Columns[:t.q.keys], rows.Len)
	for i, id := range ids {
		if id == state.Absent {
			return errors.New("a saved group belongs to no saved window")
		}
		ids[i] = t.groupOf(id)
	}
	t.table.grow(t.groups)
	return t.tables.merge(t.table, agg.Selection{Rows: t.tables.upTo(rows.Len), IDs: ids}, t.q.partialForms(rows))
}

// Size implements [state.Holder].
func (t *tumbler) Size() int { return t.table.size + 4*cap(t.open) }
