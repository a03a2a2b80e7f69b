package connector

import (
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// Text is a checked expression that gives each row a key, topic, header or the like.
// Strings and bytes are taken as they are, and other values as they are printed.
type Text struct{ program *expr.Program }

// CheckText compiles a setting's expression over the first input. It returns nil for an
// empty one, or after reporting a mistake; a nil Text reads nothing, and has a nil evaluator.
func CheckText(tc *operator.Typecheck, setting string, sql expr.SQL) *Text {
	if sql == "" {
		return nil
	}
	program, err := expr.Compile(sql, expr.ScopeOf(tc, tc.Inputs[0]))
	if tc.Report(setting, err) {
		return nil
	}
	return &Text{program}
}

// Reads returns the input's columns that the expression reads.
func (t *Text) Reads() []int {
	if t == nil {
		return nil
	}
	return t.program.Reads()
}

// NewEvaluator returns the evaluator of one instance.
func (t *Text) NewEvaluator() *TextEvaluator {
	if t == nil {
		return nil
	}
	return &TextEvaluator{t.program.NewEvaluator(), tuple.NewVector(tuple.String)}
}

// TextEvaluator computes a [Text].
type TextEvaluator struct {
	values  *expr.Evaluator
	printed *tuple.Vector
}

// Eval returns the rows' texts, which are read by BytesAt or StringAt and are valid until
// the next call. It adds the rows for which the expression fails to failed.
func (e *TextEvaluator) Eval(b *tuple.Batch, failed *expr.Failures) *tuple.Vector {
	values := e.values.Eval(b, failed)
	if kind := values.Type.Kind(); kind == tuple.KindString || kind == tuple.KindBytes {
		return values
	}
	e.printed.Reset()
	for row := range b.Len {
		if values.IsNull(row) {
			e.printed.AppendNull()
		} else {
			e.printed.Data = text.Append(e.printed.Data, values, row)
			e.printed.EndBytes()
		}
	}
	return e.printed
}
