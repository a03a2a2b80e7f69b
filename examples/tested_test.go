package examples_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirstream/weir/cli"
	"github.com/weirstream/weir/ops/all"
)

func TestEveryPipelineHasTestsThatPass(t *testing.T) {
	pipelines, _ := filepath.Glob("*/pipeline.yaml")
	scripts, _ := filepath.Glob("*/pipeline.sql")
	pipelines = append(pipelines, scripts...)
	if len(pipelines) == 0 {
		t.Fatal("there are no examples")
	}
	for _, pipeline := range pipelines {
		folder := filepath.Dir(pipeline)
		t.Run(folder, func(t *testing.T) {
			if _, err := os.Stat(filepath.Join(folder, "pipeline.test.yaml")); err != nil {
				t.Fatal(err)
			}
			if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
				return // it has operators of its own, and its module's tests run the file
			}
			var output strings.Builder
			if status := cli.Run(all.Registry(), []string{"test", folder}, cli.Streams{Out: &output, Err: &output}); status != 0 {
				t.Errorf("weir test ended with status %d:\n%s", status, &output)
			}
		})
	}
}
