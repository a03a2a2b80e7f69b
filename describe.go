package weir

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/planning"
)

type (
	// StreamInfo describes one output of an operator: its Name, as `from` would give it, and its Stream.
	StreamInfo = plan.StreamInfo
	// Explanation is the physical plan: stages, partitions and exchanges, each with its
	// reason. It has the methods Text and Mermaid, and encodes as JSON.
	Explanation = plan.Explanation
)

// Streams returns each operator's first output and the others that are connected, and
// every output of a composite after those of its children.
func (p *Plan) Streams() []StreamInfo { return p.plan.Streams() }

// Notes returns what the check has to say that is no mistake.
func (p *Plan) Notes() []string { return p.plan.Notes }

// Explain describes the physical plan.
func (p *Plan) Explain() Explanation { return p.plan.Explain() }

// Physical composes the deferred composites, and returns the plan as the engine's own
// packages see it. Its type is not part of the API.
func (p *Plan) Physical() (*plan.Plan, error) {
	problems := p.plan.Compose()
	if problems == nil {
		problems = planning.FileClashes(p.plan)
	}
	if problems != nil {
		return nil, p.refusal(problems)
	}
	return p.plan, nil
}

// Name returns the pipeline's name.
func (p *Plan) Name() string { return p.pipeline.Name() }

// Config returns the config that the plan was checked with, with the defaults filled in.
func (p *Plan) Config() Config { return p.config }
