package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir"
)

func TestEachShardIsReadOnce(t *testing.T) {
	var out strings.Builder
	status, err := pipeline("sales", 3).Run(t.Context(), weir.Config{Stdout: &out})
	got := slices.Sorted(strings.FieldsSeq(out.String()))
	want := []string{`{"shop":"north","total":17}`, `{"shop":"south","total":6}`, `{"shop":"west","total":3}`}
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %v, %v", got, err)
	}
	if read := status.Operators[0]; read.Name != "sales/read" || read.Partitions != 3 {
		t.Errorf("got %+v", read)
	}
}
