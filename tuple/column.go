package tuple

import (
	"fmt"
	"time"
)

const secondsPerDay = 24 * 60 * 60

// Scalar is the Go types that a [Column] can have. A string reads string and json
// columns, and a time.Time reads dates and both kinds of timestamp.
type Scalar interface {
	bool | int64 | float64 | Decimal | string | []byte | time.Time | time.Duration
}

// Column is a typed handle on one column of a schema.
type Column[T Scalar] struct {
	index  int
	access access[T]
}

type access[T any] struct {
	get    func(v *Vector, i int) T
	append func(v *Vector, value T)
}

// ColumnOf returns a handle on the named column, whose type must fit T.
func ColumnOf[T Scalar](schema *Schema, name string) (Column[T], error) {
	index, err := schema.Find(name)
	if err != nil {
		return Column[T]{}, err
	}
	t := schema.Field(index).Type
	fitting, ok := accessByKind[t.kind].(access[T])
	if !ok {
		return Column[T]{}, fmt.Errorf("column %q is %s, which is not read as a Go %T", name, t, *new(T))
	}
	return Column[T]{index, fitting}, nil
}

// Index returns the column's place in its schema.
func (c Column[T]) Index() int { return c.index }

// Get returns the row's value, or the zero value if it is null. A string or byte
// slice is valid as long as the row is.
func (c Column[T]) Get(r Row) (value T) {
	if v := r.Batch.Columns[c.index]; !v.IsNull(r.Index) {
		value = c.access.get(v, r.Index)
	}
	return value
}

// IsNull reports whether the row's value is null.
func (c Column[T]) IsNull(r Row) bool { return r.Batch.Columns[c.index].IsNull(r.Index) }

// Set gives the column a value in the row being built.
func (c Column[T]) Set(b *Builder, value T) {
	v := b.row.Columns[c.index]
	v.Reset()
	c.access.append(v, value)
}

// accessByKind holds an access[T] for each kind, with the Go type that reads it.
var accessByKind = [...]any{
	KindBool: access[bool]{
		func(v *Vector, i int) bool { return v.Bools[i] },
		func(v *Vector, value bool) { v.Bools = append(v.Bools, value) },
	},
	KindInt: access[int64]{
		func(v *Vector, i int) int64 { return v.Ints[i] },
		func(v *Vector, value int64) { v.Ints = append(v.Ints, value) },
	},
	KindFloat: access[float64]{
		func(v *Vector, i int) float64 { return v.Floats[i] },
		func(v *Vector, value float64) { v.Floats = append(v.Floats, value) },
	},
	KindDecimal: access[Decimal]{
		func(v *Vector, i int) Decimal { return v.Decimals[i] },
		func(v *Vector, value Decimal) { v.Decimals = append(v.Decimals, value) },
	},
	KindString: access[string]{(*Vector).StringAt, (*Vector).AppendString},
	KindJSON:   access[string]{(*Vector).StringAt, (*Vector).AppendString},
	KindBytes:  access[[]byte]{(*Vector).BytesAt, (*Vector).AppendBytes},
	KindDate: access[time.Time]{
		func(v *Vector, i int) time.Time { return time.Unix(v.Ints[i]*secondsPerDay, 0).UTC() },
		func(v *Vector, value time.Time) {
			year, month, day := value.Date()
			v.Ints = append(v.Ints, time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix()/secondsPerDay)
		},
	},
	KindTimestamp: access[time.Time]{
		func(v *Vector, i int) time.Time { return time.UnixMicro(v.Ints[i]).UTC() },
		func(v *Vector, value time.Time) { v.Ints = append(v.Ints, value.UnixMicro()) },
	},
	KindTimestampNanos: access[time.Time]{
		func(v *Vector, i int) time.Time { return time.Unix(0, v.Ints[i]).UTC() },
		func(v *Vector, value time.Time) { v.Ints = append(v.Ints, value.UnixNano()) },
	},
	KindDuration: access[time.Duration]{
		func(v *Vector, i int) time.Duration { return time.Duration(v.Ints[i]) * time.Microsecond },
		func(v *Vector, value time.Duration) { v.Ints = append(v.Ints, value.Microseconds()) },
	},
}
