package join

import (
	"context"
	"slices"

	"github.com/weirstream/weir/internal/exec/changes"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// versions joins each left row to a changing table as that stood at the row's time. Rows and changes
// wait until the watermark has passed them, and are then taken in time order, the changes first.
type versions struct {
	*deltas
	table  statestore.Table
	rows   [2]*statestore.Rows
	queues [2]*statestore.RowQueue
	due    []int32
}

// declareQueued declares a side's rows that wait. They are saved as their keys, their columns and their weights.
func (p *plan) declareQueued(side int) state.Spec {
	var fields []tuple.Field
	for _, t := range changes.TypesOf(p.inputs[side].Schema, p.keys[side]) {
		fields = append(fields, tuple.Field{Name: "$key", Type: t})
	}
	schema := changes.UniquelyNamed(slices.Concat(fields, p.inputs[side].Schema.Fields(), []tuple.Field{{Name: "$weight", Type: tuple.Int}}))
	return state.Spec{Name: "waiting " + sideNames[side] + " rows", Scope: state.Keyed, Schema: schema, Keys: len(fields)}
}

func newVersions(d *deltas) operator.Instance {
	v := &versions{deltas: d}
	for side := range v.rows {
		spec := d.declareQueued(side)
		rows := v.table.AddRows(statestore.RowLayout{Saved: spec.Schema, Keys: spec.Keys, Used: append(d.arriving(side, d.c.Used(0)), true)}, nil)
		v.rows[side], v.queues[side] = rows, rows.AddQueue(func(row int32) int64 { return rows.Batch.Times[row] })
		d.c.Store().Bind(spec.Name, rows)
	}
	return operator.Instance{Batch: v.take, Watermark: v.advance}
}

func (v *versions) take(_ context.Context, side int, b *tuple.Batch) error {
	weights := &tuple.Vector{Type: tuple.Int, Ints: b.Weights}
	if len(b.Weights) == 0 {
		weights.Ints = slices.Repeat([]int64{1}, b.Len)
	}
	rows := &tuple.Batch{Columns: append(slices.Clip(b.Columns), weights), Times: b.Times, Len: b.Len}
	_, err := v.rows[side].Append(rows, statestore.UpTo(b.Len), v.table.PinRows(v.keysOf(side, b), b.Len))
	return err
}

// advance takes a turn at what lies before the watermark, in runs of one side.
func (v *versions) advance(_ context.Context, watermark int64) error {
	for steps := max(v.c.BatchSize(), leastTurn); steps > 0; steps -= len(v.due) {
		side, next := v.next(watermark)
		if side < 0 {
			return nil
		}
		v.due = v.due[:0]
		for same := side; same == side && len(v.due) < v.c.BatchSize(); same, next = v.next(watermark) {
			v.queues[side].Pop(next)
			v.rows[side].Delete(next.ID)
			v.due = append(v.due, next.ID)
		}
		if err := v.joinDue(side); err != nil {
			return err
		}
	}
	return operator.Later{}
}

// next returns the row that is to be taken, and its side, or -1.
func (v *versions) next(watermark int64) (side int, next statestore.Timed) {
	side, next.Time = -1, watermark
	for _, each := range [...]int{right, left} {
		if first, ok := v.queues[each].Peek(); ok && first.Time < next.Time {
			side, next = each, first
		}
	}
	return side, next
}

func (v *versions) joinDue(side int) error {
	b := v.rows[side].Batch.Empty()
	b.AppendRows(v.rows[side].Batch, v.due)
	last := len(b.Columns) - 1
	b.Columns, b.Weights = b.Columns[:last], b.Columns[last].Ints
	for b.Len > 0 {
		done, err := v.join(side, b, side == right)
		if err != nil {
			return err
		}
		b.Retain(statestore.UpTo(b.Len)[done:])
	}
	return nil
}
