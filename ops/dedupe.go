package ops

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Dedupe passes the first row of each key.
type Dedupe struct {
	By     expr.List     `weir:"by" doc:"The columns or expressions that make a row's key; by default, every column. Null is a key like any other."`
	Within time.Duration `weir:"within" doc:"A key is forgotten this long after the row that passed: in event time if there is any, else by the wall clock. By default, never."`
}

// Define implements [operator.Operator].
func (Dedupe) Define() operator.Definition {
	return operator.Definition{Type: "dedupe", Doc: "Passes the first row to arrive for each key.", Inputs: operator.In(), Outputs: operator.Out()}
}

// Typecheck implements [operator.Operator].
func (d Dedupe) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	if d.Within < 0 {
		tc.Report("within", errors.New("it cannot be negative"))
	}
	if len(d.By) == 0 {
		d.By = expr.Select("*")
	}
	in, keys := tc.Inputs[0], newKeying(tc, d.By)
	schema, err := tuple.NewSchema(append(slices.Clone(keys.fields), tuple.Field{Name: "forgotten_at", Type: tuple.Timestamp})...)
	if tc.Report("by", err); tc.Failed() {
		return operator.Plan{}, nil
	}
	spec := state.Spec{Name: "seen", Scope: state.Keyed, Schema: schema, Keys: len(keys.fields), Meaning: keys.meaning}
	if d.Within == 0 {
		spec.Meaning += ", for ever"
	}
	plan := operator.Plan{
		Inputs: []operator.Input{keys.needs()}, Outputs: []operator.Output{operator.InOrder(in)}, State: []state.Spec{spec},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			instance := &deduper{c: c, keying: keys, within: d.Within.Microseconds(), schema: schema, output: newSelector(c, 1)}
			c.Store().Bind(spec.Name, instance)
			return instance.hooks(in.Timed)
		},
	}
	if in.Endless && (d.Within == 0 || in.Timed && !in.Watermarked) {
		plan.Notes = []string{"its state grows without bound, by each new key; set within, on a stream whose watermark moves"}
	}
	return keys.before(plan)
}

var errBehindWatermark = errors.New("the row's time is behind the watermark")

// deduper remembers keys, each with a timer for when it is forgotten.
type deduper struct {
	c      operator.Context
	keying keying
	within int64
	schema *tuple.Schema // of its state
	output selector

	seen      state.Keys
	forget    state.Timers
	known     tuple.Bitmap // the ids of which a row has passed
	encoded   state.KeyList
	vectors   []*tuple.Vector
	rows, ids []int32
}

func (d *deduper) hooks(timed bool) (instance operator.Instance, err error) {
	instance.Batch = d.process
	switch {
	case d.within == 0:
	case timed:
		instance.Watermark = func(_ context.Context, watermark int64) error { d.expire(watermark); return nil }
	default:
		_, err = d.c.Schedule(operator.Schedule{Every: time.Second, Incidental: true}, func(context.Context) error {
			d.expire(time.Now().UnixMicro())
			return nil
		})
	}
	return instance, err
}

func (d *deduper) process(_ context.Context, _ int, b *tuple.Batch) error {
	d.rows = allRows(d.rows, b.Len)
	if d.within > 0 && len(b.Times) > 0 {
		onTime, watermark := d.rows[:0], d.c.Watermark()
		for row, t := range b.Times {
			if t >= watermark {
				onTime = append(onTime, int32(row))
			} else if err := d.c.RejectRow(b.Row(row), operator.Late, errBehindWatermark); err != nil {
				return err
			}
		}
		d.rows = onTime
	}
	d.vectors = d.keying.vectors(b, d.vectors)
	d.encoded.Encode(d.vectors, 0, b.Len)
	d.ids = d.seen.Insert(&d.encoded, d.rows, d.ids[:0])
	first, t := d.rows[:0], time.Now().UnixMicro()
	for i, id := range d.ids {
		row := d.rows[i]
		if len(b.Times) > 0 {
			t = b.Times[row]
		}
		// The row's own time decides, so the result does not hang on when watermarks come.
		if until, expires := d.forget.Get(id); d.known.Has(int(id)) && (!expires || t < until) {
			continue
		}
		d.known.Add(int(id))
		if first = append(first, row); d.within > 0 {
			d.forget.Set(id, t+d.within)
		}
	}
	return d.output.emit(0, b, first)
}

func (d *deduper) expire(now int64) {
	for id, _, due := d.forget.Pop(now); due; id, _, due = d.forget.Pop(now) {
		d.seen.Remove(id)
		d.known.Remove(int(id))
	}
	// A table never shrinks by itself, so one that a burst of keys has left is built anew.
	if d.seen.Span() > 1024 && d.seen.Len() < d.seen.Span()/8 {
		old := *d
		d.seen, d.forget, d.known = state.Keys{}, state.Timers{}, nil
		for ids := range old.seen.Blocks() {
			d.load(old.rowsOf(ids))
		}
	}
}

// Save implements [state.Holder].
func (d *deduper) Save() iter.Seq2[*tuple.Batch, error] {
	return func(yield func(*tuple.Batch, error) bool) {
		for ids := range d.seen.Blocks() {
			if !yield(d.rowsOf(ids), nil) {
				return
			}
		}
	}
}

func (d *deduper) rowsOf(ids []int32) *tuple.Batch {
	rows := tuple.NewBatch(d.schema)
	last := len(rows.Columns) - 1
	d.seen.List().Decode(ids, rows.Columns[:last])
	for _, id := range ids {
		until, _ := d.forget.Get(id)
		rows.Columns[last].Ints = append(rows.Columns[last].Ints, until)
	}
	rows.Len = len(ids)
	return rows
}

// Load implements [state.Holder].
func (d *deduper) Load(rows *tuple.Batch) error {
	d.load(rows)
	return nil
}

func (d *deduper) load(rows *tuple.Batch) {
	last := len(rows.Columns) - 1
	d.encoded.Encode(rows.Columns[:last], 0, rows.Len)
	d.rows = allRows(d.rows, rows.Len)
	for row, id := range d.seen.Insert(&d.encoded, d.rows, nil) {
		if d.known.Add(int(id)); d.within > 0 {
			d.forget.Set(id, rows.Columns[last].Ints[row])
		}
	}
}

// Size implements [state.Holder].
func (d *deduper) Size() int { return d.seen.Size() + d.forget.Size() + 8*len(d.known) }
