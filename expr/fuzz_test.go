package expr_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/tuple"
)

// FuzzCompile holds that any text is refused with a place in it, or else runs,
// with valid results that do not depend on the batch size.
func FuzzCompile(f *testing.F) {
	for _, ref := range readReferences(f) {
		f.Add(ref.sql)
	}
	batch, scope := fixture(f), fixtureScope(f)
	f.Fuzz(func(t *testing.T, sql string) {
		outputs, err := expr.CompileList(expr.Select(expr.SQL(sql)), scope)
		if mistake, ok := errors.AsType[*expr.Error](err); err != nil && (!ok || mistake.Offset > len(sql)) {
			t.Fatalf("misplaced error: %v", err)
		}
		for _, output := range outputs {
			checkResults(t, output.Program, batch)
		}
	})
}

func checkResults(t *testing.T, program *expr.Program, batch *tuple.Batch) {
	t.Helper()
	whole, single := resultsInPieces(program, batch, batch.Len), resultsInPieces(program, batch, 1)
	if readsClock := strings.Contains(program.String(), "now()"); len(whole) != batch.Len || !readsClock && !slices.Equal(whole, single) {
		t.Fatalf("%s gives %s at once, and %s row by row", program, whole, single)
	}
	v := program.NewEvaluator().Eval(batch, &expr.Failures{})
	for i := range batch.Len {
		switch kind := v.Type.Kind(); {
		case v.IsNull(i):
		case kind == tuple.KindString && !utf8.Valid(v.BytesAt(i)),
			kind == tuple.KindTimestamp && (v.Ints[i] < tuple.MinTimestamp || v.Ints[i] > tuple.MaxTimestamp):
			t.Fatalf("%s gives the invalid %s %s", program, kind, whole[i])
		}
	}
}

// TestEveryFunctionSurvivesAnyArguments calls each function on all pairs, and some triples, of awkward values.
func TestEveryFunctionSurvivesAnyArguments(t *testing.T) {
	batch, scope := fixture(t), fixtureScope(t)
	values := []string{"big", "odd", "wide", "s", "t", "span", "l", "m", "j", "null", "'day'"}
	argumentLists := []string{""}
	for _, a := range values {
		argumentLists = append(argumentLists, a)
		for _, b := range values {
			argumentLists = append(argumentLists, a+", "+b, a+", "+b+", big", a+", "+b+", "+b, a+", "+b+", s")
		}
	}
	for _, function := range expr.Functions() {
		for _, arguments := range argumentLists {
			if program, err := expr.Compile(expr.SQL(function.Name+"("+arguments+")"), scope); err == nil {
				checkResults(t, program, batch)
			}
		}
	}
}

func FuzzTimeFormat(f *testing.F) {
	f.Add("27-DEC-2005 14:30:06.521", "%d-%b-%Y %H:%M:%S.%g")
	f.Add("Monday, 5 January 26 09 PM +05:30", "%A, %-d %B %y %I %p %z")
	f.Add("0001-01-01 00:00:00 Asia/Tokyo", "%c %Z")
	f.Add("2024 366 123456789%", "%Y %j %n%%")
	scope := expr.Scope{Schema: tuple.MustSchema("s: string, format: string")}
	programs := []*expr.Program{
		compile(f, "strptime(s, format)", scope),
		compile(f, "strftime(timestamp '2026-01-05 09:30:00', format)", scope),
	}
	f.Fuzz(func(t *testing.T, s, format string) {
		batch := tuple.NewBatch(scope.Schema)
		batch.Columns[0].AppendString(strings.ToValidUTF8(s, "?"))
		batch.Columns[1].AppendString(strings.ToValidUTF8(format, "?"))
		batch.Len = 1
		for _, program := range programs {
			checkResults(t, program, batch)
		}
	})
}
