package weir

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/planning"
	"github.com/weirstream/weir/internal/runtime"
	"github.com/weirstream/weir/storage"
	"github.com/weirstream/weir/tuple/suggest"
)

// ErrFinished is what starting a pipeline gives if its state says that it has run to
// its end. Nothing was changed; [Config].Fresh runs it again.
var ErrFinished = checkpoint.ErrFinished

// ErrInUse is what starting a pipeline gives while another run holds its state.
var ErrInUse = checkpoint.ErrInUse

// Fit says what becomes of one operator's saved state: its Operator, its Fate (kept,
// new or dropped), and a Reason: why it is dropped, or that it was built from other input.
type Fit = runtime.Fit

// recovery is where a run keeps its state, and what is there at the time of the check.
type recovery struct {
	store     storage.Store // nil if there are no checkpoints
	isDefault bool          // the user did not name it
	start     checkpoint.Start
	saved     *checkpoint.Checkpoint
	err       error    // in reading that
	drop      []string // the operators whose state this run drops
}

func (p *Pipeline) findRecovery(config Config) recovery {
	r := recovery{store: config.State, start: checkpoint.Start{Fresh: config.Fresh, Kept: config.From}}
	if r.store == nil && config.StateIfEndless {
		// An endless pipeline that has finished read a pipe, and the next run reads another.
		r.store, r.isDefault, r.start.FreshIfFinished = storage.Folder(StateFolder(p.Name())), true, true
	}
	if r.store != nil {
		r.saved, r.err = checkpoint.Peek(context.Background(), r.store, r.start)
	}
	return r
}

// origin tells pipelines of one name apart.
func (p *Pipeline) origin() string {
	if p.file == nil {
		return "a Go program"
	}
	return planning.Resolved(p.path)
}

// recall gives the planner what the saved state knows of the operators, and returns how many those are.
func (r recovery) recall(origin string, settings *plan.Settings) (operators int) {
	remembered, firstEdition := map[string]map[string]string{}, map[string]bool{}
	if r.saved != nil && (!r.isDefault || r.saved.Origin == origin) {
		for _, op := range r.saved.Operators {
			if !slices.Contains(r.drop, op.Name) {
				remembered[op.Name], firstEdition[op.Name] = op.Remembered, op.FirstEdition || op.Settings == nil
			}
		}
		maps.Copy(remembered, r.saved.Composites)
	}
	settings.Remembered, settings.FirstEdition = remembered, func(key string) bool { return firstEdition[key] }
	return len(remembered)
}

// dueDrops returns those of the names whose state this run has to drop.
func (r recovery) dueDrops(names []string) []string {
	if r.saved == nil {
		return names
	}
	return plan.DueDrops(names, r.saved.Dropped, r.start.Drop)
}

// announce logs what the flags do to the saved state, where the run itself cannot tell.
func (p *Plan) announce(ctx context.Context) {
	r, logger := p.recovery, p.config.Logger
	for _, name := range p.config.DropState {
		if !slices.Contains(r.drop, name) {
			logger.Info(fmt.Sprintf("--drop-state %s has acted already, and does so again only after an edit, or a run without it", runtime.ShellWord(name)))
		}
	}
	if r.store != nil && p.config.Fresh {
		if saved, _ := checkpoint.Peek(ctx, r.store, checkpoint.Start{}); saved != nil { // it may be damaged
			runtime.LogFits(logger, runtime.DiscardAll(saved))
		}
	}
}

// State returns where the run would keep its checkpoints, or nil, and what would become
// of the state that is there. The error is the one for which Start would refuse it.
func (p *Plan) State() (storage.Store, []Fit, error) {
	if p.recovery.store == nil {
		return nil, nil, nil
	}
	return p.recovery.store, runtime.FitState(p.plan, p.recovery.saved, p.recovery.drop), p.admit(p.recovery.saved)
}

// admit refuses a checkpoint that is another pipeline's, or of which some would be
// dropped unasked.
func (p *Plan) admit(saved *checkpoint.Checkpoint) error {
	if saved != nil && p.recovery.isDefault && saved.Origin != p.pipeline.origin() {
		return plan.Join(&Problem{Err: fmt.Errorf(
			"%s holds the state of another pipeline called %s, from %s; give this one another name or --state, or discard that state with --fresh",
			p.recovery.store, p.plan.Name, saved.Origin)})
	}
	var problems []*Problem
	for _, fit := range runtime.FitState(p.plan, saved, nil) {
		if fit.Fate == runtime.Dropped && !slices.Contains(p.recovery.drop, fit.Operator) {
			problems = append(problems, &Problem{Operator: fit.Operator, Err: fmt.Errorf(
				"its saved state would be lost: %s; allow that with --drop-state %s, or start over with --fresh", fit.Reason, runtime.ShellWord(fit.Operator))})
		}
	}
	return p.refusal(problems)
}

// Guarantee says what happens to rows if the run is killed and started again.
func (p *Plan) Guarantee() string {
	if p.recovery.store == nil && p.config.Cluster == nil {
		return "none: the run keeps no checkpoints, so after a crash it starts over"
	}
	guarantee := p.delivery()
	for _, step := range p.plan.Steps() {
		for _, condition := range step.Plan.Provided {
			guarantee += fmt.Sprintf("\n  %s: provided that %s", step.Operator.Name, condition)
		}
	}
	return guarantee
}

// delivery names the guarantee, and the operators that weaken it.
func (p *Plan) delivery() string {
	var forgetful, repeating, eager []string
	for _, op := range p.plan.Declared() {
		if op.IsSource() && !op.Steps[0].Plan.Source.Replays {
			forgetful = append(forgetful, op.Name)
		}
		if op.Steps[0].Plan.Source.Repeats {
			repeating = append(repeating, op.Name)
		}
		if op.IsSink() && !op.Last().Plan.Commits {
			eager = append(eager, op.Name)
		}
	}
	loses := strings.Join(forgetful, ", ") + " cannot replay, so a crash loses the rows taken since the last checkpoint"
	var repeats []string
	if repeating != nil {
		repeats = append(repeats, strings.Join(repeating, ", ")+" may be sent the same rows again")
	}
	if eager != nil {
		repeats = append(repeats, strings.Join(eager, ", ")+" cannot commit, so a crash may repeat the rows written since the last checkpoint")
	}
	switch {
	case forgetful != nil && repeats != nil:
		return "best effort: " + loses + "; " + strings.Join(repeats, "; ")
	case forgetful != nil:
		return "at most once: " + loses
	case repeats != nil:
		return "at least once: " + strings.Join(repeats, "; ")
	default:
		return "exactly once"
	}
}

// unknownDrops reports the names in [Config].DropState that no operator has or had.
func (r recovery) unknownDrops(p *plan.Plan) (problems []*Problem) {
	var known []string
	for _, op := range p.Operators {
		known = append(known, op.Name)
	}
	for _, fit := range runtime.FitState(p, r.saved, nil) {
		if !slices.Contains(known, fit.Operator) {
			known = append(known, fit.Operator)
		}
	}
	for _, name := range r.drop {
		if !slices.Contains(known, name) && !p.AwaitsComposing(name) {
			problems = append(problems, &Problem{Err: fmt.Errorf("--drop-state: %w", suggest.Unknown("operator", name, known))})
		}
	}
	return problems
}
