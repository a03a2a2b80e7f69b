package weir

import (
	"errors"
	"sync/atomic"

	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/planning"
	"github.com/weirstream/weir/internal/rejects"
	"github.com/weirstream/weir/internal/runtime"
	"github.com/weirstream/weir/operator"
)

type (
	// Problem is one mistake in a pipeline: its Position, Operator, Setting and Err.
	Problem = plan.Problem
	// CheckError is every mistake that the check found, in its field Problems.
	CheckError = plan.CheckError
)

// Plan is a pipeline that has passed the check.
type Plan struct {
	plan           *plan.Plan
	pipeline       *Pipeline
	config         Config
	recovery       recovery
	expectsRejects bool                        // the caller has said where they go
	started        atomic.Pointer[runtime.Run] // the latest
}

// Check typechecks and plans the pipeline. It may read inputs to infer their schemas,
// and changes nothing. Its error is a [*CheckError].
func (p *Pipeline) Check(config Config) (*Plan, error) {
	expectsRejects := config.Rejects != ""
	config = config.withDefaults(p.Name())
	if err := config.validate(); err != nil {
		return nil, plan.Join(&Problem{Err: err})
	}
	settings := planning.Settings(config.Parallelism, config.environment(p), rejects.File{Path: config.Rejects, MaxSize: rejects.MaxSize})
	recovery := p.findRecovery(config)
	built, problems := p.build(settings, config, &recovery)
	if built != nil {
		problems = planning.FileClashes(built)
	}
	if p.file != nil && len(p.file.Unused) > 0 && (config.Cluster == nil || config.Cluster.Role == operator.Submitter) {
		unused := p.Graph
		unused.Nodes, settings.Remembered = p.file.Unused, nil
		_, more := plan.Build(p.name, unused, settings)
		problems = append(problems, more...)
	}
	problems = p.locate(problems) // those that follow have no place in a file
	if built != nil {
		problems = append(problems, recovery.unknownDrops(built)...)
	}
	for _, err := range agg.CheckNames(p.Functions) {
		problems = append(problems, &Problem{Err: err})
	}
	if recovery.err != nil {
		problems = append(problems, &Problem{Err: recovery.err})
	}
	if built != nil && recovery.store == nil && config.needsState() {
		problems = append(problems, &Problem{Err: errors.New("this run keeps no checkpoints; say where they are with --state")})
	}
	if len(problems) > 0 {
		return nil, plan.Join(problems...)
	}
	return &Plan{plan: built, pipeline: p, config: config, recovery: recovery, expectsRejects: expectsRejects}, nil
}

// build plans the pipeline with what the saved state remembers. Which state that is depends
// on the plan, so it may take a second go.
func (p *Pipeline) build(settings plan.Settings, config Config, r *recovery) (*plan.Plan, []*Problem) {
	if cluster := config.Cluster; cluster != nil {
		settings.Environment.Role, settings.Remembered, settings.Rejects = cluster.Role, cluster.Remembered, cluster.Rejects
		settings.FirstEdition = func(string) bool { return cluster.FirstEdition }
		return plan.Build(p.name, p.Graph, settings)
	}
	r.drop = r.dueDrops(config.DropState)
	assumed := r.recall(p.origin(), &settings)
	built, problems := plan.Build(p.name, p.Graph, settings)
	if r.drop = config.DropState; built != nil {
		r.start.Drop = built.Versions(config.DropState)
		if r.drop = r.dueDrops(config.DropState); r.isDefault && !built.Endless() {
			r.store, r.saved, r.err = nil, nil, nil
		}
	}
	if r.recall(p.origin(), &settings) == assumed {
		return built, problems
	}
	if built, problems = plan.Build(p.name, p.Graph, settings); built != nil {
		r.start.Drop = built.Versions(config.DropState)
	}
	return built, problems
}

// locate places problems in the pipeline's file, and adds those found in loading it.
func (p *Pipeline) locate(problems []*Problem) []*Problem {
	if p.file == nil {
		for _, node := range p.Nodes {
			if node.Operator == nil {
				problems = append(problems, &Problem{Operator: node.Name, Err: errNoOperator})
			}
		}
	} else {
		problems = p.file.Report(problems)
	}
	for _, problem := range problems {
		problem.PlaceInQuery()
	}
	return problems
}

// refusal is the error for problems that are found after the check, or nil if there are none.
func (p *Plan) refusal(problems []*Problem) error {
	if len(problems) == 0 {
		return nil
	}
	return plan.Join(p.pipeline.locate(problems)...)
}

var errNoOperator = errors.New("the operator is nil")
