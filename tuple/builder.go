package tuple

import "time"

// Builder makes one row at a time. Columns are given values with [Column.Set];
// the others are null.
type Builder struct{ row *Batch }

// NewBuilder returns a builder for rows of schema.
func NewBuilder(schema *Schema) *Builder { return &Builder{NewBatch(schema)} }

// Reset starts a new row. The row that was built before is no longer valid.
func (b *Builder) Reset() { b.row.Reset() }

// Copy takes the event time of source, and the value of each of its columns that
// the builder has too, under the same name and type.
func (b *Builder) Copy(source Row) {
	for i, field := range source.Batch.Schema.fields {
		at, shared := b.row.Schema.byName[field.Name]
		if from := source.Batch.Columns[i]; shared && from != nil && b.row.Columns[at].Type.Equal(field.Type) {
			b.row.Columns[at].Reset()
			b.row.Columns[at].AppendRange(from, source.Index, source.Index+1)
		}
	}
	if times := source.Batch.Times; len(times) > 0 {
		b.row.Times = append(b.row.Times[:0], times[source.Index])
	}
}

// SetEventTime gives the row its event time.
func (b *Builder) SetEventTime(t time.Time) { b.row.Times = append(b.row.Times[:0], t.UnixMicro()) }

// Row returns the row as built so far.
func (b *Builder) Row() Row {
	for _, column := range b.row.Columns {
		if column.Len() == 0 {
			column.AppendNull()
		}
	}
	b.row.Len = 1
	return Row{Batch: b.row}
}
