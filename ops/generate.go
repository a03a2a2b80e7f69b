package ops

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/tuple"
)

// Generate counts up from zero.
type Generate struct {
	Count *int64  `weir:"count" doc:"How many rows to make. Without it the stream is endless."`
	Rate  float64 `weir:"rate" doc:"Rows a second, which may be a fraction. By default, as many as the pipeline takes. Time lost to a pause is not made up for."`
	Time
}

var generatedSchema = tuple.MustSchema("n: int")

// Define implements [operator.Operator].
func (Generate) Define() operator.Definition {
	return operator.Definition{
		Type: "generate",
		Doc: "Makes rows with one column, n, that counts 0, 1, 2 and so on. " +
			"Follow it with a map to make test data, or give it a rate to make a heartbeat.",
		Outputs: operator.Out(),
	}
}

// Sample implements [source.Sampler].
func (g Generate) Sample() (operator.Operator, error) {
	g.Rate = 0
	return g, nil
}

// Typecheck implements [operator.Operator].
func (g Generate) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	count, err := checkCount(g.Count)
	tc.Report("count", err)
	if g.Rate != 0 {
		tc.Report("rate", checkRate(g.Rate))
	}
	supply := source.Endless
	if g.Count != nil {
		supply = source.Stored
	}
	rules := g.Check(tc, generatedSchema, "")
	plan := rules.Plan(supply)
	if g.Count != nil {
		plan.Outputs[0].Facts.Rows = float64(count)
	}
	plan.Source.Replays, plan.Source.Steady, plan.Source.Input = true, true, "the numbers"
	plan.New = func(_ context.Context, c operator.Context) (operator.Instance, error) {
		instance := &generator{
			info: c, count: count, finite: g.Count != nil, pacer: pacer{rate: g.Rate},
			counter: source.NewCounter(c.Split(c.Name())), stamper: rules.NewStamper(c),
		}
		return operator.Instance{Pull: instance.pull}, nil
	}
	return plan, nil
}

// checkCount returns the rows that a source with this count setting makes.
func checkCount(count *int64) (rows int64, err error) {
	if count == nil {
		return math.MaxInt64, nil
	}
	if *count < 0 {
		return 0, errors.New("it cannot be negative")
	}
	return *count, nil
}

type generator struct {
	info    operator.Info
	count   int64
	finite  bool
	pacer   pacer
	counter *source.Counter
	stamper *source.Stamper
}

func (g *generator) pull(context.Context) error {
	first := g.counter.Taken()
	if first >= g.count {
		g.counter.Finish()
		return io.EOF
	}
	rows := int(min(g.count-first, int64(g.info.BatchSize())))
	if g.pacer.rate > 0 {
		var wait time.Duration
		if rows, wait = g.pacer.take(time.Now(), rows); rows == 0 {
			return operator.Later{Wait: wait}
		}
	}
	if column := g.stamper.Rows.Columns[0]; column != nil {
		for n := range int64(rows) {
			column.Ints = append(column.Ints, first+n)
		}
	}
	g.stamper.Rows.Len = rows
	if g.finite {
		g.info.Progress(first+int64(rows), g.count)
	}
	return g.stamper.Emit(g.counter.Claim(rows), nil)
}
