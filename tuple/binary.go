package tuple

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// AppendBatch appends the binary form of b, without its schema. Checkpoints are stored
// in this form, so it never changes; docs/checkpoint-format.md describes it.
func AppendBatch(dst []byte, b *Batch) []byte {
	dst = binary.AppendUvarint(dst, uint64(b.Len))
	dst = appendWords(binary.AppendUvarint(dst, uint64(len(b.Times))), b.Times)
	for _, column := range b.Columns {
		if column == nil {
			dst = append(dst, 0)
		} else {
			dst = appendVector(append(dst, 1), column)
		}
	}
	return dst
}

func appendVector(dst []byte, v *Vector) []byte {
	nulls := v.Nulls
	for len(nulls) > 0 && nulls[len(nulls)-1] == 0 {
		nulls = nulls[:len(nulls)-1]
	}
	dst = appendWords(binary.AppendUvarint(dst, uint64(len(nulls))), nulls)
	switch v.Type.Layout() {
	case LayoutBools:
		dst, _ = binary.Append(dst, binary.LittleEndian, v.Bools) // fails only for other types
	case LayoutInts:
		dst = appendWords(dst, v.Ints)
	case LayoutFloats:
		words := extend(&dst, 8*len(v.Floats))
		for i, value := range v.Floats {
			binary.LittleEndian.PutUint64(words[8*i:], math.Float64bits(value))
		}
	case LayoutDecimals:
		for _, value := range v.Decimals {
			dst = appendWords(dst, []uint64{value.LowBits(), uint64(value.HighBits())})
		}
	case LayoutBytes, LayoutList:
		for i, end := range v.Offsets[1:] {
			dst = binary.AppendUvarint(dst, uint64(end-v.Offsets[i]))
		}
		dst = append(dst, v.Data...)
	}
	for _, child := range v.Children {
		dst = appendVector(dst, child)
	}
	return dst
}

func appendWords[T ~int64 | ~uint64](dst []byte, values []T) []byte {
	words := extend(&dst, 8*len(values))
	for i, value := range values {
		binary.LittleEndian.PutUint64(words[8*i:], uint64(value))
	}
	return dst
}

var errDamaged = errors.New("the bytes are not a batch of this schema")

// DecodeBatch reads what [AppendBatch] wrote. The batch shares no memory with data.
func DecodeBatch(data []byte, schema *Schema) (*Batch, error) {
	r := binaryReader{rest: data}
	b := &Batch{Schema: schema, Columns: make([]*Vector, schema.Len()), Len: r.count(math.MaxInt32)}
	b.Times = readWords[int64](&r, r.count(b.Len))
	for i, field := range schema.fields {
		if r.count(1) == 1 {
			b.Columns[i] = NewVector(field.Type)
			r.vector(b.Columns[i], b.Len)
		}
	}
	if r.failed || len(r.rest) > 0 || len(b.Times) != 0 && len(b.Times) != b.Len {
		return nil, errDamaged
	}
	return b, nil
}

// binaryReader allocates only for bytes that are there, and reads nothing once it has failed.
type binaryReader struct {
	rest   []byte
	failed bool
}

func (r *binaryReader) fail() { r.rest, r.failed = nil, true }

func (r *binaryReader) count(most int) int {
	value, width := binary.Uvarint(r.rest)
	if width <= 0 || value > uint64(most) {
		r.fail()
		return 0
	}
	r.rest = r.rest[width:]
	return int(value)
}

func (r *binaryReader) take(n int) (taken []byte) {
	if n > len(r.rest) {
		r.fail()
		return nil
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func readWords[T ~int64 | ~uint64](r *binaryReader, n int) []T {
	words := r.take(8 * n)
	values := make([]T, len(words)/8)
	for i := range values {
		values[i] = T(binary.LittleEndian.Uint64(words[8*i:]))
	}
	return values
}

func (r *binaryReader) vector(v *Vector, rows int) {
	v.Nulls = readWords[uint64](r, r.count((rows+63)/64))
	v.Nulls.Truncate(rows)
	switch v.Type.Layout() {
	case LayoutBools:
		for _, value := range r.take(rows) {
			v.Bools = append(v.Bools, value != 0)
		}
	case LayoutInts:
		v.Ints = readWords[int64](r, rows)
	case LayoutFloats:
		words := r.take(8 * rows)
		v.Floats = make([]float64, len(words)/8)
		for i := range v.Floats {
			v.Floats[i] = math.Float64frombits(binary.LittleEndian.Uint64(words[8*i:]))
		}
	case LayoutDecimals:
		for words := readWords[uint64](r, 2*rows); len(words) > 0; words = words[2:] {
			v.Decimals = append(v.Decimals, decimal128.New(int64(words[1]), words[0]))
		}
	case LayoutBytes:
		v.Data = append(v.Data, r.take(r.offsets(v, rows))...)
	case LayoutList:
		r.vector(v.Children[0], r.offsets(v, rows))
	case LayoutStruct:
		for _, field := range v.Children {
			r.vector(field, rows)
		}
	}
}

// offsets reads the rows' lengths, and returns their sum. Every element takes a byte at least.
func (r *binaryReader) offsets(v *Vector, rows int) (end int) {
	for i := 0; i < rows && !r.failed; i++ {
		end += r.count(max(len(r.rest)-end, 0))
		v.Offsets = append(v.Offsets, end)
	}
	return end
}
