package agg

import (
	"fmt"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/axiomhq/hyperloglog"

	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/expr/agg/internal/ddsketch"
	"github.com/weirstream/weir/internal/statestore"
	"github.com/weirstream/weir/tuple"
)

const (
	// The libraries do not tell a sketch's size, so it is estimated from what went in.
	emptySketchSize = 256
	fullSketchSize  = 16 << 10
	sketchValueSize = 8
)

// sketches is an S for each group that has rows. Its partial form is bytes, or
// null for an empty group.
type sketches[S any] struct {
	groups statestore.Values[sketchGroup[S]]
	size   int
	create func() *S
}

type sketchGroup[S any] struct {
	sketch *S
	size   int
}

// feed returns the sketch of a group that is about to gain that many bytes.
func (a *sketches[S]) feed(id int32, bytes int) *S {
	group := &a.groups.Of[id]
	if group.sketch == nil {
		group.sketch, bytes = a.create(), bytes+emptySketchSize
	}
	bytes = min(bytes, fullSketchSize-group.size)
	group.size += bytes
	a.size += bytes
	return group.sketch
}

func (a *sketches[S]) export(ids []int32, partial *tuple.Vector, encode func(sketch *S, dst []byte) []byte) {
	for _, id := range ids {
		if sketch := a.groups.Of[id].sketch; sketch != nil {
			partial.Data = encode(sketch, partial.Data)
			partial.EndBytes()
		} else {
			partial.AppendNull()
		}
	}
}

func (a *sketches[S]) merge(selected Selection, partial *tuple.Vector, merge func(sketch *S, encoded []byte) error) error {
	for i, row := range selected.Rows {
		if partial.IsNull(int(row)) {
			continue
		}
		encoded := partial.BytesAt(int(row))
		if err := merge(a.feed(selected.IDs[i], len(encoded)), encoded); err != nil {
			return fmt.Errorf("reading a sketch: %w", err)
		}
	}
	return nil
}

func (a *sketches[S]) Grow(groups int) { a.groups.Grow(groups) }

func (a *sketches[S]) Reset() {
	clear(a.groups.Of)
	a.groups.Reset()
	a.size = 0
}

func (a *sketches[S]) Size() int { return a.groups.Size() + a.size }

func bindApproxCountDistinct(args []Argument) (Plan, error) {
	if err := wantArguments(args, 1); err != nil {
		return Plan{}, err
	}
	buffers := &sync.Pool{New: func() any { return new(statestore.KeyList) }}
	return Plan{
		Inputs: 1, Bulky: true, Partial: []tuple.Type{tuple.Bytes}, Result: tuple.Int,
		New: func() Accumulator {
			return &cardinalities{sketches[hyperloglog.Sketch]{create: hyperloglog.New14}, buffers}
		},
	}, nil
}

type cardinalities struct {
	sketches[hyperloglog.Sketch]
	buffers *sync.Pool
}

func (a *cardinalities) Add(selected Selection, inputs []*tuple.Vector, _ []int64) {
	keys := a.buffers.Get().(*statestore.KeyList)
	defer a.buffers.Put(keys)
	for i, row := range selected.Rows {
		keys.Encode(inputs, int(row), int(row)+1)
		a.feed(selected.IDs[i], sketchValueSize).InsertHash(keys.Hash(0))
	}
}

func (a *cardinalities) Export(ids []int32, partial []*tuple.Vector) {
	a.export(ids, partial[0], func(sketch *hyperloglog.Sketch, dst []byte) []byte {
		dst, _ = sketch.AppendBinary(dst) // it fails only for a precision out of range
		return dst
	})
}

func (a *cardinalities) Merge(selected Selection, partial []*tuple.Vector) error {
	return a.merge(selected, partial[0], func(sketch *hyperloglog.Sketch, encoded []byte) error {
		var other hyperloglog.Sketch
		if err := other.UnmarshalBinary(encoded); err != nil {
			return err
		}
		return sketch.Merge(&other)
	})
}

func (a *cardinalities) Result(ids []int32, result *tuple.Vector, _ *expr.Failures) {
	for _, id := range ids {
		var estimate uint64
		if sketch := a.groups.Of[id].sketch; sketch != nil {
			estimate = sketch.Estimate()
		}
		result.Ints = append(result.Ints, int64(estimate))
	}
}

func bindApproxQuantile(args []Argument) (Plan, error) {
	f, err := fractionsOf(args)
	if err != nil {
		return Plan{}, err
	}
	input := args[0].Type
	if !isNumber(input) && input.Kind() != tuple.KindDuration {
		return Plan{}, fmt.Errorf("%w; quantile_disc takes any type", wrongType("a number or a duration", input))
	}
	return Plan{
		Inputs: 1, Bulky: true, Partial: []tuple.Type{tuple.Bytes}, Result: f.resultOf(input),
		New: func() Accumulator { return &approxQuantiles{sketches[ddsketch.Sketch]{create: ddsketch.New}, f} },
	}, nil
}

type approxQuantiles struct {
	sketches[ddsketch.Sketch]
	fractions fractions
}

func (a *approxQuantiles) Add(selected Selection, inputs []*tuple.Vector, _ []int64) {
	for i, row := range selected.Rows {
		if value := inputs[0].FloatAt(int(row)); isFinite(value) {
			a.feed(selected.IDs[i], sketchValueSize).Add(value)
		}
	}
}

func (a *approxQuantiles) Export(ids []int32, partial []*tuple.Vector) {
	a.export(ids, partial[0], (*ddsketch.Sketch).Append)
}

func (a *approxQuantiles) Merge(selected Selection, partial []*tuple.Vector) error {
	return a.merge(selected, partial[0], (*ddsketch.Sketch).Merge)
}

func (a *approxQuantiles) Result(ids []int32, result *tuple.Vector, _ *expr.Failures) {
	for _, id := range ids {
		sketch := a.groups.Of[id].sketch
		if sketch == nil {
			result.AppendNull()
			continue
		}
		count, valueAt := sketch.Ranks()
		a.fractions.appendResult(result, func(fraction float64, target *tuple.Vector) {
			appendNearest(target, valueAt(discreteRank(fraction, count)))
		})
	}
}

// appendNearest appends the value of target's type that is nearest to an estimate.
func appendNearest(target *tuple.Vector, value float64) {
	switch t := target.Type; t.Layout() {
	case tuple.LayoutFloats:
		target.Floats = append(target.Floats, value)
	case tuple.LayoutDecimals:
		nearest, err := decimal128.FromFloat64(value, int32(t.Precision()), int32(t.Scale()))
		if err != nil { // the greatest decimals round up as floats
			if nearest = decimal128.GetMaxValue(int32(t.Precision())); value < 0 {
				nearest = nearest.Negate()
			}
		}
		target.Decimals = append(target.Decimals, nearest)
	default:
		target.Ints = append(target.Ints, int64(min(math.Round(value), math.Nextafter(math.MaxInt64, 0))))
	}
}
