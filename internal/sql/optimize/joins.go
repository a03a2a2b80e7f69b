package optimize

import (
	"slices"

	"github.com/weirstream/weir/internal/sql/logical"
)

// orderJoins arranges each run of inner joins so that few rows pass between them. It is greedy until few parts are left.
func (o *optimizer) orderJoins(node logical.Node) logical.Node {
	var leaves []*logical.Node
	var conditions []*logical.Expr
	var flatten func(*logical.Node)
	flatten = func(place *logical.Node) {
		if j, ok := (*place).(*logical.Join); ok && j.Kind == logical.Inner && j.AsOf == nil {
			flatten(&j.Left)
			flatten(&j.Right)
			conditions = append(conditions, j.On...)
		} else {
			leaves = append(leaves, place)
		}
	}
	if flatten(&node); len(leaves) == 1 {
		return inInputs(node, o.orderJoins)
	}
	var parts []*part
	for _, leaf := range leaves {
		*leaf = o.orderJoins(*leaf)
		parts = append(parts, &part{*leaf, logical.SetOf((*leaf).Columns()...)})
	}
	if len(parts) == 2 || o.mustKeepOrder(leaves) {
		return node
	}
	g := newJoinGraph(parts, conditions)
	for offset := node.(*logical.Join).Offset; len(g.parts) > 1; {
		if best := o.search(g); best != nil {
			g.mergeAs(best, offset)
		} else {
			g.merge(o.cheapest(g), offset)
		}
	}
	return logical.Where(g.parts[0].node, g.last...)
}

// mustKeepOrder reports whether the joins of some inputs stay as written. The conditions on a stream's time may hang on that.
func (o *optimizer) mustKeepOrder(inputs []*logical.Node) bool {
	live, hasStream := 0, false
	for _, input := range inputs {
		if in := o.estimate(*input); in.isLive {
			live, hasStream = live+1, hasStream || in.isStream
		}
	}
	return live > 1 && hasStream
}

// pushSemiJoins tests for a match on the input of some inner joins that has the columns, if that has fewer rows than they give.
func (o *optimizer) pushSemiJoins(node logical.Node) logical.Node {
	semi, ok := inInputs(node, o.pushSemiJoins).(*logical.Join)
	if !ok || semi.Kind != logical.Semi && semi.Kind != logical.Anti || o.estimate(semi).isStream || slices.ContainsFunc(semi.On, mayFail) {
		return node
	}
	var best *logical.Node
	least, condition := o.estimate(semi.Left).rows, logical.And(semi.On...)
	for place := sideReadBy(semi.Left, condition); place != nil; place = sideReadBy(*place, condition) {
		if rows := o.estimate(*place).rows; rows < least {
			best, least = place, rows
		}
	}
	if best == nil {
		return node
	}
	node, semi.Left, *best = semi.Left, *best, semi
	clear(o.known)
	return node
}

// sideReadBy returns the only side of an inner join that a condition reads, or nil.
func sideReadBy(node logical.Node, condition *logical.Expr) *logical.Node {
	switch j, ok := node.(*logical.Join); {
	case !ok || j.Kind != logical.Inner || j.AsOf != nil:
	case !logical.SetOf(j.Right.Columns()...).IsReadBy(condition):
		return &j.Left
	case !logical.SetOf(j.Left.Columns()...).IsReadBy(condition):
		return &j.Right
	}
	return nil
}

// chooseBuildSides has each join keep the side with fewer rows. A live side is not kept, so that its rows flow.
func (o *optimizer) chooseBuildSides() {
	for node := range o.Nodes {
		if j, ok := node.(*logical.Join); ok && j.Kind != logical.Mark && j.AsOf == nil {
			left, right := o.estimate(j.Left), o.estimate(j.Right)
			j.BuildsLeft = !left.isLive && (right.isLive && j.Kind == logical.Inner || left.rows < right.rows)
		}
	}
}
