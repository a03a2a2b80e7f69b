package expr

import (
	"encoding/binary"
	"math"

	"github.com/weirstream/weir/tuple"
)

// KeyEncoder gives each row a sort key: bytes that compare, by [bytes.Compare], as the
// rows do under an [Ordering]. Keys are saved in checkpoints, so their form never changes.
// It is for one goroutine at a time.
type KeyEncoder struct {
	ordering   Ordering
	evaluators []*Evaluator
	values     []*tuple.Vector
	keys       *tuple.Vector
}

// NewEncoder returns an encoder with buffers of its own.
func (o Ordering) NewEncoder() *KeyEncoder {
	e := &KeyEncoder{ordering: o, values: make([]*tuple.Vector, len(o)), keys: tuple.NewVector(tuple.Bytes)}
	for _, key := range o {
		e.evaluators = append(e.evaluators, key.Program.NewEvaluator())
	}
	return e
}

// Encode returns the key of each row of b, as a bytes vector that is valid until the
// next call. A row for which an expression fails is added to failed.
func (e *KeyEncoder) Encode(b *tuple.Batch, failed *Failures) *tuple.Vector {
	for i, evaluator := range e.evaluators {
		e.values[i] = evaluator.Eval(b, failed)
	}
	return e.ordering.encode(e.keys, e.values, b.Len)
}

func (o Ordering) encode(keys *tuple.Vector, values []*tuple.Vector, rows int) *tuple.Vector {
	keys.Reset()
	for row := range rows {
		for i, key := range o {
			keys.Data = key.appendKey(keys.Data, values[i], row)
		}
		keys.EndBytes()
	}
	return keys
}

// SortKey returns a program that gives the keys of a [KeyEncoder].
func (o Ordering) SortKey() *Program {
	args := make([]*node, len(o))
	for i, key := range o {
		args[i] = key.Program.root
	}
	return newProgram(operation("order by "+o.String(), tuple.Bytes, args, func(steps []step) step {
		keys, values := tuple.NewVector(tuple.Bytes), make([]*tuple.Vector, len(steps))
		return func(f *frame, skip tuple.Bitmap) *tuple.Vector {
			for i, value := range steps {
				values[i] = value(f, skip)
			}
			return o.encode(keys, values, f.batch.Len)
		}
	}))
}

// The byte before each value. No encoded value is a prefix of another, so that they can
// be joined, and inverted for a descending key.
const (
	tagLeast = iota // a null that comes first, or the end of a list
	tagValue
	tagNull
)

const signBit = 1 << 63

func (k OrderKey) appendKey(dst []byte, v *tuple.Vector, row int) []byte {
	if k.NullsFirst && v.IsNull(row) {
		return append(dst, tagLeast)
	}
	afterTag := len(dst) + 1
	if dst = appendOrdered(dst, v, row); k.Descending {
		for i := afterTag; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}

// appendOrdered encodes a value in the order of [tuple.Compare].
func appendOrdered(dst []byte, v *tuple.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, tagNull)
	}
	dst = append(dst, tagValue)
	switch v.Type.Layout() {
	case tuple.LayoutBools:
		return append(dst, byte(bit(v.Bools[row])))
	case tuple.LayoutInts:
		return binary.BigEndian.AppendUint64(dst, uint64(v.Ints[row])^signBit)
	case tuple.LayoutFloats:
		return binary.BigEndian.AppendUint64(dst, orderedFloat(v.Floats[row]))
	case tuple.LayoutDecimals:
		dst = binary.BigEndian.AppendUint64(dst, uint64(v.Decimals[row].HighBits())^signBit)
		return binary.BigEndian.AppendUint64(dst, v.Decimals[row].LowBits())
	case tuple.LayoutBytes:
		for _, c := range v.BytesAt(row) {
			if dst = append(dst, c); c == 0 {
				dst = append(dst, 1) // so that it sorts after the end
			}
		}
		return append(dst, 0, 0)
	case tuple.LayoutList:
		for element := v.Offsets[row]; element < v.Offsets[row+1]; element++ {
			dst = appendOrdered(dst, v.Children[0], element)
		}
		return append(dst, tagLeast)
	default:
		for _, field := range v.Children {
			dst = appendOrdered(dst, field, row)
		}
		return dst
	}
}

func orderedFloat(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return math.MaxUint64
	case f < 0:
		return ^math.Float64bits(f)
	default:
		return math.Float64bits(f) | signBit // which makes 0 and -0 equal
	}
}
