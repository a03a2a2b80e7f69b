package logical

import (
	"slices"
	"strconv"

	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/tuple"
)

// Constants.
var (
	Null  = &Expr{Kind: syntax.Null}
	True  = &Expr{Kind: syntax.Bool, Text: "true"}
	False = &Expr{Kind: syntax.Bool, Text: "false"}
)

// Int returns a constant.
func Int(n int64) *Expr { return &Expr{Kind: syntax.Number, Text: strconv.FormatInt(n, 10)} }

// Duration returns a constant.
func Duration(micros int64) *Expr { return Call("to_microseconds", Int(micros)) }

// Call applies a function or an operator.
func Call(name string, args ...*Expr) *Expr {
	if len(args) == 0 {
		return syntax.New(syntax.Call, 0, name)
	}
	return syntax.New(syntax.Call, args[0].Offset, name, args...)
}

// Cast returns a value as another type.
func Cast(value *Expr, to tuple.Type) *Expr {
	cast := syntax.New(syntax.Cast, value.Offset, "cast", value)
	cast.Type = to
	return cast
}

// Fill returns the expression that some fixed SQL stands for, with the arguments as ${1}, ${2} and so on.
func Fill(template string, args ...*Expr) *Expr {
	tree, err := syntax.ParseExpr(template)
	if err != nil {
		panic(err)
	}
	var fill func(*Expr) *Expr
	fill = func(node *Expr) *Expr {
		if n, _ := strconv.Atoi(node.Text); node.Kind == syntax.Param {
			return args[n-1]
		}
		if len(args) > 0 {
			node.Offset = args[0].Offset
		}
		return node.WithParts(fill)
	}
	return fill(tree)
}

// Same is the condition that two values are equal, or both null.
func Same(a, b *Expr) *Expr { return Call("not", Call("is distinct from", a, b)) }

// And returns the condition that all of one or more hold.
func And(conditions ...*Expr) *Expr { return balanced("and", conditions) }

// Or returns the condition that any of one or more holds.
func Or(conditions ...*Expr) *Expr { return balanced("or", conditions) }

func balanced(operator string, operands []*Expr) *Expr {
	if half := (len(operands) + 1) / 2; len(operands) > 1 {
		return Call(operator, balanced(operator, operands[:half]), balanced(operator, operands[half:]))
	}
	return operands[0]
}

// Conjuncts returns conditions that all hold just where one does.
func Conjuncts(condition *Expr) []*Expr { return operands(nil, condition, "and", "or") }

// Disjuncts returns conditions of which any holds just where one does.
func Disjuncts(condition *Expr) []*Expr { return operands(nil, condition, "or", "and") }

func operands(found []*Expr, e *Expr, operator, dual string) []*Expr {
	switch {
	case e.IsCall(operator):
		return operands(operands(found, e.Args[0], operator, dual), e.Args[1], operator, dual)
	case e.IsCall("not") && e.Args[0].IsCall("not"):
		return operands(found, e.Args[0].Args[0], operator, dual)
	case e.IsCall("not") && e.Args[0].IsCall(dual):
		return operands(found, Call(operator, Call("not", e.Args[0].Args[0]), Call("not", e.Args[0].Args[1])), operator, dual)
	default:
		return append(found, e)
	}
}

// Mirrored has, for each comparison, the one that holds with its sides swapped.
var Mirrored = map[string]string{"=": "=", "<>": "<>", "<": ">", ">": "<", "<=": ">=", ">=": "<="}

// Equality is a condition that a value of one side of a join equals one of the other.
type Equality struct {
	Left, Right  *Expr
	MatchesNulls bool
}

// EqualityOf takes a condition apart if one of its operands reads some columns and only those, and the other none of them.
func EqualityOf(condition *Expr, left Set) (Equality, bool) {
	matchesNulls := condition.IsCall("not") && condition.Args[0].IsCall("is distinct from")
	if matchesNulls {
		condition = condition.Args[0]
	} else if !condition.IsCall("=") {
		return Equality{}, false
	}
	a, b := condition.Args[0], condition.Args[1]
	if left.IsReadBy(b) {
		a, b = b, a
	}
	return Equality{a, b, matchesNulls}, left.IsReadBy(a) && left.Covers(a) && !left.IsReadBy(b) && len(Reads(b)) > 0
}

// Condition undoes [EqualityOf].
func (e Equality) Condition() *Expr {
	if e.MatchesNulls {
		return Same(e.Left, e.Right)
	}
	return Call("=", e.Left, e.Right)
}

// Index returns where an equal expression is in a list, or -1.
func Index(list []*Expr, e *Expr) int { return slices.IndexFunc(list, e.Equal) }

// Values returns the values of some definitions.
func Values(definitions []Definition) []*Expr {
	values := make([]*Expr, len(definitions))
	for i, d := range definitions {
		values[i] = d.Value
	}
	return values
}

// Framed returns a call of an aggregate or of nth_value with a frame, as an [Over] has them.
func Framed(call *Expr, frame syntax.Frame) *Expr {
	call = call.With(call.Args...)
	call.Over = &syntax.Window{Frame: &frame}
	return call
}

// Frames that are often needed.
var (
	WholePartition = syntax.Frame{Unit: "rows", Start: syntax.FrameBound{Side: syntax.Preceding}, End: syntax.FrameBound{Side: syntax.Following}}
	ThroughRow     = syntax.Frame{Unit: "rows", Start: WholePartition.Start}
	ThroughPeers   = syntax.Frame{Unit: "range", Start: WholePartition.Start}
)

// RowAt returns the frame of the one row that is so far after the current one.
func RowAt(offset int64) syntax.Frame {
	bound := syntax.FrameBound{Side: syntax.Following, Distance: Int(offset)}
	if offset <= 0 {
		bound = syntax.FrameBound{Side: syntax.Preceding, Distance: Int(-offset)}
	}
	return syntax.Frame{Unit: "rows", Start: bound, End: bound}
}
