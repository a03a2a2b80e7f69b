package optimize

import (
	"slices"

	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/tuple"
)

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
