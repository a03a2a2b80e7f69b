package changes

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// GroupsSpec declares [Groups].
type GroupsSpec struct{ rows, sent, changed BagSpec }

// DeclareGroups declares the state of an operator whose results for a key follow from that key's rows in order.
func DeclareGroups(keys []tuple.Type, rows, results []tuple.Field, meaning string) GroupsSpec {
	return GroupsSpec{
		Declare("rows", Shape{Keys: keys, Keyed: true, Ordered: true, Columns: rows, Meaning: meaning}),
		Declare("results", Shape{Keys: keys, Keyed: true, Columns: results, Meaning: meaning}),
		Declare("changed keys", Shape{Keys: keys, Keyed: true}),
	}
}

// State returns the specs for a plan.
func (s GroupsSpec) State() []state.Spec {
	return []state.Spec{s.rows.Spec, s.sent.Spec, s.changed.Spec}
}

// Groups keeps each key's rows in order. For the keys that have changed it has the results
// computed anew, and emits how they differ from those that it has sent.
type Groups struct {
	Rows          *Bag
	c             operator.Context
	sent, changed *Bag

	ids, keys, sentKeys, old, order []int32
	results, output                 *tuple.Batch
	reach                           int // how many keys a turn begins on
}

// Open binds the state. Used says which columns of the rows are kept.
func (s GroupsSpec) Open(c operator.Context, used []bool) *Groups {
	return &Groups{
		Rows: s.rows.Open(c, used), c: c, sent: s.sent.Open(c, c.Used(0)), changed: s.changed.Open(c, nil),
		results: c.NewBatch(0), output: c.NewBatch(0), reach: 1,
	}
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
	g.keys, g.sentKeys = append(g.keys[:0], g.Rows.Seek(g.changed.Keys(), g.ids)...), g.sent.PinList(g.changed.Keys(), g.ids)
	g.sent.Fetch(g.sentKeys)
	g.output.Reset()
	work := 0
	for i, key := range g.keys {
		if work > 4*g.c.BatchSize() {
			g.changed.Add(g.ids[i], nil, 1, 0)
			continue
		}
		g.results.Reset()
		if err := compute(key, g.results); err != nil {
			return err
		}
		work += 1 + g.results.Len + g.replace(g.sentKeys[i])
	}
	g.reach = max(1, min(2*g.reach, g.reach*2*g.c.BatchSize()/work))
	if err := g.c.Emit(0, g.output); err != nil {
		return err
	}
	return operator.Later{}
}

// replace makes results a key's, and adds the difference to the output. It returns how many the key had.
func (g *Groups) replace(key int32) (had int) {
	items := g.sent.Items
	g.sent.Encode(items, nil, g.results.Columns, g.results.Len)
	g.old, g.order = g.sent.Read(key, nil, every, g.old[:0]), g.order[:0]
	for row := range int32(g.results.Len) {
		g.order = append(g.order, row)
	}
	slices.SortFunc(g.order, func(a, b int32) int { return bytes.Compare(items.BytesAt(int(a)), items.BytesAt(int(b))) })
	var changed []int32
	for old, now := g.old, g.order; len(old)+len(now) > 0; {
		var item []byte
		var weight int64
		if len(old) > 0 && (len(now) == 0 || bytes.Compare(g.sent.Item(old[0]), items.BytesAt(int(now[0]))) <= 0) {
			item, weight, old = g.sent.Item(old[0]), -g.sent.Count(old[0]), old[1:]
		} else {
			item = items.BytesAt(int(now[0]))
		}
		for ; len(now) > 0 && bytes.Equal(item, items.BytesAt(int(now[0]))); now = now[1:] {
			weight++
		}
		if weight != 0 {
			changed, g.output.Weights = append(changed, g.sent.Add(key, item, weight, 0)), append(g.output.Weights, weight)
		}
	}
	g.sent.Decode(changed, g.output.Columns)
	g.output.Len += len(changed)
	return len(g.old)
}

// ReadRows appends a key's first rows, each as often as it is there, but no more than most. With 0 it gives all.
func (b *Bag) ReadRows(key int32, most int, rows []int32) []int32 {
	if most == 0 {
		most = every
	}
	start := len(rows)
	rows = b.Read(key, nil, most, rows)
	if !slices.ContainsFunc(rows[start:], func(id int32) bool { return b.Count(id) != 1 }) {
		return rows
	}
	items := slices.Clone(rows[start:])
	rows = rows[:start]
	for _, id := range items {
		for range min(b.Count(id), int64(most-len(rows)+start)) {
			rows = append(rows, id)
		}
	}
	return rows
}
