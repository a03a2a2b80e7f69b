// Command shards totals the sales in a folder of shards, each opened by one partition.
//
//	go run ./examples/shards examples/shards/sales
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/tuple"
)

// Shards is a deferred composite. Which shards there are is known only where the
// pipeline runs, so it declares its output and is not composed at planning.
type Shards struct{ Folder string }

var sales = tuple.MustSchema("shop: string, amount: int")

// Define implements [operator.Operator].
func (Shards) Define() operator.Definition {
	return operator.Definition{Type: "shards", Outputs: operator.Out()}
}

// Typecheck implements [operator.Operator].
func (s Shards) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	return operator.Plan{
		Source:   operator.Source{Parallel: true, ManySplits: true, Replays: true},
		Outputs:  []operator.Output{{Schema: sales}},
		Deferred: &operator.Deferred{Compose: s.compose},
	}, nil
}

// compose gives a partition its own shard.
func (s Shards) compose(g *operator.Graph, index, _ int) error {
	path := filepath.Join(s.Folder, fmt.Sprintf("shard-%d.csv", index))
	g.Output("", g.Add("read", ops.Read{Path: path, Schema: sales}))
	return nil
}

func pipeline(folder string, shards int) *weir.Pipeline {
	p := weir.New("shards")
	rows := p.Add("sales", Shards{folder}, weir.Options{Parallelism: shards})
	totals := p.Add("totals", ops.Aggregate{By: expr.Select("shop"), Select: expr.Select("sum(amount) as total")}, rows)
	p.Add("out", ops.Write{Path: "-"}, totals)
	return p
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: shards FOLDER")
	}
	shards, _ := filepath.Glob(filepath.Join(os.Args[1], "shard-*.csv"))
	if _, err := pipeline(os.Args[1], len(shards)).Run(context.Background(), weir.Config{}); err != nil {
		log.Fatal(err)
	}
}
