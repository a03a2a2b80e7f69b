package docs_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/all"
	"github.com/weirstream/weir/ops/join"
	"github.com/weirstream/weir/window"
)

func read(p *weir.Pipeline, name string) weir.Stream {
	return p.Add(name, ops.Read{Path: "testdata/files/" + name + ".csv", Time: ops.Time{EventTime: "ts"}})
}

// show runs a pipeline, and prints some columns of a stream.
func show(p *weir.Pipeline, stream weir.Stream, columns expr.SQL) {
	p.Add("out", ops.Write{Path: "-", Format: "jsonl"}, p.Add("shown", ops.Map{Select: expr.Select(columns)}, stream))
	if _, err := p.Run(context.Background(), weir.Config{Parallelism: 1}); err != nil {
		log.Fatal(err)
	}
}

func Example_window() {
	p := weir.New("window")
	trades := read(p, "trades")
	minute := p.Add("minute", ops.Aggregate{
		Window: window.Tumbling(time.Minute),
		By:     expr.Select("symbol"),
		Select: expr.Select("sum(qty) as volume"),
	}, trades)
	show(p, minute, "symbol, volume")
	// Unordered output:
	// {"symbol":"ACME","volume":305}
	// {"symbol":"BOLT","volume":1000}
	// {"symbol":"ACME","volume":200}
}

func Example_join() {
	p := weir.New("join")
	trades, quotes := read(p, "trades"), read(p, "quotes")
	p.Add("priced", ops.Join{Keys: join.On("symbol"), Match: join.AsOfAtMost(time.Minute), Kind: join.Left},
		trades.Into("left"), quotes.Into("right"))
	show(p, "priced", "qty, ask")
	// Unordered output:
	// {"qty":300,"ask":41.25}
	// {"qty":1000,"ask":null}
	// {"qty":5,"ask":41.25}
	// {"qty":200,"ask":null}
}

func Example_remoteCalls() {
	type Order struct{ Customer string }
	type Located struct{ City string }
	cities := map[string]string{"ada": "London", "bo": "Lund"}
	lookUp := func(_ context.Context, order Order) (Located, error) { return Located{cities[order.Customer]}, nil }

	p := weir.New("calls")
	orders := read(p, "orders")
	enriched := p.Add("enriched", ops.AsyncFunc(lookUp, ops.AsyncOptions{Concurrency: 64, Retries: 3}), orders)
	show(p, enriched, "city")
	// Output:
	// {"city":"London"}
	// {"city":"Lund"}
}

type weightedMean struct{ Sum, Weight float64 }

func (m *weightedMean) Add(row struct{ X, Weight float64 }) {
	m.Merge(weightedMean{row.X * row.Weight, row.Weight})
}

func (m *weightedMean) Merge(other weightedMean) {
	m.Sum, m.Weight = m.Sum+other.Sum, m.Weight+other.Weight
}

func (m *weightedMean) Result() (float64, error) { return m.Sum / m.Weight, nil }

func Example_functions() {
	registry := all.Registry().WithFunctions(
		expr.Func2("hypot", func(x, y float64) (float64, error) { return math.Hypot(x, y), nil }).Pure(),
		agg.Of[*weightedMean]("wavg"),
	)
	p := weir.New("functions")
	p.Functions = registry.Functions()
	mean := p.Add("mean", ops.Aggregate{Select: expr.Select("wavg(price, qty) as mean")}, read(p, "orders"))
	show(p, mean, "mean, hypot(3, 4) as side")
	// Output: {"mean":26.75,"side":5.0}
}

// oneToOne defines an operator with one input and one output.
type oneToOne struct{}

func (oneToOne) Define() operator.Definition {
	return operator.Definition{Type: "step", Inputs: operator.In(), Outputs: operator.Out()}
}

type BigTotals struct {
	Select expr.List
	Where  expr.SQL
}

func (BigTotals) Define() operator.Definition {
	return operator.Definition{Type: "big_totals", Inputs: operator.In(), Outputs: []string{"out", "small"}}
}

func (b BigTotals) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	g := new(operator.Graph)
	totals := g.Add("totals", ops.Aggregate{By: expr.Select("customer"), Select: b.Select}, operator.Ref("in"))
	big := g.Add("big", ops.Filter{Where: b.Where}, totals)
	g.Output("out", big)
	g.Output("small", big.Port("else"))
	return operator.Plan{Composite: g}, nil
}

func Example_composite() {
	p := weir.New("composite")
	best := p.Add("best", BigTotals{expr.Select("sum(price * qty) as total"), "total > 100"}, read(p, "orders"))
	show(p, best.Port("small"), "customer, total")
	// Output: {"customer":"bo","total":12.75}
}

type sharded struct{ oneToOne }

func (sharded) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	byCustomer := operator.Input{Distribution: operator.ByHash, Keys: []int{0}}
	return operator.Defer(byCustomer, func(g *operator.Graph, in operator.Ref, index, _ int) operator.Ref {
		return g.Add("tag", ops.Map{Set: expr.Select(expr.SQL(fmt.Sprintf("%d as shard", index)))}, in)
	}), nil
}

func Example_deferredComposite() {
	p := weir.New("deferred")
	customers := p.Add("customers", ops.Map{Select: expr.Select("customer")}, read(p, "orders"))
	show(p, p.Add("sharded", sharded{}, customers), "customer, shard")
	// Output:
	// {"customer":"ada","shard":0}
	// {"customer":"bo","shard":0}
}
