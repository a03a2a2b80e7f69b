package weir_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/window"
)

// The pipeline of examples/vwap, built in Go.
func Example() {
	p := weir.New("vwap")
	trades := p.Add("trades", ops.Read{
		Path: "examples/vwap/trades.csv",
		Time: ops.Time{EventTime: "ts", MaxDelay: new(2 * time.Second)},
	})
	large := p.Add("large", ops.Filter{Where: "price * qty > 1000"}, trades)
	minute := p.Add("minute", ops.Aggregate{
		Window: window.Tumbling(time.Minute),
		By:     expr.Select("symbol"),
		Select: expr.Select("sum(qty) as volume", "round(sum(price * qty) / sum(qty), 4) as vwap"),
	}, large)
	acme := p.Add("acme", ops.Filter{Where: "symbol = 'ACME'"}, minute)
	p.Add("out", ops.Write{Path: "-", Format: "csv"}, acme)
	if _, err := p.Run(context.Background(), weir.Config{}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// window_start,window_end,symbol,volume,vwap
	// 2026-01-05T09:30:00Z,2026-01-05T09:31:00Z,ACME,1200,41.1175
	// 2026-01-05T09:31:00Z,2026-01-05T09:32:00Z,ACME,1850,41.1178
	// 2026-01-05T09:32:00Z,2026-01-05T09:33:00Z,ACME,2050,41.0666
	// 2026-01-05T09:33:00Z,2026-01-05T09:34:00Z,ACME,600,41.0583
}

// Go values go in, pass through a Go func, and come out.
func ExampleRows() {
	type Line struct{ Text string }
	type Word struct{ Word string }
	type Count struct {
		Word string
		N    int
	}
	split := func(line Line) (words []Word, err error) {
		for word := range strings.FieldsSeq(line.Text) {
			words = append(words, Word{word})
		}
		return words, nil
	}

	p := weir.New("words")
	lines := p.Add("lines", ops.FromSeq(slices.Values([]Line{{"to be or"}, {"not to be"}})))
	words := p.Add("words", ops.FlatFunc(split), lines)
	counts := p.Add("counts", ops.Aggregate{By: expr.Select("word"), Select: expr.Select("count(*) as n")}, words)
	for count, err := range weir.Rows[Count](context.Background(), p, counts, weir.Config{}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(count.Word, count.N)
	}
	// Unordered output:
	// to 2
	// be 2
	// or 1
	// not 1
}
