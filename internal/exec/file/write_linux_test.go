package file_test

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/opstest"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
)

// The limit on a file's size stands for a full disk. It holds for the whole process, so
// the test is not parallel, and the limit is above the size of the go command's test log.
func TestAFullDiskLosesNothing(t *testing.T) {
	const limit, rows = 8 << 20, 600
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	padding := strings.Repeat("x", 20_000)
	for _, path := range []string{"out/a.csv", "out/"} {
		for _, endless := range []bool{false, true} {
			inFolder(t, nil)
			synctest.Test(t, func(t *testing.T) {
				source := ops.Generate{Rate: 100}
				if !endless {
					source.Count = new(int64(rows))
				}
				config, chain := opstest.Stateful(t), []operator.Operator{
					source, ops.Filter{Where: "n < 600"}, ops.Map{Select: expr.Select("n", expr.SQL("'"+padding+"' as x"))},
					ops.Write{Path: path, Format: "csv"},
				}
				must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: usual.Max}))
				full := func() opstest.Result {
					defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }()
					return opstest.Run(t, config, chain...)
				}()
				full.ExpectFailure(t, path+": file too large")
				runOut(t, opstest.Start(t, config, chain...), endless).Expect(t, "")
				want := opstest.Run(t, weir.Config{}, upTo(rows), chain[2], asCSV).Stdout
				files := filesBelow(t, "out")
				if got, err := os.ReadFile("out/" + files[0]); len(files) != 1 || string(got) != want {
					t.Errorf("%q hold %d bytes (%v), want %d", files, len(got), err, len(want))
				}
			})
		}
	}
}
