package logical

import (
	"iter"
	"slices"
)

// Plan is a whole query.
type Plan struct {
	Root Node
	// Output is the result's columns, in order. Their values are columns of Root, or null.
	Output []Definition
}

// Walk yields a node and all below it, each before its inputs. It stops at a [Ref].
func Walk(node Node) iter.Seq[Node] {
	return func(yield func(Node) bool) { walk(node, yield) }
}

func walk(node Node, yield func(Node) bool) bool {
	return node == nil || yield(node) && !slices.ContainsFunc(node.Inputs(), func(input *Node) bool { return !walk(*input, yield) })
}

// Rewrite replaces each of a node's own expressions.
func Rewrite(node Node, change func(*Expr) *Expr) {
	for _, place := range node.Exprs() {
		*place = change(*place)
	}
}

// ExprsOf returns a node's own expressions.
func ExprsOf(node Node) (exprs []*Expr) {
	for _, place := range node.Exprs() {
		exprs = append(exprs, *place)
	}
	return exprs
}

// ReadsBelow returns the columns that a node and all below it read.
func ReadsBelow(node Node) Set {
	reads := Set{}
	for n := range Walk(node) {
		reads.add(ExprsOf(n))
	}
	return reads
}

// Trees returns where the root is kept, and then the input of each [Shared], after all trees that read it.
func (p *Plan) Trees() []*Node {
	trees := []*Node{&p.Root}
	for _, shared := range p.Shared() {
		trees = append(trees, &shared.Input)
	}
	return trees
}

// Shared returns each that the plan reads, after those that read it.
func (p *Plan) Shared() (found []*Shared) {
	seen := map[*Shared]bool{}
	var visit func(Node)
	visit = func(tree Node) {
		for node := range Walk(tree) {
			if ref, ok := node.(*Ref); ok && !seen[ref.Shared] {
				seen[ref.Shared] = true
				visit(ref.Shared.Input)
				found = append(found, ref.Shared)
			}
		}
	}
	visit(p.Root)
	slices.Reverse(found)
	return found
}

// Nodes yields those of every tree.
func (p *Plan) Nodes(yield func(Node) bool) {
	_ = slices.ContainsFunc(p.Trees(), func(tree *Node) bool { return !walk(*tree, yield) })
}

// Added returns the columns that a node gives, and that its inputs do not.
func Added(node Node) []Column {
	switch n := node.(type) {
	case *Filter, *Sort, *Limit:
		return nil
	case *Map:
		return Defined(n.Definitions)
	case *Over:
		return Defined(n.Calls)
	case *Unnest:
		return append(Defined(n.Lists), n.Position...)
	case *Top:
		return []Column{n.Rank}
	case *Windowed:
		return []Column{n.Start, n.End}
	case *Join:
		return slices.DeleteFunc([]Column{n.Mark}, func(Column) bool { return n.Kind != Mark })
	default:
		return node.Columns()
	}
}

// Dependencies returns the columns of a join's left side that its right side reads.
func Dependencies(join *Join) Set {
	reads, dependencies := ReadsBelow(join.Right), Set{}
	if len(reads) == 0 {
		return dependencies
	}
	for _, column := range join.Left.Columns() {
		if reads.Has(column.ID) {
			dependencies[column.ID] = column
		}
	}
	return dependencies
}
