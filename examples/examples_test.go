package examples_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/ops"
)

// Each pipeline that has an expected.jsonl beside it must give those lines, in any order.
func TestExamplePipelines(t *testing.T) {
	results, _ := filepath.Glob("*/expected.jsonl")
	if len(results) == 0 {
		t.Fatal("there are no examples")
	}
	for _, result := range results {
		t.Run(filepath.Dir(result), func(t *testing.T) {
			want, err := os.ReadFile(result)
			if err != nil {
				t.Fatal(err)
			}
			p, err := weir.Load(filepath.Join(filepath.Dir(result), "pipeline.yaml"), ops.Standard(), nil)
			if err != nil {
				t.Fatal(err)
			}
			var got strings.Builder
			status, err := p.Run(t.Context(), weir.Config{Stdout: &got, Rejects: filepath.Join(t.TempDir(), "rejects.jsonl")})
			if err != nil || status.Rejected > 0 {
				t.Fatalf("%v; %s", err, status.FirstReject)
			}
			if !slices.Equal(slices.Sorted(strings.Lines(got.String())), slices.Sorted(strings.Lines(string(want)))) {
				t.Errorf("got\n%swant\n%s", &got, want)
			}
		})
	}
}
