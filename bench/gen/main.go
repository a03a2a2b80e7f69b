// Command gen writes the same made-up trades, on every run, to trades.csv and trades.jsonl.
// Event time advances 1 s per 10,000 rows; one row in ten is up to 1,999 ms old.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

const (
	symbols  = 5000
	accounts = 1_000_000
)

var venues = [...]string{"XNYS", "XNAS", "ARCX", "BATS", "EDGX", "IEXG", "MEMX", "XCHI"}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	rows := flag.Int("rows", 10_000_000, "number of rows")
	dir := flag.String("dir", "data", "output directory")
	flag.Parse()

	var closers []func()
	create := func(name string) *bufio.Writer {
		path := filepath.Join(*dir, name)
		check(os.MkdirAll(filepath.Dir(path), 0o755))
		f, err := os.Create(path)
		check(err)
		w := bufio.NewWriterSize(f, 1<<20)
		// A bufio.Writer keeps its first error, so Flush reports any failed write.
		closers = append(closers, func() { check(w.Flush()); check(f.Close()) })
		return w
	}
	csv, jsonl := create("trades.csv"), create("trades.jsonl")
	_, _ = csv.WriteString("ts,symbol,account,price,qty,venue\n")

	rng := rand.New(rand.NewPCG(2026, 105))
	zipf := rand.NewZipf(rng, 1.1, 4, symbols-1)
	var names [symbols]string
	var baseCents [symbols]int
	for i := range names {
		n := i * 7919 % (26 * 26 * 26 * 26) // 7919 is coprime to 26, so names are distinct
		names[i] = string([]byte{'A' + byte(n/17576), 'A' + byte(n/676%26), 'A' + byte(n/26%26), 'A' + byte(n%26)})
		baseCents[i] = 1000 + rng.IntN(49000)
	}

	start := time.Date(2026, 1, 5, 9, 30, 0, 0, time.UTC)
	var c, j []byte
	for i := range *rows {
		ms := i / 10
		if rng.IntN(10) == 0 {
			ms = max(0, ms-rng.IntN(2000))
		}
		ts := start.Add(time.Duration(ms) * time.Millisecond).Format("2006-01-02 15:04:05.000")
		s := zipf.Uint64()
		account := 10_000_000 + rng.IntN(accounts)
		cents := baseCents[s] + rng.IntN(401) - 200
		qty := 1 + rng.IntN(1000)
		venue := venues[rng.IntN(len(venues))]

		c = fmt.Appendf(c[:0], "%s,%s,%d,%d.%02d,%d,%s\n", ts, names[s], account, cents/100, cents%100, qty, venue)
		j = fmt.Appendf(j[:0], `{"ts":"%s","symbol":"%s","account":%d,"price":%d.%02d,"qty":%d,"venue":"%s"}`+"\n",
			ts, names[s], account, cents/100, cents%100, qty, venue)
		_, _ = csv.Write(c)
		_, _ = jsonl.Write(j)
	}
	for _, f := range closers {
		f()
	}
}
