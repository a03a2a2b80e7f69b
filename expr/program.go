package expr

import (
	"slices"

	"github.com/weirstream/weir/tuple"
)

// Program is a compiled expression. It is immutable, and may be shared.
type Program struct {
	root  *node
	reads []int
}

func newProgram(root *node) *Program { return &Program{root: root, reads: root.reads()} }

// Type returns the type of the result.
func (p *Program) Type() tuple.Type {
	if p.root.isColumn && p.root.isUntyped() {
		return tuple.Vacant
	}
	return p.root.typ
}

// Reads returns the input columns that the program reads, in ascending order.
// The others may be nil in a batch.
func (p *Program) Reads() []int { return slices.Clone(p.reads) }

// Column reports whether the program is just an input column, and which.
func (p *Program) Column() (int, bool) { return p.root.column, p.root.isColumn }

// Constant returns the result as a read-only vector of one row, if it is the
// same for every row.
func (p *Program) Constant() (*tuple.Vector, bool) { return p.root.value, p.root.value != nil }

// Interval returns the months and the microseconds of a constant interval or duration.
func (p *Program) Interval() (months, micros int64, ok bool) {
	switch value := p.root.value; {
	case value == nil || value.IsNull(0):
	case value.Type.Kind() == tuple.KindDuration:
		return 0, value.Ints[0], true
	case value.Type.Equal(calendarInterval):
		return value.Children[0].Ints[0], value.Children[1].Ints[0], true
	}
	return 0, 0, false
}

// IsVolatile reports whether the same row may give another result the next time, as with now().
func (p *Program) IsVolatile() bool { return p.root.isVolatile() }

// String returns a canonical text, which is equal for equal expressions.
func (p *Program) String() string { return p.root.text }

// NewEvaluator returns an evaluator with buffers of its own.
func (p *Program) NewEvaluator() *Evaluator { return newEvaluator(p.root) }
