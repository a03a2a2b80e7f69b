package optimize

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/sql/logical"
)

// decorrelate rewrites each join whose right side reads its left, the outermost first, so that both
// sides are computed once. Mostly the conditions that do so can become the join's. Where they cannot,
// the right side is computed for each distinct value of what it reads: see [domain].
func (o *optimizer) decorrelate(node logical.Node) logical.Node {
	j, ok := node.(*logical.Join)
	if !ok {
		return inInputs(node, o.decorrelate)
	}
	if logical.IsUnit(j.Right) && j.Kind == logical.Inner && j.AsOf == nil {
		return o.decorrelate(logical.Where(j.Left, j.On...))
	} else if logical.IsUnit(j.Left) && j.Kind == logical.Inner && j.AsOf == nil {
		return o.decorrelate(logical.Where(j.Right, j.On...))
	}
	outer := logical.Dependencies(j)
	if len(outer) == 0 {
		return inInputs(node, o.decorrelate)
	}
	if hoisted := o.hoist(j, outer); hoisted != nil {
		return o.decorrelate(hoisted)
	}
	if right, conditions, ok := o.pullUp(j.Right, outer); ok {
		j.Right, j.On = right, append(j.On, conditions...)
	} else {
		o.joinOnDomain(j, outer)
	}
	return inInputs(j, o.decorrelate)
}

// hoist moves the top of the right side above the join. It returns nil if that would change the rows.
func (o *optimizer) hoist(j *logical.Join, outer logical.Set) logical.Node {
	on := j.On
	if unnest, ok := j.Right.(*logical.Unnest); ok && j.Kind == logical.Left && len(on) == 0 && logical.IsUnit(unnest.Input) && !unnest.KeepEmpty {
		unnest.Input, unnest.KeepEmpty = j.Left, true
		return unnest
	}
	if j.Kind != logical.Inner {
		return nil
	}
	switch top := j.Right.(type) {
	case *logical.Map, *logical.Filter, *logical.Unnest:
		input := top.Inputs()[0]
		j.Right, j.On, *input = *input, nil, j
		return logical.Where(top, on...)
	case *logical.Aggregate:
		if len(top.Keys) > 0 {
			return nil
		}
		// Each left row has exactly one right row, even if no rows are aggregated for it.
		if groups, conditions, ok := o.pullThroughGroups(top, outer); ok {
			j.Kind, j.Right, j.On = logical.Left, groups, conditions
			return logical.Where(logical.Extend(j, o.FillEmpty(groups)...), on...)
		}
	}
	return nil
}

// pullUp returns a plan without the conditions that read outer columns, and those conditions,
// if nothing else reads them. It changes no node.
func (o *optimizer) pullUp(node logical.Node, outer logical.Set) (_ logical.Node, pulled []*logical.Expr, ok bool) {
	if !readsAny(node, outer) {
		return node, nil, true
	}
	switch n := node.(type) {
	case *logical.Filter:
		input, pulled, ok := o.pullUp(n.Input, outer)
		own := n.Conditions
		pulled = append(pulled, take(&own, outer.IsReadBy)...)
		return logical.Where(input, own...), pulled, ok
	case *logical.Map:
		input, pulled, ok := o.pullUp(n.Input, outer)
		return logical.Extend(input, slices.Clone(n.Definitions)...), pulled, ok && !slices.ContainsFunc(logical.ExprsOf(n), outer.IsReadBy)
	case *logical.Sort:
		input, pulled, ok := o.pullUp(n.Input, outer)
		return &logical.Sort{Unary: logical.Reading(input, n.Offset), Keys: n.Keys}, pulled, ok && !slices.ContainsFunc(logical.ExprsOf(n), outer.IsReadBy)
	case *logical.Aggregate:
		groups, pulled, ok := o.pullThroughGroups(n, outer)
		return groups, pulled, ok && len(n.Keys) > 0
	case *logical.Join:
		return o.pullThroughJoin(*n, outer)
	default:
		return nil, nil, false
	}
}

func readsAny(node logical.Node, columns logical.Set) bool {
	for n := range logical.Walk(node) {
		if slices.ContainsFunc(logical.ExprsOf(n), columns.IsReadBy) {
			return true
		}
	}
	return false
}

// pullThroughGroups takes only equalities, whose inner values become keys.
func (o *optimizer) pullThroughGroups(n *logical.Aggregate, outer logical.Set) (groups *logical.Aggregate, pulled []*logical.Expr, ok bool) {
	input, pulled, ok := o.pullUp(n.Input, outer)
	if !ok || slices.ContainsFunc(logical.ExprsOf(n), outer.IsReadBy) {
		return nil, nil, false
	}
	groups = &logical.Aggregate{Unary: logical.Reading(input, n.Offset), Keys: slices.Clone(n.Keys), Calls: slices.Clone(n.Calls), Empty: n.Empty}
	for i, condition := range pulled {
		equality, ok := logical.EqualityOf(condition, outer)
		// Values that differ could both equal one of another type.
		if common, mixes := expr.CommonType(o.TypeOf(cmp.Or(equality.Left, logical.Null)), o.TypeOf(cmp.Or(equality.Right, logical.Null))); ok && mixes {
			key := o.Define(o.CastTo(equality.Right, common))
			groups.Keys, equality.Right = append(groups.Keys, key), key.Ref()
			pulled[i] = equality.Condition()
		} else {
			return nil, nil, false
		}
	}
	return groups, pulled, true
}

func (o *optimizer) pullThroughJoin(j logical.Join, outer logical.Set) (_ logical.Node, pulled []*logical.Expr, ok bool) {
	if j.Left, pulled, ok = o.pullUp(j.Left, outer); !ok || j.Kind == logical.Full {
		return nil, nil, false
	}
	if j.Kind != logical.Inner || j.AsOf != nil {
		return &j, pulled, !readsAny(j.Right, outer) && !slices.ContainsFunc(logical.ExprsOf(&j), outer.IsReadBy)
	}
	right, more, ok := o.pullUp(j.Right, outer)
	j.Right, pulled = right, slices.Concat(pulled, more, take(&j.On, outer.IsReadBy))
	return &j, pulled, ok
}
