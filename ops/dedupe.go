package ops

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// Dedupe passes the first row of each key.
type Dedupe struct {
	By     expr.List     `weir:"by" doc:"The columns or expressions that make a row's key; by default, every column. Null is a key like any other."`
	Within time.Duration `weir:"within" doc:"A row is a duplicate only if it is less than this far from one of its key that has passed: in event time if there is any, else by the wall clock. By default, at any distance."`
}

// Define implements [operator.Operator].
func (Dedupe) Define() operator.Definition {
	return operator.Definition{Type: "dedupe", Doc: "Passes the first row to arrive for each key. The counter duplicates has the number of the others.", Inputs: operator.In(), Outputs: operator.Out()}
}

// Typecheck implements [operator.Operator].
func (d Dedupe) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	if d.Within < 0 {
		tc.Report("within", errors.New("it cannot be negative"))
	}
	named := len(d.By) > 0
	if !named {
		d.By = expr.Select("*")
	}
	in, keys := tc.Inputs[0], newKeying(tc, d.By)
	schema, err := tuple.NewSchema(append(slices.Clone(keys.fields), tuple.Field{Name: "forgotten_at", Type: tuple.Timestamp})...)
	if tc.Report("by", err); tc.Failed() {
		return operator.Plan{}, nil
	}
	seen := d.declare(keys, schema, in.Timed)
	earlier, needs := seen, keys.needs()
	earlier.Name, needs.RejectsLate = "earlier passes", d.Within > 0 && in.Timed
	plan := operator.Plan{
		Inputs: []operator.Input{needs}, Outputs: []operator.Output{operator.InOrder(in)}, State: []state.Spec{seen, earlier},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			instance := &deduper{c: c, keying: keys, within: d.Within.Microseconds(), output: newSelector(c, 1)}
			if instance.duplicates = c.Counter("duplicates"); named {
				instance.nulls = make([]nullRun, len(keys.columns))
			}
			c.Store().Bind(seen.Name, instance.seen.AddEntries(schema, instance.seen.column(d.Within > 0)))
			c.Store().Bind(earlier.Name, instance.earlier.open(&instance.seen.Table, earlier))
			instance.seen.ExpectKeys(0, keys.columns, nil)
			return instance.hooks(in.Timed)
		},
	}
	if in.Endless && (d.Within == 0 || in.Timed && !in.Watermarked) {
		plan.Notes = []string{"its state grows without bound, by each new key; set within, on a stream whose watermark moves"}
	}
	return keys.before(plan)
}

// declare returns state that has the key of a row that has passed, and when it is forgotten.
// It fits a shorter within too, but no longer one, for which keys have been forgotten too soon.
func (d Dedupe) declare(keys keying, schema *tuple.Schema, timed bool) state.Spec {
	spec := state.Spec{Name: "seen", Scope: state.Keyed, Schema: schema, Keys: len(keys.fields), Meaning: keys.meaning + ", for ever"}
	if d.Within == 0 {
		return spec
	}
	prefix := keys.meaning + ", by the wall clock within "
	if timed {
		prefix = keys.meaning + ", in event time within "
	}
	spec.Meaning, spec.Migrate = prefix+d.Within.String(), func(_, saved state.Spec) *state.Migration {
		before, err := time.ParseDuration(strings.TrimPrefix(saved.Meaning, prefix))
		if saved.Meaning == keys.meaning { // checkpoint format 1 does not say
			before, err = d.Within, nil
		}
		if err != nil || before < d.Within || !saved.Schema.Equal(schema) {
			return nil
		}
		return &state.Migration{Convert: func(saved *tuple.Batch) (*tuple.Batch, error) {
			rows := saved.Clone()
			for i := range rows.Len {
				rows.Columns[spec.Keys].Ints[i] -= (before - d.Within).Microseconds()
			}
			return rows, nil
		}}
	}
	return spec
}

// deduper is an instance of dedupe.
type deduper struct {
	c      operator.Context
	keying keying
	within int64
	output selector

	seen    expiring // until the latest pass of each key is forgotten
	earlier earlierPasses

	duplicates *atomic.Int64
	nulls      []nullRun // by key column, if the user has named those
	vectors    []*tuple.Vector
	passing    []int32
}

func (d *deduper) hooks(timed bool) (instance operator.Instance, err error) {
	instance.Batch, instance.Finish = d.process, d.finish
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
	d.vectors, d.passing = d.keying.vectors(b, d.vectors), d.passing[:0]
	ids := d.seen.InsertRows(d.vectors, b.Len)
	if d.within > 0 {
		if err := d.passDistant(ids, b.Times); err != nil {
			return err
		}
	} else {
		for row, id := range ids {
			if !d.seen.known.Of[id] {
				d.seen.known.Of[id], d.passing = true, append(d.passing, int32(row))
			}
		}
	}
	d.duplicates.Add(int64(b.Len - len(d.passing)))
	d.watchNulls()
	return d.output.emit(0, b, d.passing)
}

// passDistant picks the rows that are near no earlier pass of their key. A row's own time
// decides, so the result does not hang on when watermarks come.
func (d *deduper) passDistant(ids []int32, times []int64) error {
	t, watermark := time.Now().UnixMicro(), d.c.Watermark()
	if len(times) == 0 {
		watermark = t
	}
	for row, id := range ids {
		if len(times) > 0 {
			t = times[row]
		}
		until, latest := t+d.within, d.seen.until.Get(id)
		known := latest != tuple.AfterTime
		if known && t < latest && (t > latest-2*d.within || d.earlier.endsBetween(id, t+1, t+2*d.within-1)) {
			continue
		}
		if d.passing = append(d.passing, int32(row)); !known || until > latest {
			d.seen.Touch(id)
			d.seen.until.Set(id, until)
		}
		if earlier := min(until, latest); known && earlier > watermark {
			if err := d.earlier.add(id, earlier); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *deduper) expire(now int64) {
	d.earlier.expiries.Expire(now)
	d.seen.until.Expire(now)
}
