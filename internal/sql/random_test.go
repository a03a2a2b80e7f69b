package sql_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/changetest"
	"github.com/weirstream/weir/internal/sql/optimize"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
)

var seeds = flag.Int("seeds", 150, "how many random queries to try")

// grammar has the forms of each kind of part. In a form, <kind> stands for a part, and @ and & for the
// names of two new tables. Every table has the columns ts, k and v, so that any can stand for any other.
// No form depends on the order of rows that differ.
var grammar = map[string][]string{
	"table": {"a", "b", "c", "(<query>)", "(<query>)", "(<query>)"},
	"query": {
		"SELECT ts, k, v FROM <table> @ WHERE <test @>",
		"SELECT <time @> AS ts, <int @> AS k, <value @> AS v FROM <table> @",
		"SELECT ts, k, n AS v FROM (SELECT ts, k, <int @> + 1 AS n FROM <table> @ WHERE <test @> AND n <order> <digit>)",
		"SELECT DISTINCT <bucket @> AS ts, k, v % 2 AS v FROM <table> @",
		"SELECT <bucket @> AS ts, k, <aggregate @> AS v FROM <table> @ GROUP BY 1, 2 HAVING count(*) > 1 OR k > 1",
		"SELECT max(ts) AS ts, k, <aggregate @> AS v FROM <table> @ GROUP BY k",
		"SELECT <bucket @> AS ts, k, <aggregate @> AS v FROM <table> @ GROUP BY 1, ROLLUP (k)",
		"SELECT window_end AS ts, k, <aggregate @> AS v FROM hop(<table>, ts, INTERVAL 4 SECOND, INTERVAL 10 SECOND) @ GROUP BY window_end, k",
		"SELECT window_start AS ts, k, <aggregate @> AS v FROM session(<table>, ts, INTERVAL 3 SECOND, k) @ GROUP BY window_start, k",
		"SELECT @.ts, &.k, @.v + &.v AS v FROM <table> @ <kind> JOIN <table> & ON <link @ &>",
		"SELECT &.ts, @.k, coalesce(@.v, &.v) AS v FROM <table> @ <kind> JOIN <table> & ON <link @ &> AND <test &> WHERE <test @> OR &.v > 3",
		"SELECT @.ts, &.k, c.v FROM <table> @, <table> &, c WHERE @.k = &.k AND @.v = c.k AND &.v = c.v AND <test @>",
		"SELECT ts, k, v FROM <table> @ <half> JOIN <table> & ON <link @ &>",
		"SELECT @.ts, @.k, epoch_ms(@.ts - &.ts) // 1000 AS v FROM <table> @ ASOF <outer> JOIN <table> & ON @.k = &.k AND @.ts <order> &.ts",
		"SELECT ts, k, <window @> AS v FROM <table> @",
		"SELECT ts, k, v FROM <table> @ QUALIFY row_number() OVER (PARTITION BY <key @> ORDER BY <all>) <= 2",
		"SELECT ts, k, v FROM <table> @ ORDER BY <all> LIMIT 20 OFFSET <digit>",
		"FROM <table> @ <set> FROM <table> &",
		"WITH @ AS (<query>) SELECT x.ts, x.k, y.v FROM @ x JOIN @ y ON <link x y>",
		"WITH @ AS (<query>) FROM @ WHERE <test @>",
		"SELECT ts, k, &.n AS v FROM <table> @, unnest(range(@.v % 3)) &(n)",
		"SELECT @.ts, @.k, &.v FROM <table> @ <outer> JOIN LATERAL (SELECT v FROM <table> i WHERE <link @ i> ORDER BY v LIMIT 2) & ON true",
	},
	"kind": {"INNER", "INNER", "LEFT", "RIGHT", "FULL"}, "outer": {"", "LEFT"}, "half": {"SEMI", "ANTI"},
	"set":   {"UNION ALL", "UNION", "INTERSECT", "EXCEPT", "INTERSECT ALL", "EXCEPT ALL"},
	"order": {">=", ">=", ">", "<=", "<"}, "digit": {"0", "1", "2", "3"}, "all": {"ts, k, v", "v DESC, k, ts"},
	"key":  {"$1.k", "<bucket $1>", "$1.k, <bucket $1>"},
	"time": {"$1.ts", "$1.ts + INTERVAL 2 SECOND", "<bucket $1>"},
	"bucket": {
		"time_bucket(INTERVAL 5 SECOND, $1.ts)", "time_bucket(INTERVAL 10 SECOND, $1.ts)", "date_trunc('minute', $1.ts)", "$1.ts",
		"time_bucket(INTERVAL 7 SECOND, $1.ts - INTERVAL 1 SECOND)",
	},
	"int":       {"$1.k", "$1.v", "$1.v % 3", "coalesce($1.k, 1)", "($1.k + $1.v) % 4"},
	"aggregate": {"count(*)", "max($1.v)", "sum($1.v)::bigint % 7", "count(DISTINCT $1.v)", "count(*) FILTER (WHERE $1.v > 2)"},
	"value": {
		"<int $1>", "(<test $1>)::bigint", "(SELECT <aggregate @> FROM <table> @)", "(SELECT <aggregate @> FROM <table> @ WHERE <link $1 @>)",
		"(SELECT max(@.v + $1.v) FROM <table> @ WHERE @.k < $1.k)", "(SELECT @.v FROM <table> @ WHERE @.k = $1.k ORDER BY 1 DESC LIMIT 1)",
	},
	"test": {
		"<int $1> <order> <digit>", "<int $1> = <digit>", "$1.v IS NULL", "NOT (<test $1>)", "(<test $1> OR <test $1>)", "<test $1> AND <test $1>",
		"EXISTS (FROM <table> @ WHERE <link $1 @>)", "EXISTS (FROM <table> @ WHERE @.k = $1.k AND (<test @> OR $1.v = 1))",
		"$1.v IN (SELECT <int @> FROM <table> @)", "$1.v NOT IN (SELECT @.v FROM <table> @ WHERE @.k = $1.k)",
		"$1.v <order> ALL (SELECT @.v FROM <table> @ WHERE <link $1 @>)", "$1.v > <value $1>",
	},
	"link": {
		"$1.k = $2.k AND $1.v = $2.v", "$1.k = $2.k AND $2.ts BETWEEN $1.ts - INTERVAL 3 SECOND AND $1.ts + INTERVAL 1 SECOND",
		"$1.k IS NOT DISTINCT FROM $2.k AND $2.ts > $1.ts AND $2.ts - $1.ts < INTERVAL 4 SECOND",
		"$1.k = $2.k AND time_bucket(INTERVAL 10 SECOND, $1.ts) = time_bucket(INTERVAL 10 SECOND, $2.ts)",
		"$1.ts = $2.ts AND $1.v <order> $2.v", "$1.k = $2.k AND $1.ts = <bucket $2>",
	},
	"window": {
		"rank() OVER (PARTITION BY <key $1> ORDER BY <time $1>)", "count(*) OVER (PARTITION BY <key $1>)",
		"lag(v) OVER (PARTITION BY k ORDER BY <all>)", "lead(v, 2, 0) OVER (ORDER BY <all>)",
		"max(v) OVER (PARTITION BY k ORDER BY ts RANGE BETWEEN INTERVAL 5 SECOND PRECEDING AND INTERVAL <digit> SECOND FOLLOWING)",
		"sum(v) OVER (PARTITION BY <key $1> ORDER BY <all> ROWS <digit> PRECEDING)::bigint % 9",
	},
}

var slot = regexp.MustCompile(`<([a-z]+)((?: \w+)*)>`)

type generator struct {
	*rand.Rand
	tables, queriesLeft int
}

func (g *generator) expand(kind string, args ...string) string {
	forms := grammar[kind]
	form := forms[g.IntN(len(forms))]
	for g.queriesLeft <= 0 && kind != "query" && (strings.Contains(form, "<query>") || strings.Contains(form, "<table>")) {
		form = forms[g.IntN(len(forms))]
	}
	g.queriesLeft -= strings.Count(form, "FROM")
	g.tables += 2
	replacements := []string{"@", "t" + strconv.Itoa(g.tables), "&", "t" + strconv.Itoa(g.tables+1)}
	for i, arg := range args {
		replacements = append(replacements, "$"+strconv.Itoa(i+1), arg)
	}
	return slot.ReplaceAllStringFunc(strings.NewReplacer(replacements...).Replace(form), func(part string) string {
		words := strings.Fields(strings.Trim(part, "<>"))
		return g.expand(words[0], words[1:]...)
	})
}

func randomQuery(seed int) string {
	return (&generator{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), queriesLeft: 5}).expand("query")
}

type event struct {
	TS   time.Time
	K, V *int64
}

// mostDisorder is how late a row may be.
const mostDisorder = 3 * time.Second

func events(table int) (rows []event) {
	r := rand.New(rand.NewPCG(uint64(table), 2))
	orNull := func(below int64) *int64 {
		if r.IntN(8) == 0 {
			return nil
		}
		return new(r.Int64N(below))
	}
	count := []int{120, 60, 12}[table]
	for i := range count {
		rows = append(rows, event{time.Unix(int64(1_000_000+i*90/count+r.IntN(3)), 0), orNull(4), orNull(6)})
	}
	return rows
}

// variant is one way to run a query.
type variant struct {
	name    string
	without string
	streams int // how many of the tables have a watermark
	weir.Config
}

func (v variant) run(t *testing.T, text string) []string {
	p := weir.New("test")
	var tables []operator.Wiring
	for i, name := range []string{"a", "b", "c"} {
		var timing ops.Time
		if i < v.streams {
			timing = ops.Time{EventTime: "ts", MaxDelay: new(mostDisorder)}
		}
		tables = append(tables, p.Add(name, ops.FromSlice(events(i)).Timed(timing)))
	}
	return rowsOf(t, p, p.Add("query", query{ops.SQL{Query: text}, v.without}, tables...), v.Config)
}

func TestARandomQueryGivesTheSameRowsInEveryWay(t *testing.T) {
	variants := []variant{
		{name: "in parallel", Config: weir.Config{Parallelism: 3, BatchSize: 16}},
		{name: "as streams", streams: 3, Config: weir.Config{Parallelism: 2, BatchSize: 5}},
		{name: "as streams beside a table", streams: 2, Config: weir.Config{Parallelism: 1, BatchSize: 7, StateMemory: 32 << 10}},
	}
	for _, rule := range optimize.Rules() {
		if !rule.IsNeeded && !slices.ContainsFunc(variants, func(v variant) bool { return v.without == rule.Name }) {
			variants = append(variants, variant{name: "without " + rule.Name, without: rule.Name, Config: weir.Config{Parallelism: 1}})
		}
	}
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			text := randomQuery(seed)
			t.Log(text)
			want := variant{Config: weir.Config{Parallelism: 1}}.run(t, text)
			for _, v := range variants {
				if got := v.run(t, text); !slices.Equal(got, want) {
					t.Errorf("%s it gives %d rows, which differ from the usual %d", v.name, len(got), len(want))
				}
			}
		})
	}
}

func TestARandomQueryOverChangingTablesEqualsItsRecomputation(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			text := randomQuery(seed)
			t.Log(text)
			changetest.Trial{Seed: uint64(seed), Fixed: seed % 2, Growing: seed % 5 / 2}.Hold(t, func(p *weir.Pipeline) operator.Ref {
				return p.Add("query", ops.SQL{Query: text}, operator.Ref("a"), operator.Ref("b"), operator.Ref("c"))
			})
		})
	}
}
