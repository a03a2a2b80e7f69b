package optimize

import (
	"slices"

	"github.com/weirstream/weir/internal/sql/logical"
)

// prune removes what gives only columns that nothing reads. The planner of operators then keeps
// those columns from being read from their sources.
func (o *optimizer) prune() {
	p, shared := pruner{}, o.Shared()
	o.Root = p.prune(o.Root, logical.Reads(logical.Values(o.Output)...))
	for _, each := range shared {
		each.Input = p.prune(each.Input, p[each])
	}
}

// pruner has the columns that are read of each shared plan.
type pruner map[*logical.Shared]logical.Set

func (p pruner) prune(node logical.Node, needed logical.Set) logical.Node {
	keep := func(definitions *[]logical.Definition) (someLeft bool) {
		*definitions = slices.DeleteFunc(*definitions, func(d logical.Definition) bool { return !needed.Has(d.ID) })
		return len(*definitions) > 0
	}
	switch n := node.(type) {
	case *logical.Ref:
		keep(&n.Output)
		p[n.Shared] = p[n.Shared].With(logical.Values(n.Output)...)
	case *logical.Map:
		if !keep(&n.Definitions) {
			return p.prune(n.Input, needed)
		}
	case *logical.Over:
		if !keep(&n.Calls) {
			return p.prune(n.Input, needed)
		}
	case *logical.Aggregate:
		keep(&n.Calls)
	case *logical.Join:
		if n.Kind == logical.Mark && !needed.Has(n.Mark.ID) {
			return p.prune(n.Left, needed)
		}
	case *logical.Union:
		for i, column := range slices.Backward(n.Output) {
			for k := 0; k < len(n.Branches) && !needed.Has(column.ID); k++ {
				n.Branches[k].Values = slices.Delete(n.Branches[k].Values, i, i+1)
			}
		}
		n.Output = slices.DeleteFunc(n.Output, func(c logical.Column) bool { return !needed.Has(c.ID) })
	}
	needed = needed.With(logical.ExprsOf(node)...)
	return inInputs(node, func(input logical.Node) logical.Node { return p.prune(input, needed) })
}
