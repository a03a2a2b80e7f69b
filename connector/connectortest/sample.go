package connectortest

import (
	"context"
	"log/slog"
	"path/filepath"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/pipefile"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/source"
)

// Sample reads some records as a preview would, from the pipeline's first operator.
// It returns none if that is no [source.Sampler].
func (p *Pipeline) Sample(count int) (records []Record) {
	p.t.Helper()
	file, err := pipefile.Load(filepath.Join(p.Folder, pipelineFile), *registry, nil, nil)
	must(p.t, err)
	sampler, ok := file.Nodes()[0].Operator.(source.Sampler)
	if !ok {
		return nil
	}
	op, err := sampler.Sample()
	must(p.t, err)
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	sample := weir.New("sample")
	rows := make(chan Record, count)
	sample.Add("rows", ops.ToChan(rows), sample.Add("source", op))
	plan, err := sample.Check(weir.Config{Logger: slog.New(slog.DiscardHandler)})
	must(p.t, err)
	job, err := plan.Start(ctx)
	must(p.t, err)
	for row := range rows {
		if records = append(records, row); len(records) == count {
			must(p.t, job.Stop(ctx)) // in order, so that it does all that it would
			return records
		}
	}
	p.t.Fatalf("the sample ended after %d records: %v", len(records), job.Wait())
	return nil
}

// sample has the pipeline read records only after a sample has.
func (t *trial) sample() {
	t.job = t.pipeline.Start()
	t.put(5)
	t.awaitAll(false)
	t.stop(false)
	if !t.Pushed {
		t.put(5)
	}
	for _, got := range t.pipeline.Sample(len(t.sent)) {
		if got != t.sent[got.ID] {
			t.Fatalf("%+v was sampled, and never sent", got)
		}
	}
	t.job = t.pipeline.Start()
	t.awaitAll(false)
	t.stop(false)
}
