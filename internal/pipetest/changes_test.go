package pipetest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// database is a source of tables whose typecheck needs a server.
type database struct {
	Tables []string                 `weir:"tables"`
	Schema map[string]*tuple.Schema `weir:"schema"`
}

func (d database) Define() operator.Definition {
	return operator.Definition{Type: "database", Outputs: d.Tables}
}

func (database) Typecheck(*operator.Typecheck) (operator.Plan, error) { panic("there is no server") }

func TestWrongChangesAndTables(t *testing.T) {
	const pipeline = `
operators:
  in: {type: input, schema: "id: int, n: int", changes: {upsert: [id]}}
  out: {type: write, from: in, path: out.csv}
`
	const first, second = "{send: in, rows: [{id: 1, n: 1}]}", "{send: in, rows: [{id: 1, n: 2}]}"
	for want, suite := range map[string]string{
		`+ {"_change":"delete","id":1,"n":1}`: testOf(first, "{expect: out, rows: [{id: 1, n: 1}]}", second, "{expect: out, rows: [{id: 1, n: 2}]}"),
		`+ {"id":1,"n":2}  (differs in n)`:    testOf(first, second, "{expect_table: out, rows: [{id: 1, n: 1}]}"),
		"an update is one of each":            testOf("{expect: out, rows: [{_change: update, id: 1, n: 1}]}"),
		"leave ordered out":                   testOf("{expect: out, ordered: true, rows: []}"),
		`unknown column "_change"`:            testOf("{expect_table: out, rows: [{_change: insert, id: 1, n: 1}]}"),
		"it names its key":                    "sources: {in: {key: [n]}}\n" + testOf("{expect: out, rows: []}"),
	} {
		inFolder(t, map[string]string{"p.yaml": pipeline, "p.test.yaml": suite})
		if _, err := runAll("p.test.yaml", registry, time.Minute); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v\nand nothing with %s", suite, err, want)
		}
	}
}
