package top

import (
	"context"
	"errors"
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// thinningGain is how many times the limit a batch must hold for thinning it to pay.
const thinningGain = 8

// A batch is thinned key by key for as long as that leaves at most two rows in three.
// After one that keeps more, restBatches are passed on as they are.
const restBatches = 32

var errLate = errors.New("the row's time is behind the watermark")

// preparer is an instance of the first phase. It holds nothing between batches.
type preparer struct {
	q       *query
	c       operator.Context
	keys    []*expr.Evaluator
	encoder *expr.KeyEncoder
	thinner *panes
	resting int // batches

	whole, part *tuple.Batch // whole borrows the vectors of the input and the evaluators
	noTimes     []int64
	failed      expr.Failures
	rows        []int32
}

func (q *query) newPreparer(_ context.Context, c operator.Context) (operator.Instance, error) {
	p := &preparer{
		q: q, c: c, encoder: q.ordering.NewEncoder(), thinner: newPanes(q),
		whole: tuple.NewBatch(q.entries), part: tuple.NewBatch(q.entries),
	}
	for _, key := range q.by {
		p.keys = append(p.keys, key.Program.NewEvaluator())
	}
	return operator.Instance{Batch: p.process}, nil
}

func (p *preparer) process(_ context.Context, _ int, b *tuple.Batch) (err error) {
	p.fill(b)
	for row, cause := range p.failed.All() {
		if err := p.c.RejectRow(b.Row(row), operator.Failed, cause); err != nil {
			return err
		}
	}
	// Late rows are rejected here too, so that thinning cannot make one vanish.
	if p.rows, err = p.q.onTime(p.c, b, p.failed.Survivors(b.Len, p.rows), p.c.Watermark()); err != nil {
		return err
	}
	if len(p.q.by) > 0 && p.q.windows == nil && p.q.limit <= mostDeferred {
		p.thinByKey()
	}
	p.part.Reset()
	switch {
	case len(p.q.by) == 0 && len(p.rows)/thinningGain >= p.q.limit:
		p.thin()
	case len(p.rows) == b.Len:
		return p.c.Emit(0, p.whole)
	default:
		p.part.AppendRows(p.whole, p.rows)
	}
	return p.c.Emit(0, p.part)
}

// fill makes whole the entries of b.
func (p *preparer) fill(b *tuple.Batch) {
	q, columns := p.q, p.whole.Columns
	p.failed.Reset()
	for i, key := range p.keys {
		columns[i] = key.Eval(b, &p.failed)
	}
	columns[q.orderColumn()] = p.encoder.Encode(b, &p.failed)
	unsent := columns[q.unsentColumn()]
	if cap(p.noTimes) < b.Len {
		unsent.Bools, p.noTimes = slices.Repeat([]bool{true}, b.Len), make([]int64, b.Len)
	}
	unsent.Bools, columns[q.timeColumn()].Ints = unsent.Bools[:b.Len], b.Times
	if len(b.Times) == 0 {
		columns[q.timeColumn()].Ints = p.noTimes[:b.Len]
	}
	copy(columns[q.inputColumn():], b.Columns)
	p.whole.Times, p.whole.Len = b.Times, b.Len
}

// thin fills part with the batch's best rows, so that few reach the one partition that ranks.
func (p *preparer) thin() {
	p.thinner.add(p.whole, p.rows)
	for _, pane := range p.thinner.open {
		p.part.AppendRows(pane.rows, pane.kept())
	}
	p.thinner.dropBefore(tuple.AfterTime)
	if len(p.whole.Times) > 0 {
		p.part.Times = append(p.part.Times, p.part.Columns[p.q.timeColumn()].Ints...)
	}
}

// thinByKey leaves in rows each key's best, so that the others are not shuffled.
// With the board's deferred copies, it took rankings of skewed keys to 0.55 of their time.
func (p *preparer) thinByKey() {
	if p.resting > 0 {
		p.resting--
		return
	}
	ps, before := p.thinner, len(p.rows)
	best := ps.at(0).board
	ps.encoded.Encode(p.whole.Columns[:len(p.q.by)], 0, p.whole.Len)
	ps.ids = best.keys.Insert(&ps.encoded, p.rows, ps.ids[:0])
	best.contest(ps.ids, p.whole, p.rows)
	p.rows = append(p.rows[:0], best.settle()...)
	if best.reset(); 3*len(p.rows) > 2*before {
		p.resting = restBatches
	}
}

// onTime rejects those of the rows of input that are too late for a window, and
// returns the others in the same memory.
func (q *query) onTime(emitter operator.Emitter, input *tuple.Batch, rows []int32, watermark int64) ([]int32, error) {
	if q.windows == nil {
		return rows, nil
	}
	kept := rows[:0]
	for _, row := range rows {
		if input.Times[row] >= watermark {
			kept = append(kept, row)
		} else if err := emitter.RejectRow(input.Row(int(row)), operator.Late, errLate); err != nil {
			return nil, err
		}
	}
	return kept, nil
}
