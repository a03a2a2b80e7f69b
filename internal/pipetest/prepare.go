package pipetest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/internal/pipefile"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/planning"
	"github.com/weirstream/weir/internal/testkit"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple/suggest"
)

// prepare plans the pipeline, and returns the action of each step. Its error is the test's mistakes.
func (r *run) prepare() ([]action, error) {
	if r.planPipeline(); len(r.found) > 0 {
		return nil, r.found.err()
	}
	actions := make([]action, len(r.test.steps))
	for i, s := range r.test.steps {
		var err error
		switch s.verb {
		case advance:
			actions[i] = func() error { r.advance(s.duration); return nil }
		case expect, expectTable:
			actions[i], err = r.prepareExpect(s)
		case fails:
			actions[i] = func() error { return r.checkFailed(s.subject.value) }
		default:
			actions[i], err = r.prepareFeed(s)
		}
		r.found.add(s.node, err)
	}
	return actions, r.found.err()
}

func (r *run) planPipeline() {
	t, registry := r.test, r.test.suite.registry
	file, err := pipefile.Load(t.suite.pipeline.value, registry, t.Params.values(), pipefile.WithVariables(t.Env.values()))
	if err != nil {
		r.found.add(t.suite.pipeline.node, fmt.Errorf("the pipeline to test: %w", err))
		return
	}
	t.Params.checkNames("parameter", file.Params(), &r.found)
	for name, settings := range t.Replace {
		r.replacements[name], err = pipefile.ReadOperator(registry, settings.value, t.suite.variable)
		r.found.add(settings.value, err)
	}
	if len(r.found) > 0 {
		return
	}
	problems := r.build(file.Name, file.Graph, planning.Offline(r.test.suite.registry))
	for _, err := range agg.CheckNames(registry.Functions()) {
		problems = append(problems, &plan.Problem{Err: err})
	}
	for _, problem := range problems {
		if replaced, ok := t.Replace[problem.Operator]; ok {
			problem.Position = replaced.node.Position
		}
	}
	r.found = file.Report(problems)
	r.checkNames(len(r.found) == 0)
}

func (r *run) build(name string, graph operator.Graph, environment operator.Environment) (problems []*plan.Problem) {
	settings := planning.Settings(1, environment, r.rejects)
	settings.Substitute, settings.InQueries = r.substitute, r.isTrial
	if r.plan, problems = plan.Build(name, graph, settings); r.plan != nil {
		problems = r.plan.Compose()
	}
	return problems
}

// checkNames reports what the test names and the pipeline lacks. A typo there is often why the
// plan has failed, but the names inside composites are then not all known.
func (r *run) checkNames(planned bool) {
	sources := slices.Sorted(maps.Keys(r.sources))
	check := func(what, name string, at *setting.Node, valid []string) {
		if !planned {
			valid, name = r.operators, strings.Split(name, ".")[0]
		}
		hasMistake := slices.ContainsFunc(r.found, func(p *plan.Problem) bool { return p.Operator == name })
		if !slices.Contains(valid, name) && (planned || !strings.Contains(name, "/") && !hasMistake) {
			r.found.add(at, suggest.Unknown(what, name, valid))
		}
	}
	for name, each := range r.test.Replace {
		check("operator", name, each.node, r.operators)
	}
	for name, each := range r.test.Sources {
		check("source", name, each.node, sources)
	}
	for _, s := range r.test.steps {
		if s.feeds() {
			check("source", s.subject.value, s.subject.node, sources)
		}
	}
}

func (r *run) prepareFeed(s *step) (action, error) {
	name := s.subject.value
	source := r.sources[name]
	if source.tables != nil {
		return r.prepareTransaction(s, source)
	}
	splits, err := source.choose(s)
	if err != nil {
		return nil, err
	}
	var records []byte
	for _, row := range s.rows.items {
		if s.rows.file.node == nil { // a file may hold more than the source reads
			r.found.add(row, checkKeys(row, source.schema.Fields(), "column"))
		}
		if source.isChanging {
			row = withChange(row)
		}
		records = appendRecord(records, row, source.schema.Fields())
	}
	if s.verb == end {
		source.open = slices.DeleteFunc(source.open, func(split string) bool { return slices.Contains(splits, split) })
	}
	return func() error {
		for _, split := range splits {
			r.deliver(name, operator.Delivery{Split: split, Records: records, Mark: s.verb == mark, End: s.verb == end})
		}
		return nil
	}, nil
}

// choose returns the splits that a step is for.
func (source *scriptedSource) choose(s *step) ([]string, error) {
	switch split, isNamed := s.split.value, s.split.node != nil; {
	case isNamed && !slices.Contains(source.splits, split):
		err := suggest.Unknown("split", split, source.splits)
		if len(source.splits) == 1 {
			err = fmt.Errorf("unknown split %q; name them all first, as in sources: {%s: {splits: [a, b]}}", split, s.subject.value)
		}
		return nil, &setting.Error{Node: s.split.node, Err: err}
	case len(source.open) == 0:
		return nil, fmt.Errorf("an earlier step has ended %s", s.subject.value)
	case isNamed && !slices.Contains(source.open, split):
		return nil, fmt.Errorf("an earlier step has ended the split %q", split)
	case isNamed:
		return []string{split}, nil
	case s.verb == end:
		return slices.Clone(source.open), nil
	case s.verb == send && len(source.splits) > 1:
		return nil, fmt.Errorf("%s has several splits; set split to one of %s", s.subject.value, strings.Join(source.splits, ", "))
	default:
		return []string{source.open[0]}, nil
	}
}

func (r *run) prepareExpect(s *step) (action, error) {
	name := s.subject.value
	if r.recorders[name] == nil {
		ports, err := r.plan.Watched(name)
		if err != nil {
			return nil, &setting.Error{Node: s.subject.node, Err: err}
		}
		watcher := &recorder{Recorder: testkit.NewRecorder(mostRecorded), ports: ports}
		if problems := r.plan.Watch(ports, watcher); problems != nil {
			return nil, problems[len(problems)-1].Err
		}
		r.recorders[name] = watcher
	}
	watcher := r.recorders[name]
	watcher.keepsAll = watcher.keepsAll || s.verb == expectTable
	want, err := newExpectation(s, watcher.Schema, watcher.IsChanging)
	return func() error {
		rows := watcher.take()
		if s.verb == expectTable {
			rows = watcher.all
		}
		return want.compare(rows)
	}, err
}
