// Embedded runs the engine inside a program of its own. It imports no registry and no
// command line, and so links no connector, cloud or web code.
//
//	go run . ../vwap/trades.csv
package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/window"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: embedded TRADES_FILE")
	}
	p := weir.New("embedded")
	trades := p.Add("trades", ops.Read{Path: os.Args[1], Time: ops.Time{EventTime: "ts", MaxDelay: new(2 * time.Second)}})
	large := p.Add("large", ops.Filter{Where: "price * qty > 1000"}, trades)
	minute := p.Add("minute", ops.Aggregate{
		Window: window.Tumbling(time.Minute),
		By:     expr.Select("symbol"),
		Select: expr.Select("sum(qty) as volume", "round(sum(price * qty) / sum(qty), 4) as vwap"),
	}, large)
	p.Add("out", ops.Write{Path: "-"}, minute)
	if _, err := p.Run(context.Background(), weir.Config{}); err != nil {
		log.Fatal(err)
	}
}
