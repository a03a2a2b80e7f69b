package changes_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/opstest"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/join"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/window"
)

// weighted is a user's operator that makes changes of rows whose last column, w, is their weight.
type weighted struct{}

func (weighted) Define() operator.Definition {
	return operator.Definition{Type: "weighted", Inputs: operator.In(), Outputs: operator.Out()}
}

func (weighted) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	weight, fields := operator.InputColumn[int64](tc, 0, "w"), tc.Inputs[0].Schema.Fields()
	schema, err := tuple.NewSchema(fields[:len(fields)-1]...)
	return operator.Plan{
		Outputs: []operator.Output{{Schema: schema, Mode: operator.Changing}},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			return operator.Instance{Row: func(_ context.Context, _ int, row tuple.Row) error {
				change := c.NewRow(0)
				change.Copy(row)
				change.SetWeight(weight.Get(row))
				return c.EmitRow(0, change.Row())
			}}, nil
		},
	}, err
}

// exchange sends each transaction, and returns what each has printed.
func exchange(t *testing.T, schema string, view operator.Operator, transactions ...string) (printed []string, result opstest.Result) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		job := opstest.Start(t, weir.Config{Parallelism: 2, Stdout: &out}, ops.Input{Schema: tuple.MustSchema(schema)}, weighted{}, view, asCSV)
		for i, records := range transactions {
			time.Sleep(time.Second)
			synctest.Wait()
			out.Reset()
			job.Send(t, operator.Delivery{Records: []byte(strings.ReplaceAll(records, "} ", "}\n") + "\n"), End: i == len(transactions)-1})
			time.Sleep(time.Second)
			synctest.Wait()
			printed = append(printed, strings.Join(strings.Fields(out.String()), " "))
		}
		result = job.Wait(t)
	})
	return printed, result
}

func TestAFloatSumDoesNotDrift(t *testing.T) {
	got, _ := exchange(t, "x: float, w: int", ops.Aggregate{Select: expr.Select("sum(x) as s", "var_pop(x) as v")},
		`{"x":0.25,"w":1} {"x":0.75,"w":1}`, `{"x":1e300,"w":1} {"x":1e308,"w":3} {"x":1e-300,"w":1}`, `{"x":"NaN","w":1}`,
		`{"x":1e300,"w":-1} {"x":"NaN","w":-1} {"x":1e308,"w":-3} {"x":1e-300,"w":-1}`)
	if !strings.HasSuffix(got[0], "insert,1.0,0.0625") || !strings.HasSuffix(got[2], "insert,NaN,NaN") || got[3] != "delete,NaN,NaN insert,1.0,0.0625" {
		t.Errorf("got %q", got)
	}
}

func TestChangesThatCancelAreLeftOutAndAFailedRowIsRejectedOnce(t *testing.T) {
	got, result := exchange(t, "s: string, w: int", ops.Map{Select: expr.Select("s::int as n")},
		`{"s":"1","w":2} {"s":"x","w":1}`, `{"s":"3","w":1} {"s":"2","w":1} {"s":"02","w":-1} {"s":"x","w":-1} {"s":"1","w":-1}`)
	if !strings.HasSuffix(got[0], "insert,1 insert,1") || got[1] != "delete,1 insert,3" {
		t.Errorf("got %q", got)
	}
	result.ExpectRejects(t, "error|:2|the string 'x'|")
}

func TestARowMayHaveMorePartnersThanATurnTakes(t *testing.T) {
	var many strings.Builder
	for n := range 30_000 {
		fmt.Fprintf(&many, `{"n":%d,"w":1} `, n)
	}
	const query = "SELECT count(*) AS pairs, count(b.n) AS matched FROM (FROM step1 WHERE n < 0) a FULL JOIN (FROM step1 WHERE n >= 0) b ON b.n % 3 > a.n + 2"
	got, _ := exchange(t, "n: int, w: int", ops.SQL{Query: query}, strings.TrimSpace(many.String()), `{"n":-1,"w":1} {"n":-2,"w":2}`, `{"n":-2,"w":-2}`)
	if want := []string{"delete,30000,30000 insert,60000,60000", "delete,60000,60000 insert,30000,30000"}; !slices.Equal(got[1:], want) {
		t.Errorf("got %q, want %q", got[1:], want)
	}
}

func TestAStreamMeetsATableAsOfItsOwnTime(t *testing.T) {
	for seed := range uint64(6) {
		synctest.Test(t, func(t *testing.T) {
			r, prices, output := rand.New(rand.NewPCG(seed, 3)), map[int]int{}, ""
			var want []string
			input := ops.Input{Schema: tuple.MustSchema("ts: timestamp, k: int, price: int, w: int")}
			input.EventTime, input.MaxDelay = "ts", new(5*time.Second)
			p := weir.New("test")
			all := p.Add("step0", input)
			orders := p.Add("orders", ops.Filter{Where: "w = 0"}, all)
			changes := p.Add("changes", ops.Map{Drop: []string{"ts"}}, operator.Ref("orders.else"))
			query := ops.SQL{Query: "SELECT epoch(o.ts)::int AS at, p.price FROM orders o LEFT JOIN prices FOR SYSTEM_TIME AS OF o.ts AS p USING (k)"}
			p.Add("out", ops.Write{Path: "-"}, p.Add("priced", query, orders, p.Add("prices", weighted{}, changes)))
			config := opstest.Stateful(t)
			for second := 0; second < 100; {
				config.Parallelism, config.StateMemory = 1+r.IntN(3), r.Int64N(2)
				job := opstest.StartPipeline(t, config, p)
				for end := second + 20; second < end; {
					var records []string
					for range 4 { // within max_delay of one another
						add := func(k, price, w int) {
							records = append(records, fmt.Sprintf(`{"ts":%q,"k":%d,"price":%d,"w":%d}`+"\n", time.Unix(int64(second), 0).UTC().Format(time.RFC3339), k, price, w))
						}
						k := r.IntN(3)
						if prices[k] > 0 {
							add(k, prices[k], -1)
						}
						if prices[k] = r.IntN(4) * second; prices[k] > 0 {
							add(k, prices[k], 1)
						}
						k = r.IntN(3)
						add(k, 0, 0)
						want, second = append(want, strings.Replace(fmt.Sprintf(`"at":%d,"price":%d}`+"\n", second, prices[k]), ":0}", ":null}", 1)), second+1
					}
					r.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
					job.Send(t, operator.Delivery{Records: []byte(strings.Join(records, "")), End: second == 100})
				}
				if second < 100 {
					output += job.Stop(t).Stdout
				} else {
					output += job.Wait(t).Stdout
				}
			}
			if got := fold(t, output); strings.Contains(output, "_change") || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
				t.Errorf("got %q\nwant %q", got, want)
			}
		})
	}
}

func TestWhatCannotTakeADeleteIsRefusedByName(t *testing.T) {
	type row struct{ N int64 }
	input := ops.Input{Schema: tuple.MustSchema("n: int, w: int")}
	for want, op := range map[string]operator.Operator{
		"step2: from: its input has changing rows, and dedupe cannot":  ops.Dedupe{By: expr.Select("n + 1")},
		"step2: from: its input has changing rows, and map cannot":     ops.Map{Select: expr.Select("lag(n)")},
		"step2: from: its input has changing rows, and go_step cannot": ops.Func(func(r row) (row, error) { return r, nil }),
		"step2: now() may give another result":                         ops.Filter{Where: "n < epoch(now())"},
		"now() may give another result":                                ops.SQL{Query: "SELECT now(), count(*) FROM step1"},
		"no window is ever final":                                      ops.Aggregate{Window: &window.Spec{Tumble: window.Count(3)}, By: expr.Select("n")},
		"such a column already":                                        ops.Map{Select: expr.Select("n as _change")},
	} {
		opstest.ExpectMistakes(t, weir.Config{}, []operator.Operator{input, weighted{}, op, asCSV}, want)
	}
	p := weir.New("test")
	rows := p.Add("rows", weighted{}, p.Add("input", input))
	p.Add("joined", ops.Join{Match: join.Within(0, 0)}, rows.Into("left"), rows.Into("right"))
	_, err := p.Check(weir.Config{})
	opstest.Result{Err: err}.ExpectFailure(t, "the left side has changing rows")

	p.Nodes[2] = operator.Node{Name: "lossy", Operator: ops.Filter{Where: "true"}, From: []operator.Link{{From: rows}}, Options: operator.Options{OnSuspend: operator.Drop}}
	_, err = p.Check(weir.Config{})
	opstest.Result{Err: err}.ExpectFailure(t, "lossy: on_suspend: changing rows cannot be dropped")
}

func TestOperatorsThatShareChangesStartOverTogether(t *testing.T) {
	config, input := opstest.Stateful(t), ops.Input{Schema: tuple.MustSchema("n: int")}
	chain := func(before, after expr.SQL) []operator.Operator {
		counts := ops.Aggregate{By: expr.Select("n"), Select: expr.Select("count(*) as c"), Changes: true}
		return []operator.Operator{input, ops.Filter{Where: before}, counts, ops.Filter{Where: after}, ops.Top{OrderBy: "c", Limit: 1}, asCSV}
	}
	job := opstest.Start(t, config, chain("true", "c < 5")...)
	job.Send(t, operator.Delivery{Records: []byte("{\"n\":1}\n")})
	job.Stop(t).Expect(t, "_change,n,c,rank\ninsert,1,1,1\n")

	if err := opstest.Refusal(t, config, chain("n > 0", "c < 5")); err != nil {
		t.Errorf("an edit before the changes: %v", err)
	}
	opstest.ExpectRefusal(t, config, chain("true", "c > 5"), "step2: its saved state would be lost: it shares changing rows with step3, which has been edited", "step4: its saved")
	config.DropState = []string{"step2", "step4"}
	job = opstest.Start(t, config, chain("true", "c > 0")...)
	job.Send(t, operator.Delivery{Records: []byte("{\"n\":2}\n")})
	job.Stop(t).Expect(t, "_change,n,c,rank\ninsert,2,1,1\n")
}
