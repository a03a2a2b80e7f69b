package changes

import (
	"cmp"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// GroupsSpec declares [Groups].
type GroupsSpec struct{ Rows, sent, changed BagSpec }

// DeclareGroups declares the state of an operator whose results for a key follow from that key's rows in order.
func DeclareGroups(keys []tuple.Type, rows []tuple.Field, results *tuple.Schema, meaning string) GroupsSpec {
	return GroupsSpec{DeclareRows(keys, rows, meaning), DeclareResults(keys, results), Declare("changed keys", Shape{Keys: keys, Keyed: true})}
}

// DeclareRows declares the bag that has each key's rows in order.
func DeclareRows(keys []tuple.Type, rows []tuple.Field, meaning string) BagSpec {
	return Declare("current rows", Shape{Keys: keys, Keyed: true, Ordered: true, Columns: rows, Meaning: meaning})
}

// State returns the specs for a plan.
func (s GroupsSpec) State() []state.Spec {
	return []state.Spec{s.Rows.Spec, s.sent.Spec, s.changed.Spec}
}

// Groups keeps each key's rows in order, and has the results computed anew for the keys that have changed.
type Groups struct {
	Rows    *Bag
	c       operator.Context
	sent    *Results
	changed *Bag

	ids     []int32
	ends    []int
	results *tuple.Batch
	reach   int // how many keys a turn begins on
}

// Open binds the state. Used says which columns of the rows are kept.
func (s GroupsSpec) Open(c operator.Context, used []bool) *Groups {
	return &Groups{Rows: s.Rows.Open(c, used), c: c, sent: OpenResults(c, s.sent), changed: s.changed.Open(c, nil), results: c.NewBatch(0), reach: 1}
}

// Add takes in rows.
func (g *Groups) Add(keys []*tuple.Vector, order *tuple.Vector, rows *tuple.Batch) {
	g.Rows.Apply(keys, order, rows)
	for _, key := range g.changed.Pin(keys, rows.Len) {
		g.changed.Add(key, nil, 1, 0)
	}
}

// Update takes a turn at the keys that have changed, and returns [operator.Later] unless there were none. Compute
// appends the results of one, which may be [statestore.Absent], to a batch.
func (g *Groups) Update(compute func(key int32, results *tuple.Batch) error) error {
	if g.ids = g.changed.Take(g.reach, g.ids[:0]); len(g.ids) == 0 {
		return nil
	}
	for i, id := range g.ids {
		g.ids[i] = g.changed.KeyOf(id)
	}
	g.results.Reset()
	g.ends = g.ends[:0]
	room := 4 * g.c.BatchSize()
	for i, key := range g.Rows.Seek(g.changed.Keys(), g.ids) {
		if g.results.Len > room {
			g.changed.Add(g.ids[i], nil, 1, 0)
		} else if err := compute(key, g.results); err != nil {
			return err
		} else {
			g.ends = append(g.ends, g.results.Len)
		}
	}
	g.reach = max(1, min(2*g.reach, len(g.ends)*room/2/(len(g.ends)+g.results.Len)))
	return cmp.Or[error](g.sent.Replace(g.changed.Keys(), g.ids[:len(g.ends)], g.results, g.ends), operator.Later{})
}
