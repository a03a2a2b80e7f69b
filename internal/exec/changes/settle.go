package changes

import (
	"context"
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Settle gives, as plain rows, what is left of changes once no more can come: at the end of input
// or, for early results, when the watermark has passed them.
type Settle struct{}

// Define implements [operator.Operator].
func (Settle) Define() operator.Definition {
	return operator.Definition{Type: "settle", Inputs: operator.In(), Outputs: operator.Out()}
}

// Typecheck implements [operator.Operator].
func (Settle) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	in := tc.Inputs[0]
	timed, output := in.Timed && in.Mode == operator.Revised, operator.PassThrough(in)
	if !timed {
		output.Time = operator.Untimed
	}
	held := Declare("held", Shape{Columns: in.Schema.Fields(), Ordered: timed, Hashed: !timed})
	return operator.Plan{
		Inputs:  []operator.Input{{Prune: true, Changes: operator.TakeChanges}},
		Outputs: []operator.Output{output}, State: []state.Spec{held.Spec},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			s := &settler{c: c, held: held.Open(c, c.Used(0)), output: c.NewBatch(0)}
			if !timed {
				return operator.Instance{Batch: s.add, Finish: s.finish}, nil
			}
			s.times = tuple.NewVector(tuple.Bytes)
			return operator.Instance{Batch: s.add, Watermark: s.pass}, nil
		},
	}, nil
}

type settler struct {
	c           operator.Context
	held        *Bag
	times       *tuple.Vector // as sort keys, or nil
	ids, copies []int32
	output      *tuple.Batch
}

func (s *settler) add(_ context.Context, _ int, b *tuple.Batch) error {
	if s.times != nil {
		s.times.Reset()
		for _, t := range b.Times {
			s.times.Data = statestore.AppendSortKey(s.times.Data, t)
			s.times.EndBytes()
		}
	}
	s.held.Apply(nil, s.times, b)
	return nil
}

func (s *settler) finish(context.Context) error {
	s.ids = s.held.Take(s.c.BatchSize(), s.ids[:0])
	if slices.ContainsFunc(s.ids, func(id int32) bool { return s.held.Count(id) < 0 }) {
		return errors.New("a row was deleted that had not been inserted")
	}
	s.copies = s.held.Repeat(s.ids, s.c.BatchSize(), s.copies)
	return s.emit()
}

func (s *settler) pass(_ context.Context, watermark int64) error {
	s.ids, s.copies = s.held.Read(s.held.Pin(nil, 1)[0], nil, s.c.BatchSize(), s.ids[:0]), s.copies[:0]
	s.ids = slices.DeleteFunc(s.ids, func(id int32) bool { return statestore.IntOfSortKey(s.held.Order(id)) >= watermark })
	for _, id := range s.ids {
		for range s.held.Count(id) {
			s.copies = append(s.copies, id)
		}
		s.held.AddTo(id, -s.held.Count(id), 0)
	}
	return s.emit()
}

// emit asks to be called again, unless there was nothing.
func (s *settler) emit() error {
	if len(s.ids) == 0 {
		return nil
	}
	s.output.Reset()
	s.held.Decode(s.copies, s.output.Columns)
	for i := 0; i < len(s.copies) && s.times != nil; i++ {
		s.output.Times = append(s.output.Times, statestore.IntOfSortKey(s.held.Order(s.copies[i])))
	}
	s.output.Len = len(s.copies)
	if err := s.c.Emit(0, s.output); err != nil {
		return err
	}
	return operator.Later{Resumable: true}
}
