package optimize

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/sql/logical"
)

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
		if tested, _ := o.pairs(rows(pair[0]), rows(pair[1]), g.between(pair), pair[0].columns); tested < least {
			best, least = pair, tested
		}
	}
	return best
}

// pairs returns how many a join tests, and how many it gives. Without a key, it tests all.
func (o *optimizer) pairs(left, right float64, conditions []*logical.Expr, leftColumns logical.Set) (tested, given float64) {
	given = max(left*right*o.matching(conditions, leftColumns), 1)
	if slices.ContainsFunc(conditions, func(c *logical.Expr) bool { _, ok := logical.EqualityOf(c, leftColumns); return ok }) {
		return given, given
	}
	return left * right, given
}

// mostSearched is the most parts whose every order is tried.
const mostSearched = 8

// joinTree is a way to join some parts.
type joinTree struct {
	leaf       *part
	sides      [2]*joinTree
	columns    logical.Set
	rows, cost float64
}

// search returns the cheapest way to join all parts with a condition at each step, or nil.
func (o *optimizer) search(g *joinGraph) *joinTree {
	if len(g.parts) > mostSearched {
		return nil
	}
	best, bits := make([]*joinTree, 1<<len(g.parts)), map[*part]int{} // by set of parts
	for i, p := range g.parts {
		best[1<<i], bits[p] = &joinTree{leaf: p, columns: p.columns, rows: o.estimate(p.node).rows}, 1<<i
	}
	for set := range best {
		for left := set & (set - 1); left > set^left; left = (left - 1) & set {
			a, b := best[left], best[set^left]
			if a == nil || b == nil {
				continue
			}
			conditions := g.conditions(func(e edge) bool {
				both := bits[e.parts[0]] | bits[e.parts[1]]
				return len(e.parts) == 2 && both&left != 0 && both&(set^left) != 0
			})
			if conditions != nil {
				best[set] = o.better(best[set], a, b, conditions)
			}
		}
	}
	return best[len(best)-1]
}

// better returns the join of two trees, unless the known way is cheaper. Of two estimates of the rows it believes the greater.
func (o *optimizer) better(known, a, b *joinTree, conditions []*logical.Expr) *joinTree {
	if known == nil {
		known = &joinTree{columns: maps.Clone(a.columns), cost: math.Inf(1)}
		maps.Copy(known.columns, b.columns)
	}
	tested, given := o.pairs(a.rows, b.rows, conditions, a.columns)
	const keeping = 2 // times the work of passing a row through
	if cost := a.cost + b.cost + a.rows + b.rows + keeping*min(a.rows, b.rows) + tested - given; cost < known.cost || known.sides[0] == nil {
		known.sides, known.cost = [2]*joinTree{a, b}, cost
	}
	known.rows = max(known.rows, given)
	return known
}
