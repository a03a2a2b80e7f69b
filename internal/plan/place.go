package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// layout is how a stream's rows are spread over its partitions, and what is left of
// their order. But for chunked, it is the same at any parallelism.
type layout struct {
	hashedBy []int // nil if rows are not placed by key
	balanced bool
	full     bool
	sorted   operator.Sorting // in each partition, and as a whole if there is one order

	chunked bool // the partitions hold numbered chunks of one order
	apart   bool // each partition holds whole splits, in their order
	keyed   bool // the order holds for each key only
	// ownMarks names the operator whose partitions each put marks of their own into the stream.
	ownMarks string
	disorder string // why there is no arrival order; empty if there is one
}

func (p *Plan) newStage(partitions int, why string) *Stage {
	stage := &Stage{Partitions: partitions, Why: why}
	p.Stages = append(p.Stages, stage)
	return stage
}

// place gives a step its stage, and each edge into it its exchange.
func (p *Plan) place(step *Step) (ok bool) {
	switch {
	case step.Operator.Partition() != Every:
		if !p.placeChild(step) {
			return false
		}
	case step.IsSource():
		step.Stage = p.newStage(p.partitionsOf(step, nil))
		step.Stage.elastic = p.isElastic(step)
		rows := layout{chunked: step.Stage.Partitions > 1, balanced: step.Plan.Source.Parallel && !step.alone}
		if step.KeepsOwnTime() {
			rows.chunked, rows.apart = false, true
		}
		if step.Plan.Source.ManySplits {
			rows.disorder = step.Operator.Name + " reads several splits"
		}
		step.describeOutputs(rows)
	default:
		if p.placeConsumer(step); !p.checkMarks(step) {
			return false
		}
	}
	step.Stage.Steps = append(step.Stage.Steps, step)
	for _, note := range step.Plan.Notes {
		p.note(step.Operator, "%s", note)
	}
	return true
}

func (p *Plan) placeConsumer(step *Step) {
	var sources [][]*OutPort
	for _, in := range step.In {
		sources = append(sources, in.sources())
	}
	partitions, why := p.partitionsOf(step, sources)
	edges, elastic := step.Edges(), p.isElastic(step)
	for _, edge := range edges {
		edge.route(partitions, elastic, len(edges) == 1)
	}
	if edges[0].Exchange == Fused {
		step.Stage = edges[0].From.Step.Stage
	} else {
		step.Stage = p.newStage(partitions, why)
		step.Stage.elastic = elastic
	}
	for _, in := range step.In {
		if disorder := in.layout().disorder; disorder != "" && in.Needs.Order == operator.NeedOrder {
			p.note(step.Operator, "its result can depend on arrival order, and there is none here: %s", disorder)
		}
	}
	rows := step.In[0].layout()
	for _, in := range step.In[1:] {
		if !rows.keyed && in.Edges[0].From.Step != edges[0].From.Step && !step.Plan.Stages && !in.Needs.Model {
			rows.disorder = step.Operator.Name + " has several inputs"
		}
		if in.Needs.Distribution != operator.Full && in.Needs.Distribution != operator.ByHash {
			rows.hashedBy, rows.full = nil, false
		}
	}
	step.describeOutputs(rows)
}

// describeOutputs works out the outputs' layouts from that of the first input, and from
// what the step promises.
func (s *Step) describeOutputs(rows layout) {
	for _, out := range s.Ports() {
		out.layout = rows
		out.layout.hashedBy, out.layout.sorted = CopiesOf(out.Promise, rows.hashedBy...), out.Promise.Sorted
		if out.Promise.KeepsOrder {
			out.layout.sorted = out.sortingOf(rows.sorted)
		}
		if s.needsMarks() {
			out.layout.ownMarks = ""
		}
		if out.Promise.OwnMarks && rows.keyed && !s.isSingle() && s.Operator.Options.Parallelism != 1 {
			out.layout.ownMarks = s.Operator.Name
		}
		if out.Promise.Unordered {
			out.layout.disorder = s.Operator.Name + " gives its rows in no set order"
		}
		if len(out.Promise.Sorted) > 0 && s.isSingle() {
			out.layout.keyed, out.layout.disorder = false, ""
		}
		if out.Sorted = nil; !out.layout.keyed && out.layout.disorder == "" {
			out.Sorted = out.layout.sorted
		}
	}
}

// isSingle reports whether the step runs in one partition at any parallelism.
func (s *Step) isSingle() bool {
	if s.IsSource() {
		return !s.Plan.Source.Parallel || s.alone
	}
	return s.Plan.Parallelism == operator.NoParallelism || s.needs(operator.Single)
}

func (s *Step) needsMarks() bool {
	return slices.ContainsFunc(s.In, func(in *InPort) bool { return in.Needs.Marks })
}

// checkMarks refuses marks whose number would depend on the parallelism.
func (p *Plan) checkMarks(step *Step) (ok bool) {
	for _, in := range step.In {
		from := in.Edges[0].From.layout
		if in.Needs.Marks && from.ownMarks != "" && (step.isSingle() || !from.isHashedBy(in.Needs.Keys)) {
			p.report(step.Operator.Name, "from", fmt.Errorf(
				"it depends on window marks, and each partition of %s sends its own; use the same keys, or set parallelism: 1 on %[1]s", from.ownMarks))
			return false
		}
	}
	return true
}

func (s *Step) needs(distribution operator.Distribution) bool {
	return slices.ContainsFunc(s.In, func(in *InPort) bool { return in.Needs.Distribution == distribution })
}

// followsInputs reports whether the step has as many partitions as what feeds it, unless it is told otherwise.
func (s *Step) followsInputs() bool {
	return s.Plan.Parallelism == operator.AsSource ||
		s.Plan.Parallelism != operator.AsConfigured && s.needs(operator.Any) && !s.needs(operator.ByHash) && !s.needs(operator.Balanced)
}

func (p *Plan) partitionsOf(step *Step, sources [][]*OutPort) (partitions int, why string) {
	name, asked := step.Operator.Name, step.Operator.Options.Parallelism
	switch {
	case step.isSingle() && step.IsSource():
		return 1, "the source is not parallel"
	case step.isSingle():
		return 1, name + " needs every row"
	case asked > 0:
		return asked, "as set for " + name
	case step.IsSource():
		return p.settings.Parallelism, "the source shares out its work"
	case step.followsInputs():
	case step.needs(operator.ByHash):
		return p.settings.Parallelism, name + " works by key"
	default:
		return p.settings.Parallelism, name + " runs in every partition"
	}
	for port, ports := range sources {
		for _, from := range ports {
			if step.In[port].Needs.Distribution != operator.Full || len(sources) == 1 {
				partitions = max(partitions, from.Step.Partitions())
			}
		}
	}
	return max(partitions, 1), "as many as its inputs have"
}

// route chooses the cheapest exchange that meets the consumer's needs.
func (e *Edge) route(partitions int, elastic, alone bool) {
	needs, rows, producers := e.To.Needs, e.From.layout, e.From.Step.Partitions()
	alike, several := e.From.Step.Stage.elastic == elastic, partitions > 1 || elastic
	same := producers == partitions && (alike || !rows.chunked)
	switch {
	case partitions == 1 && producers > 1:
		e.Exchange, e.Why = Gather, "one partition needs every row"
	case several && needs.Distribution == operator.Full && (!same || !rows.full):
		e.Exchange, e.Why = Broadcast, "every partition needs every row"
	case several && needs.Distribution == operator.ByHash && (!same || !rows.isHashedBy(needs.Keys)):
		e.Exchange, e.Why = Shuffle, "equal keys must meet: "+columnNames(e.To.Schema, needs.Keys)
	case several && needs.Distribution == operator.Balanced && (!same || !rows.balanced):
		e.Exchange, e.Why = Balance, "each partition is to get an equal share"
	case !same && !rows.keyed && !rows.apart:
		e.Exchange, e.Why = Balance, "the number of partitions changes"
	case alone && same && alike:
		e.Exchange = Fused
	case alone && same:
		e.Exchange, e.Why = Forward, "only one of the two follows the run's parallelism"
	case same:
		e.Exchange, e.Why = Forward, "several streams meet, and rows stay in their partition"
	default:
		e.Exchange, e.Why = Forward, "the number of partitions changes, and each key's or split's rows stay together"
	}
	switch ordered := needs.Order != operator.AnyOrder || len(needs.Sorted) > 0; e.Exchange {
	case Gather, Shuffle, Broadcast:
		e.Merge = rows.chunked && ordered
	case Balance:
		e.Merge = e.bringsAllRows() && ordered && (rows.chunked || producers == 1)
	}
}

// bringsAllRows reports whether the edge feeds the first input, and its step gets
// nothing else but models, which come before any row.
func (e *Edge) bringsAllRows() bool {
	return e.To.Index == 0 && !slices.ContainsFunc(e.To.Step.Edges(), func(other *Edge) bool {
		return other != e && !other.To.Needs.Model
	})
}

func (l layout) isHashedBy(keys []int) bool {
	return l.hashedBy != nil && slices.Equal(l.hashedBy, keys)
}

func (in *InPort) sources() []*OutPort {
	ports := make([]*OutPort, len(in.Edges))
	for i, edge := range in.Edges {
		ports[i] = edge.From
	}
	return ports
}

// arriving describes the rows of some ports once a distribution has been provided.
func arriving(sources []*OutPort, needs operator.Input) layout {
	rows := sources[0].layout
	for _, other := range sources[1:] {
		if !other.layout.isHashedBy(rows.hashedBy) || other.Step.Partitions() != sources[0].Step.Partitions() {
			rows.hashedBy = nil
		}
		rows.full, rows.sorted, rows.disorder = rows.full && other.layout.full, nil, "several streams meet"
	}
	stays := needs.Distribution == operator.Any || needs.Distribution == operator.ByHash && rows.isHashedBy(needs.Keys) ||
		needs.Distribution == operator.Balanced && rows.balanced || needs.Distribution == operator.Full && rows.full
	if stays {
		return rows
	}
	if rows.keyed {
		rows.disorder = cmp.Or(rows.disorder, "rows that were keyed before are regrouped")
	}
	if rows.disorder != "" || needs.Order == operator.AnyOrder && len(needs.Sorted) == 0 {
		rows.sorted = nil
	}
	rows.apart = false
	rows.hashedBy, rows.balanced, rows.full = nil, needs.Distribution == operator.Balanced, needs.Distribution == operator.Full
	if needs.Distribution == operator.ByHash {
		rows.hashedBy, rows.keyed = needs.Keys, true
	}
	return rows
}

// layout describes the rows as the port's step sees them.
func (in *InPort) layout() layout {
	needs := in.Needs
	if in.Step.isSingle() {
		needs.Distribution = operator.Single
	}
	rows, first := arriving(in.sources(), needs), in.Edges[0]
	rows.chunked = rows.chunked && first.Exchange == Fused || first.Deals()
	moved := slices.ContainsFunc(in.Edges, func(edge *Edge) bool { return edge.From.Step.Partitions() != in.Step.Partitions() })
	if moved && needs.Distribution == operator.Any {
		rows.hashedBy, rows.full = nil, false
	}
	return rows
}

// CopiesOf returns where columns of the first input reappear in an output, or nil if any does not.
func CopiesOf(output operator.Output, columns ...int) (copies []int) {
	for _, column := range columns {
		at := slices.IndexFunc(output.Origins, func(origin operator.Origin) bool {
			return origin.Copied && origin.Port == 0 && slices.Equal(origin.Columns, []int{column})
		})
		if at < 0 {
			return nil
		}
		copies = append(copies, at)
	}
	return copies
}

// sortingOf returns as much of the first input's sorting as the output's columns can spell.
func (o *OutPort) sortingOf(input operator.Sorting) (sorting operator.Sorting) {
	for _, key := range input {
		if key.Column != operator.EventTime {
			copies := CopiesOf(o.Promise, key.Column)
			if copies == nil {
				break
			}
			key.Column = copies[0]
		} else if !o.Timed || o.Promise.Time != operator.TimedAsInput {
			break
		}
		sorting = append(sorting, key)
	}
	return sorting
}

// findSequences marks the edges that lead to a merge while the chunks' numbers hold.
func (p *Plan) findSequences() {
	for _, step := range slices.Backward(p.Steps()) {
		mergedLater := slices.ContainsFunc(step.Ports(), (*OutPort).Sequenced)
		for _, edge := range step.Edges() {
			edge.Sequenced = edge.From.layout.chunked && (edge.Merge || mergedLater && (edge.Exchange == Fused || edge.Local))
		}
	}
}

func columnNames(schema *tuple.Schema, columns []int) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = tuple.QuoteName(schema.Field(column).Name)
	}
	return strings.Join(names, ", ")
}
