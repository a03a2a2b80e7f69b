package arrow

import (
	"bytes"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weirstream/weir/internal/format/columnar"
	"github.com/weirstream/weir/tuple"
)

// NewWriter implements [columnar.Format]. Files are not compressed unless that is asked for.
func (Format) NewWriter(w io.Writer, schema *tuple.Schema, compression string) (columnar.Writer, error) {
	written := schemaOf(schema)
	options := []ipc.Option{ipc.WithSchema(written)}
	switch compression {
	case "":
	case "zstd":
		options = append(options, ipc.WithZstd())
	default:
		return nil, fmt.Errorf("an Arrow file cannot be compressed with %s; use zstd", compression)
	}
	file, err := ipc.NewFileWriter(w, options...)
	return writer{file, array.NewRecordBuilder(memory.NewGoAllocator(), written)}, err
}

// SchemaMessage returns a schema as [Describe] reads it.
func SchemaMessage(schema *tuple.Schema) ([]byte, error) {
	var message bytes.Buffer
	err := ipc.NewWriter(&message, ipc.WithSchema(schemaOf(schema))).Close()
	return message.Bytes(), err
}

func schemaOf(schema *tuple.Schema) *arrow.Schema {
	return arrow.NewSchema(fieldsOf(schema.Fields()), nil)
}

func fieldsOf(fields []tuple.Field) []arrow.Field {
	all := make([]arrow.Field, len(fields))
	for i, field := range fields {
		all[i] = fieldOf(field.Name, field.Type)
	}
	return all
}

func fieldOf(name string, t tuple.Type) arrow.Field {
	field := arrow.Field{Name: name, Nullable: true}
	switch t.Kind() {
	case tuple.KindBool:
		field.Type = arrow.FixedWidthTypes.Boolean
	case tuple.KindInt:
		field.Type = arrow.PrimitiveTypes.Int64
	case tuple.KindFloat:
		field.Type = arrow.PrimitiveTypes.Float64
	case tuple.KindDecimal:
		field.Type = &arrow.Decimal128Type{Precision: int32(t.Precision()), Scale: int32(t.Scale())}
	case tuple.KindString:
		field.Type = arrow.BinaryTypes.String
	case tuple.KindJSON:
		field.Type = arrow.BinaryTypes.String
		field.Metadata = arrow.NewMetadata([]string{ipc.ExtensionTypeKeyName, ipc.ExtensionMetadataKeyName}, []string{jsonExtension, ""})
	case tuple.KindBytes:
		field.Type = arrow.BinaryTypes.Binary
	case tuple.KindDate:
		field.Type = arrow.FixedWidthTypes.Date32
	case tuple.KindTimestamp:
		field.Type = arrow.FixedWidthTypes.Timestamp_us
	case tuple.KindTimestampNanos:
		field.Type = arrow.FixedWidthTypes.Timestamp_ns
	case tuple.KindDuration:
		field.Type = arrow.FixedWidthTypes.Duration_us
	case tuple.KindList:
		if t.IsMap() {
			key := fieldOf("key", t.Key())
			key.Nullable = false
			field.Type = arrow.MapOfFields(key, fieldOf("value", t.Value()))
		} else {
			field.Type = arrow.ListOfField(fieldOf("element", t.Element()))
		}
	case tuple.KindStruct:
		field.Type = arrow.StructOf(fieldsOf(t.Fields())...)
	}
	return field
}

type writer struct {
	file    *ipc.FileWriter
	builder *array.RecordBuilder
}

func (w writer) Write(rows *tuple.Batch) error {
	w.builder.Reserve(rows.Len)
	for i, column := range rows.Columns {
		for row := range rows.Len {
			build(w.builder.Field(i), column, row)
		}
	}
	batch := w.builder.NewRecordBatch()
	defer batch.Release()
	return w.file.Write(batch)
}

func (w writer) Close() error { return w.file.Close() }

func build(builder array.Builder, v *tuple.Vector, row int) {
	if v.IsNull(row) {
		builder.AppendNull()
		return
	}
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		b.Append(v.Bools[row])
	case *array.Int64Builder:
		b.Append(v.Ints[row])
	case *array.Float64Builder:
		b.Append(v.Floats[row])
	case *array.Decimal128Builder:
		b.Append(v.Decimals[row])
	case *array.StringBuilder:
		b.BinaryBuilder.Append(v.BytesAt(row))
	case *array.BinaryBuilder:
		b.Append(v.BytesAt(row))
	case *array.Date32Builder:
		b.Append(arrow.Date32(v.Ints[row]))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(v.Ints[row]))
	case *array.DurationBuilder:
		b.Append(arrow.Duration(v.Ints[row]))
	case *array.ListBuilder:
		b.Append(true)
		for element := v.Offsets[row]; element < v.Offsets[row+1]; element++ {
			build(b.ValueBuilder(), v.Children[0], element)
		}
	case *array.MapBuilder:
		b.Append(true)
		for entry := v.Offsets[row]; entry < v.Offsets[row+1]; entry++ {
			build(b.KeyBuilder(), v.Keys(), entry)
			build(b.ItemBuilder(), v.Values(), entry)
		}
	case *array.StructBuilder:
		b.Append(true)
		for i, field := range v.Children {
			build(b.FieldBuilder(i), field, row)
		}
	}
}
