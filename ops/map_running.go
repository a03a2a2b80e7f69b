package ops

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// runningPlan is the keyed step of a map that looks at earlier rows. It passes its
// input on with a column for each call, and a plain map does the rest.
type runningPlan struct {
	keying      keying
	calls       []expr.RunningCall
	forgetAfter int64
	saved       *tuple.Schema // the keys, when they are forgotten, then the state of each call
}

func planRunning(in operator.Stream, keys keying, calls []expr.RunningCall, forgetAfter time.Duration, rest operator.Plan) (operator.Plan, error) {
	output, fields := operator.InOrder(in), slices.Clone(in.Schema.Fields())
	saved := append(slices.Clone(keys.fields), tuple.Field{Name: "forgotten_at", Type: tuple.Int})
	var reads []int
	for _, call := range calls {
		fields, output.Origins = append(fields, call.Field), append(output.Origins, operator.Origin{})
		saved = append(saved, tuple.Field{Name: call.Field.Name, Type: call.Saved})
		for _, arg := range call.Args {
			reads = append(reads, slices.DeleteFunc(arg.Reads(), func(column int) bool { return column >= in.Schema.Len() })...)
		}
	}
	p := runningPlan{keying: keys, calls: calls, forgetAfter: forgetAfter.Microseconds()}
	var err error
	if output.Schema, err = tuple.NewSchema(fields...); err != nil {
		return operator.Plan{}, err
	}
	if p.saved, err = tuple.NewSchema(saved...); err != nil {
		return operator.Plan{}, err
	}
	spec := state.Spec{Name: "earlier", Schema: p.saved, Keys: len(keys.fields), Meaning: keys.meaning}
	if spec.Keys > 0 {
		spec.Scope = state.Keyed
	}
	if forgetAfter > 0 {
		spec.Meaning += ", forgotten after " + forgetAfter.String()
	}
	needs := keys.needs(reads...)
	needs.RejectsLate = forgetAfter > 0 // or a key might have been forgotten too soon for a row
	plan := operator.Plan{
		Inputs: []operator.Input{needs}, Outputs: []operator.Output{output}, State: []state.Spec{spec}, Then: &rest,
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			return p.newInstance(c, spec.Name), nil
		},
	}
	if in.Endless && spec.Keys > 0 && (forgetAfter == 0 || !in.Watermarked) {
		plan.Notes = []string{"its state grows without bound, by each new key; set forget_after, on a stream whose watermark moves"}
	}
	if in.OutOfOrder {
		plan.Notes = append(plan.Notes, calls[0].Field.Name+" follows arrival order, and max_delay lets rows arrive out of event-time order; "+
			"to follow event time, put a sort before this map")
	}
	return keys.before(plan)
}

type runningMapper struct {
	runningPlan
	c      operator.Context
	output selector

	keys    expiring
	runners []expr.Runner // by call

	evaluators [][]*expr.Evaluator // by call and argument
	matters    []bool              // by output column: whether anything downstream depends on it
	wide       *tuple.Batch        // the input's vectors, not copied, and then the calls' results

	arrivals           expr.Arrivals
	vectors            []*tuple.Vector
	rows               []int32
	failed, callFailed expr.Failures
}

func (p runningPlan) newInstance(c operator.Context, stateName string) operator.Instance {
	_, outputs := c.Ports()
	m := &runningMapper{
		runningPlan: p, c: c, output: newSelector(c, 1),
		evaluators: make([][]*expr.Evaluator, len(p.calls)), matters: slices.Clone(c.Used(0)), wide: tuple.NewBatch(outputs[0]),
	}
	for i, call := range slices.Backward(p.calls) {
		for _, arg := range call.Args {
			m.evaluators[i] = append(m.evaluators[i], arg.NewEvaluator())
			for _, column := range arg.Reads() {
				m.matters[column] = m.matters[column] || m.matters[p.keying.input.Len()+i]
			}
		}
	}
	columns := []statestore.Column{m.keys.column(p.forgetAfter > 0)}
	for i, call := range p.calls {
		m.runners = append(m.runners, call.New())
		columns = append(columns, m.runners[i])
	}
	c.Store().Bind(stateName, m.keys.AddEntries(p.saved, columns...))
	m.keys.ExpectKeys(0, p.keying.columns, nil)
	instance := operator.Instance{Batch: m.process}
	if p.forgetAfter > 0 {
		instance.Watermark = func(_ context.Context, watermark int64) error { m.keys.until.Expire(watermark); return nil }
	}
	return instance
}

func (m *runningMapper) process(_ context.Context, _ int, b *tuple.Batch) error {
	m.identify(b)
	copy(m.wide.Columns, b.Columns[:m.keying.input.Len()])
	m.wide.Times, m.wide.Records, m.wide.Len = b.Times, b.Records, b.Len
	m.failed.Reset()
	for i := range m.calls {
		m.run(i)
	}
	for row, cause := range m.failed.All() {
		if err := m.c.RejectRow(b.Row(row), operator.Failed, cause); err != nil {
			return err
		}
	}
	m.rows = m.failed.Survivors(b.Len, m.rows)
	return m.output.emit(0, m.wide, m.rows)
}

// identify sets the arrivals.
func (m *runningMapper) identify(b *tuple.Batch) {
	m.vectors = m.keying.vectors(b, m.vectors)
	m.arrivals = expr.Arrivals{IDs: m.keys.PinRows(m.vectors, b.Len), First: m.arrivals.First[:0]}
	for row := 0; row < b.Len && m.forgetAfter > 0; row++ {
		// The row's own time decides, so the result does not hang on when watermarks come.
		id, t := m.arrivals.IDs[row], b.Times[row]
		until := m.keys.until.Get(id)
		if t >= until {
			m.arrivals.First.Add(row)
		}
		if until == tuple.AfterTime || t+m.forgetAfter > until {
			m.keys.until.Set(id, t+m.forgetAfter)
		}
	}
}

// run computes a call even if nothing reads it, so that its state suits a later run that does.
func (m *runningMapper) run(call int) {
	m.callFailed.Reset()
	m.vectors = m.vectors[:0]
	for _, evaluator := range m.evaluators[call] {
		m.vectors = append(m.vectors, evaluator.Eval(m.wide, &m.callFailed))
	}
	column := m.keying.input.Len() + call
	m.wide.Columns[column].Reset()
	m.runners[call].Next(m.arrivals, m.vectors, m.wide.Columns[column], &m.callFailed)
	if m.matters[column] {
		for row, cause := range m.callFailed.All() {
			m.failed.Add(row, fmt.Errorf("%s: %w", m.calls[call].Field.Name, cause))
		}
	}
}
