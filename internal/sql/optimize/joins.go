package optimize

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/sql/logical"
)

// orderJoins arranges each run of inner joins greedily: it always joins the two parts that give the fewest rows.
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
		g.merge(o.cheapest(g), offset)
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
	for place := &semi.Left; ; {
		j, ok := (*place).(*logical.Join)
		if !ok || j.Kind != logical.Inner || j.AsOf != nil {
			break
		} else if !logical.SetOf(j.Right.Columns()...).IsReadBy(condition) {
			place = &j.Left
		} else if !logical.SetOf(j.Left.Columns()...).IsReadBy(condition) {
			place = &j.Right
		} else {
			break
		}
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

// part is some tables that are joined already.
type part struct {
	node    logical.Node
	columns logical.Set
}

type joinGraph struct {
	parts []*part
	edges []edge
	last  []*logical.Expr // conditions that are tested after all joins
}

// edge is a condition that reads several parts.
type edge struct {
	condition *logical.Expr
	parts     []*part
}

func newJoinGraph(parts []*part, conditions []*logical.Expr) *joinGraph {
	g, owners := &joinGraph{parts: parts}, map[int]*part{}
	for _, p := range parts {
		for id := range p.columns {
			owners[id] = p
		}
	}
	for _, condition := range conditions {
		e := edge{condition: condition}
		for _, column := range logical.Reads(condition).Sorted() {
			if !slices.Contains(e.parts, owners[column.ID]) {
				e.parts = append(e.parts, owners[column.ID])
			}
		}
		if len(e.parts) > 1 {
			g.edges = append(g.edges, e)
		} else {
			g.last = append(g.last, condition)
		}
	}
	return g
}

func (e edge) joins(pair [2]*part) bool {
	return len(e.parts) == 2 && slices.Contains(e.parts, pair[0]) && slices.Contains(e.parts, pair[1])
}

func (g *joinGraph) between(pair [2]*part) (conditions []*logical.Expr) {
	for _, e := range g.edges {
		if e.joins(pair) {
			conditions = append(conditions, e.condition)
		}
	}
	return conditions
}

// cheapest returns the next two parts to join. They have a condition if any two have.
func (o *optimizer) cheapest(g *joinGraph) [2]*part {
	rows := func(p *part) float64 { return o.estimate(p.node).rows }
	bySize := slices.SortedStableFunc(slices.Values(g.parts), func(a, b *part) int { return cmp.Compare(rows(a), rows(b)) })
	best, least := [2]*part(bySize), math.Inf(1)
	for _, e := range g.edges {
		if len(e.parts) > 2 {
			continue
		}
		pair := [2]*part(e.parts)
		conditions := g.between(pair)
		cost := rows(pair[0]) * rows(pair[1])
		// Without a key, every pair is tested.
		if slices.ContainsFunc(conditions, func(c *logical.Expr) bool { _, ok := logical.EqualityOf(c, pair[0].columns); return ok }) {
			cost *= o.matching(conditions, pair[0].columns)
		}
		if cost < least {
			best, least = pair, cost
		}
	}
	return best
}

func (g *joinGraph) merge(pair [2]*part, offset int) {
	if slices.Index(g.parts, pair[0]) > slices.Index(g.parts, pair[1]) {
		pair[0], pair[1] = pair[1], pair[0]
	}
	kept, gone := pair[0], pair[1]
	kept.node = &logical.Join{Kind: logical.Inner, Left: kept.node, Right: gone.node, On: g.between(pair), Offset: offset}
	maps.Copy(kept.columns, gone.columns)
	g.parts = slices.DeleteFunc(g.parts, func(p *part) bool { return p == gone })
	g.edges = slices.DeleteFunc(g.edges, func(e edge) bool { return e.joins(pair) })
	for i, e := range g.edges {
		if slices.Contains(e.parts, gone) {
			g.edges[i].parts = append(slices.DeleteFunc(e.parts, func(p *part) bool { return p == gone || p == kept }), kept)
		}
	}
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
