package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirstream/weir"
)

func TestOutliers(t *testing.T) {
	const want = `{"id":12,"celsius":48.5}` + "\n" + `{"id":31,"celsius":-7.0}` + "\n"
	for parallelism := 1; parallelism <= 4; parallelism++ {
		var out strings.Builder
		config := weir.Config{Parallelism: parallelism, BatchSize: 7, Stdout: &out, Rejects: filepath.Join(t.TempDir(), "rejects.jsonl")}
		if _, err := pipeline("readings.csv").Run(t.Context(), config); err != nil || out.String() != want {
			t.Errorf("at parallelism %d: %v, and got\n%s", parallelism, err, &out)
		}
	}
}
