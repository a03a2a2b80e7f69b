package over

import (
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/exec/accumulate"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

const (
	// leastDeadSums are not worth collecting.
	leastDeadSums = 1 << 16
	// mostRereadRows bounds the rows that are gathered for frames that are read anew.
	mostRereadRows = 1 << 16
)

// answers is the results of one call since the last flush. Rows in a row that have one frame share a result.
type answers struct {
	*call
	k       *kernel
	results *tuple.Vector
	failed  expr.Failures // by result
	places  []int32       // in results, by row
	count   int32         // of the results, with those that are due
	last    parts         // the frame of the last, among all of its key's rows

	accumulator agg.Accumulator
	fed         statestore.Values[int] // by group: the rows that it has taken in
	form        []*tuple.Vector
	selected    agg.Selection
	due         []int32 // the groups, sums or rows whose results have yet to be added

	sums accumulate.Sums
	// Sums are collected by dropping them all, which begins an epoch. That waits until there are
	// several times as many as it took to fill the stacks.
	epoch, refilled int
}

// stacks is what a call that stacks remembers of a run, for the first and the last of its frames' parts.
type stacks struct {
	epoch int
	parts [2]accumulate.Stacks
}

func (s *stacks) reset() { s.epoch = 0 }

func (k *kernel) newAnswers(c *call) *answers {
	a := &answers{call: c, k: k, results: tuple.NewVector(c.field.Type), form: c.emptyForm(), epoch: 1}
	if c.New != nil {
		a.accumulator = c.New()
	}
	return a
}

// add notes the results for some places of a run. GoesOn says that the last row noted was the one before.
func (a *answers) add(r *run, s *stacks, from, to int, goesOn bool) error {
	at := a.k.q.newCursor(&a.frame)
	for place := from; place < to; place++ {
		frame := at.moveTo(a.k.source.Columns, r.rows, place)
		absolute := frame
		for i := range absolute {
			absolute[i].start, absolute[i].end = frame[i].start+r.base, frame[i].end+r.base
		}
		if a.method == cumulating {
			absolute = parts{{end: absolute[0].end}}
		}
		if absolute != a.last || place == from && !goesOn {
			a.note(r, s, frame)
			a.last, a.count = absolute, a.count+1
		}
		if a.places = append(a.places, a.count-1); len(a.selected.Rows) > mostRereadRows {
			if err := a.settle(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *answers) note(r *run, s *stacks, frame parts) {
	switch a.method {
	case picking:
		row := int32(statestore.Absent)
		if a.nth < frame[0].end-frame[0].start {
			row = r.rows[frame[0].start+a.nth]
		}
		a.due = append(a.due, row)
	case cumulating:
		a.cumulate(r, frame[0].end)
	case stacking:
		a.due = append(a.due, a.sum(r, s, frame))
	default:
		for _, part := range frame {
			a.choose(r.rows[part.start:part.end], int32(len(a.due)))
		}
		a.due = append(a.due, int32(len(a.due)))
	}
}

func (a *answers) choose(rows []int32, group int32) {
	a.selected.Rows = append(a.selected.Rows, rows...)
	for range rows {
		a.selected.IDs = append(a.selected.IDs, group)
	}
}

func (a *answers) feed() {
	a.k.feeder.Feed(a.accumulator, &a.Call, a.selected, a.k.source)
	a.selected.Rows, a.selected.IDs = a.selected.Rows[:0], a.selected.IDs[:0]
}

func (a *answers) cumulate(r *run, end int) {
	if fed := &a.fed.Of[r.group]; *fed < r.base+end {
		for rows := range slices.Chunk(r.rows[*fed-r.base:end], mostRereadRows) {
			a.choose(rows, r.group)
			a.feed()
		}
		*fed = r.base + end
	}
	a.due = append(a.due, r.group)
	a.accumulator.Result(a.due, a.results, &a.failed)
	a.due = a.due[:0]
}

func (a *answers) sum(r *run, s *stacks, frame parts) int32 {
	if s.epoch != a.epoch {
		s.parts[0].Reset()
		s.parts[1].Reset()
		s.epoch, a.refilled = a.epoch, a.refilled+max(frame[0].end, frame[2].end)-frame[0].start
	}
	sum := accumulate.NoSum
	for i, part := range frame {
		switch {
		case part.start == part.end:
		case i == 1:
			sum = a.sums.Join(sum, a.sums.Leaf(r.rows[part.start]))
		default:
			sum = a.sums.Join(sum, s.parts[i/2].Sum(&a.sums, r.rows[:part.end], part.start))
		}
	}
	return sum
}

// settle adds the results that are due.
func (a *answers) settle() error {
	switch a.method {
	case picking:
		a.results.AppendRowsOrNulls(a.k.source.Columns[a.Args[0]], a.due)
	case rereading:
		a.accumulator.Grow(len(a.due))
		a.feed()
		a.accumulator.Result(a.due, a.results, &a.failed)
		a.accumulator.Reset()
	case stacking:
		if err := a.sums.Make(&a.k.feeder, a.accumulator, &a.Call, a.k.source, a.form); err != nil {
			return err
		}
		a.accumulator.Result(a.due, a.results, &a.failed)
		if a.sums.Done(); int(a.sums.Last) > leastDeadSums+4*a.refilled {
			a.accumulator.Reset()
			a.sums.Last, a.epoch, a.refilled = accumulate.NoSum, a.epoch+1, 0
		}
	}
	a.due = a.due[:0]
	return nil
}

// moveTo appends each row's result to a column, unless that is nil. It keeps the last, which the next row may share.
func (a *answers) moveTo(column *tuple.Vector, fail func(row int, cause error)) error {
	if !a.hasFrame() {
		if column != nil {
			column.Ints = append(column.Ints, a.results.Ints...)
		}
		a.results.Reset()
		return nil
	}
	if err := a.settle(); err != nil {
		return err
	}
	if column != nil {
		column.AppendRows(a.results, a.places)
		for row := 0; row < len(a.places) && a.failed.Len() > 0; row++ {
			if place := int(a.places[row]); a.failed.Has(place) {
				fail(row, a.failed.Of(place))
			}
		}
	}
	last, results := int(a.count-1), a.results
	a.results = tuple.NewVector(results.Type)
	a.results.AppendRange(results, last, last+1)
	var failed expr.Failures
	if a.failed.Has(last) {
		failed.Add(0, a.failed.Of(last))
	}
	a.failed, a.places, a.count = failed, a.places[:0], 1
	return nil
}
