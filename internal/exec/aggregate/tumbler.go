package aggregate

import (
	"context"
	"errors"

	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/exec/firing"
	"github.com/weirstream/weir/internal/grid"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

// Finished groups are not worth collecting below these.
const (
	leastDeadGroups = 4096
	leastDeadBytes  = 1 << 20
)

// tumbler is the second step for a tumbling policy window. It keeps no rows, only a group for
// each key's open window.
type tumbler struct {
	policyResults
	entries *statestore.Entries
	open    openGroups
	kept    int // the size of the groups after the last collection

	source *tuple.Batch
	added  agg.Selection // rows of source that the groups have yet to take in
}

// openGroups is the column that gives each of the window's keys its group. One batch may finish
// many windows of a key, so groups have ids of their own, and finished ones are collected in bulk.
type openGroups struct {
	statestore.Values[int32] // one more than the group's id, or 0
	groups                   *groups
	count                    int32 // finished ones too
}

func (q *query) newTumbler(_ context.Context, c operator.Context) (operator.Instance, error) {
	t := &tumbler{policyResults: policyResults{results: newResults(q, c)}, open: openGroups{groups: newFeeder(q).newGroups(&grid.AllTime)}}
	var err error
	t.window, err = q.policies.Open(c, window.Listener{Insert: t.insert, Trigger: t.trigger, Fired: t.afterFiring(t.send), Settle: t.settle})
	if err != nil {
		return operator.Instance{}, err
	}
	if t.entries = t.window.Table().AddEntries(q.partials, &t.open); q.every > 0 {
		t.entries.AddClock(func(key int32) int64 {
			if t.open.Of[key] == 0 {
				return tuple.AfterTime
			}
			return t.open.groups.changeTime(t.open.Of[key] - 1)
		})
	}
	c.Store().Bind(stateName, t.entries)
	instance := t.window.Instance()
	early, err := firing.NewEarly(c, q.every, t.sendEarly)
	process := instance.Batch
	instance.Batch = func(ctx context.Context, port int, b *tuple.Batch) error {
		if err := early.Finish(); err != nil {
			return err
		}
		return process(ctx, port, b)
	}
	return instance, err
}

func (t *tumbler) insert(p window.Partition, row tuple.Row) error {
	t.source = row.Batch
	t.added.Rows, t.added.IDs = append(t.added.Rows, int32(row.Index)), append(t.added.IDs, t.open.at(p.TableID()))
	return nil
}

func (t *tumbler) trigger(p window.Partition) error {
	t.note(p, t.open.at(p.TableID()))
	if t.open.Of[p.TableID()] = 0; len(t.due) < t.limit {
		return nil
	}
	return t.send()
}

// send works out the rows and the results that were noted.
func (t *tumbler) send() error {
	if t.open.groups.Grow(int(t.open.count)); len(t.added.Rows) > 0 {
		t.open.groups.add(t.added, t.source, nil)
	}
	t.addValues(t.open.groups, t.due)
	t.added, t.due = agg.Selection{Rows: t.added.Rows[:0], IDs: t.added.IDs[:0]}, t.due[:0]
	return t.emit()
}

func (t *tumbler) settle() error {
	err := t.send()
	count, live := int(t.open.count), len(t.open.Of)
	if err == nil && (count > 2*live+leastDeadGroups || t.open.groups.Size() > 2*t.kept+4*live+leastDeadBytes) {
		err = t.open.collect()
		t.kept = t.open.groups.Size()
	}
	return err
}

func (t *tumbler) sendEarly() (more bool, err error) {
	defer t.beginEarly()()
	more = t.entries.Wake(0)
	changed := t.open.groups.changes()
	for p := range t.window.InMemory() {
		if group := t.open.at(p.TableID()); changed[group] {
			t.window.Table().Touch(p.TableID())
			t.note(p, group)
		}
	}
	clear(changed)
	if err := t.send(); err != nil {
		return false, err
	}
	return more, t.endFiring()
}

// at returns a key's group, adding one if there is none.
func (o *openGroups) at(key int32) int32 {
	if o.Of[key] == 0 {
		o.count++
		o.Of[key] = o.count
	}
	return o.Of[key] - 1
}

func (o *openGroups) allAt(keys []int32) (ids []int32) {
	for _, key := range keys {
		ids = append(ids, o.at(key))
	}
	o.groups.Grow(int(o.count))
	return ids
}

// collect drops the finished groups.
func (o *openGroups) collect() error {
	var live []int32
	for key, group := range o.Of {
		if group != 0 {
			live = append(live, group-1)
			o.Of[key] = int32(len(live))
		}
	}
	o.count = int32(len(live))
	return o.groups.Retain(live)
}

func (o *openGroups) Retain(keys []int32) error {
	return errors.Join(o.Values.Retain(keys), o.collect())
}

func (o *openGroups) Size() int  { return o.Values.Size() + o.groups.Size() }
func (o *openGroups) Width() int { return o.groups.Width() }

func (o *openGroups) Save(keys []int32, to []*tuple.Vector) error {
	return o.groups.Save(o.allAt(keys), to)
}

func (o *openGroups) Load(keys, rows []int32, from []*tuple.Vector) error {
	return o.groups.Load(o.allAt(keys), rows, from)
}
