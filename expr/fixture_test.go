package expr_test

import (
	"math"
	"strconv"
	"testing"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

const fixtureRows = 5

// fixtureColumns spells each column as a list that Weir and DuckDB read alike.
var fixtureColumns = [][2]string{
	{"i", `[7, -7, 0, null, 2]::bigint[]`},
	{"big", `[9223372036854775807, -9223372036854775808, 3037000500, null, -1]::bigint[]`},
	{"f", `[2.5, -0.5, 0, null, 1234.5678]::double[]`},
	{"odd", `['nan', 'inf', '-inf', null, '1e-7']::double[]`},
	{"d", `['12.35', '-0.05', '0', null, '99999999.99']::decimal(10,2)[]`},
	{"wide", `['12345678901234567890123456.789', '-0.005', '0', null, '9999999999999999999999999999999999.9999']::decimal(38,4)[]`},
	{"b", `[true, false, true, null, false]`},
	{"s", `['Zoë, Ångström', '  pad  ', 'a_b%c', null, '']`},
	{"n", `['12', ' -2.5 ', 'x', null, '1e3']`},
	{"t", `['2026-03-08 07:30:00.25', '1969-12-31 23:59:59.9996', '2024-02-29', null, '2021-01-03 12:05:09']::timestamp[]`},
	{"day", `['2026-01-31', '1969-12-31', '2024-02-29', null, '2000-01-01']::date[]`},
	{"span", `['90 minutes', '-1.5 seconds', '0 seconds', null, '2 days 3 hours']::interval[]`},
	{"l", `[[3, 1, 2], [], [null, 7, 7], null, [2]]::bigint[][]`},
	{"words", `[['b', 'a'], [], ['x y', null, 'it''s', ''], null, ['null']]`},
	{"st", `[{a: 1, b: 'x'}, {a: null, b: 'y,z'}, {a: 3, b: null}, null, {a: 5, b: ''}]::struct(a bigint, b varchar)[]`},
	{"m", `[map {'b': 2, 'a': 1}, map {}, map {'x=y': null, 'a': 7, '': 0}, null, map {'1e3': 2}]::map(varchar, bigint)[]`},
	{"j", `['{"a":1,"b":{"c":[10,"x\ny",null]},"k.d":true}', '[1,-2,{"a":2.5}]', '"text"', null, '{"a":null}']::json[]`},
}

// fixture has a column of each type. The slots of its null row hold values that would fail.
func fixture(t testing.TB) *tuple.Batch {
	t.Helper()
	batch := &tuple.Batch{Len: fixtureRows, Times: []int64{1, 2, 3, 4, 5}}
	var fields []tuple.Field
	for _, column := range fixtureColumns {
		list, _ := compile(t, column[1], expr.Scope{}).Constant()
		values := list.Children[0]
		if values.Type.Layout() == tuple.LayoutInts {
			values.Ints[3] = math.MinInt64
		}
		fields = append(fields, tuple.Field{Name: column[0], Type: values.Type})
		batch.Columns = append(batch.Columns, values)
	}
	var err error
	if batch.Schema, err = tuple.NewSchema(fields...); err != nil {
		t.Fatal(err)
	}
	return batch
}

func compile(t testing.TB, sql string, scope expr.Scope) *expr.Program {
	t.Helper()
	program, err := expr.Compile(expr.SQL(sql), scope)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return program
}

// results spells each row as quoted text, NULL or ERROR.
func results(e *expr.Evaluator, batch *tuple.Batch) []string {
	var failed expr.Failures
	v := e.Eval(batch, &failed)
	spelled := make([]string, v.Len())
	for i := range spelled {
		switch {
		case failed.Has(i) && v.IsNull(i):
			spelled[i] = "ERROR"
		case v.IsNull(i):
			spelled[i] = "NULL"
		default:
			spelled[i] = strconv.Quote(string(text.Append(nil, v, i)))
		}
	}
	return spelled
}

// resultsInPieces is results for batches of at most size rows, with only the columns that are read.
func resultsInPieces(program *expr.Program, batch *tuple.Batch, size int) (spelled []string) {
	used := make([]bool, batch.Schema.Len())
	for _, column := range program.Reads() {
		used[column] = true
	}
	piece, e := tuple.NewPrunedBatch(batch.Schema, used), program.NewEvaluator()
	for from := 0; from < batch.Len; from += size {
		piece.Reset()
		spelled = append(spelled, results(e, piece)...) // an empty batch gives nothing
		piece.AppendRange(batch, from, min(from+size, batch.Len))
		spelled = append(spelled, results(e, piece)...)
	}
	return spelled
}
