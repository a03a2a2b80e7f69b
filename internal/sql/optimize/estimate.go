package optimize

import (
	"cmp"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/operator"
)

// What is assumed where nothing is known.
const (
	unknownRows = 1e6
	endlessRows = 1e12
	listLength  = 5
)

// estimate is about how many rows a node gives.
type estimate struct {
	rows float64
	// isLive says that they follow a watermark, or never end.
	isLive bool
	// isStream says that some are live and of no known number, unlike those of a database's table.
	isStream bool
}

// source is what is known of a column from where it was first given.
type source struct {
	rows     float64
	distinct float64 // or 0
	// repeats says that it is of a table, and is neither its key nor counted.
	repeats bool
}

// estimator works out estimates, of nodes that do not change while it is in use.
type estimator struct {
	known   map[logical.Node]estimate
	sources map[int]source
}

func newEstimator() estimator { return estimator{map[logical.Node]estimate{}, map[int]source{}} }

// Rows returns about how many rows a plan gives.
func Rows(plan *logical.Plan) float64 { return newEstimator().estimate(plan.Root).rows }

func (e estimator) estimate(node logical.Node) estimate {
	result, ok := e.known[node]
	if !ok {
		for _, input := range node.Inputs() {
			in := e.estimate(*input)
			result = estimate{result.rows + in.rows, result.isLive || in.isLive, result.isStream || in.isStream}
		}
		result = e.after(node, result)
		result.rows = min(max(result.rows, 1), math.MaxFloat32)
		for _, column := range logical.Added(node) {
			if _, ok := e.sources[column.ID]; !ok {
				e.sources[column.ID] = source{rows: result.rows}
			}
		}
		e.known[node] = result
	}
	return result
}

// after returns a node's estimate, given that of all its inputs together.
func (e estimator) after(node logical.Node, in estimate) estimate {
	switch n := node.(type) {
	case *logical.Scan:
		in = e.scanned(n)
	case *logical.Series:
		in.rows = float64(n.Count)
	case *logical.Ref:
		in = e.estimate(n.Shared.Input)
		e.inherit(n.Output)
	case *logical.Map:
		e.inherit(n.Definitions)
	case *logical.Filter:
		in.rows *= e.selectivity(logical.And(n.Conditions...))
	case *logical.Unnest:
		if list := n.Lists[0].Value; list.IsCall("list_value") {
			in.rows *= float64(len(list.Args))
		} else {
			in.rows *= listLength
		}
	case *logical.Aggregate:
		e.inherit(n.Keys)
		in.rows = min(in.rows, e.combinations(logical.Values(n.Keys)))
	case *logical.Top:
		in.rows = min(in.rows, float64(n.Count)*e.combinations(n.PartitionBy))
	case *logical.Limit:
		if n.Count != logical.All {
			in.rows = min(in.rows, float64(n.Count))
		}
	case *logical.Join:
		in.rows = e.joined(n)
	}
	return in
}

func (e estimator) scanned(n *logical.Scan) estimate {
	stream := n.Stream
	result := estimate{rows: cmp.Or(stream.Facts.Rows, unknownRows), isLive: stream.Endless || stream.Watermarked}
	isTable := stream.Mode == operator.Changing && stream.Facts.Rows > 0
	if result.isStream = result.isLive && !isTable; stream.Endless && !isTable {
		result.rows = endlessRows
	}
	for i, column := range n.Output {
		distinct := min(stream.Facts.Columns[i].Distinct, result.rows)
		if slices.Equal(stream.Key, []int{i}) {
			distinct = result.rows
		}
		e.sources[column.ID] = source{result.rows, distinct, distinct == 0 && isTable}
	}
	return result
}

func (e estimator) inherit(definitions []logical.Definition) {
	for _, d := range definitions {
		if d.Value.Kind == syntax.Column {
			e.sources[d.ID] = e.sources[d.Value.ID]
		}
	}
}

// combinations returns a number that the distinct values of some expressions together do not exceed.
func (e estimator) combinations(exprs []*logical.Expr) float64 {
	product, rows := 1.0, 1.0
	for _, column := range logical.Reads(exprs...).Sorted() {
		from := e.sources[column.ID]
		product, rows = product*cmp.Or(from.distinct, from.rows, 1), max(rows, from.rows)
	}
	return min(product, rows)
}

func (e estimator) joined(j *logical.Join) float64 {
	left, right := e.estimate(j.Left).rows, e.estimate(j.Right).rows
	pairs := left * right * e.matching(j.On, logical.SetOf(j.Left.Columns()...))
	switch {
	case j.AsOf != nil, j.Kind == logical.Mark:
		return left
	case j.Kind == logical.Inner:
		return pairs
	case j.Kind == logical.Semi:
		return min(left/2, pairs)
	case j.Kind == logical.Anti:
		return left / 2
	case j.Kind == logical.Left:
		return max(pairs, left)
	default:
		return max(pairs, left+right)
	}
}

// matching returns the share of pairs for which a join's conditions hold. It takes the keys of one
// side to be among those of the other, as foreign keys are.
func (e estimator) matching(conditions []*logical.Expr, left logical.Set) float64 {
	var lefts, rights []*logical.Expr
	share := 1.0
	for _, condition := range conditions {
		if keys, ok := logical.EqualityOf(condition, left); ok {
			lefts, rights = append(lefts, keys.Left), append(rights, keys.Right)
		} else {
			share *= e.selectivity(condition)
		}
	}
	keys, columns := min(e.combinations(lefts), e.combinations(rights)), logical.Reads(slices.Concat(lefts, rights)...).Sorted()
	if !slices.ContainsFunc(columns, func(c logical.Column) bool { return !e.sources[c.ID].repeats }) {
		keys = math.Sqrt(keys) // many may meet many
	}
	return share / keys
}

// selectivity returns the share of rows for which a condition holds.
func (e estimator) selectivity(condition *logical.Expr) float64 {
	switch args := condition.Args; {
	case condition.IsCall("and"):
		return e.selectivity(args[0]) * e.selectivity(args[1])
	case condition.IsCall("or"):
		return min(e.selectivity(args[0])+e.selectivity(args[1]), 1)
	case condition.IsCall("not"):
		return max(1-e.selectivity(args[0]), 0.1)
	case condition.IsCall("=", "<>", "in"):
		share := 0.1
		if distinct := e.sources[args[0].ID].distinct; args[0].Kind == syntax.Column && distinct > 0 {
			share = 1 / distinct
		}
		if condition.Text == "<>" {
			return max(1-share, 0.1)
		}
		return min(share*float64(len(args)-1), 1)
	case condition.IsCall("between", "like", "ilike", "is null"):
		return 0.2
	default:
		return 0.4
	}
}
