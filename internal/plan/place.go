package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// layout is how a stream's rows are spread over its partitions, and what is left
// of their order.
type layout struct {
	hashedBy []int  // nil if rows are not placed by key
	chunked  bool   // the partitions hold numbered chunks of one order
	keyed    bool   // the order holds for each key only
	disorder string // why there is no arrival order; empty if there is one
}

// place gives each step its stage and each edge its exchange.
func (p *Plan) place() {
	steps := p.Steps()
	for _, step := range steps {
		if step.IsSource() {
			p.placeSource(step)
		} else {
			p.placeConsumer(step)
		}
		step.Stage.Steps = append(step.Stage.Steps, step)
		for _, note := range step.Plan.Notes {
			p.Notes = append(p.Notes, step.Operator.Name+": "+note)
		}
	}
	for _, step := range slices.Backward(steps) {
		mergedLater := slices.ContainsFunc(step.Ports(), (*OutPort).Sequenced)
		for _, edge := range step.Edges() {
			edge.Sequenced = edge.Merge || edge.Exchange == Fused && mergedLater
		}
	}
}

// Sequenced reports whether the port must announce the end of each chunk.
func (o *OutPort) Sequenced() bool {
	return slices.ContainsFunc(o.Edges, func(edge *Edge) bool { return edge.Sequenced })
}

func (p *Plan) newStage(partitions int, why string) *Stage {
	stage := &Stage{Partitions: partitions, Why: why}
	p.Stages = append(p.Stages, stage)
	return stage
}

func (p *Plan) placeSource(step *Step) {
	if step.Plan.Source.Parallel {
		step.Stage = p.newStage(p.settings.Parallelism, "the source shares out its work")
	} else {
		step.Stage = p.newStage(1, "the source is not parallel")
	}
	rows := layout{chunked: step.Stage.Partitions > 1}
	if step.Plan.Source.ManySplits {
		rows.disorder = step.Operator.Name + " reads several splits"
	}
	for _, out := range step.Ports() {
		out.layout = rows
	}
}

func (p *Plan) placeConsumer(step *Step) {
	partitions, why := p.partitionsOf(step)
	edges := step.Edges()
	for _, edge := range edges {
		edge.route(partitions, len(edges) == 1)
	}
	if edges[0].Exchange == Fused {
		step.Stage = edges[0].From.Step.Stage
	} else {
		step.Stage = p.newStage(partitions, why)
	}
	for _, in := range step.In {
		if disorder := in.layout().disorder; disorder != "" && in.Needs.Order == operator.NeedOrder {
			p.Notes = append(p.Notes, fmt.Sprintf(
				"%s: its result can depend on arrival order, and there is none here: %s", step.Operator.Name, disorder))
		}
	}
	rows := step.In[0].layout()
	for _, in := range step.In[1:] {
		if !rows.keyed && in.Edges[0].From.Step != edges[0].From.Step {
			rows.disorder = step.Operator.Name + " has several inputs"
		}
	}
	for _, out := range step.Ports() {
		out.layout = rows
		out.layout.hashedBy = out.copiesOf(rows.hashedBy)
	}
}

func (p *Plan) partitionsOf(step *Step) (partitions int, why string) {
	needs := func(distribution operator.Distribution) bool {
		return slices.ContainsFunc(step.In, func(in *InPort) bool { return in.Needs.Distribution == distribution })
	}
	switch {
	case needs(operator.Single):
		return 1, step.Name() + " needs every row"
	case needs(operator.ByHash):
		return p.settings.Parallelism, step.Name() + " works by key"
	}
	for _, edge := range step.Edges() {
		partitions = max(partitions, edge.From.Step.Stage.Partitions)
	}
	return partitions, "as many as its inputs have"
}

// route chooses the cheapest exchange that meets the consumer's needs.
func (e *Edge) route(partitions int, alone bool) {
	needs, producers := e.To.Needs, e.From.Step.Stage.Partitions
	switch {
	case partitions == 1 && producers > 1:
		e.Exchange, e.Why = Gather, "one partition needs every row"
	case partitions > 1 && needs.Distribution == operator.ByHash && (producers != partitions || !e.keepsKeys()):
		e.Exchange, e.Why = Shuffle, "equal keys must meet: "+columnNames(e.To.Schema, needs.Keys)
	case alone && producers == partitions:
		e.Exchange = Fused
	default:
		e.Exchange, e.Why = Forward, "several streams meet, and rows need not move"
	}
	e.Merge = (e.Exchange == Gather || e.Exchange == Shuffle) && e.From.layout.chunked && needs.Order != operator.AnyOrder
}

func (e *Edge) keepsKeys() bool {
	return e.From.layout.hashedBy != nil && slices.Equal(e.From.layout.hashedBy, e.To.Needs.Keys)
}

// layout describes the rows as the port's step sees them.
func (in *InPort) layout() layout {
	first := in.Edges[0]
	rows := first.From.layout
	rows.chunked = rows.chunked && first.Exchange == Fused
	name := in.Step.Operator.Name
	regroups := in.Needs.Distribution == operator.Single || in.Needs.Distribution == operator.ByHash && !first.keepsKeys()
	switch {
	case len(in.Edges) > 1:
		rows.disorder = "several streams meet at " + name
	case rows.disorder == "" && rows.keyed && regroups:
		rows.disorder = name + " regroups rows that were keyed before"
	}
	if len(first.To.Step.Edges()) > 1 || first.Exchange == Gather {
		rows.hashedBy = nil
	}
	if in.Needs.Distribution == operator.ByHash {
		rows.hashedBy, rows.keyed = in.Needs.Keys, true
	}
	return rows
}

// copiesOf returns where columns of the first input reappear, or nil if any does not.
func (o *OutPort) copiesOf(columns []int) (copies []int) {
	for _, column := range columns {
		at := slices.IndexFunc(o.Origins, func(origin operator.Origin) bool {
			return origin.Copied && origin.Port == 0 && slices.Equal(origin.Columns, []int{column})
		})
		if at < 0 {
			return nil
		}
		copies = append(copies, at)
	}
	return copies
}

func columnNames(schema *tuple.Schema, columns []int) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = tuple.QuoteName(schema.Field(column).Name)
	}
	return strings.Join(names, ", ")
}
