package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// deferred is a composite whose children are made at run time. Until then the plan has
// only its doors: an entry for each input and an exit for each output, which pass rows on.
// Each exit also has a pulse from the first entry, an edge with no rows that carries
// barriers and the ends of chunks, whatever its partition's children are.
type deferred struct {
	op             *Operator
	compose        func(g *operator.Graph, index, count int) error
	count          int
	single         bool // it has one partition at any parallelism
	entries, exits []*Step
	composed       bool
}

var pulseSchema = tuple.MustSchema("")

// door is the operator of an entry or an exit.
type door struct {
	inputs int
	plan   operator.Plan
}

func (d door) Define() operator.Definition {
	return operator.Definition{Type: "door", Inputs: []string{"in", "pulse"}[:d.inputs], Outputs: []string{"out", "pulse"}[:len(d.plan.Outputs)]}
}

func (d door) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	d.plan.New = func(_ context.Context, c operator.Context) (operator.Instance, error) {
		return operator.Instance{Batch: func(_ context.Context, _ int, b *tuple.Batch) error { return c.Emit(0, b) }}, nil
	}
	return d.plan, nil
}

// addDeferred plans the doors of a deferred composite. Its step describes it as a whole.
func (p *Plan) addDeferred(op *Operator, whole *Step, sources [][]*OutPort) (ok bool) {
	if outer := op.scope.deferred; outer != nil { // it is composed with the one around it
		graph, err := composeSafely(whole.Plan.Deferred.Compose, op.scope.partition, outer.count)
		if err != nil {
			p.report(op.Name, "", err)
		}
		return err == nil && p.expand(op, &operator.Plan{Composite: &graph}, sources)
	}
	d := &deferred{op: op, compose: whole.Plan.Deferred.Compose, single: whole.isSingle()}
	op.deferred = d
	var why string
	d.count, why = p.partitionsOf(whole, sources)
	first := len(p.Operators)
	if !p.addEntries(d, whole, sources) {
		return false
	}
	if entry := d.entries[0]; entry.Stage.Steps[0] == entry {
		entry.Stage.Why = why
	}
	stateful, outputs := true, whole.Out
	if whole.Plan.Deferred.Derive {
		if outputs, stateful, ok = p.derive(d); !ok {
			return false
		}
	} else {
		whole.describeOutputs(d.entries[0].Out[0].layout)
	}
	op.exports = map[string][]*OutPort{}
	for port, name := range op.Definition.Outputs {
		op.exports[name] = p.addExit(d, name, outputs[port]).Out
	}
	op.exports[operator.ErrorsPort] = openErrors(p.Operators[first:])
	if stateful && !d.single {
		p.note(op, "it is composed for each partition, so its children's state cannot be rescaled")
	}
	p.composites, p.deferred = append(p.composites, op), append(p.deferred, d)
	return true
}

func (p *Plan) addEntries(d *deferred, whole *Step, sources [][]*OutPort) (ok bool) {
	pulse := operator.Output{Schema: pulseSchema, Time: operator.Untimed}
	add := func(name string, entry door, from ...[]*OutPort) bool {
		added := &Operator{Node: operator.Node{Operator: entry}, Hidden: true, deferred: d}
		if !d.single {
			added.Options.Parallelism = d.count
		}
		if p.helper(d.op, added, name, from...) == nil {
			return false
		}
		d.entries = append(d.entries, added.Steps[0])
		return true
	}
	if whole.IsSource() {
		source := whole.Plan.Source
		source.Parallel, source.Independent = !d.single, true
		return add("start", door{0, operator.Plan{Source: source, Outputs: []operator.Output{pulse, pulse}}})
	}
	for _, in := range whole.In {
		needs := in.Needs
		if needs.Prune = false; d.single {
			needs.Distribution = operator.Single
		}
		entry := door{1, operator.Plan{Inputs: []operator.Input{needs}, Outputs: []operator.Output{operator.InOrder(in.Stream), pulse}}}
		if !add(d.op.inputLabel(in.Index), entry, sources[in.Index]) {
			return false
		}
	}
	if len(whole.In) != 1 {
		d.entries[0].Out[1].layout.chunked = false // only one order can be kept
	}
	return true
}

func (p *Plan) addExit(d *deferred, name string, like *OutPort) *Step {
	exit := &Operator{Node: operator.Node{Name: d.op.Name + "/(to " + name + ")"}, scope: d.op.scope, Hidden: true, deferred: d, checked: true}
	passing := operator.Input{Distribution: operator.Any, Prune: true}
	exit.Operator = door{2, operator.Plan{Inputs: []operator.Input{passing, passing}, Outputs: []operator.Output{operator.PassThrough(like.Stream)}}}
	exit.Definition = exit.Operator.Define()
	planned, _ := exit.Operator.Typecheck(nil)
	pulse := d.entries[0].Out[1]
	step := exit.newStep(0, planned, []operator.Stream{like.Stream, pulse.Stream})
	step.Out[0].Stream, step.Out[0].layout, step.Errors.Endless = like.Stream, like.layout, like.Endless
	step.Out[0].layout.chunked = pulse.layout.chunked && !d.op.IsSource()
	edge := join(pulse, step.In[1])
	edge.Exchange, edge.Local, edge.Why = Forward, true, "its children lie between, composed at run time"
	step.Stage = p.newStage(d.count, "as many as "+d.op.Name+" has")
	step.Stage.Steps, exit.Steps = []*Step{step}, []*Step{step}
	p.Operators, d.exits = append(p.Operators, exit), append(d.exits, step)
	return step
}

// derive composes the first partition in a plan that is thrown away, to see what comes out.
func (p *Plan) derive(d *deferred) (outputs []*OutPort, stateful, ok bool) {
	scratch, inputs := &Plan{settings: p.settings}, d.inputs()
	for port, entry := range inputs {
		copied, step := *entry[0], *entry[0].Step
		copied.Step, step.Stage = &step, &Stage{Partitions: d.count}
		inputs[port] = []*OutPort{&copied}
	}
	exports, ok := scratch.composePartition(d, 0, inputs)
	if p.problems = append(p.problems, scratch.problems...); !ok {
		return nil, false, false
	}
	for _, name := range d.op.Definition.Outputs {
		stream, _ := merged(exports[name]) // export has checked it
		outputs = append(outputs, &OutPort{Stream: stream, layout: arriving(exports[name], operator.Input{Distribution: operator.Any})})
	}
	return outputs, slices.ContainsFunc(scratch.Operators, (*Operator).HasState), true
}

// HasState reports whether a checkpoint may hold anything of the operator's.
func (o *Operator) HasState() bool {
	return !o.Hidden && (o.IsSource() || slices.ContainsFunc(o.Steps, func(step *Step) bool { return len(step.Plan.State) > 0 }))
}

func (d *deferred) inputs() (inputs [][]*OutPort) {
	for _, entry := range d.entries {
		if !entry.IsSource() {
			inputs = append(inputs, entry.Out[:1])
		}
	}
	return inputs
}

func (p *Plan) composePartition(d *deferred, index int, inputs [][]*OutPort) (exports map[string][]*OutPort, ok bool) {
	graph, err := composeSafely(d.compose, index, d.count)
	if err != nil {
		p.report(d.op.Name, "", fmt.Errorf("composing partition %d: %w", index, err))
		return nil, false
	}
	inner := d.op.inside(inputs)
	inner.deferred, inner.partition = d, index
	return p.addGraph(graph, inner)
}

func composeSafely(compose func(*operator.Graph, int, int) error, index, count int) (graph operator.Graph, err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = fmt.Errorf("it panicked with %v", recovered)
		}
	}()
	err = compose(&graph, index, count)
	return graph, err
}

// Compose makes the children of the deferred composites, the first time that it is
// called. The plan is ready to run if it returns no problem.
func (p *Plan) Compose() []*Problem {
	p.composing.Do(func() {
		for _, d := range p.deferred {
			p.composeAll(d)
		}
		if len(p.deferred) > 0 && p.problems == nil {
			p.finish()
		}
	})
	return p.problems
}

// AwaitsComposing reports whether the key may be that of a child which is yet to be made.
func (p *Plan) AwaitsComposing(key string) bool {
	return slices.ContainsFunc(p.deferred, func(d *deferred) bool { return !d.composed && strings.HasPrefix(key, d.op.Name+"/") })
}

func (p *Plan) composeAll(d *deferred) {
	lastEntry := d.entries[len(d.entries)-1]
	at := slices.Index(p.Operators, lastEntry.Operator) + 1
	later := slices.Clone(p.Operators[at:])
	p.Operators, d.composed = p.Operators[:at], true
	for index := 0; index < d.count && p.problems == nil; index++ {
		first := len(p.Operators)
		if exports, ok := p.composePartition(d, index, d.inputs()); ok {
			p.connectExits(d, index, exports)
		}
		for _, port := range openErrors(p.Operators[first:]) {
			port.layout = layout{}
			for _, like := range lastEntry.Errors.Edges {
				join(port, like.To).route(like.To.Step.Partitions(), like.To.Step.Stage.elastic, false)
			}
		}
	}
	p.Operators = append(p.Operators, later...)
	for _, entry := range d.entries {
		for _, in := range entry.In {
			in.Needs.Prune = true // now it is known what the children read
		}
	}
}

func (p *Plan) connectExits(d *deferred, index int, exports map[string][]*OutPort) {
	for port, name := range d.op.Definition.Outputs {
		exit := d.exits[port]
		if err := keepsPromise(exports[name], exit); err != nil {
			p.report(d.op.Name, "", fmt.Errorf("partition %d differs from what was declared for output %q: %w", index, name, err))
		}
		for _, from := range exports[name] {
			edge := join(from, exit.In[0])
			edge.Exchange, edge.Local, edge.Only, edge.Why = Forward, true, new(index), "it leaves "+d.op.Name
		}
	}
}

func keepsPromise(ports []*OutPort, exit *Step) error {
	declared := exit.Out[0]
	got, _ := merged(ports) // export has checked it
	rows := arriving(ports, operator.Input{Distribution: operator.Any})
	switch {
	case !got.Schema.Equal(declared.Schema):
		return fmt.Errorf("it has {%s}, and not {%s}", got.Schema, declared.Schema)
	case declared.Timed && !got.Timed:
		return errors.New("its rows have no event time")
	case got.Endless && !declared.Endless:
		return errors.New("it is endless")
	case declared.Watermarked && got.Endless && !got.Watermarked:
		return errors.New("it has no watermarks")
	case declared.layout.hashedBy != nil && !slices.Equal(rows.hashedBy, declared.layout.hashedBy):
		return fmt.Errorf("its rows are not hashed by %s", columnNames(got.Schema, declared.layout.hashedBy))
	case !rows.sorted.Meets(declared.layout.sorted):
		return fmt.Errorf("its rows are not in order of %s", declared.layout.sorted.Describe(got.Schema))
	case exit.In[0].UsesMarks && len(ports) > 1:
		return errors.New("window marks are needed from it, so only one stream can feed it")
	default:
		return nil
	}
}

// placeChild places a step inside a deferred composite, where rows stay in their
// partition and needs are only checked.
func (p *Plan) placeChild(step *Step) (ok bool) {
	op, edges := step.Operator, step.Edges()
	for _, edge := range edges {
		if edge.Local, edge.Only = true, new(op.Partition()); len(edges) > 1 {
			edge.Exchange, edge.Why = Forward, "several streams meet"
		}
	}
	if len(edges) == 1 {
		step.Stage = edges[0].From.Step.Stage
	} else {
		step.Stage = p.newStage(1, fmt.Sprintf("it is in partition %d of %s", op.Partition(), op.scope.deferred.op.Name))
	}
	var rows layout
	for _, in := range slices.Backward(step.In) {
		chunked := rows.chunked || slices.ContainsFunc(in.Edges, func(edge *Edge) bool { return edge.From.layout.chunked })
		rows = arriving(in.sources(), operator.Input{Distribution: operator.Any})
		rows.chunked = chunked && len(op.scope.deferred.inputs()) == 1
		if err := in.assertNeeds(rows); err != nil {
			p.report(op.Name, "", err)
			return false
		}
	}
	step.describeOutputs(rows)
	return true
}

func (in *InPort) assertNeeds(rows layout) error {
	op, needs := in.Step.Operator, in.Needs
	got := "rows spread in any way"
	if rows.hashedBy != nil {
		got = "rows hashed by " + columnNames(in.Schema, rows.hashedBy)
	}
	var need string
	switch {
	case !rows.sorted.Meets(needs.Sorted):
		need, got = "rows in order of "+needs.Sorted.Describe(in.Schema), "rows in no such order"
	case op.scope.deferred.single:
	case needs.Distribution == operator.Single && !op.IsSink():
		need = "every row in a single partition"
	case needs.Distribution == operator.ByHash && !slices.Equal(rows.hashedBy, needs.Keys):
		need = "rows hashed by " + columnNames(in.Schema, needs.Keys)
	case needs.Distribution == operator.Full && !rows.full:
		need = "every row in every partition"
	case needs.Distribution == operator.Balanced && !rows.balanced:
		need = "balanced rows"
	}
	if need == "" {
		return nil
	}
	return fmt.Errorf("it needs %s, but gets %s from the deferred composite %s, inside which rows do not move",
		need, got, op.scope.deferred.op.Name)
}
