package join

import (
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// deltas is half a join, used for both sides: it joins changes of one to the rows of the other.
//
// A pair's weight is the product of its rows'. Where a kind asks whether a row has a match, the row's tally is
// its count times the number of its matches. All of this is linear, so the order of changes does not matter.
type deltas struct {
	*plan
	c     operator.Context
	sides [2]*changes.Bag

	// resume is where among its partners the first row of the next call goes on, if a turn has ended in it.
	resume []byte
	// degrees has the matches of each row of the call so far, and weights what each counts for.
	degrees, weights, tallies []int64

	candidates, results pairs
	condition           *expr.Evaluator
	projector           *expr.Projector
	tested, selected    *tuple.Batch
	failed              expr.Failures

	encoded            statestore.KeyList
	keyColumns         []*tuple.Vector
	order              *tuple.Vector
	own, others, found []int32
}

// pairs is some rows of the call, each with an item of the other side and a weight. Either may be none.
type pairs struct {
	rows, items []int32
	weights     []int64
	// matched says, for a result of a kind that counts only one match, that there is one.
	matched []bool
}

func (p *pairs) add(row, item int32, weight int64, matched bool) {
	p.rows, p.items, p.weights, p.matched = append(p.rows, row), append(p.items, item), append(p.weights, weight), append(p.matched, matched)
}

func (p *pairs) reset() { *p = pairs{p.rows[:0], p.items[:0], p.weights[:0], p.matched[:0]} }

func newDeltas(p *plan, c operator.Context, specs [2]changes.BagSpec) *deltas {
	d := &deltas{plan: p, c: c, order: tuple.NewVector(tuple.Bytes)}
	for side, spec := range specs {
		kept := p.arriving(side, c.Used(0))
		if d.isPresenceOnly(side) {
			clear(kept)
		}
		d.sides[side] = spec.Open(c, kept)
	}
	if p.where != nil {
		d.condition, d.tested = p.where.NewEvaluator(), tuple.NewPrunedBatch(p.joined, flagged(p.joined, p.where.Reads()))
		d.failed.Setting = "where"
	}
	d.projector, d.selected = p.newProjector(c)
	return d
}

// isPresenceOnly reports whether all that matters of a side is which keys it has.
func (d *deltas) isPresenceOnly(side int) bool { return d.once[opposite(side)] && d.where == nil }

func (d *deltas) keysOf(side int, b *tuple.Batch) []*tuple.Vector {
	d.keyColumns = d.keyColumns[:0]
	for _, column := range d.keys[side] {
		d.keyColumns = append(d.keyColumns, b.Columns[column])
	}
	return d.keyColumns
}

// timesOf returns the sort keys of a side's items, or nil.
func (d *deltas) timesOf(side int, b *tuple.Batch) *tuple.Vector {
	if !d.shapeOf(side, d.inputs[side]).Ordered {
		return nil
	}
	d.order.Reset()
	for _, t := range b.Times {
		if d.isPresenceOnly(side) {
			t = 0
		}
		d.order.Data = statestore.AppendSortKey(d.order.Data, t)
		d.order.EndBytes()
	}
	return d.order
}

func timeOf(bag *changes.Bag, id int32) int64 { return statestore.IntOfSortKey(bag.Order(id)) }

// join takes a turn at some changes, and returns how many it is done with.
func (d *deltas) join(side int, b *tuple.Batch, keeps bool) (done int, err error) {
	own, other := d.sides[side], d.sides[opposite(side)]
	d.findKeys(side, b, keeps)
	for steps := max(4*d.c.BatchSize(), leastTurn); done < b.Len && steps > 0; done, steps = done+1, steps-1 {
		if other.PrefetchAt(d.others, done); keeps && d.isPresenceOnly(side) {
			own.PrefetchAt(d.own, done)
		}
		if d.resume == nil {
			d.weigh(side, b, done, keeps)
		}
		room := min(steps, d.c.BatchSize())
		for d.found = d.found[:0]; d.weights[done] != 0 && d.others[done] != none; d.resume = statestore.After(other.Item(d.found[room-1])) {
			if steps <= 0 {
				d.resume = slices.Clone(d.resume)
				return done, d.finish(side, b, done, keeps)
			}
			d.found = other.Read(d.others[done], d.resume, room, d.found[:0])
			for _, item := range d.found {
				d.candidates.add(int32(done), item, 0, true)
			}
			if steps -= len(d.found); len(d.candidates.rows) >= d.c.BatchSize() {
				if err := d.match(side, b); err != nil {
					return 0, err
				}
			}
			if len(d.found) < room {
				break
			}
		}
		d.resume = nil
	}
	return done, d.finish(side, b, done, keeps)
}

// findKeys sets the ids of the rows' keys on both sides. A key with a null has none.
func (d *deltas) findKeys(side int, b *tuple.Batch, keeps bool) {
	keys, all, own := d.keysOf(side, b), statestore.UpTo(b.Len), d.sides[side]
	d.encoded.Encode(keys, 0, b.Len)
	if d.others = append(d.others[:0], d.sides[opposite(side)].Seek(&d.encoded, all)...); keeps {
		own.Encode(own.Items, d.timesOf(side, b), b.Columns, b.Len)
		if d.own = own.PinList(&d.encoded, all); d.isPresenceOnly(side) {
			own.Fetch(d.own)
		}
	}
	for _, column := range keys {
		if statestore.LeaveOutNulls(column, all, d.others); keeps {
			statestore.LeaveOutNulls(column, all, d.own)
		}
	}
	begun := 0
	if d.resume != nil {
		begun = 1
	}
	d.degrees, d.weights = append(d.degrees[:begun], make([]int64, b.Len-begun)...), append(d.weights[:begun], make([]int64, b.Len-begun)...)
}

// weigh says what a row counts for. Of a side whose presence is all that matters, only a key's coming and going count.
func (d *deltas) weigh(side int, b *tuple.Batch, row int, keeps bool) {
	d.weights[row] = b.Row(row).Weight()
	if own := d.sides[side]; keeps && d.isPresenceOnly(side) && d.own[row] != none {
		d.weights[row] = own.AddPresence(d.own[row], own.Items.BytesAt(row), d.weights[row])
	}
}

// match tests the candidates, and emits what those that pass bring about.
func (d *deltas) match(side int, b *tuple.Batch) error {
	verdicts, err := d.test(side, b)
	facing := opposite(side)
	other, givesPairs := d.sides[facing], !d.once[left] && !d.once[right]
	for i, row := range d.candidates.rows {
		if verdicts != nil && (verdicts.IsNull(i) || !verdicts.Bools[i]) {
			continue
		}
		item := d.candidates.items[i]
		weight, count := d.weights[row], other.Count(item)
		if d.isPresenceOnly(facing) {
			count = min(max(count, 0), 1)
		}
		if d.degrees[row] += count; givesPairs {
			d.results.add(row, item, weight*count, false)
		}
		if !d.tracks(facing) {
			continue
		}
		before := other.Tally(item)
		if other.AddTo(item, 0, weight*count); (before == 0) != (before+weight*count == 0) {
			d.addLone(facing, none, item, before != 0, -count)
			d.addLone(facing, none, item, before == 0, count)
		}
	}
	d.candidates.reset()
	if err != nil {
		return err
	}
	return d.emit(side, b)
}

// addLone adds the result that a side's row gives by itself, if its kind has one for a row with a match or without.
func (d *deltas) addLone(side int, row, item int32, matched bool, weight int64) {
	if matched && d.once[side] && !d.noPairs || !matched && d.outer[side] {
		d.results.add(row, item, weight, matched)
	}
}

// finish deals with what is pending. The leading rows have met all their partners.
func (d *deltas) finish(side int, b *tuple.Batch, rows int, keeps bool) error {
	if err := d.match(side, b); err != nil {
		return err
	}
	d.tallies = d.tallies[:0]
	for row := 0; row < rows && d.tracks(side); row++ {
		d.addLone(side, int32(row), none, d.degrees[row] != 0, d.weights[row])
		d.tallies = append(d.tallies, d.weights[row]*d.degrees[row])
	}
	if own := d.sides[side]; keeps && !d.isPresenceOnly(side) {
		own.AddAll(statestore.Additions{Keys: d.own, Rows: statestore.UpTo(rows), Items: own.Items, Counts: d.weights, Tallies: d.tallies})
	}
	if d.resume != nil {
		d.degrees[0], d.weights[0] = d.degrees[rows], d.weights[rows]
	}
	return d.emit(side, b)
}

// test returns where for each candidate, or nil if all pass.
func (d *deltas) test(side int, b *tuple.Batch) (*tuple.Vector, error) {
	if d.condition == nil || len(d.candidates.rows) == 0 {
		return nil, nil
	}
	for i, row := range d.candidates.rows { // so that only an insert is rejected
		d.candidates.weights[i] = d.weights[row] * d.sides[opposite(side)].Count(d.candidates.items[i])
	}
	d.gather(d.tested, side, b, &d.candidates, false)
	d.failed.Reset()
	return d.condition.Eval(d.tested, &d.failed), d.failed.Reject(d.c, d.tested)
}

func (d *deltas) emit(side int, b *tuple.Batch) error {
	if len(d.results.rows) == 0 {
		return nil
	}
	defer d.results.reset()
	d.gather(d.selected, side, b, &d.results, true)
	return d.projector.Each(d.c, d.selected, new(expr.Failures), func(results *tuple.Batch) error {
		if d.mode != operator.AppendOnly {
			return d.c.Emit(0, results)
		}
		var rows []int32
		for row, weight := range results.Weights {
			rows = append(rows, slices.Repeat([]int32{int32(row)}, int(max(weight, 0)))...)
		}
		plain := results.Empty()
		plain.AppendRows(results, rows)
		plain.Weights = nil
		return d.c.Emit(0, plain)
	})
}

// gather fills a batch of the joined schema.
func (d *deltas) gather(into *tuple.Batch, side int, b *tuple.Batch, p *pairs, areResults bool) {
	into.Reset()
	width, facing := d.inputs[left].Schema.Len(), opposite(side)
	columns, other := [2][]*tuple.Vector{into.Columns[:width], into.Columns[width:]}, d.sides[facing]
	for i, column := range columns[side] {
		if column != nil && (!areResults || !d.once[facing]) {
			column.AppendRowsOrNulls(b.Columns[i], p.rows)
		}
	}
	if !areResults || !d.once[side] {
		other.Decode(p.items, columns[facing])
	}
	for counted := range d.once {
		if areResults && d.once[counted] {
			d.copyKeys(counted, columns, side, b, p)
		}
	}
	into.Weights, into.Len = append(into.Weights, p.weights...), len(p.rows)
	for i := 0; i < len(p.rows) && d.timed; i++ {
		if row, item := p.rows[i], p.items[i]; item == none || row != none && side == left {
			into.Times = append(into.Times, b.Times[row])
		} else {
			into.Times = append(into.Times, timeOf(other, item))
		}
	}
}

// copyKeys gives the results of a side's rows the other side's keys, which are their own where they have a match.
func (d *deltas) copyKeys(counted int, columns [2][]*tuple.Vector, side int, b *tuple.Batch, p *pairs) {
	keys, places := d.keysOf(side, b), slices.Clone(p.rows)
	if counted != side {
		for i, item := range p.items {
			places[i] = d.sides[counted].KeyOf(item)
		}
		keys, places = d.sides[counted].KeyColumns(places), slices.Clone(statestore.UpTo(len(places)))
	}
	for i, matched := range p.matched {
		if !matched {
			places[i] = none
		}
	}
	for i, key := range d.keys[opposite(counted)] {
		if column := columns[opposite(counted)][key]; column != nil && column.Len() == 0 {
			column.AppendRowsOrNulls(keys[i], places)
		}
	}
}
