package optimize

import (
	"slices"

	"github.com/weirstream/weir/internal/sql/logical"
	"github.com/weirstream/weir/internal/sql/syntax"
)

func (o *optimizer) pushIntoJoin(j *logical.Join, conditions []*logical.Expr) logical.Node {
	if i := slices.IndexFunc(conditions, func(c *logical.Expr) bool { return j.Kind == logical.Mark && testsMark(c, j.Mark) }); i >= 0 {
		mark := logical.Definition{Column: j.Mark, Value: logical.True}
		if j.Kind = logical.Semi; conditions[i].IsCall("not") {
			j.Kind, mark.Value = logical.Anti, logical.False
		}
		return o.push(logical.Extend(j, mark), slices.Delete(slices.Clone(conditions), i, i+1))
	}
	if needsBothSides(j, conditions); j.Kind == logical.Inner && j.AsOf == nil {
		j.On, conditions = with(j.On, conditions...), nil
	}
	left, right := logical.SetOf(j.Left.Columns()...), logical.SetOf(append(j.Right.Columns(), logical.Added(j)...)...)
	// A condition can go to one side if it reads nothing of the other.
	without := func(other logical.Set) func(*logical.Expr) bool {
		return func(c *logical.Expr) bool { return !other.IsReadBy(c) && !mayFail(c) && !o.IsVolatile(c) }
	}
	var toLeft, toRight []*logical.Expr
	moveTo := func(side, from *[]*logical.Expr, other logical.Set) {
		*side = append(*side, take(from, without(other))...)
		for _, condition := range *from {
			if len(logical.Disjuncts(condition)) == 1 {
				continue
			}
			if implied := eachBranch(condition, without(other)); implied != nil {
				*side = with(*side, implied)
			}
		}
	}
	if j.Kind != logical.Full {
		moveTo(&toLeft, &conditions, right)
	}
	if j.Kind != logical.Full && j.AsOf == nil {
		dropsLeft := j.Kind == logical.Inner || j.Kind == logical.Semi
		if dropsLeft {
			moveTo(&toLeft, &j.On, right)
		}
		moveTo(&toRight, &j.On, left)
		if toRight = with(toRight, carried(toLeft, j.On, right)...); dropsLeft {
			toLeft = with(toLeft, carried(toRight, j.On, left)...)
		}
	}
	j.Left, j.Right = o.push(j.Left, toLeft), o.push(j.Right, toRight)
	return logical.Where(j, conditions...)
}

func testsMark(condition *logical.Expr, mark logical.Column) bool {
	return condition.Equal(mark.Ref()) || condition.IsCall("not") && condition.Args[0].Equal(mark.Ref())
}

// needsBothSides has an outer join give no rows that the conditions after it would leave out anyway.
func needsBothSides(j *logical.Join, conditions []*logical.Expr) {
	needs := func(side logical.Node) bool {
		columns := logical.SetOf(side.Columns()...)
		return slices.ContainsFunc(conditions, func(c *logical.Expr) bool { return rejectsNulls(c, columns) })
	}
	if j.Kind == logical.Full && needs(j.Right) {
		j.Left, j.Right, j.Kind = j.Right, j.Left, logical.Left
	} else if j.Kind == logical.Full && needs(j.Left) {
		j.Kind = logical.Left
	}
	if j.Kind == logical.Left && needs(j.Right) {
		j.Kind = logical.Inner
	}
}

// rejectsNulls reports whether a condition cannot hold where all of some columns are null.
func rejectsNulls(condition *logical.Expr, nulls logical.Set) bool {
	switch args := condition.Args; {
	case condition.IsCall("and"):
		return rejectsNulls(args[0], nulls) || rejectsNulls(args[1], nulls)
	case condition.IsCall("or"):
		return rejectsNulls(args[0], nulls) && rejectsNulls(args[1], nulls)
	case condition.IsCall("not") && args[0].IsCall("is null"):
		return isNull(args[0].Args[0], nulls)
	default:
		return isNull(condition, nulls)
	}
}

func isNull(e *logical.Expr, nulls logical.Set) bool {
	switch {
	case e.Kind == syntax.Column:
		return nulls.Has(e.ID)
	case e.IsCall("between", "in"):
		return isNull(e.Args[0], nulls)
	case e.Kind == syntax.Cast, e.IsCall("=", "<>", "<", "<=", ">", ">=", "+", "-", "*", "/", "not", "like", "ilike"):
		return slices.ContainsFunc(e.Args, func(arg *logical.Expr) bool { return isNull(arg, nulls) })
	default:
		return false
	}
}

// carried returns what comparisons of one side's columns with constants imply for the other side's, by a join's equalities.
func carried(conditions, on []*logical.Expr, other logical.Set) (implied []*logical.Expr) {
	for _, equality := range on {
		keys, ok := logical.EqualityOf(equality, other)
		if !ok || keys.Left.Kind != syntax.Column || keys.Right.Kind != syntax.Column || !keys.Left.Type.Equal(keys.Right.Type) {
			continue
		}
		for _, c := range conditions {
			if c.IsCall("=", "<", "<=", ">", ">=", "in", "between") && c.Args[0].Equal(keys.Right) && len(logical.Reads(c.Args[1:]...)) == 0 {
				implied = append(implied, logical.Substitution{keys.Right.ID: keys.Left}.In(c))
			}
		}
	}
	return implied
}
