package over

import (
	"bytes"
	"fmt"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/exec/accumulate"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// run is some consecutive rows of one key, in order, with how far their results have come.
type run struct {
	rows []int32 // in the kernel's source
	base int     // how many of the key's rows come before rows[0]
	// group is the key's in the accumulators of the calls that cumulate.
	group int32
	*progress
	stacks []stacks // by call
}

// progress counts from the first row that the key ever had.
type progress struct {
	next            int // the first row without results
	rank, denseRank int // of the row before that
	dropped         int // the rows that are no longer kept
}

// kernel computes results, and emits them in batches.
type kernel struct {
	q      *query
	c      operator.Context
	emit   func(results *tuple.Batch, rows []int32) error
	source *tuple.Batch // has the rows of every run since the last flush
	feeder accumulate.Feeder

	answers []*answers // by call
	rows    []int32    // that have been given results since the last flush
	times   []int64    // for those, unless they keep their own
	output  *tuple.Batch
	failed  expr.Failures

	// The run that came last, and where it stopped.
	lastGroup int32
	lastNext  int
}

func (q *query) newKernel(c operator.Context) *kernel {
	k := &kernel{q: q, c: c, output: c.NewBatch(0), emit: func(b *tuple.Batch, _ []int32) error { return c.Emit(0, b) }}
	for i := range q.calls {
		k.answers = append(k.answers, k.newAnswers(&q.calls[i]))
	}
	return k
}

func (k *kernel) room() int { return k.c.BatchSize() - len(k.rows) }

// begin makes r the run of all the rows of another key.
func (k *kernel) begin(r *run, rows []int32) {
	r.rows, *r.progress, r.group = rows, progress{}, (r.group+1)%accumulate.BlockRows
	for i, a := range k.answers {
		if r.stacks[i].reset(); a.method != cumulating {
			continue
		}
		if r.group == 0 {
			cumulative{a}.Reset()
		}
		cumulative{a}.Grow(int(r.group) + 1)
	}
}

// advance gives results to the next rows of a run.
func (k *kernel) advance(r *run, count int) error {
	from := r.next - r.base
	goesOn := r.next > 0 && r.group == k.lastGroup && r.next == k.lastNext
	k.rank(r, from, from+count)
	for i, a := range k.answers {
		if !a.hasFrame() {
			continue
		}
		if err := a.add(r, &r.stacks[i], from, from+count, goesOn); err != nil {
			return err
		}
	}
	k.rows, r.next = append(k.rows, r.rows[from:from+count]...), r.next+count
	k.lastGroup, k.lastNext = r.group, r.next
	return nil
}

// forget says that groups have been numbered anew.
func (k *kernel) forget() { k.lastNext = 0 }

func (k *kernel) rank(r *run, from, to int) {
	order, before := k.source.Columns[k.q.order], *r.progress
	for _, a := range k.answers {
		for place := from; a.method == rowNumber && place < to; place++ {
			a.results.Ints = append(a.results.Ints, int64(r.base+place+1))
		}
		if a.method != rank && a.method != denseRank {
			continue
		}
		*r.progress = before
		for place := from; place < to; place++ {
			if place == 0 || !bytes.Equal(order.BytesAt(int(r.rows[place-1])), order.BytesAt(int(r.rows[place]))) {
				r.rank, r.denseRank = r.base+place+1, r.denseRank+1
			}
			if a.method == rank {
				a.results.Ints = append(a.results.Ints, int64(r.rank))
			} else {
				a.results.Ints = append(a.results.Ints, int64(r.denseRank))
			}
		}
	}
}

// flush emits the rows that have results.
func (k *kernel) flush() error {
	if len(k.rows) == 0 {
		return nil
	}
	k.output.Reset()
	k.failed.Reset()
	inputs := k.q.scope.Schema.Len()
	for i, column := range k.output.Columns[:inputs] {
		if column != nil {
			column.AppendRows(k.source.Columns[i], k.rows)
		}
	}
	for i, a := range k.answers {
		fail := func(row int, cause error) { k.failed.Add(row, fmt.Errorf("%s: %w", a.text, cause)) }
		if err := a.moveTo(k.output.Columns[inputs+i], fail); err != nil {
			return err
		}
	}
	if k.output.Times = append(k.output.Times, k.times...); k.q.timed && k.q.windows == nil {
		tuple.Gather(&k.output.Times, k.source.Columns[k.q.time].Ints, k.rows)
	}
	rows := k.rows
	k.output.Len, k.rows, k.times = len(rows), k.rows[:0], k.times[:0]
	if k.failed.Len() > 0 {
		if err := k.failed.Reject(k.c, k.output); err != nil {
			return err
		}
		survivors := k.failed.Survivors(k.output.Len, nil)
		k.output.Retain(survivors)
		rows = statestore.Retain(rows, survivors)
	}
	return k.emit(k.output, rows)
}
