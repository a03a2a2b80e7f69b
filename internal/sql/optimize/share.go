package optimize

import (
	"slices"

	"github.com/weirstream/weir/internal/sql/logical"
)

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

// computeOnce moves a column's definition before a condition that tests the same value, as one that uses its alias does.
func (o *optimizer) computeOnce(node logical.Node) logical.Node {
	m, ok := inInputs(node, o.computeOnce).(*logical.Map)
	if !ok {
		return node
	}
	filter, ok := m.Input.(*logical.Filter)
	if !ok {
		return node
	}
	input, conditions := filter.Input, []*logical.Expr(nil)
	for _, condition := range filter.Conditions {
		tested := slices.IndexFunc(m.Definitions, func(d logical.Definition) bool { return len(d.Value.Args) > 0 && alwaysComputes(condition, d.Value) })
		if tested >= 0 {
			d := m.Definitions[tested]
			input, conditions = logical.Extend(logical.Where(input, conditions...), d), nil
			m.Definitions = slices.Delete(m.Definitions, tested, tested+1)
			condition = condition.Replace(func(part *logical.Expr) *logical.Expr {
				if part.Equal(d.Value) {
					return d.Ref()
				}
				return nil
			})
		}
		conditions = append(conditions, condition)
	}
	return logical.Extend(logical.Where(input, conditions...), m.Definitions...)
}

// alwaysComputes reports whether a condition needs a value for every row that it tests.
func alwaysComputes(condition, value *logical.Expr) bool {
	isEager := condition.IsCall("not", "is null", "in", "between", "like", "ilike", "=", "<>", "<", "<=", ">", ">=")
	return condition.Equal(value) || isEager && alwaysComputes(condition.Args[0], value)
}
