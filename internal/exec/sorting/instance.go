package sorting

import (
	"context"
	"fmt"
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// instance is one partition of a sort.
type instance struct {
	c        operator.Context
	sorter   *statestore.Sorter
	encoder  *expr.KeyEncoder
	onlyTime bool // event time is the only key

	keyed    *tuple.Batch // the input's and the encoder's vectors, not copied
	accepted *tuple.Batch // a copy of those rows that were not rejected
	output   *tuple.Batch
	failed   expr.Failures
	rows     []int32
}

func newInstance(c operator.Context, keyed *tuple.Schema, ordering expr.Ordering, followsTime bool) operator.Instance {
	stored := append(slices.Clone(c.Used(0)), true)
	held := statestore.NewSorter(tuple.NewPrunedBatch(keyed, stored))
	c.Store().Bind(stateName, held)
	i := &instance{
		c: c, sorter: held, encoder: ordering.NewEncoder(), onlyTime: len(ordering) == 1,
		keyed: tuple.NewBatch(keyed), accepted: tuple.NewPrunedBatch(keyed, stored), output: c.NewBatch(0),
	}
	hooks := operator.Instance{
		Batch: i.add, Finish: i.finish,
		Mark: func(context.Context, int) error { return nil }, // a mark has no place in the new order
	}
	if followsTime {
		hooks.Watermark = i.advance
	} else {
		c.HoldWatermark(tuple.BeforeTime)
	}
	return hooks
}

func (i *instance) add(_ context.Context, _ int, b *tuple.Batch) error {
	if err := i.makeRoom(); err != nil {
		return err
	}
	i.failed.Reset()
	copy(i.keyed.Columns, b.Columns)
	i.keyed.Columns[len(b.Columns)], i.keyed.Times, i.keyed.Records, i.keyed.Len = i.encoder.Encode(b, &i.failed), b.Times, b.Records, b.Len
	if i.failed.Len() == 0 {
		i.sorter.Add(i.keyed)
		return nil
	}
	for row, cause := range i.failed.All() {
		if err := i.c.RejectRow(b.Row(row), operator.Failed, fmt.Errorf("order_by: %w", cause)); err != nil {
			return err
		}
	}
	i.rows = i.failed.Survivors(b.Len, i.rows)
	i.accepted.Reset()
	i.accepted.AppendRows(i.keyed, i.rows)
	i.sorter.Add(i.accepted)
	return nil
}

// makeRoom returns [operator.Later] while runs are being merged, so that commands are answered.
func (i *instance) makeRoom() error {
	if i.c.Gauge("spilled_bytes").Store(i.sorter.DiskBytes()); i.sorter.Compact() {
		return operator.Later{Resumable: true}
	}
	return nil
}

func (i *instance) advance(_ context.Context, watermark int64) error {
	if !i.onlyTime && watermark != tuple.AfterTime {
		watermark-- // a row at the watermark may yet come, and go before those that are here
	}
	return i.emit(watermark)
}

func (i *instance) finish(context.Context) error {
	if err := i.emit(tuple.AfterTime); err != nil {
		return err
	}
	i.c.HoldWatermark(tuple.AfterTime)
	return nil
}

// emit sends a batch of the rows up to a time, and returns [operator.Later] if there may be more.
func (i *instance) emit(through int64) error {
	if err := i.makeRoom(); err != nil {
		return err
	}
	i.output.Reset()
	more := i.sorter.Take(i.output, i.c.BatchSize(), through)
	if err := i.c.Emit(0, i.output); err != nil || !more {
		return err
	}
	return operator.Later{Resumable: true}
}
