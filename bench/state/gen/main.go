// Command gen writes the same made-up rows of a key and a value on every run, as CSV with no header.
// table.csv has each key once. uniform.csv and skewed.csv have each once too, and between those
// rows others whose keys are drawn: one each evenly, or three each by Zipf's law.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
)

func main() {
	keys := flag.Int("keys", 12_000_000, "number of distinct keys")
	dir := flag.String("dir", "data", "output directory")
	flag.Parse()

	random := rand.New(rand.NewPCG(2026, 18))
	zipf := rand.NewZipf(random, 1.2, 1, uint64(max(*keys, 1)-1))
	write := func(name string, draws int, draw func() uint64) error {
		file, err := os.Create(filepath.Join(*dir, name))
		if err != nil {
			return err
		}
		out := bufio.NewWriterSize(file, 1<<20) // it keeps its first error for Flush
		row := func(key uint64) {
			_, _ = fmt.Fprintf(out, "customer-%016x,%d\n", key*0x9e3779b97f4a7c15, random.IntN(1000))
		}
		for _, key := range random.Perm(*keys) {
			row(uint64(key))
			for range draws {
				row(draw())
			}
		}
		return errors.Join(out.Flush(), file.Close())
	}
	err := errors.Join(os.MkdirAll(*dir, 0o755), write("table.csv", 0, nil),
		write("uniform.csv", 1, func() uint64 { return random.Uint64N(uint64(*keys)) }), write("skewed.csv", 3, zipf.Uint64))
	if err != nil {
		log.Fatal(err)
	}
}
