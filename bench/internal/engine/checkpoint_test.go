//go:build linux

package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/storage"
)

const (
	largeKeys = 12_000_000
	// changedKeys is how many rows come between two checkpoints.
	changedKeys = largeKeys / 1000
	checkpoints = 1000
)

// BenchmarkLargeCheckpoints keeps a running total for each of many keys. It changes a thousandth of
// them before each checkpoint, at 100,000 rows a second, and then resumes from the last one.
// A checkpoint's pause is the longest delay of a row until the next one.
func BenchmarkLargeCheckpoints(b *testing.B) {
	for b.Loop() {
		store := &countingStore{Folder: storage.Folder(b.TempDir())}
		config := weir.Config{Parallelism: 2, State: store, CheckpointInterval: time.Hour, Logger: slog.New(slog.DiscardHandler)}
		table, loaded := &timetable{delays: make([]time.Duration, checkpoints*changedKeys), checkpointEvery: changedKeys}, make(chan struct{})
		job := startTotals(b, config, table, loaded)
		for job.Status().Written < largeKeys {
			time.Sleep(10 * time.Millisecond)
		}
		must(b, job.Checkpoint(b.Context(), ""))
		before, first := store.written.Load(), job.Status()
		close(loaded)
		for job.Status().Written < largeKeys+int64(len(table.delays)) {
			time.Sleep(100 * time.Millisecond)
		}
		taken := job.Status().Checkpoint.Number - first.Checkpoint.Number
		must(b, errors.Join(job.Stop(b.Context()), job.Wait()))

		var pauses []time.Duration
		for delays := range slices.Chunk(table.delays, changedKeys) {
			pauses = append(pauses, slices.Max(delays))
		}
		slices.Sort(pauses)
		size := slices.MaxFunc(first.Operators, func(a, b weir.OperatorStatus) int { return int(a.StateBytes - b.StateBytes) }).StateBytes
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(size)/1e6, "state-MB")
		b.ReportMetric(float64(before)/1e6, "saved-MB")
		b.ReportMetric(float64(taken), "checkpoints")
		b.ReportMetric(100*float64(store.written.Load()-before)/float64(taken)/float64(before), "%written")
		b.ReportMetric(milliseconds(pauses[len(pauses)/2]), "p50-pause-ms")
		b.ReportMetric(milliseconds(pauses[len(pauses)*99/100]), "p99-pause-ms")

		began := time.Now()
		job = startTotals(b, config, &timetable{delays: make([]time.Duration, 1)}, loaded)
		for job.Status().Written <= first.Written+int64(len(table.delays)) {
			time.Sleep(time.Millisecond)
		}
		b.ReportMetric(milliseconds(time.Since(began)), "resume-ms")
		must(b, errors.Join(job.Stop(b.Context()), job.Wait()))
	}
}

// startTotals gives each key a row, and sends those of the timetable once begin is closed.
func startTotals(b *testing.B, config weir.Config, table *timetable, begin chan struct{}) *weir.Job {
	p := weir.New("totals")
	load := p.Add("load", ops.Map{Select: expr.Select("-1 - n as n")}, p.Add("keys", ops.Generate{Count: new(int64(largeKeys))}))
	table.begin = begin
	key := expr.SQL(fmt.Sprintf("concat('customer-', 1000000000000 + abs(n) * 7919 %% %d) as account", largeKeys))
	rows := p.Add("keyed", ops.Map{Set: expr.Select(key)}, load, p.Add("rows", table.source()))
	p.Add("arrivals", table.sink(), p.Add("totals", ops.Map{By: expr.Select("account"), Set: expr.Select("running_sum(n) as total")}, rows))
	plan, err := p.Check(config)
	must(b, err)
	job, err := plan.Start(b.Context())
	must(b, err)
	return job
}

type countingStore struct {
	storage.Folder
	written atomic.Int64
}

func (s *countingStore) Create(ctx context.Context, name string, parts ...[]byte) error {
	for _, part := range parts {
		s.written.Add(int64(len(part)))
	}
	return s.Folder.Create(ctx, name, parts...)
}
