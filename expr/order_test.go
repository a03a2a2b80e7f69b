package expr_test

import (
	"bytes"
	"encoding/hex"
	"math"
	"testing"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/tuple"
)

// sortKeys returns the keys of the values, and of a null after them, under an order of x.
func sortKeys[T any](t *testing.T, order expr.OrderBy, values ...T) (keys, column *tuple.Vector) {
	t.Helper()
	type row struct{ X *T }
	codec, err := tuple.NewCodec[row]()
	if err != nil {
		t.Fatal(err)
	}
	b := tuple.NewBatch(codec.Schema())
	for _, value := range values {
		if err := codec.Append(b, &row{&value}); err != nil {
			t.Fatal(err)
		}
	}
	b.Columns[0].AppendNull()
	b.Len++
	ordering, err := expr.CompileOrder(order, expr.Scope{Schema: b.Schema})
	if err != nil {
		t.Fatal(err)
	}
	return ordering.NewEncoder().Encode(b, new(expr.Failures)), b.Columns[0]
}

func checkSortKeys[T any](t *testing.T, key expr.OrderBy, values ...T) {
	t.Helper()
	for direction, signs := range map[expr.OrderBy]struct{ values, nulls int }{
		"": {1, 1}, " asc nulls first": {1, -1}, " DESC": {-1, 1}, " desc nulls first": {-1, -1}, " desc nulls last": {-1, 1},
	} {
		keys, column := sortKeys(t, key+direction, values...)
		for i := range keys.Len() {
			for j := range keys.Len() {
				sign := signs.values
				if column.IsNull(i) || column.IsNull(j) {
					sign = signs.nulls
				}
				if got := bytes.Compare(keys.BytesAt(i), keys.BytesAt(j)); got != sign*tuple.Compare(column, i, column, j) {
					t.Errorf("%s: rows %d and %d of %v compare as %d", key+direction, i, j, values, got)
				}
			}
		}
	}
}

func TestSortKeysCompareAsTheirValues(t *testing.T) {
	type pair struct {
		A string
		B *int64
	}
	checkSortKeys(t, "x", false, true)
	checkSortKeys[int64](t, "x", math.MinInt64, -1, 0, 1, 256, math.MaxInt64)
	checkSortKeys[int64](t, "x::decimal(38,10)", math.MinInt64, -1, 0, 1, math.MaxInt64)
	checkSortKeys(t, "x", math.Inf(-1), -2, -1e-300, math.Copysign(0, -1), 0, 1.5, math.Inf(1), math.NaN(), -math.NaN())
	checkSortKeys(t, "x", "", "\x00", "\x00\x00", "\x01", "a", "a\x00", "ab", "é")
	checkSortKeys(t, "x", []*string{}, []*string{nil}, []*string{new("")}, []*string{new("a")}, []*string{new("a"), new("")})
	checkSortKeys(t, "x", pair{"a", nil}, pair{"a", new(int64(1))}, pair{"a\x00", new(int64(0))}, pair{"", nil})
}

func TestSortKeysNeverChange(t *testing.T) {
	keys, _ := sortKeys(t, "x desc, length(x) nulls first, length(x) / 2", "a")
	const want = "019effff" + "018000000000000001" + "01bfe0000000000000" + "020002"
	if got := hex.EncodeToString(keys.Data); got != want {
		t.Errorf("got %s", got)
	}
}
