package main

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/cli"
)

func TestThePipelinesOwnTests(t *testing.T) {
	var output strings.Builder
	if status := cli.Run(registry, []string{"test"}, cli.Streams{Out: &output, Err: &output}); status != 0 {
		t.Errorf("weir test ended with status %d:\n%s", status, &output)
	}
}
