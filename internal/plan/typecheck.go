package plan

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/tuple"
)

// typecheck gives the operator its steps and connects them to their inputs. It
// leaves it without steps if it has a problem, or if something that feeds it has.
func (o *Operator) typecheck(settings Settings) []*Problem {
	sources, ok := o.sourcePorts()
	if o.Operator == nil || !ok {
		return nil
	}
	tc := &operator.Typecheck{Environment: settings.Environment, Name: o.Name, Remembered: settings.Remembered[o.Name]}
	for _, ports := range sources {
		stream, err := merged(ports)
		tc.Report("from", err)
		tc.Inputs = append(tc.Inputs, stream)
	}
	if !tc.Failed() {
		o.Steps = o.planSteps(tc, o.Operator)
	}
	for port, ports := range sources {
		if o.Steps != nil && len(ports) > 1 && o.Steps[0].In[port].Needs.Marks {
			tc.Report("from", errors.New("this input depends on window marks, which have no one place among several streams; connect one"))
		}
	}
	if tc.Failed() {
		o.Steps = nil
		return o.problemsOf(tc)
	}
	for port, ports := range sources {
		for _, from := range ports {
			join(from, o.Steps[0].In[port])
		}
	}
	return nil
}

func (o *Operator) sourcePorts() (sources [][]*OutPort, ok bool) {
	sources = make([][]*OutPort, len(o.feeds))
	for port, feeds := range o.feeds {
		for _, feed := range feeds {
			if feed.from == nil || feed.from.Steps == nil {
				return nil, false
			}
			ports, _ := feed.from.Ports(feed.port) // connect checked the name
			sources[port] = append(sources[port], ports...)
		}
	}
	return sources, true
}

func (o *Operator) problemsOf(tc *operator.Typecheck) (problems []*Problem) {
	for _, mistake := range tc.Mistakes() {
		problems = append(problems, &Problem{Operator: o.Name, Setting: mistake.Setting, Err: mistake.Err})
	}
	return problems
}

func join(from *OutPort, to *InPort) {
	edge := &Edge{From: from, To: to}
	from.Edges, to.Edges = append(from.Edges, edge), append(to.Edges, edge)
}

// merged describes the fan-in of some outputs.
func merged(ports []*OutPort) (operator.Stream, error) {
	first := ports[0]
	var streams []operator.Stream
	for _, port := range ports {
		if !port.Schema.Equal(first.Schema) {
			return operator.Stream{}, fmt.Errorf("streams into one input need one schema, but %s has {%s} and %s has {%s}",
				first.Step.Operator.Name, first.Schema, port.Step.Operator.Name, port.Schema)
		}
		streams = append(streams, port.Stream)
	}
	stream := combined(streams)
	stream.Schema = first.Schema
	stream.Watermarked = stream.Watermarked && stream.Timed
	return stream, nil
}

// combined describes the time of a stream that is made from others.
func combined(streams []operator.Stream) operator.Stream {
	all := operator.Stream{Timed: len(streams) > 0}
	stalls := false
	for _, stream := range streams {
		all.Timed = all.Timed && stream.Timed
		all.Endless = all.Endless || stream.Endless
		all.Watermarked = all.Watermarked || stream.Watermarked
		stalls = stalls || stream.Timed && stream.Endless && !stream.Watermarked
	}
	all.Watermarked = all.Watermarked && !stalls
	return all
}

// planSteps runs a typecheck and makes a step of each phase. It reports to tc.
func (o *Operator) planSteps(tc *operator.Typecheck, config operator.Operator) []*Step {
	first, err := runTypecheck(tc, config)
	if tc.Report("", err); tc.Failed() {
		return nil
	}
	var steps []*Step
	inputs := tc.Inputs
	for phase := &first; phase != nil; phase = phase.Then {
		if tc.Report("", o.validate(phase, inputs)) {
			return nil
		}
		step := o.newStep(len(steps), *phase, inputs)
		inputs = nil
		for _, out := range step.Out {
			inputs = append(inputs, out.Stream)
		}
		if len(steps) > 0 {
			for port, out := range steps[len(steps)-1].Out {
				join(out, step.In[port])
			}
		}
		steps = append(steps, step)
	}
	for _, in := range steps[0].In {
		in.Needs.Reads = slices.Concat(in.Needs.Reads, tc.Reads(in.Index))
	}
	if out := steps[0].Out; o.IsSource() && out[0].Timed && out[0].Endless && !out[0].Watermarked {
		tc.Report("event_time", errors.New("an endless source with event_time must set max_delay, or its windows would never close"))
	}
	return steps
}

func runTypecheck(tc *operator.Typecheck, config operator.Operator) (plan operator.Plan, err error) {
	defer func() {
		if recovered := recover(); recovered != nil && !tc.Failed() {
			err = fmt.Errorf("its typecheck panicked: %v", recovered)
		}
	}()
	return config.Typecheck(tc)
}

// validate catches the mistakes of an operator's author.
func (o *Operator) validate(phase *operator.Plan, inputs []operator.Stream) error {
	switch {
	case phase.New == nil:
		return errors.New("its typecheck set no factory (Plan.New)")
	case len(phase.Inputs) > len(inputs):
		return &operator.PortCountError{Want: len(phase.Inputs), Got: len(inputs)}
	case phase.Then == nil && len(phase.Outputs) != len(o.Definition.Outputs):
		return fmt.Errorf("its typecheck set %d output schemas for %d ports", len(phase.Outputs), len(o.Definition.Outputs))
	case len(phase.Outputs) == 0 && (phase.Then != nil || len(inputs) == 0):
		return errors.New("a source, or a phase that another follows, needs an output")
	}
	inRange := func(port int, columns []int) bool {
		return port >= 0 && port < len(inputs) &&
			!slices.ContainsFunc(columns, func(c int) bool { return c < 0 || c >= inputs[port].Schema.Len() })
	}
	for port, in := range phase.Inputs {
		if !inRange(port, in.Keys) || !inRange(port, in.Reads) {
			return fmt.Errorf("its typecheck names a column that input %d does not have", port)
		}
	}
	for port, out := range phase.Outputs {
		if out.Schema == nil {
			return fmt.Errorf("its typecheck set no schema for output %d", port)
		}
		broken := func(origin operator.Origin) bool {
			return len(origin.Columns) > 0 && !inRange(origin.Port, origin.Columns)
		}
		if out.Origins != nil && len(out.Origins) != out.Schema.Len() || slices.ContainsFunc(out.Origins, broken) {
			return fmt.Errorf("the origins of output %d do not fit its columns and the inputs'", port)
		}
	}
	return validateState(phase, inputs)
}

func validateState(phase *operator.Plan, inputs []operator.Stream) error {
	for _, spec := range phase.State {
		if spec.Schema == nil {
			return fmt.Errorf("state %q has no schema", spec.Name)
		}
		misplaced := phase.Source.Parallel
		for port, in := range phase.Inputs {
			sameType := func(column int, key tuple.Field) bool { return inputs[port].Schema.Field(column).Type.Equal(key.Type) }
			misplaced = misplaced || in.Distribution == operator.Any ||
				in.Distribution == operator.ByHash && !slices.EqualFunc(in.Keys, spec.Schema.Fields()[:spec.Keys], sameType)
		}
		if spec.Scope == state.Keyed && misplaced {
			return fmt.Errorf("state %q is keyed, so the inputs must be hashed by its key", spec.Name)
		}
	}
	return nil
}

func (o *Operator) newStep(index int, phase operator.Plan, inputs []operator.Stream) *Step {
	step := &Step{Operator: o, Phase: index, Plan: phase}
	for port, stream := range inputs {
		in := &InPort{Step: step, Index: port, Stream: stream}
		if port < len(phase.Inputs) {
			in.Needs = phase.Inputs[port]
		}
		step.In = append(step.In, in)
	}
	base := combined(inputs)
	if step.IsSource() {
		base = operator.Stream{Endless: phase.Source.Endless, Watermarked: phase.Source.MaxDelay != nil}
	}
	for port, output := range phase.Outputs {
		out := &OutPort{Step: step, Name: strconv.Itoa(port), Stream: base, Origins: output.Origins}
		if phase.Then == nil {
			out.Name = o.Definition.Outputs[port]
		}
		out.Schema = output.Schema
		out.Timed = output.Time == operator.Timed || output.Time == operator.TimedAsInput && base.Timed
		out.Watermarked = out.Watermarked && out.Timed
		step.Out = append(step.Out, out)
	}
	rejects := operator.Stream{Schema: operator.RejectSchema, Endless: base.Endless}
	step.Errors = &OutPort{Step: step, Name: operator.ErrorsPort, Stream: rejects}
	if step.IsSource() {
		// Late rows keep their times, but no watermark holds for them.
		step.Late = &OutPort{Step: step, Name: operator.LatePort, Stream: step.Out[0].Stream}
		step.Late.Watermarked = false
	}
	return step
}
