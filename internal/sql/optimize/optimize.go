// Package optimize rewrites a logical plan into one that gives the same rows for less work.
//
// It plans as for a batch. That a query can follow the watermark is found afterwards, as it is lowered.
package optimize

import (
	"slices"

	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/tuple"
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
		{Name: "top-N", apply: eachTree((*optimizer).topN)},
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

// inline puts a shared plan that has one reader in that reader's place, so that other rules can look into it.
func (o *optimizer) inline() {
	readers := map[*logical.Shared]int{}
	for node := range o.Nodes {
		if ref, ok := node.(*logical.Ref); ok {
			readers[ref.Shared]++
		}
	}
	renamed := logical.Substitution{}
	var replace func(logical.Node) logical.Node
	replace = func(node logical.Node) logical.Node {
		ref, ok := node.(*logical.Ref)
		if !ok || readers[ref.Shared] > 1 {
			inInputs(node, replace)
			for i := 0; ok && i < len(ref.Output); i++ {
				ref.Output[i].Value = renamed.In(ref.Output[i].Value)
			}
			return node
		}
		input := replace(ref.Shared.Input)
		for _, d := range ref.Output {
			renamed[d.ID] = renamed.In(d.Value)
		}
		return input
	}
	for _, shared := range slices.Backward(o.Shared()) {
		if readers[shared] > 1 {
			shared.Input = replace(shared.Input)
		}
	}
	o.Root = replace(o.Root)
	for node := range o.Nodes {
		logical.Rewrite(node, renamed.In)
	}
	for i := range o.Output {
		o.Output[i].Value = renamed.In(o.Output[i].Value)
	}
}

// mostTopRows is where a heap ceases to be quicker than a sort.
const mostTopRows = 100_000

// topN keeps only the best rows, where a LIMIT follows a sort or a condition bounds a row_number.
func (o *optimizer) topN(node logical.Node) logical.Node {
	switch n := inInputs(node, o.topN).(type) {
	case *logical.Limit:
		sorted, ok := n.Input.(*logical.Sort)
		if !ok || n.Count < 1 || max(n.Count, n.Skip) > mostTopRows {
			break
		}
		n.Input = &logical.Top{Unary: sorted.Unary, OrderBy: sorted.Keys, Count: n.Skip + n.Count, Rank: o.NewColumn("rank", tuple.Int)}
		if n.Skip == 0 {
			return n.Input
		}
	case *logical.Filter:
		over, ok := n.Input.(*logical.Over)
		if !ok || len(over.Calls) != 1 || !over.Calls[0].Value.IsCall("row_number") || len(over.OrderBy) == 0 {
			break
		}
		for i, condition := range n.Conditions {
			if most, ok := o.upperBound(condition, over.Calls[0].Column); ok && most >= 1 && most <= mostTopRows {
				n.Input = &logical.Top{Unary: over.Unary, PartitionBy: over.PartitionBy, OrderBy: over.OrderBy, Count: most, Rank: over.Calls[0].Column}
				if condition.IsCall("<", "<=", ">", ">=") || condition.IsCall("=") && most == 1 {
					return logical.Where(n.Input, slices.Delete(n.Conditions, i, i+1)...)
				}
			}
		}
	}
	return node
}

// upperBound returns the most that a condition lets a column of ints be.
func (o *optimizer) upperBound(condition *logical.Expr, column logical.Column) (most int64, ok bool) {
	if condition.IsCall("=", ">", ">=") && condition.Args[1].Equal(column.Ref()) {
		condition = logical.Call(logical.Mirrored[condition.Text], condition.Args[1], condition.Args[0])
	}
	if !condition.IsCall("=", "<", "<=", "between") || !condition.Args[0].Equal(column.Ref()) {
		return 0, false
	}
	if most, ok = o.Int(condition.Args[len(condition.Args)-1]); condition.Text == "<" {
		most--
	}
	return most, ok
}
