//go:build linux

// Command keep keeps a view of the TPC-H tables current through some transactions, and prints the mean CPU
// seconds that one takes. It writes the view's changes to view.csv.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/pprof"
	"syscall"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
)

func main() {
	folder := flag.String("data", "", "the `folder` of Parquet files")
	count := flag.Int("transactions", 100, "how many; each inserts or deletes a thousandth of the orders, with their lines")
	profile := flag.String("profile", "", "write a CPU profile of the transactions to this `file`")
	flag.Parse()
	if err := run(*folder, flag.Arg(0), *count, *profile); err != nil {
		log.Fatal(err)
	}
}

func run(folder, query string, count int, profile string) error {
	db, err := load(folder, count)
	if err != nil {
		return err
	}
	p, shown := weir.New("view"), make(chan struct{}, 1)
	p.Add("db", db)
	var from []operator.Wiring
	for _, name := range tables {
		from = append(from, p.Add(name, ops.Filter{Where: "true"}, operator.Ref("db."+name)))
	}
	view := p.Add("view", ops.SQL{Query: query}, from...)
	p.Add("out", ops.Write{Path: "view.csv"}, view)
	p.Add("watcher", watcher{db, shown}, view)
	plan, err := p.Check(weir.Config{})
	if err != nil {
		return err
	}
	job, err := plan.Start(context.Background())
	if err != nil {
		return err
	}
	var began float64
	for i := range db.transactions {
		db.begin(i)
		select {
		case <-shown:
		case <-job.Done():
			return errors.Join(job.Wait(), errors.New("the run has ended early"))
		}
		if i > 0 {
			continue
		}
		if began = cpuSeconds(); profile != "" {
			file, err := os.Create(profile)
			if err := errors.Join(err, pprof.StartCPUProfile(file)); err != nil {
				return err
			}
		}
	}
	fmt.Println((cpuSeconds() - began) / float64(count))
	pprof.StopCPUProfile()
	db.begin(len(db.transactions))
	return job.Wait()
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for wrong arguments
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

// watcher is the sink that says when a transaction has come through.
type watcher struct {
	db    *database
	shown chan struct{}
}

func (watcher) Define() operator.Definition {
	return operator.Definition{Type: "watcher", Inputs: operator.In()}
}

func (w watcher) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	return operator.Plan{
		Inputs: []operator.Input{{Changes: operator.TakeChanges}},
		New: func(context.Context, operator.Context) (operator.Instance, error) {
			return operator.Instance{Epoch: func(context.Context) error {
				if w.db.hasEndedEpoch.Swap(false) {
					w.shown <- struct{}{}
				}
				return nil
			}}, nil
		},
	}, nil
}
