package logical

import (
	"github.com/weirstream/weir/internal/sql/syntax"
	"github.com/weirstream/weir/operator"
)

// Node is one operation. Rules change nodes in place.
type Node interface {
	// Inputs returns where its inputs are kept.
	Inputs() []*Node
	// Exprs returns where its expressions are kept.
	Exprs() []**Expr
	// Columns returns those of its rows.
	Columns() []Column
	// String describes it in one line, without its inputs.
	String() string
}

// Leaf is embedded in a node that has neither inputs nor expressions.
type Leaf struct{}

// Inputs implements [Node].
func (Leaf) Inputs() []*Node { return nil }

// Exprs implements [Node].
func (Leaf) Exprs() []**Expr { return nil }

// Unary is embedded in a node that has one input.
type Unary struct {
	Input  Node
	Offset int // of what it stands for in the query's text
}

// Reading returns the part of a node that reads an input.
func Reading(input Node, offset int) Unary { return Unary{input, offset} }

// Inputs implements [Node].
func (u *Unary) Inputs() []*Node { return []*Node{&u.Input} }

// Columns implements [Node] for one that adds none.
func (u *Unary) Columns() []Column { return u.Input.Columns() }

// Scan reads an input of the query.
type Scan struct {
	Leaf
	Name   string
	Port   int
	Stream operator.Stream
	// Output has a column for each of the stream's, and then one for the event time if there is any.
	Output []Column
}

// Series has the numbers from 0 up to Count.
type Series struct {
	Leaf
	Count  int64
	Number Column
}

// Shared is a plan that is computed once, for any number of a [Ref]. It reads no column from outside.
type Shared struct {
	Name  string
	Input Node
}

// Ref reads a [Shared], whose columns are the values of Output.
type Ref struct {
	Leaf
	Shared *Shared
	Output []Definition
}

// Filter keeps the rows for which all conditions hold. It tests them in order.
type Filter struct {
	Unary
	Conditions []*Expr
}

// Map adds columns, none of which reads another.
type Map struct {
	Unary
	Definitions []Definition
}

// Unnest adds a column for each of some lists, with a row for each place in the longest.
type Unnest struct {
	Unary
	Lists     []Definition
	Position  []Column // at most one
	KeepEmpty bool
}

// JoinKind says which rows a [Join] gives.
type JoinKind string

// The kinds. The last three give only the left's columns.
const (
	Inner JoinKind = "inner"
	Left  JoinKind = "left"
	Full  JoinKind = "full"
	Semi  JoinKind = "semi"
	Anti  JoinKind = "anti"
	Mark  JoinKind = "mark" // every left row, with whether it has a match
)

// HasRight reports whether the right side's columns appear.
func (k JoinKind) HasRight() bool { return k == Inner || k == Left || k == Full }

// Join pairs rows. Until it is decorrelated, its right side may read the columns of its left.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	On          []*Expr
	// AsOf, if set, compares a left value with a right one. Only the nearest row for which it holds is met.
	AsOf *Expr
	// IsVersioned says that AsOf is instead a left time, as of which the right side is met.
	IsVersioned bool
	Mark        Column
	// BuildsLeft says that it is the left side which is kept, to look the right's rows up in.
	BuildsLeft bool
	Offset     int
}

// Aggregate gives a row for each group, and with no keys always one. Its columns are its keys and calls.
type Aggregate struct {
	Unary
	Keys, Calls []Definition
	// Empty has the result of each call that is not null for no rows.
	Empty Substitution
}

// Over adds the results of window functions. The window of each call has only its frame.
type Over struct {
	Unary
	PartitionBy []*Expr
	OrderBy     []syntax.OrderKey
	Calls       []Definition
}

// Sort orders its rows.
type Sort struct {
	Unary
	Keys []syntax.OrderKey
}

// All is the count of a [Limit] that only skips.
const All = -1

// Limit keeps a run of its rows.
type Limit struct {
	Unary
	Count, Skip int64
}

// Top keeps the first rows of each partition, in order, and adds their places.
type Top struct {
	Unary
	PartitionBy []*Expr
	OrderBy     []syntax.OrderKey
	Count       int64
	Rank        Column
}

// Union has the rows of all its branches.
type Union struct {
	Branches []Branch
	Output   []Column
	Offset   int
}

// Branch is an input of a [Union], with a value for each of its columns.
type Branch struct {
	Input  Node
	Values []*Expr
}

// Windowed adds the bounds of each hopping window that a row is in, or with no Slide those of its session.
type Windowed struct {
	Unary
	Time        *Expr
	Size, Slide int64 // in microseconds; a session's gap is its Size
	Keys        []*Expr
	Start, End  Column
}

// Inputs implements [Node].
func (n *Join) Inputs() []*Node { return []*Node{&n.Left, &n.Right} }

// Inputs implements [Node].
func (n *Union) Inputs() (inputs []*Node) {
	for i := range n.Branches {
		inputs = append(inputs, &n.Branches[i].Input)
	}
	return inputs
}

// Where returns a node's rows for which some conditions hold.
func Where(input Node, conditions ...*Expr) Node {
	if len(conditions) == 0 {
		return input
	}
	return &Filter{Reading(input, conditions[0].Offset), conditions}
}

// Extend returns a node's rows with further columns.
func Extend(input Node, definitions ...Definition) Node {
	if len(definitions) == 0 {
		return input
	}
	return &Map{Reading(input, definitions[0].Value.Offset), definitions}
}

// IsUnit reports whether a node is the one row that a SELECT without FROM reads.
func IsUnit(node Node) bool {
	series, ok := node.(*Series)
	return ok && series.Count == 1 && series.Number.ID == 0
}

// Unit returns that row.
func Unit() Node { return &Series{Count: 1} }
