package changes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/spill"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// Log returns the operator that makes a log for a sink. It adds up the changes of an epoch, and sends what is left at its end.
func Log(form operator.Log) operator.Operator { return log{form} }

type log struct{ form operator.Log }

func (log) Define() operator.Definition {
	return operator.Definition{Type: "changes", Inputs: operator.In(), Outputs: operator.Out()}
}

func (l log) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	in := tc.Inputs[0]
	fields := append([]tuple.Field{{Name: operator.ChangeColumn, Type: tuple.String}}, in.Schema.Fields()...)
	if l.form.Before {
		before, err := tuple.StructOf(in.Schema.Fields()...)
		tc.Report("from", err)
		fields = append(fields, tuple.Field{Name: operator.BeforeColumn, Type: before})
	}
	schema, err := tuple.NewSchema(fields...)
	if err != nil {
		tc.Report("from", fmt.Errorf("changing rows are written with a column %s, and the input has such a column already; rename it", operator.ChangeColumn))
	}
	keys, shape := l.keys(tc), Shape{Columns: in.Schema.Fields()}
	if tc.Failed() {
		return operator.Plan{}, nil
	}
	output := operator.Output{Schema: schema, Time: operator.Untimed, Facts: new(facts.Stream)}
	for _, key := range keys {
		if column, plain := key.Column(); plain {
			output.Key = append(output.Key, column+1)
		}
		shape.Keys, shape.Meaning = append(shape.Keys, key.Type()), shape.Meaning+"by "+key.String()+"; "
	}
	for _, key := range in.Facts.Order {
		key.Column++
		output.Facts.Order = append(output.Facts.Order, key)
	}
	if shape.Hashed = len(keys) == 0; len(output.Key) < len(keys) {
		output.Key = nil
	}
	pending, inserts := Declare("pending", shape), spill.Declare("inserts", schema, false)
	return operator.Plan{
		Inputs:  []operator.Input{{Order: operator.AnyOrder, Changes: operator.TakeChanges}},
		Outputs: []operator.Output{output}, State: []state.Spec{pending.Spec, inserts},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			w := &logWriter{c: c, pending: pending.Open(c, nil), inserts: spill.Open(c.Store(), inserts.Name), width: in.Schema.Len(), output: tuple.NewBatch(schema)}
			w.mayDelete, w.keys = w.pending.Len() > 0 || w.pending.IsSpilled(), make([]*tuple.Vector, len(keys))
			for _, key := range keys {
				w.evaluators = append(w.evaluators, key.NewEvaluator())
			}
			return operator.Instance{Batch: w.add, Epoch: w.release}, nil
		},
	}, nil
}

func (l log) keys(tc *operator.Typecheck) (keys []*expr.Program) {
	if !l.form.Updates {
		return nil
	}
	b := expr.NewBuilder(expr.ScopeOf(tc, tc.Inputs[0]))
	for _, key := range l.form.Key {
		keys = append(keys, b.Parse(expr.SQL(key)))
	}
	for i := 0; i < len(tc.Inputs[0].Key) && len(l.form.Key) == 0; i++ {
		keys = append(keys, b.Column(tc.Inputs[0].Key[i]))
	}
	tc.Report("key", b.Err())
	return keys
}

type logWriter struct {
	c          operator.Context
	pending    *Bag
	inserts    *spill.Tape // that wait for the epoch's deletes
	mayDelete  bool
	width      int
	evaluators []*expr.Evaluator

	keys                []*tuple.Vector
	failed              expr.Failures
	taken, rows, before []int32
	output              *tuple.Batch
}

func (w *logWriter) add(_ context.Context, _ int, b *tuple.Batch) error {
	for i, key := range w.evaluators {
		w.keys[i] = key.Eval(b, &w.failed)
	}
	for _, cause := range w.failed.All() {
		return fmt.Errorf("key: %w", cause)
	}
	w.mayDelete = w.mayDelete || slices.Min(b.Weights) < 0
	w.pending.Apply(w.keys, nil, b)
	return nil
}

// release sends a batch at each call.
func (w *logWriter) release(context.Context) (err error) {
	most := max(w.c.BatchSize(), 2)
	switch w.taken = w.pending.Take(most, w.taken[:0]); {
	case len(w.taken) > 0 && len(w.keys) > 0:
		err = w.sendByKey()
	case len(w.taken) > 0:
		err = w.sendDeletes(most)
	case w.inserts.Len() > 0:
		rows := w.inserts.Read(0, most)
		err = w.c.Emit(0, rows)
		w.inserts.Drop(int64(rows.Len))
	default:
		w.mayDelete = false
		return nil
	}
	if err != nil {
		return err
	}
	return operator.Later{}
}

func (w *logWriter) sendDeletes(most int) error {
	w.rows = w.pending.Repeat(w.taken, most, w.rows)
	isDelete := func(id int32) bool { return w.pending.Count(id) < 0 }
	inserts := slices.DeleteFunc(append(w.taken[:0], w.rows...), isDelete)
	if w.fillAs(operator.Insert, inserts); w.mayDelete {
		w.inserts.Append(w.output)
		w.fillAs(operator.Delete, slices.DeleteFunc(w.rows, func(id int32) bool { return !isDelete(id) }))
	}
	return w.c.Emit(0, w.output)
}

func (w *logWriter) fillAs(change string, rows []int32) {
	w.output.Reset()
	for range rows {
		w.output.Columns[0].AppendString(change)
	}
	w.fill(rows, nil)
}

// fill adds the columns after the first. Before has what each row replaces, or is nil.
func (w *logWriter) fill(rows, before []int32) {
	w.pending.Decode(rows, w.output.Columns[1:][:w.width])
	if w.output.Len = len(rows); len(w.output.Columns) == 1+w.width {
		return
	}
	if before == nil {
		before = slices.Repeat([]int32{-1}, len(rows))
	}
	replaced := w.output.Columns[1+w.width]
	w.pending.Decode(before, replaced.Children)
	for row, id := range before {
		if id < 0 {
			replaced.Nulls.Add(row)
		}
	}
}

func (w *logWriter) sendByKey() error {
	w.output.Reset()
	w.rows, w.before = w.rows[:0], w.before[:0]
	for rest := w.taken; len(rest) > 0; {
		key, inserted, deleted := w.pending.KeyOf(rest[0]), int32(-1), int32(-1)
		for ; len(rest) > 0 && w.pending.KeyOf(rest[0]) == key; rest = rest[1:] {
			switch count := w.pending.Count(rest[0]); {
			case count == 1 && inserted < 0:
				inserted = rest[0]
			case count == -1 && deleted < 0:
				deleted = rest[0]
			default:
				return w.notUnique(key)
			}
		}
		change := operator.Update
		if inserted < 0 {
			change, inserted, deleted = operator.Delete, deleted, -1
		} else if deleted < 0 {
			change = operator.Insert
		}
		w.output.Columns[0].AppendString(change)
		w.rows, w.before = append(w.rows, inserted), append(w.before, deleted)
	}
	w.fill(w.rows, w.before)
	return w.c.Emit(0, w.output)
}

func (w *logWriter) notUnique(key int32) error {
	columns, values := w.pending.KeyColumns([]int32{key}), []string{}
	for _, column := range columns {
		values = append(values, string(text.AppendJSON(nil, column, 0)))
	}
	return fmt.Errorf("several rows have the key (%.200s); choose a key that tells all rows apart", strings.Join(values, ", "))
}
