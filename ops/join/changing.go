package join

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// checkChanges finds how the join deals with sides whose rows may be taken back, and the mode of its results.
func (p *plan) checkChanges(tc *operator.Typecheck, asked bool) {
	modes := [2]operator.Mode{changes.Arriving(tc, left), changes.Arriving(tc, right)}
	p.isVersioned = p.timing.form == asOf && modes[right] == operator.Changing && modes[left] != operator.Changing
	for side, mode := range modes {
		switch {
		case mode == operator.AppendOnly:
		case !p.timing.usesTime() || p.isVersioned && side == right:
			p.takes[side] = operator.TakeChanges
		case mode == operator.Revised:
			p.takes[side] = operator.SettleChanges
		default:
			tc.Report("match", fmt.Errorf("the %s side has changing rows, so no match in time is ever final; match always, "+
				"or put the changing side on the right of an asof", sideNames[side]))
		}
	}
	switch {
	case p.isVersioned && (p.timing.bounded || p.tracks(right)):
		tc.Report("match", errors.New("a changing table is matched as it stood at the left row's time, with no limit on age, and for the left side's sake alone"))
	case asked && p.timing.usesTime():
		tc.Report("changes", errors.New("it goes with the matches always and table, since those in time give final results"))
	case asked:
		p.mode = operator.Changing
	case !p.timing.usesTime():
		p.mode = max(modes[left], modes[right])
	}
}

// planChanging completes the plan of a join that gets deletes or gives them.
func (p *plan) planChanging(tc *operator.Typecheck, whole operator.Plan) operator.Plan {
	var specs [2]changes.BagSpec
	for side, in := range p.inputs {
		if p.once[opposite(side)] {
			p.checkOnlyKeysSelected(tc, side)
		}
		whole.Inputs[side].Optional, whole.Inputs[side].Order = nil, operator.AnyOrder
		specs[side] = changes.Declare("current "+sideNames[side]+" rows", p.shapeOf(side, in))
	}
	output := &whole.Outputs[0]
	output.Mode, output.Unordered, whole.State, whole.Notes = p.mode, true, []state.Spec{specs[left].Spec, specs[right].Spec}, nil
	if output.Key = p.resultKey(left); output.Key == nil {
		output.Key = p.resultKey(right)
	}
	waiting := changes.Declare("waiting rows", p.shapeOf(left, p.inputs[left]))
	switch {
	case p.isVersioned:
		whole.State = append(whole.State, p.declareQueued(left), p.declareQueued(right))
	case p.timing.form == table:
		whole.State = append(whole.State, waiting.Spec)
	case p.takes == [2]operator.Changes{} && p.inputs[left].Endless && p.inputs[right].Endless:
		whole.Notes = []string{"its state grows without bound, by every row of both sides; match by time to free it"}
	}
	whole.New = func(_ context.Context, c operator.Context) (operator.Instance, error) {
		d := newDeltas(p, c, specs)
		if p.isVersioned {
			return newVersions(d), nil
		}
		j := &changing{deltas: d}
		if p.timing.form == table {
			j.waiting = waiting.Open(c, p.arriving(left, c.Used(0)))
		}
		return j.start(), nil
	}
	return whole
}

// resultKey returns a side's key, where each of its rows gives at most one result and select has that.
func (p *plan) resultKey(side int) (key []int) {
	other := opposite(side)
	own := p.inputs[other].Key
	meetsOne := own != nil && !slices.ContainsFunc(own, func(column int) bool { return !slices.Contains(p.keys[other], column) })
	if p.tracks(other) || !meetsOne && !p.once[side] {
		return nil
	}
	for _, column := range p.inputs[side].Key {
		at := slices.IndexFunc(p.columns, func(selected expr.Named) bool {
			copied, isPlain := selected.Program.Column()
			return isPlain && copied == side*p.inputs[left].Schema.Len()+column
		})
		if at < 0 {
			return nil
		}
		key = append(key, at)
	}
	return key
}

func (p *plan) shapeOf(side int, in operator.Stream) changes.Shape {
	return changes.Shape{
		Keys: changes.TypesOf(in.Schema, p.keys[side]), Keyed: true, Columns: in.Schema.Fields(),
		Ordered: p.timed && !p.isVersioned && in.Timed, // by time, which is how an item keeps that
	}
}

// checkOnlyKeysSelected is for the side of which only one match counts. Which one would change with every delete.
func (p *plan) checkOnlyKeysSelected(tc *operator.Typecheck, side int) {
	for _, column := range p.columns {
		for _, read := range p.bySide(column.Program.Reads())[side] {
			if !slices.Contains(p.keys[side], read) {
				tc.Report("select", fmt.Errorf("with changing rows, this kind gives no column of the %s side but its keys", sideNames[side]))
				return
			}
		}
	}
}

// changing joins two sides as they stand. A change to one meets the other's rows at once.
type changing struct {
	*deltas
	waiting *changes.Bag // the left changes that came before a table's end, or nil
	taken   []int32
	replay  *tuple.Batch // of those
}

func (j *changing) start() operator.Instance {
	if j.timed && j.timing.form == always && !j.c.Ended(right) {
		j.c.HoldWatermark(tuple.BeforeTime) // a left row of any time may yet be matched
	}
	return operator.Instance{Batch: j.take, Final: j.final}
}

func (j *changing) take(_ context.Context, side int, b *tuple.Batch) error {
	if j.waiting != nil && side == left && !j.c.Ended(right) {
		j.waiting.Apply(j.keysOf(side, b), j.timesOf(side, b), b)
		return nil
	}
	done, err := j.join(side, b, j.keeps(side))
	if err != nil || done == b.Len {
		return err
	}
	return operator.Later{Done: done, Partway: j.resume != nil}
}

// keeps reports whether a side's rows may still be asked for.
func (j *changing) keeps(side int) bool {
	return !j.c.Ended(opposite(side)) || j.isPresenceOnly(side) || side == right && j.waiting != nil
}

func (j *changing) final(_ context.Context, side int) error {
	if side == right && j.waiting != nil {
		if done, err := j.replayWaiting(); !done || err != nil {
			return laterOr(err, operator.Later{Partway: j.replay.Len > 0})
		}
	}
	if !j.keeps(opposite(side)) && !j.sides[opposite(side)].Clear() {
		return operator.Later{}
	}
	if side == right {
		j.c.HoldWatermark(tuple.AfterTime)
	}
	return nil
}

func laterOr(err error, later operator.Later) error {
	if err != nil {
		return err
	}
	return later
}

func (j *changing) replayWaiting() (done bool, err error) {
	if j.replay == nil {
		j.replay = tuple.NewPrunedBatch(j.inputs[left].Schema, j.arriving(left, j.c.Used(0)))
	}
	if j.replay.Len == 0 {
		if j.taken = j.waiting.Take(j.c.BatchSize(), j.taken[:0]); len(j.taken) == 0 {
			return true, nil
		}
		j.waiting.Decode(j.taken, j.replay.Columns)
		for _, id := range j.taken {
			if j.replay.Weights = append(j.replay.Weights, j.waiting.Count(id)); j.timed {
				j.replay.Times = append(j.replay.Times, timeOf(j.waiting, id))
			}
		}
		j.replay.Len = len(j.taken)
	}
	joined, err := j.join(left, j.replay, j.keeps(left))
	j.replay.Retain(statestore.UpTo(j.replay.Len)[joined:])
	return false, err
}
