package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/operator"
)

// describe lists the steps after the sources, each with its exchanges and partitions.
func describe(p *plan.Plan) string {
	var steps []string
	for _, step := range shown(p) {
		var exchanges []string
		for _, edge := range step.Edges() {
			exchanges = append(exchanges, edge.Exchange.String())
		}
		if exchanges != nil {
			steps = append(steps, fmt.Sprint(step.Name(), " ", strings.Join(exchanges, "+"), " ", step.Partitions()))
		}
	}
	return strings.Join(steps, ", ")
}

func TestACompositeIsPlannedAsItsChildren(t *testing.T) {
	ts := types{"log": sink(operator.Input{})}
	ts["chain"] = ts.composite("x: pass in; y: by-a x; -> y")
	ts["nested"] = ts.composite("inner: chain in; -> inner")
	ts["fork"] = ts.composite("x: pass in; y: pass in; -> x y")
	ts["wire"] = ts.composite("-> in")
	alone := ts.composite("x: by-a in; -> x")
	alone.plan.Parallelism = operator.NoParallelism
	ts["alone"] = alone
	for _, test := range []struct{ name, script, want string }{
		{"in its place", "k: chain s; out: sink k", "k/x fused 2, k/y shuffle 2, out fused 2"},
		{"inside another", "k: nested s", "k/inner/x fused 2, k/inner/y shuffle 2"},
		{"keys hold on the way in", "pre: by-a s; k: chain pre", "pre shuffle 2, k/x fused 2, k/y fused 2"},
		{"keys hold on the way out", "k: chain s; post: by-a k", "k/x fused 2, k/y shuffle 2, post fused 2"},
		{"two streams in one output", "k: fork s; out: sink k", "k/x fused 2, k/y fused 2, out forward+forward 2"},
		{"no children", "k: wire s; out: sink k", "out fused 2"},
		{"one partition", "k: alone s", "k/x gather 1"},
		{"the errors of all its children", "k: chain s; bad: log k.errors", "k/x fused 2, k/y shuffle 2, bad gather+gather 1"},
	} {
		p, err := ts.compose("s: source; " + test.script)
		if err != nil {
			t.Fatalf("%s: %v", test.name, err)
		}
		if got := describe(p); got != test.want {
			t.Errorf("%s (%s):\ngot  %s\nwant %s", test.name, test.script, got, test.want)
		}
	}
}

func TestADeferredCompositeGetsItsChildrenWhenItIsComposed(t *testing.T) {
	ts := types{}
	ts["keyed"] = ts.deferred(hashed(a), "x: by-a in; -> x")
	ts["uneven"] = ts.deferred(reading(), "x: pass in; -> x", "y: pass in; z: pass y; -> z")
	ts["alone"] = ts.deferred(operator.Input{}, "x: by-b in; y: single x; -> y")
	ts["nested"] = ts.deferred(hashed(a), "inner: keyed in; -> inner")
	for _, test := range []struct{ name, script, before, after string }{
		{"once for each partition", "d: keyed s", "", "d/x#0 fused 1, d/x#1 fused 1"},
		{"keys hold on the way out", "d: keyed s; post: by-a d", "post fused 2", "d/x#0 fused 1, d/x#1 fused 1, post fused 2"},
		{"partitions that differ", "d: uneven s", "", "d/x#0 fused 1, d/y#1 fused 1, d/z#1 fused 1"},
		{"one partition meets every need", "d: alone s", "", "d/x#0 fused 1, d/y#0 fused 1"},
		{"inside another", "d: nested s", "", "d/inner/x#0 fused 1, d/inner/x#1 fused 1"},
	} {
		p, problems := ts.build("s: source; " + test.script)
		if p == nil {
			t.Fatalf("%s: %v", test.name, problems)
		}
		if got := describe(p); got != test.before {
			t.Errorf("%s (%s), before:\ngot  %s\nwant %s", test.name, test.script, got, test.before)
		}
		for range 2 { // the second call changes nothing
			problems := p.Compose()
			if got := describe(p); problems != nil || got != test.after {
				t.Errorf("%s (%s), after:\ngot  %s %v\nwant %s", test.name, test.script, got, problems, test.after)
			}
		}
	}
}
