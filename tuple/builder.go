package tuple

import "time"

// Builder makes one row at a time. Columns are given values with [Column.Set];
// the others are null.
type Builder struct {
	row *Batch
	// places has, for each column of the schema that was copied from last, its own or -1.
	copied *Schema
	places []int
}

// NewBuilder returns a builder for rows of schema.
func NewBuilder(schema *Schema) *Builder { return &Builder{row: NewBatch(schema)} }

// Reset starts a new row. The row that was built before is no longer valid.
func (b *Builder) Reset() { b.row.Reset() }

// Copy takes the event time of source, and the value of each of its columns that
// the builder has too, under the same name and type.
func (b *Builder) Copy(source Row) {
	if source.Batch.Schema != b.copied {
		b.match(source.Batch.Schema)
	}
	for i, at := range b.places {
		if from := source.Batch.Columns[i]; at >= 0 && from != nil {
			b.row.Columns[at].Reset()
			b.row.Columns[at].AppendRange(from, source.Index, source.Index+1)
		}
	}
	if times := source.Batch.Times; len(times) > 0 {
		b.row.Times = append(b.row.Times[:0], times[source.Index])
	}
}

func (b *Builder) match(schema *Schema) {
	b.copied, b.places = schema, b.places[:0]
	for _, field := range schema.fields {
		at, shared := b.row.Schema.byName[field.Name]
		if !shared || !b.row.Columns[at].Type.Equal(field.Type) {
			at = -1
		}
		b.places = append(b.places, at)
	}
}

// SetEventTime gives the row its event time.
func (b *Builder) SetEventTime(t time.Time) { b.row.Times = append(b.row.Times[:0], t.UnixMicro()) }

// SetWeight says how many times the row is inserted into a changing stream or, if negative, deleted.
func (b *Builder) SetWeight(weight int64) { b.row.Weights = append(b.row.Weights[:0], weight) }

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
