// Command gen writes the input of the Nexmark benchmark: person.csv,
// auction.csv, bid.csv and side.csv, the same for the same seed.
//
// The event model is that of the NEXMark paper (Tucker, Tufte, Papadimos and
// Maier), as Apache Beam and the contributors to github.com/nexmark/nexmark
// developed it. It differs in two ways: it is seeded, and bidders' ids are
// those of the people.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
)

// sideKeys is the size of the table in which q13 looks auctions up.
const sideKeys = 10_000

func main() {
	events := flag.Int("events", 1_000_000, "how many people, auctions and bids to write in all")
	dir := flag.String("dir", ".", "the folder to write into")
	seed := flag.Uint64("seed", 1, "the seed of the random choices")
	flag.Parse()
	if err := generate(*dir, *events, *seed); err != nil {
		log.Fatal(err)
	}
}

func generate(dir string, events int, seed uint64) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	err := writeFile(dir, "side.csv", func(side io.Writer) error {
		for key := range sideKeys {
			if _, err := fmt.Fprintf(side, "%d,%d\n", key, key); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return writeFile(dir, "person.csv", func(people io.Writer) error {
		return writeFile(dir, "auction.csv", func(auctions io.Writer) error {
			return writeFile(dir, "bid.csv", func(bids io.Writer) error {
				return newMarket(seed).write(events, people, auctions, bids)
			})
		})
	})
}

func writeFile(dir, name string, fill func(io.Writer) error) error {
	file, err := os.Create(filepath.Clean(filepath.Join(dir, name)))
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<20)
	return errors.Join(fill(buffered), buffered.Flush(), file.Close())
}
