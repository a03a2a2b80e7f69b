package e2e_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/storage"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

// savedFormats has the state of compatibilityPipeline at parallelism 2, stopped part of the way, in
// each format. Beside each are the rows that an undisturbed run gives from there on.
// None is ever made again: a later format gets a folder beside them.
var savedFormats = []string{"testdata/checkpoint-format-1", "testdata/checkpoint-format-2"}

// everyAggregate has each function, over values whose results do not depend on the order of sums.
var everyAggregate = []string{
	"count(*)", "count(word)", "count(distinct word)", "count_if(n % 2 = 0)", "bool_and(n > 3)", "bool_or(n = 20)",
	"sum(n)", "sum(n / 4)", "sum(price)", "sum(n) filter (where n % 2 = 1)", "avg(n)", "avg(price)", "avg(moment)",
	"min(word)", "max(n)", "max(n / 4)", "min(price)", "arg_min(word, n)", "arg_max(n, word)", "first(n)", "last(word)", "any_value(word)",
	"round(stddev(n), 6)", "round(stddev_pop(n), 6)", "round(variance(n), 6)", "round(var_pop(n), 6)",
	"quantile_cont(n, 0.25)", "quantile_disc(word, 0.5)", "median(n)", "list(n)", "string_agg(word, '+')",
	"approx_count_distinct(word)", "approx_quantile(n, 0.5)",
}

const day = 24 * time.Hour

// laterList lists a key's numbers nine days after its first.
var laterList = custom{
	operator.Definition{Type: "later_list", Inputs: operator.In(), Outputs: operator.Out()},
	func(tc *operator.Typecheck) (operator.Plan, error) {
		key, n := operator.InputColumn[int64](tc, 0, "key"), operator.InputColumn[int64](tc, 0, "n")
		schema := tuple.MustSchema("key: int, n: string")
		listed := operator.OutputColumn[string](tc, schema, "n")
		spec, err := state.DeclareMap[[]int64]("seen", tc.Inputs[0].Schema, key.Index())
		return operator.Plan{
			Inputs:  []operator.Input{{Distribution: operator.ByHash, Keys: []int{key.Index()}}},
			Outputs: []operator.Output{{Schema: schema}},
			State:   []state.Spec{spec.Spec},
			New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
				seen := spec.Open(c.Store())
				return operator.Instance{
					Row: func(_ context.Context, _ int, row tuple.Row) error {
						entry := seen.At(row)
						if *entry.Value = append(*entry.Value, n.Get(row)); len(*entry.Value) == 1 {
							entry.SetTimer(row.EventTime().Add(9 * day))
						}
						return nil
					},
					Watermark: func(_ context.Context, watermark int64) error {
						for entry, at := range seen.Due(watermark) {
							out := c.NewRow(0)
							out.Copy(entry.Key())
							out.SetEventTime(at)
							listed.Set(out, fmt.Sprint(at.Format(time.DateOnly), slices.Sorted(slices.Values(*entry.Value))))
							entry.Delete()
							if err := c.EmitRow(0, out.Row()); err != nil {
								return err
							}
						}
						return nil
					},
				}, nil
			},
		}, err
	},
}

// compatibilityPipeline makes a row a second, an event-time day apart. Its names and
// settings are those in the saved state, and cannot change.
func compatibilityPipeline(out *collector[string]) *weir.Pipeline {
	type result struct{ Line string }
	p := weir.New("compatibility")
	const moment = "to_timestamp((n + n // 9 * 4) * 86400)"
	numbers := p.Add("numbers", ops.Generate{Count: new(int64(40)), Rate: 1, Time: ops.Time{EventTime: moment, MaxDelay: new(48 * time.Hour)}})
	rows := p.Add("rows", ops.Map{Set: expr.Select(
		"n // 5 as key", "case when n % 7 > 0 then concat('w', n % 4) end as word", "cast(n as decimal(9,2)) as price", moment+" as moment",
		"case when n % 2 = 0 then 'a key that is too long to lie inline' else 'short' end as side",
	)}, numbers)
	show := func(name, line string, from weir.Stream) {
		lines := p.Add(name+"_lines", ops.Map{Select: expr.Select(expr.SQL(fmt.Sprintf("concat_ws(' ', '%s', %s) as line", name, line)))}, from)
		p.Add(name+"_out", ops.ToFunc(func(r result) error { return out.add(r.Line) }), lines)
	}
	for _, kind := range []struct {
		name    string
		windows *window.Spec
	}{
		{"tumbling", window.Tumbling(12 * day)}, {"hopping", window.Hopping(18*day, 6*day)}, {"sessions", window.Sessions(3 * day)},
		{"weeks", window.Tumbling(14 * day).In("Europe/Berlin")}, {"months", window.Monthly(2)}, {"whole", nil},
	} {
		columns, selected := []string{"side"}, []expr.SQL(nil)
		if kind.windows != nil {
			columns = append(columns, "window_start", "window_end")
		}
		for i, aggregate := range everyAggregate {
			selected = append(selected, expr.SQL(fmt.Sprintf("%s as a%d", aggregate, i)))
			columns = append(columns, fmt.Sprintf("coalesce(cast(a%d as string), 'null')", i))
		}
		show(kind.name, strings.Join(columns, ", "), p.Add(kind.name, ops.Aggregate{Window: kind.windows, By: expr.Select("side"), Select: expr.Select(selected...)}, rows))
	}
	// These are aggregated before the shuffle too.
	show("partial", "side, n, mean", p.Add("partial", ops.Aggregate{
		Window: window.Tumbling(12 * day), By: expr.Select("side"), Select: expr.Select("count(*) as n", "avg(price) as mean"),
	}, rows))
	show("timers", "key, n", p.Add("timers", laterList, rows))
	return p
}

func TestEveryCheckpointFormatIsStillRestored(t *testing.T) {
	for _, saved := range savedFormats {
		t.Run(saved, func(t *testing.T) { resumeSaved(t, saved) })
	}
}

func resumeSaved(t *testing.T, saved string) {
	want, err := os.ReadFile(saved + ".rows")
	must(t, err)
	for _, parallelism := range []int{1, 2, 5} {
		synctest.Test(t, func(t *testing.T) {
			var out collector[string]
			config, folder := testConfig(t, parallelism, 0), t.TempDir()
			must(t, os.CopyFS(folder, os.DirFS(saved)))
			if config.State = storage.Folder(folder); parallelism == 5 {
				config.StateMemory = 1
			}
			status := mustRun(t, compatibilityPipeline(&out), config)
			got := strings.Join(slices.Sorted(slices.Values(out.take())), "\n") + "\n"
			if status.Checkpoint.Restored == 0 || got != string(want) {
				t.Errorf("at parallelism %d, from checkpoint %d:\n%s", parallelism, status.Checkpoint.Restored, got)
			}
		})
	}
}
