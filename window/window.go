package window

import (
	"context"
	"fmt"
	"time"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// Window is the policy window of one port of one instance. An operator with one input
// returns [Window.Instance]. One with several hands each window its port's callbacks,
// and holds the watermark at the least of their [Window.Pending].
type Window struct {
	plan     PortPlan
	c        operator.Context
	listener Listener
	err      error // the listener's first

	tumbles, keepsRows, expires, holds bool // as the plan says

	directory
	store   store
	held    int // rows, in all partitions
	waiting waitingRoom

	expiries, pending    state.Timers // by id: when its oldest row leaves; its newest time
	now, tick, watermark int64
	alarm                alarm
	fired, ended         bool

	evaluators [2]*expr.Evaluator // of the extent and the trigger
	failed     expr.Failures
	kept, key  *tuple.Batch
	keyColumns []*tuple.Vector
	computed   *tuple.Vector // by Port.Key
	leaving    []int
	evicted    int
}

// Open returns the window of one instance, with what was saved in it. It is called in New.
func (p PortPlan) Open(c operator.Context, listener Listener) (*Window, error) {
	schema := p.input.Schema
	w := &Window{
		plan: p, c: c, listener: listener,
		tumbles: p.tumbles(), keepsRows: p.keepsRows(), holds: p.holdsWatermark(),
		expires:   !p.tumbles() && p.extent.micros > 0,
		directory: directory{oldest: none, latest: none},
		store:     store{rows: tuple.NewBatch(schema)},
		waiting:   waitingRoom{rows: tuple.NewBatch(schema), due: tuple.NewBatch(schema)},
		now:       time.Now().UnixMicro(), tick: tuple.AfterTime, watermark: c.Watermark(),
		kept: tuple.NewBatch(schema), key: tuple.NewBatch(schemaOf(p.keyFields())), computed: tuple.NewVector(tuple.String),
	}
	for i, r := range []rule{p.extent, p.trigger} {
		if r.of != nil {
			w.evaluators[i] = r.of.NewEvaluator()
		}
	}
	if period := p.period(); period > 0 {
		w.tick = NextTick(w.now, period)
	}
	w.restore()
	return w, w.setAlarm()
}

// Instance returns the callbacks of an operator whose only input is the window's. They
// hold its watermark at [Window.Pending], and pass no marks on.
func (w *Window) Instance() operator.Instance {
	hold := func(err error) error {
		w.c.HoldWatermark(w.Pending())
		return err
	}
	w.c.HoldWatermark(w.Pending())
	return operator.Instance{
		Batch:     func(_ context.Context, _ int, b *tuple.Batch) error { return hold(w.Batch(b)) },
		Watermark: func(_ context.Context, watermark int64) error { return hold(w.Watermark(watermark)) },
		Mark:      func(context.Context, int) error { return hold(w.Mark()) },
		Final:     func(context.Context, int) error { return hold(w.Final()) },
	}
}

// Batch takes in rows of the port, and rejects those that are late or have no delta value.
func (w *Window) Batch(b *tuple.Batch) error {
	w.readClock()
	if !w.plan.InEventTime() {
		w.admit(b)
		return w.settle()
	}
	for row, t := range b.Times[:b.Len] {
		if t < w.watermark {
			w.failed.Add(row, fmt.Errorf("its event time %s is behind the watermark %s",
				text.AppendTimestamp(nil, t), text.AppendTimestamp(nil, min(w.watermark, tuple.MaxTimestamp))))
		}
	}
	w.waiting.add(w.sift(b, operator.Late))
	w.release()
	return w.settle()
}

// Watermark lets in the rows that have waited for it. It may return [operator.Later].
func (w *Window) Watermark(watermark int64) error {
	if !w.plan.InEventTime() {
		return nil
	}
	w.readClock()
	w.watermark = max(w.watermark, watermark)
	more := w.release()
	if !more && watermark != tuple.AfterTime {
		w.expire(w.watermark)
	}
	if err := w.settle(); err != nil || !more {
		return err
	}
	return operator.Later{}
}

// Mark takes a window mark.
func (w *Window) Mark() error {
	if w.plan.extent.kind == byMark {
		w.fireAll()
	}
	return w.settle()
}

// Final ends the port's input.
func (w *Window) Final() error {
	w.ended, w.watermark = true, tuple.AfterTime
	w.cancelAlarm()
	for more := true; more && w.err == nil; {
		more = w.release()
		w.call(w.listener.Settle)
	}
	if w.tumbles {
		w.fireAll()
		w.call(w.listener.Settle)
	}
	w.call(w.listener.Final)
	for w.oldest != none {
		w.forget(w.oldest)
	}
	return w.settle()
}

// release admits a batch of waiting rows, and reports whether more are due.
func (w *Window) release() (more bool) {
	if w.waiting.hasDue(w.watermark) {
		w.admit(w.waiting.take(w.watermark, w.c.BatchSize()))
	}
	return w.waiting.hasDue(w.watermark)
}

func (w *Window) admit(b *tuple.Batch) {
	extents, triggers := w.deltaValues(b)
	if w.failed.Len() > 0 {
		if b = w.sift(b, operator.Failed); b.Len == 0 {
			return
		}
		extents, triggers = w.deltaValues(b)
	}
	a := arrival{row: b.Row(0)}
	if w.keepsRows {
		a.row = tuple.Row{Batch: w.store.rows, Index: w.store.rows.Len}
		w.store.rows.AppendRange(b, 0, b.Len)
	}
	measured, limited := w.measured(), w.plan.port.Window.MaxKeys > 0 || w.plan.port.Window.MaxRows > 0
	for i, id := range w.lookUp(w.keyOf(b), b.Len) {
		if len(b.Times) > 0 {
			a.time = b.Times[i]
		}
		switch w.plan.extent.kind {
		case byDelta:
			a.extent = measureAt(extents, i)
		case byClock:
			a.extent = intMeasure(w.now)
		case byEventTime:
			a.extent = intMeasure(a.time)
		}
		if triggers != nil {
			a.trigger = measureAt(triggers, i)
		}
		if measured {
			w.store.measures = append(w.store.measures, a.extent)
		}
		if limited && w.plan.InEventTime() {
			w.expire(a.time) // or what the limits drop would depend on when watermarks come
		}
		w.arrive(id, &a)
		if limited {
			w.enforceLimits(id)
		}
		a.row.Index++
	}
}

// measured reports whether each row is kept with the value that it is evicted by.
func (w *Window) measured() bool { return !w.tumbles && w.plan.extent.kind != byCount }

func (w *Window) arrive(id int32, a *arrival) {
	p, isNew := &w.partitions[id], w.touch(id)
	if p.touched = w.now; isNew {
		p.layout = w.store.newLayout()
	}
	if w.tumbles {
		w.tumble(id, a)
	} else {
		w.slide(id, a, isNew)
	}
	w.endFiring()
}

// deltaValues returns the values of the delta rules, and fails the rows that have none.
func (w *Window) deltaValues(b *tuple.Batch) (extents, triggers *tuple.Vector) {
	var values [2]*tuple.Vector
	for i, r := range [...]*rule{&w.plan.extent, &w.plan.trigger} {
		switch {
		case r.kind != byDelta:
			continue
		case r.of == nil:
			values[i] = b.Columns[r.column]
		default:
			values[i] = w.evaluators[i].Eval(b, &w.failed)
		}
		FailUnmeasurable(values[i], b.Len, &w.failed)
	}
	return values[0], values[1]
}

// sift rejects the failed rows, and returns the others.
func (w *Window) sift(b *tuple.Batch, reason operator.Reason) *tuple.Batch {
	if w.failed.Len() == 0 {
		return b
	}
	for row, cause := range w.failed.All() {
		w.call(func() error { return w.c.RejectRow(b.Row(row), reason, cause) })
	}
	w.kept.Reset()
	w.kept.AppendRows(b, w.failed.Survivors(b.Len, nil))
	w.failed.Reset()
	return w.kept
}

func (w *Window) keyOf(b *tuple.Batch) []*tuple.Vector {
	w.keyColumns = w.keyColumns[:0]
	for _, column := range w.plan.columns {
		w.keyColumns = append(w.keyColumns, b.Columns[column])
	}
	if key := w.plan.port.Key; key != nil {
		w.computed.Reset()
		for row := range b.Len {
			w.computed.AppendString(key(b.Row(row)))
		}
		w.keyColumns = append(w.keyColumns, w.computed)
	}
	return w.keyColumns
}

// settle ends each callback.
func (w *Window) settle() error {
	w.call(w.listener.Settle)
	w.removeForgotten()
	w.collect()
	if w.err != nil {
		return w.err
	}
	return w.setAlarm()
}
