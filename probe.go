package weir

import (
	"context"
	"errors"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// Probe asks the operators' servers whether a run could work, and changes nothing. It logs
// a warning for a server that is out of reach. Its error is a [*CheckError].
func (p *Plan) Probe(ctx context.Context) error {
	var problems []*Problem
	for _, step := range p.plan.Steps() {
		if step.Plan.Probe == nil {
			continue
		}
		op := step.Operator
		err := setting.NewRedactor(op.Operator).Err(step.Plan.Probe(ctx, p.recovery.store != nil))
		if _, transient := errors.AsType[*operator.PassingError](err); transient {
			p.config.Logger.Warn("its server could not be asked", "operator", op.Name, "error", err)
		} else if err != nil {
			problems = append(problems, &Problem{Operator: op.Name, Err: err})
		}
	}
	return p.refusal(problems)
}
