package plan

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// fitToCluster reports what cannot work there, and keeps in one partition a source whose
// partitions would have to share memory. Steps is nil for a composite, or after a mistake.
func fitToCluster(tc *operator.Typecheck, op *Operator, steps []*Step) {
	for name, secret := range setting.Secrets(op.Operator) {
		if secret.IsWrittenOut() {
			tc.Report(name, errors.New("it would be stored in the cluster's job; write ${env:NAME} here, and set that on the workers"))
		}
	}
	if op.Options.Start == operator.StartManual {
		tc.Report("start", errors.New("commands do not reach a cluster, so it could never be resumed"))
	}
	if len(steps) == 0 || !steps[0].IsSource() {
		return
	}
	first := steps[0]
	if first.alone = !first.Plan.Source.Independent && first.Plan.Deferred == nil; first.Plan.Source.Receives {
		tc.Report("", errors.New("it takes its rows from `weir send`, which does not reach a cluster"))
	}
}

// isElastic reports whether a step whose inputs are placed belongs in an elastic [Stage].
func (p *Plan) isElastic(step *Step) bool {
	if !p.settings.Environment.OnCluster() || step.isSingle() || step.Operator.Options.Parallelism > 0 {
		return false
	}
	return step.IsSource() || !step.followsInputs() || slices.ContainsFunc(step.Edges(), func(edge *Edge) bool {
		return edge.From.Step.Stage.elastic && (edge.To.Needs.Distribution != operator.Full || len(step.In) == 1)
	})
}

// KeepsOwnTime reports whether each of the step's partitions has a watermark of its own,
// which is so for those of a source on a cluster, and until they meet.
func (s *Step) KeepsOwnTime() bool {
	if s.IsSource() {
		return s.Operator.scope.environment.OnCluster() && !s.isSingle()
	}
	return s.Operator.scope.environment.OnCluster() && slices.ContainsFunc(s.Edges(), func(edge *Edge) bool {
		return (edge.Exchange == Fused || edge.Local) && edge.From.Step.KeepsOwnTime()
	})
}

// OrderedStages returns the stages, each after all that feed it.
func (p *Plan) OrderedStages() (stages []*Stage) {
	for _, step := range p.Steps() {
		if step.Stage.Steps[0] == step {
			stages = append(stages, step.Stage)
		}
	}
	return stages
}

// ID names the stage by its first step, so that it outlasts edits elsewhere.
func (s *Stage) ID() string { return s.Steps[0].Name() }
