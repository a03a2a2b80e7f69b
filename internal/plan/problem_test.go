package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// expectProblems plans and composes each script. It expects just these problems, each by its start.
func expectProblems(t *testing.T, ts types, scripts map[string][]string) {
	t.Helper()
	for script, want := range scripts {
		_, err := ts.compose(script)
		got := strings.Split(fmt.Sprint(err), "\n")
		same := len(got) == len(want)
		for i := 0; same && i < len(got); i++ {
			same = strings.HasPrefix(got[i], want[i])
		}
		if !same {
			t.Errorf("%s:\ngot  %s\nwant %s", script, strings.Join(got, "\n     "), strings.Join(want, "\n     "))
		}
	}
}

func TestMistakesInWiring(t *testing.T) {
	expectProblems(t, types{"join": joining, "other": source(operator.Source{}, tuple.MustSchema("z: int"))}, map[string][]string{
		"":                                    {"the pipeline has no operators"},
		"s: source; s: source":                {"s: another operator, or an input, has this name"},
		"s/t: source":                         {"s/t: an operator's name is made of letters, digits, _ and -"},
		"trades: source; x: pass trade":       {`x: from: unknown operator "trade"`},
		"s: source; x: pass s.oops":           {`x: from: s: unknown output port "oops"`},
		"s: source; x: pass oops=s":           {`x: from: unknown input port "oops"`},
		"s: source; t: source s":              {"t: from: stub is a source, and takes no input"},
		"s: source; out: sink s; x: pass out": {"x: from: out has no output"},
		"s: source; x: join left=s":           {`x: from: nothing is connected to input "right": wrong number of inputs: it needs 2, and has 1`},
		"s: source; x: pass s y; y: pass x":   {"y: from: the operators form a cycle: x → y → x"},
		"s: source; t: other; out: sink s t":  {"out: from: streams into one input need one schema, but s has {a: int, b: int, c: int} and t has {z: int}"},
		"x: pass one; y: pass x; z: pass two": {`x: from: unknown operator "one"`, `z: from: unknown operator "two"`}, // and none for y
	})
}

func TestNeedsThatCannotBeMet(t *testing.T) {
	staged, stdin := passing(reading()), source(operator.Source{}, abc)
	staged.plan.Stages, stdin.plan.Exclusive = true, []string{"standard input"}
	expectProblems(t, types{
		"endless": source(operator.Source{Endless: true}, abc), "staged": staged, "stdin": stdin,
		"windowed": sink(operator.Input{Marks: true}), "scoring": sink(operator.Input{Model: true}),
	}, map[string][]string{
		"s: endless; x: staged s":               {`x: from: it stages its input on disk until that ends, and "in" is endless`},
		"s: source; t: source; w: windowed s t": {"w: from: this input depends on window marks"},
		"s: source; x: scoring s":               {`x: from: input "in" takes one model, and not rows`},
		"s: endless; x: scoring s":              {`x: from: a model is known only when input ends, and "in" is endless`},
		"s: stdin; t: stdin":                    {"t: standard input is used by s already"},
	})
}

func TestMistakesOfAnOperatorsAuthor(t *testing.T) {
	giving := func(outputs ...operator.Output) stub {
		return stub{operator.In(), operator.Out(), operator.Plan{Outputs: outputs}}
	}
	expectProblems(t, types{
		"no-output": giving(), "no-schema": giving(operator.Output{}), "bad-column": passing(reading(3)),
		"bad-origins": giving(operator.Output{Schema: abc, Origins: []operator.Origin{operator.CopyOf(a)}}),
	}, map[string][]string{
		"s: source; x: no-output s":   {"x: its typecheck set 0 output schemas for 1 ports"},
		"s: source; x: no-schema s":   {"x: its typecheck set no schema for output 0"},
		"s: source; x: bad-column s":  {"x: its typecheck names a column that input 0 does not have"},
		"s: source; x: bad-origins s": {"x: the origins of output 0 do not fit its columns and the inputs'"},
	})
}

func TestMistakesInComposites(t *testing.T) {
	ts := types{}
	ts["no-output"] = ts.composite("x: pass in")
	ts["bad-output"] = ts.composite("x: pass in; -> x oops=x")
	ts["reaches-out"] = ts.composite("x: pass s; -> x")
	ts["wire"] = ts.composite("-> in")
	itself := ts.composite("")
	ts["itself"] = itself
	*itself.plan.Composite = ts.graph("k: itself in; -> k")
	expectProblems(t, ts, map[string][]string{
		"s: source; k: no-output s":              {`k: nothing inside it is connected to its output "out"`},
		"s: source; k: bad-output s":             {`k: unknown output port "oops"`},
		"s: source; k: reaches-out s":            {`k/x: from: unknown operator "s"`},
		"s: source; k: wire s; x: pass k.errors": {"x: from: k is a composite, and has no port errors"},
		"s: source; k: itself s":                 {strings.Repeat("k/", 32) + "k: composites are nested more than 32 deep"},
	})
}

func TestMistakesInDeferredComposites(t *testing.T) {
	staged, panics := passing(reading()), types{}.deferred(reading())
	staged.plan.Stages = true
	panics.plan.Deferred.Compose = func(*operator.Graph, int, int) error { panic("oops") }
	ts := types{"staged": staged, "panics": panics, "compute": computing}
	ts["other-keys"] = ts.deferred(hashed(a), "x: by-b in; -> x")
	ts["gathers"] = ts.deferred(reading(), "x: single in; -> x")
	ts["stages"] = ts.deferred(reading(), "x: staged in; -> x")
	ts["loses-keys"] = ts.deferred(hashed(a), "x: pass in; -> x", "x: compute in; -> x")
	expectProblems(t, ts, map[string][]string{
		"s: source; d: other-keys s": {"d/x: it needs rows hashed by b, but gets rows hashed by a from the deferred composite d"},
		"s: source; d: gathers s":    {"d/x: it needs every row in a single partition, but gets rows spread in any way"},
		"s: source; d: stages s":     {"d/x: it stages its input, which nothing inside the deferred composite d may do"},
		"s: source; d: loses-keys s": {`d: partition 1 differs from what was declared for output "out": its rows are not hashed by a`},
		"s: source; d: panics s":     {"d: composing partition 0: it panicked with oops"},
	})
}
