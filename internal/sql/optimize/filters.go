package optimize

import (
	"slices"

	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
)

// pushFilters tests each condition as early as it can. On the way, conditions become those of
// joins, and make outer joins inner and mark joins semi or anti.
func (o *optimizer) pushFilters(node logical.Node) logical.Node { return o.push(node, nil) }

// push returns a node's rows for which some conditions hold.
func (o *optimizer) push(node logical.Node, conditions []*logical.Expr) logical.Node {
	var down []*logical.Expr
	// pass moves down the conditions for which a test holds.
	pass := func(inlining logical.Substitution, test func(*logical.Expr) bool) {
		for _, condition := range take(&conditions, test) {
			down = append(down, inlining.In(condition))
		}
	}
	switch n := node.(type) {
	case *logical.Filter:
		var own []*logical.Expr
		for _, condition := range n.Conditions {
			own = append(own, factored(condition)...)
		}
		volatile := take(&own, o.IsVolatile)
		return logical.Where(o.push(n.Input, with(own, conditions...)), volatile...)
	case *logical.Join:
		return o.pushIntoJoin(n, conditions)
	case *logical.Union:
		for i, branch := range n.Branches {
			values := logical.Substitution{}
			for k, column := range n.Output {
				values[column.ID] = branch.Values[k]
			}
			n.Branches[i].Input = o.push(branch.Input, syntax.Each(conditions, values.In))
		}
		return n
	case *logical.Map:
		inlining := o.inlining(n.Definitions, isWorthPassing(n.Input))
		added := logical.SetOf(logical.Added(n)...)
		pass(inlining, func(c *logical.Expr) bool {
			return !added.IsReadBy(inlining.In(c)) && inlining.In(c).Size() < mostInlined+c.Size()
		})
	case *logical.Aggregate:
		inlining, own := o.inlining(n.Keys, true), logical.SetOf(n.Columns()...)
		pass(inlining, func(c *logical.Expr) bool { return len(n.Keys) > 0 && !own.IsReadBy(inlining.In(c)) })
	case *logical.Over:
		pass(nil, plainColumns(n.PartitionBy).Covers)
	case *logical.Top:
		pass(nil, plainColumns(n.PartitionBy).Covers)
	case *logical.Sort, *logical.Unnest, *logical.Windowed:
		added := logical.SetOf(logical.Added(n)...)
		if sessions, ok := n.(*logical.Windowed); ok && sessions.Slide == 0 {
			pass(nil, plainColumns(sessions.Keys).Covers)
		} else {
			pass(nil, func(c *logical.Expr) bool { return !added.IsReadBy(c) })
		}
	}
	return logical.Where(inInputs(node, func(input logical.Node) logical.Node { return o.push(input, down) }), conditions...)
}

// mostInlined bounds the terms that a condition gains as it passes one node.
const mostInlined = 100

// take removes and returns the conditions for which a test holds.
func take(conditions *[]*logical.Expr, test func(*logical.Expr) bool) (taken []*logical.Expr) {
	var left []*logical.Expr
	for _, condition := range *conditions {
		if test(condition) {
			taken = append(taken, condition)
		} else {
			left = append(left, condition)
		}
	}
	*conditions = left
	return taken
}

// with adds those of some conditions that a list lacks.
func with(conditions []*logical.Expr, more ...*logical.Expr) []*logical.Expr {
	for _, condition := range more {
		if logical.Index(conditions, condition) < 0 {
			conditions = append(slices.Clip(conditions), condition)
		}
	}
	return conditions
}

// inlining returns the definitions that a condition may compute for itself: the plain ones, or with all any that is not volatile.
func (o *optimizer) inlining(definitions []logical.Definition, all bool) logical.Substitution {
	return logical.Inlining(slices.DeleteFunc(slices.Clone(definitions), func(d logical.Definition) bool {
		return d.Value.Kind != syntax.Column && (!all || o.IsVolatile(d.Value))
	}))
}

// isWorthPassing reports whether a plan does more than read rows and compute columns.
func isWorthPassing(node logical.Node) bool {
	switch n := node.(type) {
	case *logical.Map, *logical.Filter:
		return isWorthPassing(*n.Inputs()[0])
	default:
		return len(node.Inputs()) > 0
	}
}

func plainColumns(keys []*logical.Expr) logical.Set {
	return logical.Reads(slices.DeleteFunc(slices.Clone(keys), func(key *logical.Expr) bool { return key.Kind != syntax.Column })...)
}

// factored returns the conjuncts of a condition, with those that all branches of an OR share taken out of it.
func factored(condition *logical.Expr) (conjuncts []*logical.Expr) {
	for _, conjunct := range logical.Conjuncts(condition) {
		var branches [][]*logical.Expr
		for _, branch := range logical.Disjuncts(conjunct) {
			branches = append(branches, logical.Conjuncts(branch))
		}
		first := branches[0]
		shared := take(&first, func(c *logical.Expr) bool {
			return len(branches) > 1 && !mayFail(c) && !slices.ContainsFunc(branches, func(b []*logical.Expr) bool { return logical.Index(b, c) < 0 })
		})
		if shared == nil {
			if !conjunct.Equal(logical.True) {
				conjuncts = append(conjuncts, conjunct)
			}
			continue
		}
		conjuncts = append(conjuncts, shared...)
		if rest := eachBranch(conjunct, func(c *logical.Expr) bool { return logical.Index(shared, c) < 0 }); rest != nil {
			conjuncts = append(conjuncts, rest)
		}
	}
	return conjuncts
}

// eachBranch returns an OR with only some conjuncts of its branches, or nil if a branch has none of those.
func eachBranch(condition *logical.Expr, keep func(*logical.Expr) bool) *logical.Expr {
	branches := logical.Disjuncts(condition)
	for i, branch := range branches {
		conjuncts := logical.Conjuncts(branch)
		if conjuncts = take(&conjuncts, keep); conjuncts == nil {
			return nil
		}
		branches[i] = logical.And(conjuncts...)
	}
	return logical.Or(branches...)
}

// mayFail reports whether a condition reads text as another type, or is meant to fail. Such a one
// is not given rows that a join would have left out.
func mayFail(condition *logical.Expr) bool {
	return condition.Contains(func(e *logical.Expr) bool {
		isText := func(part *logical.Expr) bool {
			return part.Kind == syntax.Column && (part.Type.Kind() == tuple.KindString || part.Type.Kind() == tuple.KindJSON)
		}
		return e.IsCall("error") || (e.Kind == syntax.Cast && e.Text == "cast" || e.IsCall("strptime", "date")) && e.Contains(isText)
	})
}
