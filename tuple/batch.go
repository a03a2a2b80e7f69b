package tuple

import "math"

// Timestamps and event times are microseconds since the Unix epoch.
const (
	MinTimestamp = -62_135_596_800_000_000 // 0001-01-01T00:00:00Z
	MaxTimestamp = 253_402_300_799_999_999 // 9999-12-31T23:59:59.999999Z

	// BeforeTime and AfterTime lie before and after every event time. They are the
	// watermarks of a stream that has promised nothing yet, and of one that has ended.
	BeforeTime = math.MinInt64
	AfterTime  = math.MaxInt64
)

// Batch is some rows of a stream, column by column.
//
// A batch that is handed to you is read-only and valid until you return; its
// sender reuses the memory. Batches may share vectors, so passing a column on
// unchanged costs nothing.
type Batch struct {
	Schema *Schema
	// Columns has one entry for each column of Schema. It is nil for a column that
	// was pruned because nothing reads it.
	Columns []*Vector
	// Times holds each row's event time, and is empty on a stream that has none.
	Times []int64
	// Records says which source record each row stems from, so that a reject can name it. It
	// is empty where that is not known. Whoever passes Times on may pass this on too.
	Records []RecordID
	// Weights says how many times each row is inserted or, if negative, deleted. It is empty on
	// a stream that has no deletes, where each row counts once.
	Weights []int64
	// Len is the number of rows. Whoever appends to the columns sets it.
	Len int
}

// RecordID is the engine's handle on a record that a source has read. The zero value is none.
type RecordID uint64

// NewBatch returns an empty batch with a vector for every column.
func NewBatch(schema *Schema) *Batch { return NewPrunedBatch(schema, nil) }

// NewPrunedBatch returns an empty batch with a vector for each column i for
// which used[i] is set. A nil used keeps every column.
func NewPrunedBatch(schema *Schema, used []bool) *Batch {
	b := &Batch{Schema: schema, Columns: make([]*Vector, schema.Len())}
	for i, field := range schema.fields {
		if used == nil || used[i] {
			b.Columns[i] = NewVector(field.Type)
		}
	}
	return b
}

// Empty returns a batch with no rows, and the same schema and columns.
func (b *Batch) Empty() *Batch {
	empty := &Batch{Schema: b.Schema, Columns: make([]*Vector, len(b.Columns))}
	for i, column := range b.Columns {
		if column != nil {
			empty.Columns[i] = NewVector(column.Type)
		}
	}
	return empty
}

// Clone returns a copy that shares no memory with b.
func (b *Batch) Clone() *Batch {
	clone := b.Empty()
	clone.AppendRange(b, 0, b.Len)
	return clone
}

// AppendRange adds rows from up to to of source, which has every column that b has.
func (b *Batch) AppendRange(source *Batch, from, to int) {
	for i, column := range b.Columns {
		if column != nil {
			column.AppendRange(source.Columns[i], from, to)
		}
	}
	if len(source.Times) > 0 {
		b.Times = append(b.Times, source.Times[from:to]...)
	}
	if len(source.Weights) > 0 {
		b.Weights = append(b.Weights, source.Weights[from:to]...)
	}
	if b.keepsRecords(source, to-from) {
		b.Records = append(b.Records, source.Records[from:to]...)
	}
	b.Len += to - from
}

// AppendRows adds the given rows of source, which has every column that b has.
func (b *Batch) AppendRows(source *Batch, rows []int32) {
	for i, column := range b.Columns {
		if column != nil {
			column.AppendRows(source.Columns[i], rows)
		}
	}
	if len(source.Times) > 0 {
		Gather(&b.Times, source.Times, rows)
	}
	if len(source.Weights) > 0 {
		Gather(&b.Weights, source.Weights, rows)
	}
	if b.keepsRecords(source, len(rows)) {
		Gather(&b.Records, source.Records, rows)
	}
	b.Len += len(rows)
}

// AppendRecord gives the row that is being added, and that Len does not count yet, its record.
func (b *Batch) AppendRecord(record RecordID) {
	if record != 0 || len(b.Records) > 0 {
		b.Records = append(append(b.Records, make([]RecordID, max(0, b.Len-len(b.Records)))...), record)
	}
}

// keepsRecords reports whether some rows of source bring their records, and pads for those that do not.
func (b *Batch) keepsRecords(source *Batch, rows int) bool {
	known, length := len(source.Records) == source.Len && source.Len > 0, b.Len
	if !known && len(b.Records) == 0 {
		return false
	}
	if !known {
		length += rows
	}
	b.Records = append(b.Records, make([]RecordID, max(0, length-len(b.Records)))...)
	return known
}

// Truncate keeps the first n rows, and drops any part of a row begun after them.
func (b *Batch) Truncate(n int) {
	for _, column := range b.Columns {
		if column != nil {
			column.Truncate(n)
		}
	}
	b.Times, b.Records = b.Times[:min(n, len(b.Times))], b.Records[:min(n, len(b.Records))]
	b.Weights, b.Len = b.Weights[:min(n, len(b.Weights))], n
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() { b.Truncate(0) }

// Size returns the bytes that the rows take.
func (b *Batch) Size() int {
	size := 8 * (len(b.Times) + len(b.Records) + len(b.Weights))
	for _, column := range b.Columns {
		if column != nil {
			size += column.Size()
		}
	}
	return size
}

// Row returns a cursor at row i.
func (b *Batch) Row(i int) Row { return Row{Batch: b, Index: i} }
