// Package syntax parses SQL in DuckDB's dialect, and prints expressions back. It knows the
// names of types, but of no column, table or function.
//
// Expressions are read by a Pratt parser, which package expr shares. Queries and scripts are
// read by recursive descent. Trees are not changed once they are built.
package syntax

import (
	"fmt"
	"math"
	"slices"

	"github.com/weirstream/weir/tuple"
)

// Limits on what is parsed.
const (
	// MaxNesting is how deep operators, calls and brackets may lie in one another.
	MaxNesting = 1000
	// MaxTerms is how many operations and operands an expression may have.
	MaxTerms = 100_000
	// MaxQueryNesting is how deep queries may.
	MaxQueryNesting = 64
)

// Kind says what an [Expr] is.
type Kind uint8

// The kinds, with the fields that they use.
const (
	Name   Kind = iota // Text
	Number             // Text
	String             // Text
	Bool               // Text
	Null
	Param    // ${Text}
	Call     // Text(Args), with Clauses; operators and keyword forms too
	Cast     // Args[0] as Type; Text is cast, try_cast or literal
	Field    // Args[0].Text
	Struct   // {Names: Args}; Text is row for (a, b)
	Lambda   // lambda Text: Args[0]
	Star     // Text.*, with Changes
	Subquery // Query; Text is scalar, exists, or the operator of Args[0] op any (Query)
	Column   // a name that has been resolved: ID, Text and Type, and in Names its table if it has one
	Bound    // stands for something that the tree's user has bound
)

// Expr is a node of an expression.
type Expr struct {
	Kind   Kind
	Offset int // in bytes
	Text   string
	Args   []*Expr
	Names  []string
	Type   tuple.Type
	ID     int
	Query  *Query
	Clauses
	Changes *StarChanges // or nil

	height, size int
}

// Clauses is what the call of an aggregate or a window function has besides its arguments.
type Clauses struct {
	Distinct    bool
	OrderBy     []OrderKey
	IgnoreNulls bool
	Filter      *Expr
	Over        *Window
}

// IsZero reports whether there are none.
func (c Clauses) IsZero() bool {
	return !c.Distinct && c.OrderBy == nil && !c.IgnoreNulls && c.Filter == nil && c.Over == nil
}

// StarChanges is what follows a star. Each name is a [Name], or a [Field] of a table's.
type StarChanges struct {
	Exclude []*Expr
	Replace []Item
	Rename  []Item
}

// Item is one of a list such as a select's.
type Item struct {
	Value *Expr
	Alias string
	Text  string // the value, as it was written
}

// OrderKey is one key of an ORDER BY.
type OrderKey struct {
	Value                  *Expr
	Descending, NullsFirst bool
}

// Window is what follows OVER.
type Window struct {
	Offset      int
	Base        string // the named window that it builds on, or ""
	PartitionBy []*Expr
	OrderBy     []OrderKey
	Frame       *Frame // or nil
}

// Frame is the rows around one that a window function sees.
type Frame struct {
	Unit       string // rows, range or groups
	Start, End FrameBound
	Exclude    string // "", current row, group or ties
}

// FrameBound is one end of a [Frame].
type FrameBound struct {
	Side     Side
	Distance *Expr // nil at the current row, and where it is unbounded
}

// Side says where a [FrameBound] lies from the current row.
type Side int8

// The sides.
const (
	Preceding  Side = -1
	CurrentRow Side = 0
	Following  Side = 1
)

// IsUnbounded reports whether it is the start or the end of the partition.
func (b FrameBound) IsUnbounded() bool { return b.Side != CurrentRow && b.Distance == nil }

// New returns a node over some others.
func New(kind Kind, offset int, text string, args ...*Expr) *Expr {
	return (&Expr{Kind: kind, Offset: offset, Text: text}).With(args...)
}

// With returns a copy with other arguments.
func (e *Expr) With(args ...*Expr) *Expr {
	copied := *e
	copied.Args, copied.height, copied.size = args, 0, 0
	for _, arg := range args {
		copied.height, copied.size = max(copied.height, arg.height+1), min(copied.size+arg.size+1, math.MaxInt32)
	}
	return &copied
}

// Size counts the nodes below this one, and a shared one each time.
func (e *Expr) Size() int { return e.size }

// Height is the length of the longest way down from it.
func (e *Expr) Height() int { return e.height }

// IsCall reports whether it calls one of the named functions or operators.
func (e *Expr) IsCall(names ...string) bool { return e.Kind == Call && slices.Contains(names, e.Text) }

// Error is a mistake at a place in the text.
type Error struct {
	Offset int
	Err    error
}

// Errorf returns one.
func Errorf(offset int, format string, args ...any) *Error {
	return &Error{Offset: offset, Err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }
