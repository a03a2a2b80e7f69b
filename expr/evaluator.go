package expr

import (
	"fmt"
	"math"

	"github.com/weirstream/weir/internal/sql/syntax"

	"github.com/weirstream/weir/tuple"
)

// An expression can make far more bytes than it is given, as repeat does. So each step's vector
// has a limit. A step that passes it gives up, and the work is done again on fewer rows.

// stepBytes is the least limit on a step's vector of several rows.
const stepBytes = 2 * tuple.BatchBytes

var errValueTooLarge = fmt.Errorf("it makes a value of more than %d MiB", MaxValue>>20)

// overflow is what a step that gives up panics with.
type overflow struct{}

// admit gives up unless a vector of that size is within the limit.
func (f *frame) admit(size int) {
	if size > f.limit {
		panic(overflow{})
	}
}

// attempt runs a step on the frame's rows, and returns nil if that gave up.
func (f *frame) attempt(run step) (result *tuple.Vector) {
	defer func() {
		if cause := recover(); cause != nil && cause != (overflow{}) {
			panic(cause)
		}
	}()
	given := f.batch.Size()
	for _, variable := range f.variables {
		given += variable.Size()
	}
	if f.limit = max(stepBytes, 2*given); f.batch.Len == 1 {
		f.limit = max(MaxValue, f.limit)
	}
	f.failed.Reset()
	return run(f, nil)
}

func hasFixedSize(t tuple.Type) bool { return t.Layout() < tuple.LayoutBytes }

// makesUnbounded reports whether computing the node makes values that may be of any size.
func (n *node) makesUnbounded() bool {
	const shortConstant = 64
	if n.value != nil {
		return n.value.RangeSize(0, 1) > shortConstant
	}
	return n.unbounded || !n.isColumn && !hasFixedSize(n.typ)
}

// Evaluator runs a [Program]. It is for one goroutine at a time.
type Evaluator struct {
	root      step
	text      string
	unbounded bool
	frame     frame
	masked    tuple.Vector
	rows      int // the most to attempt at once
	joined    *tuple.Vector
}

func newEvaluator(root *node) *Evaluator {
	return &Evaluator{
		root: root.newStep(), text: syntax.Abbreviate(root.text), unbounded: root.makesUnbounded(), frame: frame{limit: math.MaxInt}, rows: math.MaxInt32, joined: tuple.NewVector(root.typ),
	}
}

// Eval returns the result for each row of b. The vector is read-only, is valid
// until the next Eval, and may share memory with b. A row that fails is null in
// it, and is added to failed.
func (e *Evaluator) Eval(b *tuple.Batch, failed *Failures) *tuple.Vector {
	result, rows := e.evalLeading(b, failed, 0)
	if rows == b.Len {
		return result
	}
	e.joined.Reset()
	rest := b.Empty()
	for done := rows; ; done += rows {
		if e.joined.AppendRange(result, 0, rows); done == b.Len {
			return e.joined
		}
		rest.Reset()
		rest.AppendRange(b, done, min(done+e.rows, b.Len))
		result, rows = e.evalLeading(rest, failed, done)
	}
}

// evalLeading is Eval for as many leading rows as keep every step within its limit. Their
// failures are added from the place first on.
func (e *Evaluator) evalLeading(b *tuple.Batch, failed *Failures, first int) (result *tuple.Vector, rows int) {
	f := &e.frame
	if f.batch = b; e.unbounded {
		result = e.shrinkToFit(b)
	} else {
		f.failed.Reset()
		result = e.root(f, nil)
	}
	if f.failed.Len() == 0 {
		return result, f.batch.Len
	}
	for row, err := range f.failed.All() {
		failed.Add(first+row, err)
	}
	return withNulls(&e.masked, result, f.failed.rows), f.batch.Len
}

func (e *Evaluator) shrinkToFit(b *tuple.Batch) *tuple.Vector {
	for f := &e.frame; ; e.rows = max(1, f.batch.Len/4) {
		f.batch = b.Head(min(b.Len, e.rows))
		if result := f.attempt(e.root); result != nil {
			e.rows = min(e.rows+e.rows/8+1, math.MaxInt32)
			return result
		}
		if f.batch.Len <= 1 {
			null := tuple.NewVector(e.joined.Type)
			null.AppendNull()
			f.failed.Reset()
			f.failed.Add(0, fmt.Errorf("%s: %w", e.text, errValueTooLarge))
			return null
		}
	}
}
