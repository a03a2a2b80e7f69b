// Package optimize rewrites a logical plan into one that gives the same rows for less work.
//
// It plans as for a batch. That a query can follow the watermark is found afterwards, as it is lowered.
package optimize

import (
	"slices"

	"github.com/weirstream/weir/internal/sql/logical"
)

// Rule is one way to rewrite a plan.
type Rule struct {
	Name string
	// IsNeeded says that a plan cannot be lowered without it.
	IsNeeded bool
	apply    func(*optimizer)
}

// Rules returns all, in the order in which they are applied. Some come twice.
func Rules() []Rule {
	filters := Rule{Name: "push filters down", apply: eachTree((*optimizer).pushFilters)}
	return []Rule{
		{Name: "inline subplans that are not shared", apply: (*optimizer).inline},
		filters,
		{Name: "decorrelate", apply: eachTree((*optimizer).decorrelate), IsNeeded: true},
		filters,
		{Name: "prune columns", apply: (*optimizer).prune},
		{Name: "compute what is tested once", apply: eachTree((*optimizer).computeOnce)},
		{Name: "top-N", apply: eachTree((*optimizer).topN)},
		{Name: "push semi joins down", apply: eachTree((*optimizer).pushSemiJoins)},
		{Name: "order joins", apply: eachTree((*optimizer).orderJoins)},
		{Name: "choose build sides", apply: (*optimizer).chooseBuildSides},
	}
}

type optimizer struct {
	*logical.Context
	*logical.Plan
	estimator
}

// Apply rewrites a plan, and returns the names of the rules that have changed it.
func Apply(plan *logical.Plan, c *logical.Context, rules []Rule) (changed []string) {
	before := plan.String()
	for _, rule := range rules {
		rule.apply(&optimizer{c, plan, newEstimator()})
		if after := plan.String(); after != before && !slices.Contains(changed, rule.Name) {
			changed, before = append(changed, rule.Name), after
		} else {
			before = after
		}
	}
	return changed
}

// eachTree applies a rewrite to the root and to every shared plan, those that it adds too.
func eachTree(rewrite func(*optimizer, logical.Node) logical.Node) func(*optimizer) {
	return func(o *optimizer) {
		for done, more := map[*logical.Node]bool{}, true; more; {
			more = false
			for _, tree := range slices.Backward(o.Trees()) {
				if !done[tree] {
					*tree, done[tree], more = rewrite(o, *tree), true, true
				}
			}
		}
	}
}

// inInputs applies a rewrite to each input of a node, and returns the node.
func inInputs(node logical.Node, rewrite func(logical.Node) logical.Node) logical.Node {
	for _, input := range node.Inputs() {
		*input = rewrite(*input)
	}
	return node
}
