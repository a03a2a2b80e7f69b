package studio

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/admin/internal/httpapi"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/planning"
	"github.com/weirstream/weir/internal/runtime"
	"github.com/weirstream/weir/internal/testkit"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/tuple"
)

const (
	// A sample is the first rows of a source, up to both of these.
	sampleRows, sampleBytes = 1000, 256 << 10
	// sampleTime is the most that taking one lasts. Once an endless source has given a row, it may be quiet for quietTime.
	sampleTime, quietTime, pollInterval = 3 * time.Second, 250 * time.Millisecond, 5 * time.Millisecond
	// mostChanges bounds an epoch of changing rows, which can be taken only whole.
	mostChanges = 200_000
	// A sample is taken anew after sampleLife, or as soon as one of its files changes.
	sampleLife, mostSamples = 5 * time.Minute, 64
)

type sample struct {
	records []byte // JSON Lines
	rows    int
	isWhole bool // the source has no more
	rejects []tuple.Row
	taken   time.Time
}

// samples keeps those that were taken, so that an edit further on does not read the sources again.
type samples struct {
	mu    sync.Mutex
	known map[string]sample
}

func (s *samples) of(ctx context.Context, from plan.SketchedSource, sampler source.Sampler) (sample, error) {
	key := from.Version
	for _, path := range from.Files {
		if info, err := os.Stat(path); err == nil {
			key += fmt.Sprint(path, info.Size(), info.ModTime())
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if kept, ok := s.known[key]; ok && time.Since(kept.taken) < sampleLife {
		return kept, nil
	}
	op, err := sampler.Sample()
	if err != nil {
		return sample{}, err
	}
	taken, err := take(ctx, op, from.Environment)
	if s.known == nil || len(s.known) == mostSamples {
		s.known = map[string]sample{}
	}
	if err = errors.Join(err, ctx.Err()); err == nil && (taken.rows > 0 || taken.isWhole) {
		s.known[key] = taken
	}
	return taken, err
}

// take runs a source by itself.
func take(ctx context.Context, op operator.Operator, environment operator.Environment) (s sample, err error) {
	var graph operator.Graph
	recorder, rejects := testkit.NewRecorder(mostChanges), testkit.NewRecorder(sampleRows)
	graph.Add("rows", recorder, graph.Add("source", op))
	built, problems := plan.Build("sample", graph, planning.Settings(1, environment, rejects))
	if problems != nil {
		return s, problems[0].Err
	}
	ctx, cancel := context.WithTimeout(ctx, sampleTime)
	defer cancel()
	run, err := runtime.Start(ctx, built, runtime.Config{BatchSize: sampleRows, NoRates: true, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return s, err
	}
	var rows []tuple.Row
	for heard, ended := time.Now(), false; !ended && len(rows) <= sampleRows && (rows == nil || !built.Endless() || time.Since(heard) < quietTime); {
		select {
		case <-run.Done():
			ended = true
		case <-time.After(pollInterval):
		}
		if more := recorder.Take(); len(more) > 0 {
			rows, heard = append(rows, more...), time.Now()
		}
	}
	cancel()
	failure := run.Wait()
	if len(rows) == 0 && failure != nil && !errors.Is(failure, context.DeadlineExceeded) && !rejects.IsFull() {
		return s, failure
	}
	s = sampleOf(rows[:min(len(rows), sampleRows)], built.Operators[0].Steps[0].Plan.Source.ManySplits)
	s.isWhole, s.rejects = failure == nil && s.rows == len(rows), rejects.Take()
	return s, nil
}

// sampleOf puts the rows of several splits in order of time, since as one split they would be late.
func sampleOf(rows []tuple.Row, areOfSplits bool) sample {
	if areOfSplits && len(rows) > 0 && len(rows[0].Batch.Times) > 0 && len(rows[0].Batch.Weights) == 0 {
		slices.SortStableFunc(rows, func(a, b tuple.Row) int { return cmp.Compare(a.Batch.Times[a.Index], b.Batch.Times[b.Index]) })
	}
	s := sample{taken: time.Now()}
	for ; s.rows < len(rows) && len(s.records) < sampleBytes; s.rows++ {
		row := rows[s.rows]
		line := append(httpapi.AppendRow(nil, row), '\n')
		s.records = append(s.records, bytes.Repeat(line, int(min(max(row.Weight(), -row.Weight()), sampleRows)))...)
	}
	return s
}
