package pipetest_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/pipetest"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/all"
)

var registry = all.Registry().With(sharded{}, nested{}, database{})

// nested is a composite in Go with a source inside.
type nested struct{}

func (nested) Define() operator.Definition {
	return operator.Definition{Type: "nested", Outputs: operator.Out()}
}

func (nested) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	read, err := all.Registry().Lookup("read")
	var g operator.Graph
	g.Output("", g.Add("file", read))
	return operator.Plan{Composite: &g}, err
}

// sharded is a deferred composite.
type sharded struct{}

func (sharded) Define() operator.Definition {
	return operator.Definition{Type: "sharded", Inputs: operator.In(), Outputs: operator.Out()}
}

func (sharded) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	return operator.Defer(operator.Input{Distribution: operator.Any}, func(g *operator.Graph, in operator.Ref, _, _ int) operator.Ref {
		return g.Add("small", ops.Filter{Where: "n < 4"}, g.Add("big", ops.Filter{Where: "n > 1"}, in))
	}), nil
}

// runAll returns the errors of a file's tests, and whether all of them are failures.
func runAll(path string, registry operator.Registry, limit time.Duration) (onlyFailures bool, err error) {
	suite, err := pipetest.Load(path, registry)
	if err != nil {
		return false, err
	}
	onlyFailures = true
	for _, test := range suite.Tests {
		outcome := test.Run(limit)
		_, isFailure := errors.AsType[*pipetest.Failure](outcome)
		onlyFailures, err = onlyFailures && (outcome == nil || isFailure), errors.Join(err, outcome)
	}
	return onlyFailures, err
}

func TestPassingSuitesWriteNothing(t *testing.T) {
	folder, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	files, err := pipetest.Find([]string{folder})
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	for _, path := range files {
		if _, err := runAll(path, registry, time.Minute); err != nil {
			t.Error(err)
		}
	}
	if written, _ := os.ReadDir("."); len(written) > 0 {
		t.Errorf("%s was written", written[0].Name())
	}
}

const typedPipeline = `
params: {least: 0}
operators:
  in: {type: input, schema: "n: int, d: decimal(30,2), t: timestamp, f: float"}
  kept: {type: filter, from: in, where: "n is null or n >= ${least}"}
  out: {type: write, from: kept, path: out.csv}
`

// inFolder makes a new working folder with these files.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func testOf(steps ...string) string {
	return "tests:\n  it:\n    steps:\n      - " + strings.Join(steps, "\n      - ") + "\n"
}

func sendAndExpect(column, sent, expected string) string {
	return testOf("{send: in, rows: [{"+column+": "+sent+"}]}", "{expect: out, columns: ["+column+"], rows: [{"+column+": "+expected+"}]}")
}

func TestFailures(t *testing.T) {
	const sendTwo, nothing = "{send: in, rows: [{n: 1}, {n: 2}]}", "{expect: out, rows: []}"
	for want, suite := range map[string]string{
		`p.test.yaml:5: out: expected 1 row and got 1, with 1 missing (-) and 1 unexpected (+)
  - {"n":9007199254740992}  (p.test.yaml:5)
  + {"n":9007199254740993}  (differs in n)`: sendAndExpect("n", "9007199254740993", "9007199254740992"),
		"differs in d":                 sendAndExpect("d", "12345678901234567890.01", "12345678901234567890.02"),
		"differs in t":                 sendAndExpect("t", "2026-01-01T00:00:00.000001Z", "2026-01-01T00:00:00Z"),
		`+ {"f":1.000000002}`:          sendAndExpect("f", "1.000000002", "1"),
		`+ {"f":1700000000.001}`:       sendAndExpect("f", "1700000000.001", "1700000000"),
		`+ {"f":null}`:                 sendAndExpect("f", "null", "0"),
		"expected 0 rows and got 2":    testOf(sendTwo, nothing),
		`+ {"n":2}`:                    testOf(sendTwo, "{expect: out, columns: [n], rows: [{n: 1}, {n: 1}]}"),
		"the rows came in another":     testOf(sendTwo, "{expect: out, columns: [n], ordered: true, rows: [{n: 2}, {n: 1}]}"),
		"p.test.yaml:4: in rejected a": testOf("{send: in, rows: [{n: x}]}", nothing),
		"p.test.yaml:2: in rejected a": testOf("{expect: in.errors, rows: []}", "{send: in, rows: [{n: x}]}"),
		"the run has not failed":       testOf("fails: anything"),
	} {
		inFolder(t, map[string]string{"p.yaml": typedPipeline, "p.test.yaml": suite})
		if isFailure, err := runAll("p.test.yaml", registry, time.Minute); err == nil || !isFailure || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v\nand not a failure with %s", suite, err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	const nothing = "{expect: out, rows: []}"
	for want, suite := range map[string]string{
		`p.test.yaml:2:3: the test "it" expects nothing`:         testOf("end: in"),
		`:4:9: unknown step "expct"; did you mean "expect"?`:     testOf("expct: out"),
		`:4:18: unknown operator "keep"; did you mean "kept"?`:   testOf("{expect: keep, rows: []}"),
		`unknown output port "error"; did you mean "errors"?`:    testOf("{expect: kept.error, rows: []}"),
		`:4:14: unknown source "inn"; did you mean "in"?`:        testOf("end: inn", nothing),
		`:4:28: unknown column "nn"; did you mean "n"?`:          testOf("{send: in, rows: [{nn: 1}]}", nothing),
		`:1:10: unknown parameter "lest"; did you mean "least"?`: "params: {lest: 1}\n" + testOf(nothing),
		`unknown setting of expect "row"; did you mean "rows"?`:  testOf("{expect: out, row: []}"),
		"expect takes either rows or file":                       testOf("expect: out"),
		"the row lacks d, t, f":                                  testOf("{expect: out, rows: [{n: 1}]}"),
		`"f" is not among the step's columns`:                    testOf("{expect: out, columns: [n], rows: [{n: 1, f: 2}]}"),
		"1.004 has more digits than a decimal(30,2) holds":       sendAndExpect("d", "1", "1.004"),
		"has more digits than a timestamp holds":                 sendAndExpect("t", "2026-01-01", "2026-01-01T00:00:00.0000001Z"),
		`column "n"`:                                             sendAndExpect("n", "1", "1.5"),
		":5:9: an earlier step has ended in":                     testOf("end: in", "mark: in", nothing),
		`unknown split "a"`:                                      testOf("{end: in, split: a}", nothing),
		"a step does one thing":                                  testOf("{end: in, expect: out}"),
		"advance takes a positive duration":                      testOf("advance: 0s", nothing),
		"the clock must stay within":                             "clock: 1999-01-01\n" + testOf(nothing),
		"it declares its schema":                                 "sources: {in: {schema: 'n: int'}}\n" + testOf(nothing),
		"rows.jsonl:2:1: invalid JSON":                           testOf("{send: in, file: rows.jsonl}", nothing),
		":1:11: the pipeline to test":                            "pipeline: none.yaml\n" + testOf(nothing),
		"the file has no tests":                                  "tests: {}",
		"step 1 is empty":                                        testOf("null", nothing),
		"postgres_lookup calls out": "replace: {kept: {type: postgres_lookup, url: 'postgres://127.0.0.1:1/x', table: t, key: [n]}}\n" +
			testOf(nothing),
	} {
		inFolder(t, map[string]string{"p.yaml": typedPipeline, "p.test.yaml": suite, "rows.jsonl": "{\"n\": 1}\n{\"n\": \n"})
		if isFailure, err := runAll("p.test.yaml", registry, time.Minute); err == nil || isFailure || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v\nand not a mistake with %s", suite, err, want)
		}
	}
}

// stuck waits for something outside the fake clock's world.
type stuck struct{ release chan struct{} }

func (stuck) Define() operator.Definition {
	return operator.Definition{Type: "stuck", Inputs: operator.In(), Outputs: operator.Out()}
}

func (s stuck) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	return operator.Plan{
		Outputs: []operator.Output{operator.PassThrough(tc.Inputs[0])},
		New: func(context.Context, operator.Context) (operator.Instance, error) {
			<-s.release
			return operator.Instance{}, nil
		},
	}, nil
}

func TestATestThatNeverSettlesFails(t *testing.T) {
	op := stuck{make(chan struct{})}
	defer close(op.release)
	inFolder(t, map[string]string{"p.yaml": typedPipeline, "p.test.yaml": "replace: {kept: {type: stuck}}\n" + testOf("{expect: out, rows: []}")})
	isFailure, err := runAll("p.test.yaml", registry.With(op), 200*time.Millisecond)
	if err == nil || !isFailure || !strings.Contains(err.Error(), "it was not over within") {
		t.Errorf("got %v", err)
	}
}
