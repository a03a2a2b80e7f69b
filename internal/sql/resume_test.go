package sql_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/opstest"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/tuple"
)

func TestAQueryResumesWithItsSavedPlanUnderAnotherOptimiser(t *testing.T) {
	const bounded = "SELECT n FROM step0 QUALIFY row_number() OVER (PARTITION BY event_time()::date, n % 2 ORDER BY n DESC) = 1"
	config, input := opstest.Stateful(t), ops.Input{Schema: tuple.MustSchema("n: int")}
	input.EventTime, input.MaxDelay = "to_timestamp(0)", new(mostDisorder)
	job := opstest.Start(t, config, input, query{ops.SQL{Query: bounded}, "top-N"}, ops.Write{Path: "-"})
	job.Send(t, operator.Delivery{Records: []byte("{\"n\":8}\n{\"n\":3}\n")})
	job.Stop(t).Expect(t, "")

	// The query may be spelt otherwise, and its input may have a further column.
	input.Schema = tuple.MustSchema("n: int, unread: string")
	job = opstest.Start(t, config, input, ops.SQL{Query: strings.ToLower(bounded) + " -- again"}, ops.Write{Path: "-"})
	job.Send(t, operator.Delivery{Records: []byte("{\"n\":5}\n{\"n\":6}\n"), End: true})
	result := job.Wait(t)
	if got := slices.Sorted(strings.Lines(result.Stdout)); result.Err != nil || !slices.Equal(got, []string{"{\"n\":5}\n", "{\"n\":8}\n"}) {
		t.Fatal(result.Err, got)
	}
}
