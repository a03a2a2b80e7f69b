package tuple_test

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/weirstream/weir/tuple"
)

var everyType = tuple.MustSchema("a: bool, b: int, c: float, d: decimal(38,4), e: string, f: bytes, g: json, h: date, " +
	"i: timestamp, j: timestamp(9), k: duration, l: list<list<string>>, m: struct<x: list<struct<y: bool>>, z: float>")

func appendRandomValue(r *rand.Rand, v *tuple.Vector) {
	if r.IntN(5) == 0 {
		v.AppendNull()
		return
	}
	switch v.Type.Layout() {
	case tuple.LayoutBools:
		v.Bools = append(v.Bools, r.IntN(2) == 0)
	case tuple.LayoutInts:
		v.Ints = append(v.Ints, int64(r.Uint64()))
	case tuple.LayoutFloats:
		v.Floats = append(v.Floats, []float64{r.NormFloat64(), math.NaN(), math.Inf(-1), math.Copysign(0, -1)}[r.IntN(4)])
	case tuple.LayoutDecimals:
		v.Decimals = append(v.Decimals, decimal128.New(int64(r.Uint64()), r.Uint64()))
	case tuple.LayoutBytes:
		v.AppendBytes(bytes.Repeat([]byte{byte(r.Uint32())}, []int{0, 1, 5, 130}[r.IntN(4)]))
	case tuple.LayoutList:
		for range r.IntN(4) {
			appendRandomValue(r, v.Children[0])
		}
		v.EndList()
	default:
		for _, field := range v.Children {
			appendRandomValue(r, field)
		}
	}
}

func randomBatchOfEveryType(seed uint64, rows int) *tuple.Batch {
	r := rand.New(rand.NewPCG(seed, 0))
	b := tuple.NewBatch(everyType)
	if b.Len = rows; seed%2 == 0 {
		for range rows {
			b.Times = append(b.Times, int64(r.Uint64()))
		}
	}
	for i, column := range b.Columns {
		for range rows {
			appendRandomValue(r, column)
		}
		if r.IntN(6) == 0 {
			b.Columns[i] = nil
		}
	}
	return b
}

// wantSameBatch reads every value, so that it also trips over a malformed vector.
func wantSameBatch(t *testing.T, got, want *tuple.Batch) {
	t.Helper()
	if got.Len != want.Len || !slices.Equal(got.Times, want.Times) {
		t.Fatalf("got %d rows at %v, want %d at %v", got.Len, got.Times, want.Len, want.Times)
	}
	for i, column := range want.Columns {
		if (column == nil) != (got.Columns[i] == nil) || column != nil && got.Columns[i].Len() != want.Len {
			t.Fatalf("column %d has another length", i)
		}
		for row := 0; column != nil && row < want.Len; row++ {
			if column.IsNull(row) != got.Columns[i].IsNull(row) || !column.IsNull(row) && tuple.Compare(column, row, got.Columns[i], row) != 0 {
				t.Fatalf("column %d differs in row %d", i, row)
			}
		}
	}
}

func TestBatchesOfEveryTypeReadBack(t *testing.T) {
	for seed := range uint64(20) {
		for _, rows := range []int{0, 1, 63, 64, 65, 200} {
			want := randomBatchOfEveryType(seed, rows)
			data := tuple.AppendBatch([]byte("before"), want)[len("before"):]
			got, err := tuple.DecodeBatch(data, everyType)
			if err != nil || !bytes.Equal(tuple.AppendBatch(nil, got), data) {
				t.Fatalf("seed %d, %d rows: other bytes, or %v", seed, rows, err)
			}
			clear(data)
			wantSameBatch(t, got, want)
		}
	}
}

func TestABatchOfTheWrongLengthIsRefused(t *testing.T) {
	data := append(tuple.AppendBatch(nil, randomBatchOfEveryType(2, 5)), 0)
	for n := range len(data) + 1 {
		if _, err := tuple.DecodeBatch(data[:n], everyType); (err == nil) != (n == len(data)-1) {
			t.Errorf("%d of %d bytes gave %v", n, len(data)-1, err)
		}
	}
}

// The example of docs/checkpoint-format.md.
func TestTheBinaryFormNeverChanges(t *testing.T) {
	b := tuple.NewBatch(tuple.MustSchema("n: int, s: string"))
	b.Len, b.Columns[0].Ints = 2, []int64{1, -2}
	b.Columns[1].AppendString("hi")
	b.Columns[1].AppendNull()
	const want = "0200" + "0100" + "0100000000000000" + "feffffffffffffff" + "0101" + "0200000000000000" + "0200" + "6869"
	if got := hex.EncodeToString(tuple.AppendBatch(nil, b)); got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzDecodeBatch(f *testing.F) {
	for seed := range uint64(4) {
		f.Add(tuple.AppendBatch(nil, randomBatchOfEveryType(seed, int(seed))))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := tuple.DecodeBatch(data, everyType)
		if err != nil {
			return
		}
		again, err := tuple.DecodeBatch(tuple.AppendBatch(nil, b.Clone()), everyType)
		if err != nil {
			t.Fatal(err)
		}
		wantSameBatch(t, again, b)
	})
}
