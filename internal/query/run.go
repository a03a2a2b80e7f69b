package query

import (
	"cmp"
	"context"
	"iter"
	"log/slog"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/planning"
	"github.com/weirstream/weir/internal/runtime"
	"github.com/weirstream/weir/internal/sql"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/tuple"
)

const batchSize = 2048

// Rows yields the answer from the latest snapshot of the views. Each argument is a vector of one row. A batch is valid
// until the next, and an [*Error] comes last. The time limit includes that which the caller takes over the rows.
func (s *Statement) Rows(ctx context.Context, args ...*tuple.Vector) iter.Seq2[*tuple.Batch, error] {
	return func(yield func(*tuple.Batch, error) bool) {
		ctx, key := ctx, s.keyOf(args)
		if key == nil || !s.engine.views.IsReady() { // a timer would cost more than a lookup
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, s.engine.limits.Time, s.engine.tooSlow)
			defer cancel()
		}
		for rows, err := range s.answer(ctx, key, args) {
			if err = cmp.Or(context.Cause(ctx), err); err != nil { // what an abandoned query gives means nothing
				yield(nil, s.engine.failure(err))
				return
			} else if !yield(rows, nil) {
				return
			}
		}
	}
}

// keyOf returns nil unless the statement is a lookup with these arguments.
func (s *Statement) keyOf(args []*tuple.Vector) []*tuple.Vector {
	if s.lookup == nil || len(args) != len(s.Params) {
		return nil
	}
	return s.lookup.keyOf(append(slices.Clip(s.literals), args...))
}

func (s *Statement) answer(ctx context.Context, key, args []*tuple.Vector) iter.Seq2[*tuple.Batch, error] {
	if key != nil {
		return s.lookup.find(ctx, s.engine, key)
	}
	return func(yield func(*tuple.Batch, error) bool) {
		if err := s.run(ctx, args, yield); err != nil {
			yield(nil, err)
		}
	}
}

func (s *Statement) run(ctx context.Context, args []*tuple.Vector, yield func(*tuple.Batch, error) bool) error {
	e := s.engine
	b, err := s.newBuilder(args)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, b.abandon)()
	var snapshot *runtime.Snapshot
	if len(b.tables) > 0 {
		if snapshot, err = e.snapshot(ctx); err != nil {
			return err
		}
	}
	if snapshot != nil {
		defer snapshot.Release()
	}
	select {
	case e.running <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	var inputs []operator.Wiring
	for i, table := range b.tables {
		source := scan{view: e.tables[table]}
		if snapshot != nil {
			source.versions = snapshot.Versions[table]
		} else {
			source.fixed = e.fixed[table]
		}
		inputs = append(inputs, b.graph.Add("table"+strconv.Itoa(i), source))
	}
	out := sink{batches: make(chan *tuple.Batch, 1)}
	built, err := b.build(inputs, out)
	if err != nil {
		<-e.running
		return err
	}
	return b.drain(ctx, built, out, e.running, yield)
}

// builder makes the pipeline of a statement.
type builder struct {
	parsed
	engine *Engine
	text   string
	args   []*tuple.Vector
	graph  operator.Graph

	abandoned atomic.Bool
}

func (b *builder) abandon() { b.abandoned.Store(true) }

func (s *Statement) newBuilder(args []*tuple.Vector) (_ *builder, err error) {
	if len(args) != len(s.Params) {
		return nil, errorf(codeBadArguments, -1, "the query has %d parameters, but was given %d values", len(s.Params), len(args))
	}
	types := slices.Clone(s.Params)
	for i, arg := range args {
		if !arg.IsNull(0) && holdsDecimals(types[i]) { // the column's own type would round it
			types[i] = arg.Type
		}
	}
	b := &builder{engine: s.engine, text: s.withCasts(types), args: args}
	b.parsed, err = s.engine.parse(b.text)
	return b, err
}

func holdsDecimals(t tuple.Type) bool {
	return t.Kind() == tuple.KindDecimal || t.Kind() == tuple.KindList && holdsDecimals(t.Element())
}

func (b *builder) build(inputs []operator.Wiring, out sink) (_ *plan.Plan, err error) {
	defer survive(&err)
	b.graph.Params = func(name string) (*tuple.Vector, bool) {
		n, _ := strconv.Atoi(name)
		if n < 1 || n > len(b.args) {
			return nil, false
		}
		return b.args[n-1], true
	}
	rows := b.graph.Add("query", sql.Planner{Standard: ops.Standard()}.Over(b.text, b.tree, b.names), inputs...)
	b.graph.Nodes[len(b.graph.Nodes)-1].Options.OnError = operator.ErrorPolicy{Decode: operator.FailRun, Error: operator.FailRun, Late: operator.FailRun}
	b.graph.Add("answer", out, rows)
	built, problems := plan.Build("query", b.graph, planning.Settings(1, operator.Environment{Functions: b.engine.functions, Abandoned: b.abandoned.Load}, ops.Discard{}))
	if problems != nil {
		return nil, refusal(problems[0])
	}
	return built, nil
}

// drain runs a plan, and yields what reaches its sink. It frees a slot as soon as the run has ended, even if the caller is stuck.
func (b *builder) drain(ctx context.Context, p *plan.Plan, out sink, slots <-chan struct{}, yield func(*tuple.Batch, error) bool) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, b.abandon)
	go func() {
		var run *runtime.Run
		// No client may fill the disk, so nothing spills. Such state gets half of a run's memory.
		config := runtime.Config{BatchSize: batchSize, Logger: slog.New(slog.DiscardHandler), Memory: 2 * b.engine.limits.Memory, NoRates: true}
		if run, err = runtime.Start(ctx, p, config); err == nil {
			err = run.Wait()
		}
		<-slots
		close(out.batches)
	}()
	stop := func() {
		cancel()
		for range out.batches {
			continue
		}
	}
	defer stop()
	for rows := range out.batches {
		if ctx.Err() != nil {
			break
		} else if !yield(rows, nil) {
			stop()
			return nil
		}
	}
	if ctx.Err() != nil {
		stop()
		return context.Cause(ctx)
	}
	return err
}
