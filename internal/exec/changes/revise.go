package changes

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// DeclareReviser declares the state of a [Reviser].
func DeclareReviser(keys []tuple.Type, results *tuple.Schema) BagSpec {
	return Declare("early results", Shape{Keys: keys, Keyed: true, Ordered: true, Columns: results.Fields()})
}

// Reviser remembers the early results that were sent, so that it can delete each when its successor comes.
type Reviser struct {
	c    operator.Context
	sent *Bag
	// overlaps says that a result replaces all whose spans overlap its own, as a session does those that it has joined.
	overlaps bool

	keys, ids, found []int32
	order, own       *tuple.Vector
	deletes          *tuple.Batch
}

// OpenReviser binds the state. It returns nil if nothing takes the deletes of the first output.
func OpenReviser(c operator.Context, spec BagSpec, overlaps bool) *Reviser {
	sent := spec.Open(c, c.Used(0))
	if !c.Weighted(0) {
		for done := false; !done; { // an earlier pipeline may have left some
			done = sent.Clear()
		}
		return nil
	}
	return &Reviser{c: c, sent: sent, overlaps: overlaps, order: tuple.NewVector(tuple.Bytes), own: tuple.NewVector(tuple.Bytes), deletes: c.NewBatch(0)}
}

// HoldAt is given the watermark as of which all early results have been sent. One whose span has grown since
// must be deleted before the watermark passes its time.
func (r *Reviser) HoldAt(watermark int64) {
	if r == nil {
		return
	}
	if r.sent.Len() == 0 && !r.sent.IsSpilled() {
		watermark = tuple.AfterTime
	}
	r.c.HoldWatermark(watermark)
}

// Replace emits deletes for what n results replace: those of the same key and span. A result's time is the
// last instant of its span.
func (r *Reviser) Replace(keys []*tuple.Vector, n int, span func(row int) (start, end int64)) error {
	r.keys, r.ids = append(r.keys[:0], r.sent.Pin(keys, n)...), r.ids[:0]
	r.sent.Fetch(r.keys)
	r.order.Reset()
	r.deletes.Reset()
	for row, key := range r.keys {
		start, end := span(row)
		r.order.Data = statestore.AppendSortKey(statestore.AppendSortKey(r.order.Data, start), end)
		r.order.EndBytes()
		for _, id := range r.replacedBy(key, r.order.BytesAt(row)) {
			r.ids, r.deletes.Weights = append(r.ids, id), append(r.deletes.Weights, -1)
			r.deletes.Times = append(r.deletes.Times, statestore.IntOfSortKey(r.sent.Order(id)[8:])-1)
			r.sent.AddTo(id, -1, 0)
		}
	}
	r.sent.Decode(r.ids, r.deletes.Columns)
	r.deletes.Len = len(r.ids)
	return r.c.Emit(0, r.deletes)
}

func (r *Reviser) replacedBy(key int32, span []byte) []int32 {
	if !r.overlaps {
		r.found = r.sent.Read(key, span, 1, r.found[:0])
		return slices.DeleteFunc(r.found, func(id int32) bool { return !bytes.Equal(r.sent.Order(id), span) })
	}
	r.found = r.sent.Read(key, nil, every, r.found[:0])
	return slices.DeleteFunc(r.found, func(id int32) bool {
		other := r.sent.Order(id)
		return bytes.Compare(other[:8], span[8:]) >= 0 || bytes.Compare(other[8:], span[:8]) <= 0
	})
}

// Emit sends some of the results of the last Replace, and remembers them unless they are final. Their
// Weights say which they are, counting from 1, and become what the output needs.
func (r *Reviser) Emit(results *tuple.Batch, final bool) error {
	if !final {
		r.own.Reset()
		for _, place := range results.Weights {
			r.own.AppendBytes(r.order.BytesAt(int(place - 1)))
		}
		r.sent.Encode(r.sent.Items, r.own, results.Columns, results.Len)
		for i, place := range results.Weights {
			r.sent.Add(r.keys[place-1], r.sent.Items.BytesAt(i), 1, 0)
		}
	}
	inserts := *results
	inserts.Weights = slices.Repeat([]int64{1}, results.Len)
	return r.c.Emit(0, &inserts)
}

// Number gives the results of a Replace the weights that Emit needs.
func Number(results *tuple.Batch) {
	for results.Weights = results.Weights[:0]; len(results.Weights) < results.Len; {
		results.Weights = append(results.Weights, int64(len(results.Weights)+1))
	}
}
