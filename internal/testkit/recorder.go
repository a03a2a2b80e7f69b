// Package testkit has what the tests of one operator and those of a pipeline file share.
package testkit

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// Recorder is a sink that keeps its rows until they are taken. Those of a changing stream keep their
// weights, and can be taken once their epoch has ended.
type Recorder struct {
	// Marks has it ask for window marks, and keep each as the zero row.
	Marks bool
	// Check, if set, sees each row as it comes. Its error fails the run.
	Check func(row tuple.Row, watermark int64) error
	// Schema and IsChanging are set by the typecheck.
	Schema     *tuple.Schema
	IsChanging bool

	limit     int
	isFull    bool
	mu        sync.Mutex
	rows      []tuple.Row
	open      int // of those, the last that are of an epoch which has not ended
	watermark int64
}

// NewRecorder returns a recorder that fails the run once it holds more than limit rows.
func NewRecorder(limit int) *Recorder { return &Recorder{limit: limit, watermark: tuple.BeforeTime} }

// Take returns what has come since it was last called.
func (r *Recorder) Take() (rows []tuple.Row) {
	r.mu.Lock()
	defer r.mu.Unlock()
	whole := len(r.rows) - r.open
	rows, r.rows = r.rows[:whole:whole], r.rows[whole:]
	return rows
}

// IsFull reports whether it has failed the run for its limit.
func (r *Recorder) IsFull() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.isFull
}

// Watermark returns the last one.
func (r *Recorder) Watermark() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.watermark
}

// Define implements [operator.Operator].
func (*Recorder) Define() operator.Definition {
	return operator.Definition{Type: "record", Inputs: operator.In()}
}

// Typecheck implements [operator.Operator].
func (r *Recorder) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	r.Schema, r.IsChanging = tc.Inputs[0].Schema, tc.Inputs[0].Mode == operator.Changing
	input := operator.Input{Marks: r.Marks, OptionalMarks: true}
	instance := operator.Instance{Batch: r.addRows, Mark: r.addMark, Watermark: r.setWatermark}
	if r.IsChanging {
		input.Changes, instance.Mark, instance.Epoch = operator.TakeChanges, nil, r.endEpoch
	}
	return operator.Plan{
		Inputs: []operator.Input{input},
		New: func(context.Context, operator.Context) (operator.Instance, error) {
			return instance, nil
		},
	}, nil
}

func (r *Recorder) addRows(_ context.Context, _ int, b *tuple.Batch) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	b = b.Clone()
	for i := range b.Len {
		if r.IsChanging {
			r.open++
		} else if r.Check != nil {
			if err := r.Check(b.Row(i), r.watermark); err != nil {
				return err
			}
		}
		r.rows = append(r.rows, b.Row(i))
	}
	if r.isFull = len(r.rows) > r.limit; r.isFull {
		return fmt.Errorf("more than %d rows came that no step has expected", r.limit)
	}
	return nil
}

func (r *Recorder) endEpoch(context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open = 0
	return nil
}

// Change is a row, with how many times it is inserted or, if negative, deleted.
type Change struct {
	tuple.Row
	Count int64
}

// Net adds up the weights of equal rows, and leaves out those that cancel. The others keep the order of their first coming.
func Net(rows []tuple.Row) (changes []Change) {
	places := map[string]int{}
	for _, row := range rows {
		key := string(text.AppendRowJSON(nil, row))
		if _, seen := places[key]; !seen {
			places[key], changes = len(changes), append(changes, Change{Row: row})
		}
		changes[places[key]].Count += row.Weight()
	}
	return slices.DeleteFunc(changes, func(change Change) bool { return change.Count == 0 })
}

func (r *Recorder) addMark(context.Context, int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Marks {
		r.rows = append(r.rows, tuple.Row{})
	}
	return nil
}

func (r *Recorder) setWatermark(_ context.Context, watermark int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.watermark = watermark
	return nil
}

// RejectOf reads a row of an errors port, and the name of the operator that rejected it.
func RejectOf(row tuple.Row) (by string, reject operator.Reject) {
	field := func(name string) string {
		column, _ := operator.RejectSchema.Find(name)
		return row.Batch.Columns[column].StringAt(row.Index)
	}
	return field("operator"), operator.Reject{Reason: operator.Reason(field("reason")), Message: field("message"), Position: field("position"), Data: field("data")}
}
