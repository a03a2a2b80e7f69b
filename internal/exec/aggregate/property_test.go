package aggregate_test

import (
	"flag"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/statestore/statetest"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/tuple"
)

// TestMain sets defaults, which -rapid.seed and -rapid.checks override.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func requireLines(t tester, got, want []string) {
	t.Helper()
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestRestoresAndRescalingChangeNoResult(t *testing.T) {
	codec, err := tuple.NewCodec[event]()
	must(t, err)
	rapid.Check(t, func(t *rapid.T) {
		s, parallelism := drawScenario(t), rapid.IntRange(1, 3)
		input := operator.Stream{Schema: codec.Schema(), Timed: true, Watermarked: s.maxDelay != nil}
		space := statetest.NewSpace(t, rapid.SampledFrom(statetest.Limits).Draw(t, "memory"))
		h := newHarnessIn(t, space, s.operator(), input, parallelism.Draw(t, "parallelism"), rapid.SampledFrom([]int{2, 1, 7, 1024}).Draw(t, "batch"))
		var lines []string
		passed := int64(tuple.BeforeTime) // the watermark that results have been emitted up to
		h.onResult = func(b *tuple.Batch) {
			for row := range b.Len {
				lines = append(lines, strings.Clone(b.Columns[len(b.Columns)-1].StringAt(row)))
			}
			for row, at := range b.Times {
				if at != b.Columns[1].Ints[row]-1 || at < passed || at >= h.watermark || !slices.IsSorted(b.Times) {
					t.Fatalf("results at %v between the watermarks %d and %d", b.Times, passed, h.watermark)
				}
			}
		}
		greatest := int64(tuple.BeforeTime)
		for events := range slices.Chunk(s.events, h.batchSize) {
			b := tuple.NewBatch(input.Schema)
			for _, e := range events {
				must(t, codec.Append(b, &e))
				b.Times, greatest = append(b.Times, e.At.UnixMicro()), max(greatest, e.At.UnixMicro())
			}
			h.send(b)
			next := rapid.IntRange(0, 40).Draw(t, "next")
			saves, restores := next > 30, next > 34
			if s.maxDelay != nil {
				h.advance(greatest-s.maxDelay.Microseconds(), !saves)
			}
			if restores {
				h.start(parallelism.Draw(t, "parallelism"), h.save())
			} else if saves {
				h.save()
			}
			passed = h.watermark
		}
		h.finish()
		requireLines(t, lines, s.want())
		if left := h.save(); len(left.Blocks)+len(left.Trees)+len(h.rejects) > 0 {
			t.Fatalf("the state %v is left, and the rejects are %v", left, h.rejects)
		}
	})
}

func TestPipelinesAgreeWithTheModel(t *testing.T) {
	rejects := filepath.Join(t.TempDir(), "rejects.jsonl")
	rapid.Check(t, func(t *rapid.T) {
		s, p := drawScenario(t), weir.New("model")
		events := p.Add("events", ops.FromSlice(s.events).Timed(ops.Time{EventTime: `"at"`, MaxDelay: s.maxDelay}))
		config := weir.Config{
			Parallelism: rapid.IntRange(1, 4).Draw(t, "parallelism"),
			BatchSize:   rapid.SampledFrom([]int{2, 1, 7, 1024}).Draw(t, "batch"),
			Rejects:     rejects,
			StateMemory: rapid.SampledFrom(statetest.Limits).Draw(t, "memory"),
		}
		var lines []string
		for row, err := range weir.Rows[struct{ Line string }](t.Context(), p, p.Add("groups", s.operator(), events), config) {
			must(t, err)
			lines = append(lines, row.Line)
		}
		requireLines(t, lines, s.want())
	})
}
