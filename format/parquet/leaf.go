package parquet

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/weirstream/weir/format/columnar"
	"github.com/weirstream/weir/tuple"
)

// maxFetch is the most entries that are decoded at once.
const maxFetch = 4096

// levels are those of some entries of a leaf. A slice is empty where all of its levels are 0.
type levels struct {
	count             int
	defined, repeated []int16
}

func (l levels) at(i int) (defined, repeated int16) {
	if len(l.defined) > 0 {
		defined = l.defined[i]
	}
	if len(l.repeated) > 0 {
		repeated = l.repeated[i]
	}
	return defined, repeated
}

// fetcher decodes up to n entries. It appends the values that are not null to dense.
type fetcher func(dense *tuple.Vector, n int, defined, repeated []int16, room *int) (entries int, err error)

// leaf reads one column chunk, by whole rows.
type leaf struct {
	shape
	fetch fetcher
	left  int64 // entries that are not fetched yet

	// A row of lists is seen to end only when the next starts, so more may be held than is given.
	held         levels
	given        int
	dense, spare *tuple.Vector
}

func newLeaf(reader *file.Reader, group *file.RowGroupReader, s shape) (*leaf, error) {
	chunk, err := group.MetaData().ColumnChunk(s.leaf)
	if err != nil {
		return nil, err
	}
	pages, err := group.GetColumnPageReader(s.leaf)
	if err != nil {
		return nil, err
	}
	//nolint:staticcheck // nothing else takes a page reader
	column := file.NewColumnReader(reader.MetaData().Schema.Column(s.leaf), checkedPages{pages}, new(boundedAllocator), reader.BufferPool())
	return &leaf{shape: s, fetch: newFetcher(column, s.unsigned), left: chunk.NumValues()}, nil
}

// read fills an empty vector with the leaf's values in the next rows. The levels are valid until the next call.
func (l *leaf) read(v *tuple.Vector, rows int, room *int) (levels, error) {
	if l.dense == nil {
		l.dense, l.spare = tuple.NewVector(v.Type), tuple.NewVector(v.Type)
	}
	l.held.count -= l.given
	l.held.defined = slices.Delete(l.held.defined, 0, min(l.given, len(l.held.defined)))
	l.held.repeated = slices.Delete(l.held.repeated, 0, min(l.given, len(l.held.repeated)))
	var err error
	if l.given, err = l.hold(rows, room); err != nil {
		return levels{}, err
	}
	given := l.held
	given.count = l.given
	if l.repeated == 0 && l.dense.Len() == rows {
		*v, *l.dense = *l.dense, *v
		return given, nil
	}
	taken := l.spread(v, given)
	l.spare.Reset()
	l.spare.AppendRange(l.dense, taken, l.dense.Len())
	l.dense, l.spare = l.spare, l.dense
	return given, nil
}

// hold fetches until it has some whole rows, and returns how many entries they are.
func (l *leaf) hold(rows int, room *int) (entries int, err error) {
	if l.repeated == 0 {
		for l.held.count < rows && err == nil {
			err = l.fetchMore(rows-l.held.count, room)
		}
		return rows, err
	}
	for started := 0; ; entries++ {
		if entries == l.held.count {
			if l.left == 0 {
				return entries, nil
			}
			if err := l.fetchMore(max(entries, rows), room); err != nil {
				return 0, err
			}
		}
		if l.held.repeated[entries] == 0 {
			if started++; started > rows {
				return entries, nil
			}
		}
	}
}

func (l *leaf) fetchMore(n int, room *int) error {
	n = min(n, maxFetch)
	var defined, repeated []int16
	if l.defined > 0 {
		l.held.defined = slices.Grow(l.held.defined, n)
		defined = l.held.defined[l.held.count:][:n]
	}
	if l.repeated > 0 {
		l.held.repeated = slices.Grow(l.held.repeated, n)
		repeated = l.held.repeated[l.held.count:][:n]
	}
	entries, err := l.fetch(l.dense, n, defined, repeated, room)
	const perEntry = 12
	switch *room -= perEntry * entries; {
	case err != nil:
		return fmt.Errorf("a page cannot be read: %w", err)
	case *room < 0:
		return columnar.ErrTooLarge
	case entries == 0:
		return errLevels
	}
	l.held.count, l.left = l.held.count+entries, l.left-int64(entries)
	if defined != nil {
		l.held.defined = l.held.defined[:l.held.count]
	}
	if repeated != nil {
		l.held.repeated = l.held.repeated[:l.held.count]
	}
	return nil
}

// spread appends values to v with the nulls between them, and returns how many it took.
func (l *leaf) spread(v *tuple.Vector, given levels) (taken int) {
	from := 0
	for i := range given.count {
		switch defined, _ := given.at(i); {
		case defined == l.defined:
			taken++
		case defined >= l.exists:
			if from < taken {
				v.AppendRange(l.dense, from, taken)
			}
			v.AppendNull()
			from = taken
		}
	}
	v.AppendRange(l.dense, from, taken)
	return taken
}

func newFetcher(column file.ColumnChunkReader, unsigned bool) fetcher {
	switch column := column.(type) {
	case *file.BooleanColumnChunkReader:
		return fetching(column, column.ReadBatch, func(v *tuple.Vector, values []bool, _ *int) { v.Bools = append(v.Bools, values...) })
	case *file.Int32ColumnChunkReader:
		mask := int64(-1)
		if unsigned {
			mask = math.MaxUint32
		}
		return fetching(column, column.ReadBatch, func(v *tuple.Vector, values []int32, _ *int) {
			for _, value := range values {
				v.Ints = append(v.Ints, int64(value)&mask)
			}
		})
	case *file.Int64ColumnChunkReader:
		return fetching(column, column.ReadBatch, func(v *tuple.Vector, values []int64, _ *int) { v.Ints = append(v.Ints, values...) })
	case *file.Int96ColumnChunkReader:
		return fetching(column, column.ReadBatch, func(v *tuple.Vector, values []parquet.Int96, _ *int) {
			for i := range values {
				v.AppendBytes(values[i][:])
			}
		})
	case *file.Float32ColumnChunkReader:
		return fetching(column, column.ReadBatch, func(v *tuple.Vector, values []float32, _ *int) {
			for _, value := range values {
				v.Floats = append(v.Floats, float64(value))
			}
		})
	case *file.Float64ColumnChunkReader:
		return fetching(column, column.ReadBatch, func(v *tuple.Vector, values []float64, _ *int) { v.Floats = append(v.Floats, values...) })
	case *file.ByteArrayColumnChunkReader:
		return fetching(column, column.ReadBatchInPage, appendArrays[parquet.ByteArray])
	default:
		return fetching(column, column.(*file.FixedLenByteArrayColumnChunkReader).ReadBatchInPage, appendArrays[parquet.FixedLenByteArray])
	}
}

func fetching[T any](
	column file.ColumnChunkReader,
	decode func(n int64, values []T, defined, repeated []int16) (entries int64, present int, err error),
	add func(dense *tuple.Vector, values []T, room *int),
) fetcher {
	var values []T
	return func(dense *tuple.Vector, n int, defined, repeated []int16, room *int) (int, error) {
		values = slices.Grow(values[:0], n)[:n]
		entries, present, err := decode(int64(n), values, defined, repeated)
		if err = cmp.Or(err, column.Err()); err != nil {
			return 0, err
		}
		add(dense, values[:present], room)
		return int(entries), nil
	}
}

// appendArrays adds nothing once the room is spent, as a dictionary can stand for any amount.
func appendArrays[T ~[]byte](dense *tuple.Vector, values []T, room *int) {
	for _, value := range values {
		*room -= len(value)
	}
	if *room < 0 {
		return
	}
	for _, value := range values {
		dense.AppendBytes(value)
	}
}
