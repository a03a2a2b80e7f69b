package plan_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/weirstream/weir/operator"
)

// computing makes its column a from b and c, its b from a, and its c from nothing.
var computing = stub{operator.In(), operator.Out(), operator.Plan{
	Inputs:  []operator.Input{reading()},
	Outputs: []operator.Output{{Schema: abc, Origins: []operator.Origin{{Columns: []int{b, c}}, operator.CopyOf(a), {}}}},
}}

// joining takes its column a from its left input, and the others from its right.
var joining = stub{[]string{"left", "right"}, operator.Out(), operator.Plan{
	Inputs: []operator.Input{reading(), reading()},
	Outputs: []operator.Output{{Schema: abc, Origins: []operator.Origin{
		operator.CopyOf(a), {Port: 1, Columns: []int{b}}, {Port: 1, Columns: []int{c}},
	}}},
}}

func TestASourceGivesOnlyTheColumnsThatAreRead(t *testing.T) {
	ts := types{
		"compute": computing, "join": joining,
		"check-c":   passing(reading(c)),
		"sorted-c":  passing(operator.Input{Prune: true, Sorted: operator.Sorting{{Column: c}}}),
		"read-all":  passing(operator.Input{Distribution: operator.Any}),
		"write-a":   sink(reading(a)),
		"write-b":   sink(reading(b)),
		"write-c":   sink(reading(c)),
		"write-all": sink(operator.Input{}),
	}
	ts["composite"] = ts.composite("x: check-c in; -> x")
	ts["deferred"] = ts.deferred(hashed(b), "x: pass in; -> x", "x: check-c in; -> x")
	for _, test := range []struct{ name, script, want string }{
		{"nothing is read", "s: source; out: sink s", "s gives nothing"},
		{"a sink that does not prune", "s: source; out: write-all s", "s gives a b c"},
		{"an operator that does not prune", "s: source; x: read-all s; out: sink x", "s gives a b c"},
		{"through copies", "s: source; x: pass s; y: pass x; out: write-b y", "s gives b"},
		{"what is read on the way", "s: source; x: check-c s; out: write-a x", "s gives a c"},
		{"the keys of a shuffle", "s: source; x: by-b s; out: sink x", "s gives b"},
		{"the keys of a sort", "s: source; x: sorted-c s; out: write-a x", "s gives a c"},
		{"the origins of a result", "s: source; x: compute s; out: write-a x", "s gives b c"},
		{"a renamed column", "s: source; x: compute s; out: write-b x", "s gives a"},
		{"a constant", "s: source; x: compute s; out: write-c x", "s gives nothing"},
		{"all consumers together", "s: source; one: write-a s; two: write-c s", "s gives a c"},
		{"each stream into one input", "s: source; t: source; out: write-b s t", "s gives b, t gives b"},
		{"each input apart", "s: source; t: source; x: join left=s right=t; out: write-all x", "s gives a, t gives b c"},
		{"the late rows", "s: source; out: write-a s; late: write-b s.late", "s gives a b"},
		{"the children of a composite", "s: source; x: composite s; out: write-a x", "s gives a c"},
		{"every partition of a deferred one", "s: source; x: deferred s; out: sink x", "s gives b c"},
	} {
		p, err := ts.compose(test.script)
		if err != nil {
			t.Fatalf("%s: %v", test.name, err)
		}
		var sources []string
		for _, step := range shown(p) {
			if !step.IsSource() {
				continue
			}
			var used []string
			for column, name := range abc.Names() {
				if step.Out[0].Used[column] {
					used = append(used, name)
				}
			}
			sources = append(sources, step.Name()+" gives "+cmp.Or(strings.Join(used, " "), "nothing"))
		}
		if got := strings.Join(sources, ", "); got != test.want {
			t.Errorf("%s (%s):\ngot  %s\nwant %s", test.name, test.script, got, test.want)
		}
	}
}

func TestMarksGoOnlyWhereSomethingWantsThem(t *testing.T) {
	ts := types{"windowed": sink(operator.Input{Marks: true})}
	for _, test := range []struct{ script, want string }{
		{"s: source; x: pass s; out: sink x", ""},
		{"s: source; x: pass s; w: windowed x", "x w"},
		{"s: source; x: pass s; w: windowed x; y: pass s", "x w"},
		{"s: source; x: pass s; w: windowed x.errors", "w"},
	} {
		p, err := ts.compose(test.script)
		if err != nil {
			t.Fatalf("%s: %v", test.script, err)
		}
		var takers []string
		for _, step := range shown(p) {
			if !step.IsSource() && step.In[0].UsesMarks {
				takers = append(takers, step.Name())
			}
		}
		if got := strings.Join(takers, " "); got != test.want {
			t.Errorf("%s:\ngot  marks at %s\nwant marks at %s", test.script, got, test.want)
		}
	}
}
