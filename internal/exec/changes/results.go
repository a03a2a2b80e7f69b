package changes

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// DeclareResults declares the state of [Results].
func DeclareResults(keys []tuple.Type, results *tuple.Schema) BagSpec {
	return Declare("results", Shape{Keys: keys, Keyed: true, Columns: results.Fields()})
}

// DeclareOrderedResults is for [Results.ReplaceSpans].
func DeclareOrderedResults(keys []tuple.Type, results *tuple.Schema) BagSpec {
	return Declare("results", Shape{Keys: keys, Keyed: true, Ordered: true, Columns: results.Fields()})
}

// Results remembers what an operator has sent for each key, and sends how new results differ from that.
type Results struct {
	c      operator.Context
	sent   *Bag
	output *tuple.Batch

	old, order, changed []int32
}

// OpenResults binds the state.
func OpenResults(c operator.Context, spec BagSpec) *Results {
	return &Results{c: c, sent: spec.Open(c, c.Used(0)), output: c.NewBatch(0)}
}

// Replace gives some keys new results. Those of the i-th are the rows up to ends[i].
func (r *Results) Replace(keys *statestore.KeyList, places []int32, rows *tuple.Batch, ends []int) error {
	return r.replaceEach(keys, places, nil, rows, func(i int, key int32) (end int) {
		r.old = r.sent.Read(key, nil, every, r.old)
		return ends[i]
	})
}

// Span is the results of a key from one sort key to another. The new ones are the rows up to End.
type Span struct {
	First, Last []byte
	End         int
}

// ReplaceSpans is Replace for a span of each key. A key may come several times.
func (r *Results) ReplaceSpans(keys *statestore.KeyList, places []int32, spans []Span, order *tuple.Vector, rows *tuple.Batch) error {
	return r.replaceEach(keys, places, order, rows, func(i int, key int32) (end int) {
		for id := range r.sent.RowsFrom(key, spans[i].First) {
			if bytes.Compare(r.sent.Order(id), spans[i].Last) > 0 {
				break
			}
			r.old = append(r.old, id)
		}
		r.old = slices.Compact(r.old)
		return spans[i].End
	})
}

func (r *Results) replaceEach(keys *statestore.KeyList, places []int32, order *tuple.Vector, rows *tuple.Batch, readOld func(i int, key int32) (end int)) error {
	ids, start := r.sent.PinList(keys, places), 0
	r.sent.Fetch(ids)
	r.sent.Encode(r.sent.Items, order, rows.Columns, rows.Len)
	r.output.Reset()
	r.changed = r.changed[:0]
	for i, key := range ids {
		r.sent.PrefetchAt(ids, i)
		r.old = r.old[:0]
		end := readOld(i, key)
		r.replace(key, start, end)
		start = end
	}
	r.sent.Decode(r.changed, r.output.Columns)
	r.output.Len = len(r.changed)
	return r.c.Emit(0, r.output)
}

// replace merges the old results and the new, both in the order of their bytes.
func (r *Results) replace(key int32, from, to int) {
	itemOf := func(row int32) []byte { return r.sent.Items.BytesAt(int(row)) }
	r.order = r.order[:0]
	for row := from; row < to; row++ {
		r.order = append(r.order, int32(row))
	}
	slices.SortFunc(r.order, func(a, b int32) int { return bytes.Compare(itemOf(a), itemOf(b)) })
	for old, now := r.old, r.order; len(old)+len(now) > 0; {
		var item []byte
		var weight int64
		if len(old) > 0 && (len(now) == 0 || bytes.Compare(r.sent.Item(old[0]), itemOf(now[0])) <= 0) {
			item, weight, old = r.sent.Item(old[0]), -r.sent.Count(old[0]), old[1:]
		} else {
			item = itemOf(now[0])
		}
		for ; len(now) > 0 && bytes.Equal(item, itemOf(now[0])); now = now[1:] {
			weight++
		}
		if weight != 0 {
			r.changed, r.output.Weights = append(r.changed, r.sent.Add(key, item, weight, 0)), append(r.output.Weights, weight)
		}
	}
}
