// Package testkit has what the tests of one operator and those of a pipeline file share.
package testkit

import (
	"context"
	"fmt"
	"sync"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// Recorder is a sink that keeps its rows until they are taken.
type Recorder struct {
	// Marks has it ask for window marks, and keep each as the zero row.
	Marks bool
	// Check, if set, sees each row as it comes. Its error fails the run.
	Check func(row tuple.Row, watermark int64) error
	// Schema is set by the typecheck.
	Schema *tuple.Schema

	limit     int
	mu        sync.Mutex
	rows      []tuple.Row
	watermark int64
}

// NewRecorder returns a recorder that fails the run once it holds more than limit rows.
func NewRecorder(limit int) *Recorder { return &Recorder{limit: limit, watermark: tuple.BeforeTime} }

// Take returns what has come since it was last called.
func (r *Recorder) Take() (rows []tuple.Row) {
	r.mu.Lock()
	defer r.mu.Unlock()
	rows, r.rows = r.rows, nil
	return rows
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
	r.Schema = tc.Inputs[0].Schema
	return operator.Plan{
		Inputs: []operator.Input{{Marks: r.Marks, OptionalMarks: true}},
		New: func(context.Context, operator.Context) (operator.Instance, error) {
			return operator.Instance{Batch: r.addRows, Mark: r.addMark, Watermark: r.setWatermark}, nil
		},
	}, nil
}

func (r *Recorder) addRows(_ context.Context, _ int, b *tuple.Batch) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	b = b.Clone()
	for i := range b.Len {
		if r.Check != nil {
			if err := r.Check(b.Row(i), r.watermark); err != nil {
				return err
			}
		}
		r.rows = append(r.rows, b.Row(i))
	}
	if len(r.rows) > r.limit {
		return fmt.Errorf("more than %d rows came that no step has expected", r.limit)
	}
	return nil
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
