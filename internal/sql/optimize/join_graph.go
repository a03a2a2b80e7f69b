package optimize

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
)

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
	// class is shared by the equalities among some columns that are all equal, of which a join needs only one. Or it is 0.
	class int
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
	g.addImplied(owners)
	return g
}

// addImplied adds a = c where there are a = b and b = c, among a few columns of different parts.
func (g *joinGraph) addImplied(owners map[int]*part) {
	const mostColumns = 8
	var classes [][]*logical.Expr
	for _, e := range g.edges {
		if !equatesColumns(e.condition) {
			continue
		}
		var joined []*logical.Expr
		classes = slices.DeleteFunc(classes, func(class []*logical.Expr) bool {
			meets := logical.Index(class, e.condition.Args[0]) >= 0 || logical.Index(class, e.condition.Args[1]) >= 0
			if meets {
				joined = append(joined, class...)
			}
			return meets
		})
		classes = append(classes, with(joined, e.condition.Args...))
	}
	for number, class := range classes {
		parts := map[*part]bool{}
		for _, column := range class {
			parts[owners[column.ID]] = true
		}
		if len(parts) < len(class) || len(class) > mostColumns {
			continue
		}
		for i, e := range g.edges {
			if equatesColumns(e.condition) && logical.Index(class, e.condition.Args[0]) >= 0 {
				g.edges[i].class = number + 1
			}
		}
		for i, a := range class {
			for _, b := range class[:i] {
				g.edges = append(g.edges, edge{logical.Call("=", b, a), []*part{owners[b.ID], owners[a.ID]}, number + 1})
			}
		}
	}
}

func equatesColumns(c *logical.Expr) bool {
	return c.IsCall("=") && c.Args[0].Kind == syntax.Column && c.Args[1].Kind == syntax.Column && c.Args[0].Type.Equal(c.Args[1].Type)
}

func (e edge) joins(pair [2]*part) bool {
	return len(e.parts) == 2 && slices.Contains(e.parts, pair[0]) && slices.Contains(e.parts, pair[1])
}

// conditions returns those of the edges for which a test holds, with one of each class.
func (g *joinGraph) conditions(test func(edge) bool) (conditions []*logical.Expr) {
	var classes []int
	for _, e := range g.edges {
		if (e.class == 0 || !slices.Contains(classes, e.class)) && test(e) {
			conditions, classes = append(conditions, e.condition), append(classes, e.class)
		}
	}
	return conditions
}

func (g *joinGraph) between(pair [2]*part) []*logical.Expr {
	return g.conditions(func(e edge) bool { return e.joins(pair) })
}

// mergeAs joins parts as a tree says, and returns the one that is left.
func (g *joinGraph) mergeAs(tree *joinTree, offset int) *part {
	if tree.leaf != nil {
		return tree.leaf
	}
	return g.merge([2]*part{g.mergeAs(tree.sides[0], offset), g.mergeAs(tree.sides[1], offset)}, offset)
}

func (g *joinGraph) merge(pair [2]*part, offset int) *part {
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
	return kept
}
