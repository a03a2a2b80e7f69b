package sql_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/facts"
	"github.com/weirstream/weir/internal/sql/lower"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/tuple"
)

var update = flag.Bool("update", false, "rewrite what the scripts expect")

// table is a source that is only ever planned. With no rows it is endless.
type table struct {
	schema string
	rows   float64
}

func (table) Define() operator.Definition {
	return operator.Definition{Type: "table", Outputs: operator.Out()}
}

func (t table) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	schema := tuple.MustSchema(t.schema)
	plan := operator.Plan{Outputs: []operator.Output{{Schema: schema, Facts: &facts.Stream{Rows: t.rows}}}}
	if _, err := schema.Find("ts"); t.rows == 0 && err == nil {
		plan = ops.Time{EventTime: "ts", MaxDelay: new(time.Second)}.Check(tc, schema, "").Plan(source.Endless)
	}
	plan.Source.Endless = t.rows == 0
	plan.New = func(context.Context, operator.Context) (operator.Instance, error) { return operator.Instance{}, nil }
	return plan, nil
}

// liveTable is a table of a database, whose key is its first column.
type liveTable struct{ table }

func (t liveTable) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	plan, err := t.table.Typecheck(tc)
	plan.Source.Endless, plan.Outputs[0].Mode, plan.Outputs[0].Key = true, operator.Changing, []int{0}
	return plan, err
}

// check plans a query over the tables that the scripts know.
func check(text string) (*weir.Plan, error) {
	p := weir.New("test")
	p.Add("q", ops.SQL{Query: text},
		p.Add("trades", table{schema: "ts: timestamp, symbol: string, price: float, qty: int"}),
		p.Add("quotes", table{schema: "ts: timestamp, symbol: string, ask: float"}),
		p.Add("lines", table{schema: "line: string"}),
		p.Add("orders", table{"id: int, customer: int, placed: date, total: float, note: string, tags: list<string>", 1e6}),
		p.Add("customers", table{"id: int, name: string, country: int", 1e4}),
		p.Add("sales", liveTable{table{"id: int, buyer: int, seller: int", 1e6}}),
		p.Add("buyers", liveTable{table{"id: int, country: int", 1e5}}),
		p.Add("sellers", liveTable{table{"id: int, country: int", 1e3}}),
		p.Add("countries", table{"id: int, name: string", 100}))
	return p.Check(weir.Config{})
}

// optimised returns a plan as the last rule has left it.
func optimised(plan *weir.Plan) string {
	how := plan.Explain().Composites[0].How
	if _, after, changed := strings.Cut(how, "after the "); changed {
		return after
	}
	return how
}

// operators returns those that a query is lowered to, and its notes.
func operators(plan *weir.Plan) string {
	physical, _ := plan.Physical()
	var program lower.Program
	if err := json.Unmarshal([]byte(physical.Remembered()["q"]["plan"]), &program); err != nil {
		return err.Error()
	}
	var lines strings.Builder
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, step := range program.Steps {
		fmt.Fprintf(&lines, "%s %v ", step.Name, step.From)
		_ = encoder.Encode(step.Settings)
	}
	return lines.String() + strings.Join(append(plan.Notes(), ""), "\n")
}

// Each part of a script is a query, a line of dashes, and what comes of the query: its mistakes, or what the script is about.
func TestScripts(t *testing.T) {
	for name, show := range map[string]func(*weir.Plan) string{"rules": optimised, "streams": operators, "mistakes": optimised} {
		path := filepath.Join("testdata", name+".txtar")
		script, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for i, part := range script.Files {
			text, want, _ := strings.Cut(string(part.Data), "----\n")
			plan, err := check(strings.TrimSpace(text))
			got := fmt.Sprintln(err)
			if err == nil {
				got = show(plan)
			}
			if script.Files[i].Data = []byte(text + "----\n" + got + "\n"); got+"\n" != want && !*update {
				t.Errorf("%s: %s: got\n%swant\n%s", name, part.Name, got, want)
			}
		}
		if *update {
			if err := os.WriteFile(path, txtar.Format(script), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestWhatIsPastALimitIsRefused(t *testing.T) {
	doubling, aliases := "WITH t0 AS (SELECT o.id AS a)", "SELECT id AS a0"
	for i := range 40 {
		doubling += fmt.Sprintf(", t%d AS (SELECT x.a FROM t%d x, t%[2]d y)", i+1, i)
		aliases += fmt.Sprintf(", a%d + a%[1]d AS a%d", i, i+1)
	}
	for text, want := range map[string]string{
		strings.Repeat("FROM (", 100) + "FROM orders" + strings.Repeat(")", 100):                               "nested more than 64 deep",
		"SELECT " + strings.Repeat("(", 5000) + "1" + strings.Repeat(")", 5000):                                "nested more than 1000 deep",
		"SELECT " + strings.Repeat("CASE ", 40) + "1" + strings.Repeat(" WHEN 1 THEN 1 WHEN 2 THEN 2 END", 40): "more than 100000 terms",
		"FROM orders" + strings.Repeat(", orders", 300):                                                        "at most 256 tables",
		"FROM orders" + strings.Repeat(" UNION ALL FROM orders", 3000):                                         "more than 2000 tables",
		"SELECT 1 FROM orders GROUP BY CUBE (1, 2, 3, 4, 5, 6, 7, 8, 9)":                                       "more than 256 grouping sets",
		"SELECT (" + doubling + " FROM t40) FROM orders o":                                                     "more than 2000 tables",
		aliases + " FROM orders": "more than 100000 terms",
	} {
		if _, err := check(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %.300v, want %q", text, err, want)
		}
	}
}

// The planner must refuse what it cannot plan, and never make operators that do not fit together.
func FuzzPlanning(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		script, _ := txtar.ParseFile(path)
		for _, part := range script.Files {
			text, _, _ := strings.Cut(string(part.Data), "----\n")
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if tree, err := syntax.ParseQuery(text); err == nil {
			tree.Tables(nil, func(table syntax.Table, _ []syntax.CTE) bool {
				if f, ok := table.(*syntax.Function); ok && f.IsOperator() {
					t.Skip("it would read any file")
				}
				return false
			})
		}
		if _, err := check(text); err != nil && (strings.Contains(err.Error(), "panicked") || strings.Contains(err.Error(), `unknown column ""`) && !strings.Contains(text, `""`)) {
			t.Fatal(err)
		}
	})
}
