package staging

import (
	"context"
	"errors"
	"slices"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/spill"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Passes is the callbacks of an iterative operator. Passes count from 0. Each callback may
// emit, and none may return [operator.Later]. What they remember belongs in declared state.
type Passes struct {
	// Batch gets the next rows of a pass, in arrival order.
	Batch func(ctx context.Context, pass int, b *tuple.Batch) error
	// Mark, if set, gets the window marks, each in its place.
	Mark func(ctx context.Context, pass int) error
	// End follows each pass, and says whether to make another. If it is nil, there is one.
	End func(ctx context.Context, pass int) (again bool, err error)
}

// progress counts rows and marks.
type progress struct {
	Staged int64
	Pass   int
	Rows   int64 // of this pass
	Marks  int   // likewise
}

const rowsState = "staged rows"

// Iterate completes the plan of an operator that makes passes over its first input, in
// one partition. They begin when all inputs have ended; the rows of the others are
// discarded. The watermark is held until the last pass is over. Start takes the place of
// [operator.Plan.New].
func Iterate(tc *operator.Typecheck, plan operator.Plan, start func(operator.Context) (Passes, error)) (operator.Plan, error) {
	progressSpec, progressErr := state.DeclareValue[progress]("staged progress", state.Unkeyed)
	marksSpec, marksErr := state.DeclareList[int64]("staged marks", state.Unkeyed)
	rowsSpec := spill.Declare(rowsState, tc.Inputs[0].Schema, tc.Inputs[0].Timed)
	plan.State = slices.Concat(plan.State, []state.Spec{rowsSpec, progressSpec.Spec, marksSpec.Spec})
	if plan.Inputs = slices.Clone(plan.Inputs); len(plan.Inputs) == 0 {
		plan.Inputs = []operator.Input{{}}
	}
	plan.Inputs[0].OptionalMarks = true
	plan.Stages, plan.Parallelism = true, operator.NoParallelism
	plan.New = func(_ context.Context, c operator.Context) (_ operator.Instance, err error) {
		i := &iteration{c: c, rows: spill.Open(c.Store(), rowsState), progress: progressSpec.Open(c.Store()), marks: marksSpec.Open(c.Store())}
		c.HoldWatermark(tuple.BeforeTime)
		i.passes, err = start(c)
		return operator.Instance{Batch: i.stage, Mark: i.stageMark, Finish: i.step}, err
	}
	return plan, errors.Join(progressErr, marksErr)
}

type iteration struct {
	c        operator.Context
	passes   Passes
	rows     *spill.Tape
	progress *progress
	marks    *state.List[int64] // how many rows come before each
}

func (i *iteration) stage(_ context.Context, port int, b *tuple.Batch) error {
	if port != 0 {
		return nil
	}
	i.progress.Staged += int64(b.Len)
	i.rows.Append(b)
	i.c.Gauge("spilled_bytes").Store(i.rows.DiskBytes())
	return nil
}

func (i *iteration) stageMark(_ context.Context, port int) error {
	if port == 0 && i.passes.Mark != nil {
		i.marks.Items = append(i.marks.Items, i.progress.Staged)
	}
	return nil
}

// step presents one batch or mark, or ends a pass.
func (i *iteration) step(ctx context.Context) error {
	at, stop := i.progress, i.progress.Staged
	markIsNext := at.Marks < len(i.marks.Items)
	if markIsNext {
		stop = i.marks.Items[at.Marks]
	}
	switch {
	case at.Rows < stop:
		b := i.rows.Read(at.Rows, int(min(stop-at.Rows, int64(i.c.BatchSize()))))
		if err := i.passes.Batch(ctx, at.Pass, b); err != nil {
			return err
		}
		at.Rows += int64(b.Len)
	case markIsNext:
		if err := i.passes.Mark(ctx, at.Pass); err != nil {
			return err
		}
		at.Marks++
	default:
		return i.endPass(ctx)
	}
	return operator.Later{Resumable: true}
}

func (i *iteration) endPass(ctx context.Context) error {
	if at := i.progress; i.passes.End != nil {
		if again, err := i.passes.End(ctx, at.Pass); err != nil {
			return err
		} else if again {
			*at = progress{Staged: at.Staged, Pass: at.Pass + 1}
			return operator.Later{Resumable: true}
		}
	}
	i.c.HoldWatermark(tuple.AfterTime)
	*i.progress, i.marks.Items = progress{}, nil
	i.rows.Drop(i.rows.Len())
	return nil
}
