// Command outliers finds the readings that lie more than three standard deviations from
// the mean. The partitions' statistics merge into a model, which then scores the rows.
// The planner stages them until it is known, so the input is read once and may be a pipe.
//
//	go run ./examples/outliers examples/outliers/readings.csv
package main

import (
	"context"
	"log"
	"os"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/models"
)

func pipeline(path string) *weir.Pipeline {
	p := weir.New("outliers")
	readings := p.Add("readings", ops.Read{Path: path})
	moments := p.Add("moments", Moments{Column: "celsius"}, readings)
	model := p.Add("model", models.Merge{Select: expr.Select(
		"sum(total) / sum(n) as mean",
		"sqrt(greatest(sum(squares) / sum(n) - (sum(total) / sum(n)) ^ 2, 0)) as deviation",
	)}, moments)
	outliers := p.Add("outliers", Outliers{Column: "celsius", Deviations: 3}, readings, model.Into("model"))
	p.Add("out", ops.Write{Path: "-"}, outliers)
	return p
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: outliers FILE")
	}
	if _, err := pipeline(os.Args[1]).Run(context.Background(), weir.Config{}); err != nil {
		log.Fatal(err)
	}
}
