package formattest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/tuple"
)

const tradeCount = 50_000

var tradeSchema = tuple.MustSchema("ts: timestamp, symbol: string, account: int, price: float, qty: int, venue: string")

// Trades returns made-up trades, each printed with a layout that takes their six
// columns as strings.
func Trades(layout string) string {
	random := rand.New(rand.NewPCG(1, 1))
	var rows strings.Builder
	for i := range tradeCount {
		at := time.Date(2026, 1, 5, 9, 30, 0, 0, time.UTC).Add(time.Duration(i) * 300 * time.Microsecond)
		fmt.Fprintf(&rows, layout, at.Format("2006-01-02 15:04:05.000"), fmt.Sprintf("S%03d", random.IntN(1000)),
			fmt.Sprint(1e7+random.Int64N(1e6)), fmt.Sprintf("%.2f", 10+490*random.Float64()), fmt.Sprint(1+random.IntN(1000)), "XNYS")
	}
	return rows.String()
}

// Benchmark times each step from a file of [Trades] and back to text.
func Benchmark(b *testing.B, f format.Format, file string) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	run := func(name string, step func()) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				step()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/tradeCount, "ns/row")
		})
	}
	var chunks []format.Chunk
	must(eachChunk(f, []string{file}, format.ChunkOptions{}, func(chunk format.Chunk) error {
		chunk.Data = append([]byte(nil), chunk.Data...)
		chunks = append(chunks, chunk)
		return nil
	}))
	run("cut", func() {
		must(eachChunk(f, []string{file}, format.ChunkOptions{}, func(format.Chunk) error { return nil }))
	})
	run("infer", func() {
		inferrer := f.NewInferrer(format.DecodeOptions{Inferred: true})
		for _, chunk := range chunks {
			inferrer.Add(chunk)
		}
	})
	decode := func(used []bool, visit func(*tuple.Batch)) func() {
		decoder, err := f.NewDecoder(format.DecodeOptions{Schema: tradeSchema, Used: used})
		must(err)
		batch := tuple.NewPrunedBatch(tradeSchema, used)
		return func() {
			for _, chunk := range chunks {
				if bad, err := decoder.Decode(chunk, batch); err != nil || len(bad) > 0 {
					b.Fatal(bad, err)
				}
				visit(batch)
			}
		}
	}
	run("decode 4 of 6", decode([]bool{true, true, false, true, true, false}, func(*tuple.Batch) {}))
	run("decode 6 of 6", decode(nil, func(*tuple.Batch) {}))

	all := tuple.NewBatch(tradeSchema)
	decode(nil, func(batch *tuple.Batch) { all.AppendRange(batch, 0, batch.Len) })()
	encode := func(batch *tuple.Batch) func() {
		encoder, err := f.NewEncoder(batch.Schema)
		must(err)
		records := tuple.NewVector(tuple.Bytes)
		return func() {
			records.Reset()
			encoder.Encode(records, batch)
		}
	}
	run("encode trades", encode(all))
	run("encode time and 3 ints", encode(&tuple.Batch{
		Schema:  tuple.MustSchema("ts: timestamp, a: int, b: int, c: int"),
		Columns: []*tuple.Vector{all.Columns[0], all.Columns[2], all.Columns[4], all.Columns[4]},
		Len:     all.Len,
	}))
}
