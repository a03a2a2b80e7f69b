package pipetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/runtime"
	"github.com/weirstream/weir/internal/testkit"
	"github.com/weirstream/weir/internal/yamledit"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// mostTried is how many rows of a stream a trial takes.
const mostTried = 100_000

// Trial is a test that sends some rows, and has yet to learn what to expect.
type Trial struct {
	Environment operator.Environment
	Graph       operator.Graph
	Feeds       []Feed
	// Stream is as in an expect step.
	Stream string
}

// Feed is what a trial has for one source.
type Feed struct {
	plan.SketchedSource
	Outputs map[string]operator.Stream
	// Records is JSON Lines. With IsIdle the source is only given its columns.
	Records []byte
	IsIdle  bool
}

// Outcome is what came of a trial.
type Outcome struct {
	Schema *tuple.Schema
	// Rows are those of the stream or, if IsChanging, those that its changes add up to.
	Rows       []tuple.Row
	IsChanging bool
	// Rejects are those that no operator has taken.
	Rejects []tuple.Row
	// IsCut says that it was ended for taking too long, or for giving too many rows.
	IsCut bool
}

// Run plays the trial on the real clock, until it is over or ctx ends. An error may come with the rows before it.
func (t Trial) Run(ctx context.Context) (Outcome, error) {
	r, actions, watcher, err := t.prepare()
	if err != nil {
		return Outcome{}, err
	}
	r.ctx = ctx
	if r.engine, err = runtime.Start(ctx, r.plan, runtime.Config{BatchSize: batchSize, NoRates: true, Logger: slog.New(slog.DiscardHandler)}); err != nil {
		return Outcome{}, err
	}
	var feeding sync.WaitGroup
	for _, own := range actions { // side by side, since one source may be held until another has ended
		feeding.Go(func() {
			for _, act := range own {
				_ = act() // a delivery fails only with the run
			}
		})
	}
	err = r.engine.Wait()
	feeding.Wait()
	o := Outcome{Schema: watcher.Schema, IsChanging: watcher.IsChanging, IsCut: err != nil && (ctx.Err() != nil || watcher.IsFull() || r.rejects.IsFull())}
	if o.Rows, o.Rejects = watcher.Take(), r.rejects.Take(); o.IsChanging {
		o.Rows = tableOf(o.Rows)
	}
	if o.IsCut {
		err = nil
	}
	return o, err
}

func tableOf(changes []tuple.Row) (rows []tuple.Row) {
	for _, change := range testkit.Net(changes) {
		rows = append(rows, slices.Repeat([]tuple.Row{change.Row}, int(min(max(change.Count, 0), int64(mostTried-len(rows)))))...)
	}
	return rows
}

// prepare returns the actions by source.
func (t Trial) prepare() (r *run, actions map[string][]action, watcher *testkit.Recorder, err error) {
	suite, written := &Suite{registry: t.Environment.Operators}, writtenTest{}
	node, err := t.node(func(f Feed) bool { return !f.IsIdle }, nil)
	if err != nil {
		return nil, nil, nil, err
	} else if mistakes := setting.Decode(node, suite.variable, &written); mistakes != nil {
		return nil, nil, nil, mistakes[0]
	}
	r = newRun(&Test{suite: suite, node: node, setup: written.setup, steps: written.Steps})
	r.isTrial, r.rejects, watcher = true, testkit.NewRecorder(mostTried), testkit.NewRecorder(mostTried)
	for _, s := range written.Steps {
		s.rows.load(suite, &r.found)
	}
	if problems := r.build("trial", t.Graph, t.Environment); problems != nil {
		return nil, nil, nil, plan.Join(problems...)
	} else if at := slices.IndexFunc(r.plan.Operators, reachesOutside); at >= 0 {
		return nil, nil, nil, fmt.Errorf("%s would reach outside the process", r.plan.Operators[at].Name)
	}
	actions = map[string][]action{}
	for _, s := range written.Steps {
		act, err := r.prepareFeed(s)
		r.found.add(s.node, err)
		actions[s.subject.value] = append(actions[s.subject.value], act)
	}
	ports, err := r.plan.Watched(t.Stream)
	if err == nil {
		err = plan.Join(r.plan.Watch(ports, watcher)...)
	}
	return r, actions, watcher, errors.Join(err, r.found.err())
}

// sampled returns what a trial runs for an operator that calls out.
func sampled(op operator.Operator) operator.Operator {
	return standIn{operator.DefinitionOf(op), func(tc *operator.Typecheck) (operator.Plan, error) {
		sampler, ok := op.(source.Sampler)
		if !ok {
			return operator.Plan{}, errors.New("it calls out, and might leave a trace")
		}
		harmless, err := sampler.Sample()
		if err != nil {
			return operator.Plan{}, err
		}
		return harmless.Typecheck(tc)
	}}
}

// reachesOutside is a last guard, for what no stand-in has replaced.
func reachesOutside(op *plan.Operator) bool {
	_, isStandIn := op.Operator.(standIn)
	hasDatasets := slices.ContainsFunc(op.Steps, func(step *plan.Step) bool { return len(step.Plan.Datasets) > 0 })
	return !isStandIn && !op.Hidden && (hasDatasets || op.IsSink() || op.Definition.CallsOut || op.IsSource() && !IsSelfContained(op.Operator))
}

// IsSelfContained reports whether a source makes up its rows, so that a trial needs no feed for it.
func IsSelfContained(op operator.Operator) bool {
	_, isRead := op.(ops.Read)
	_, isInput := op.(ops.Input)
	own := reflect.TypeFor[ops.Input]().PkgPath()
	module, home := strings.TrimSuffix(own, "ops"), reflect.TypeOf(op).PkgPath()
	return !isRead && !isInput && (home == own || strings.HasPrefix(home, module+"internal/"))
}

// Test returns a test, for a file of them, that expects an outcome of the trial. Its sources in queries are left to run.
func (t Trial) Test(o Outcome) (*setting.Node, error) {
	verb := map[bool]string{false: expect, true: expectTable}[o.IsChanging]
	steps := []*setting.Node{stepOf(verb, t.Stream, rowsOf(o.Rows))}
	var rejecting []string
	byOperator := map[string][]*setting.Node{}
	for _, row := range o.Rejects {
		name, reject := testkit.RejectOf(row)
		if name, _, _ = strings.Cut(name, "/"); byOperator[name] == nil {
			rejecting = append(rejecting, name)
		}
		byOperator[name] = append(byOperator[name], yamledit.Mapping(yamledit.Entry("reason", yamledit.Scalar(string(reject.Reason)))))
	}
	for _, name := range rejecting {
		if stream := name + "." + operator.ErrorsPort; stream != t.Stream {
			s := stepOf(expect, stream, yamledit.List(byOperator[name]...))
			s.Entries = slices.Insert(s.Entries, 1, yamledit.Entry("columns", yamledit.List(yamledit.Scalar("reason"))))
			steps = append(steps, s)
		}
	}
	return t.node(func(f Feed) bool { return !f.InQuery }, steps)
}

// node returns a test that sets up some of the feeds, sends their rows, and then has further steps.
func (t Trial) node(has func(Feed) bool, further []*setting.Node) (*setting.Node, error) {
	sources, sends, ends := yamledit.Mapping(), []*setting.Node(nil), []*setting.Node(nil)
	for _, f := range t.Feeds {
		if !has(f) {
			continue
		}
		if sources.Entries = append(sources.Entries, f.setup()...); f.IsIdle {
			continue
		}
		rows, err := parseRows(f.Records)
		if err != nil {
			return nil, fmt.Errorf("the sample of %s: %w", f.Name, err)
		}
		sent := stepOf(send, f.Name, rows)
		if splits := f.outline().Splits; len(splits) > 1 {
			sent.Entries = slices.Insert(sent.Entries, 1, yamledit.Entry("split", yamledit.Scalar(splits[0])))
		}
		sends, ends = append(sends, sent), append(ends, yamledit.Mapping(yamledit.Entry(end, yamledit.Scalar(f.Name))))
	}
	test := yamledit.Mapping(yamledit.Entry("steps", yamledit.List(slices.Concat(sends, ends, further)...)))
	if len(sources.Entries) > 0 {
		test.Entries = slices.Insert(test.Entries, 0, yamledit.Entry("sources", sources))
	}
	return test, nil
}

func (f Feed) outline() (outline source.Outline) {
	if outliner, ok := f.Operator.(source.Outliner); ok {
		return outliner.Outline(&operator.Typecheck{Environment: f.Environment, Name: f.Name})
	}
	return outline
}

// setup gives the source the columns that its settings leave open.
func (f Feed) setup() (entries []setting.Entry) {
	add := func(name string, stream operator.Stream, withKey bool) {
		columns := yamledit.Mapping(yamledit.Entry("schema", yamledit.Scalar(strings.ReplaceAll(stream.Schema.String(), "${", "$${"))))
		if key := yamledit.List(); withKey && len(stream.Key) > 0 {
			for _, column := range stream.Key {
				key.Items = append(key.Items, yamledit.Scalar(stream.Schema.Field(column).Name))
			}
			columns.Entries = append(columns.Entries, yamledit.Entry("key", key))
		}
		entries = append(entries, yamledit.Entry(name, columns))
	}
	ports := f.Operator.Define().Outputs
	if _, isOutliner := f.Operator.(source.Outliner); isOutliner && f.outline().Schema == nil {
		add(f.Name, f.Outputs[ports[0]], false)
	}
	for i := 0; fieldOf[[]string](f.Operator, "Tables") != nil && i < len(ports); i++ {
		add(f.Name+"."+ports[i], f.Outputs[ports[i]], true)
	}
	return entries
}

func stepOf(verb, subject string, rows *setting.Node) *setting.Node {
	return yamledit.Mapping(yamledit.Entry(verb, yamledit.Scalar(subject)), yamledit.Entry("rows", rows))
}

func rowsOf(rows []tuple.Row) *setting.Node {
	var records []byte
	for _, row := range rows {
		records = append(text.AppendRowJSON(records, row), '\n')
	}
	list, _ := parseRows(records) // they are valid
	return list
}

func parseRows(records []byte) (*setting.Node, error) {
	list := yamledit.List()
	for i, line := range bytes.Split(records, []byte("\n")) {
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		} else if err := checkObject(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		list.Items = append(list.Items, rowNode(line, setting.Position{}))
	}
	return list, nil
}
