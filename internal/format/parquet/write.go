package parquet

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/weirstream/weir/internal/format/arrow"
	"github.com/weirstream/weir/internal/format/columnar"
	"github.com/weirstream/weir/tuple"
)

const (
	noFieldID = -1
	// The most digits of a decimal that each physical type holds; the rest take 16 bytes.
	int32Digits, int64Digits = 9, 18
)

var codecs = map[string]compress.Compression{"": compress.Codecs.Snappy, "gzip": compress.Codecs.Gzip, "zstd": compress.Codecs.Zstd}

// NewWriter implements [columnar.Format]. The usual compression is Snappy.
func (Format) NewWriter(w io.Writer, columns *tuple.Schema, compression string) (columnar.Writer, error) {
	codec, ok := codecs[compression]
	if !ok {
		return nil, fmt.Errorf("a Parquet file cannot be compressed with %s", compression)
	}
	root, err := groupNode("schema", parquet.Repetitions.Required, columns.Fields())
	if err != nil {
		return nil, err
	}
	message, err := arrow.SchemaMessage(columns)
	if err != nil {
		return nil, err
	}
	// To try a dictionary on numbers costs more time than all the rest of writing them.
	options := []parquet.WriterProperty{parquet.WithCompression(codec), parquet.WithDictionaryDefault(false)}
	leaves := schema.NewSchema(root)
	for i := range leaves.NumColumns() {
		if leaf := leaves.Column(i); leaf.PhysicalType() == parquet.Types.ByteArray {
			options = append(options, parquet.WithDictionaryFor(leaf.Path(), true))
		}
	}
	out := &writer{out: output{file: w}, properties: parquet.NewWriterProperties(options...)}
	out.footer = metadata.NewFileMetadataBuilder(leaves, out.properties, nil)
	if out.codec, err = compress.GetCodec(codec); err != nil {
		return nil, err
	}
	if _, err := io.WriteString(&out.out, magic); err != nil {
		return nil, err
	}
	return out, out.footer.AppendKeyValueMetadata(arrowSchemaKey, base64.StdEncoding.EncodeToString(message))
}

func groupNode(name string, repetition parquet.Repetition, fields []tuple.Field) (_ *schema.GroupNode, err error) {
	nodes := make(schema.FieldList, len(fields))
	for i, field := range fields {
		if nodes[i], err = nodeOf(field.Name, parquet.Repetitions.Optional, field.Type); err != nil {
			return nil, err
		}
	}
	return schema.NewGroupNode(name, repetition, nodes, noFieldID)
}

func nodeOf(name string, repetition parquet.Repetition, t tuple.Type) (schema.Node, error) {
	switch {
	case t.Kind() == tuple.KindStruct:
		return groupNode(name, repetition, t.Fields())
	case t.IsMap():
		return mapNode(name, repetition, t)
	case t.Kind() == tuple.KindList:
		wrapper, err := groupNode("list", parquet.Repetitions.Repeated, []tuple.Field{{Name: "element", Type: t.Element()}})
		if err != nil {
			return nil, err
		}
		return schema.NewGroupNodeLogical(name, repetition, schema.FieldList{wrapper}, schema.NewListLogicalType(), noFieldID)
	}
	physical, logical := leafTypes(t)
	length := -1
	if physical == parquet.Types.FixedLenByteArray {
		length = 16
	}
	return schema.NewPrimitiveNodeLogical(name, repetition, logical, physical, length, noFieldID)
}

func mapNode(name string, repetition parquet.Repetition, t tuple.Type) (schema.Node, error) {
	key, keyErr := nodeOf("key", parquet.Repetitions.Required, t.Key())
	value, valueErr := nodeOf("value", parquet.Repetitions.Optional, t.Value())
	if err := cmp.Or(keyErr, valueErr); err != nil {
		return nil, err
	}
	entries, err := schema.NewGroupNode("key_value", parquet.Repetitions.Repeated, schema.FieldList{key, value}, noFieldID)
	if err != nil {
		return nil, err
	}
	return schema.NewGroupNodeLogical(name, repetition, schema.FieldList{entries}, schema.MapLogicalType{}, noFieldID)
}

func leafTypes(t tuple.Type) (parquet.Type, schema.LogicalType) {
	switch t.Kind() {
	case tuple.KindBool:
		return parquet.Types.Boolean, schema.NoLogicalType{}
	case tuple.KindFloat:
		return parquet.Types.Double, schema.NoLogicalType{}
	case tuple.KindString:
		return parquet.Types.ByteArray, schema.StringLogicalType{}
	case tuple.KindJSON:
		return parquet.Types.ByteArray, schema.JSONLogicalType{}
	case tuple.KindBytes:
		return parquet.Types.ByteArray, schema.NoLogicalType{}
	case tuple.KindDate:
		return parquet.Types.Int32, schema.DateLogicalType{}
	case tuple.KindTimestamp:
		return parquet.Types.Int64, schema.NewTimestampLogicalType(true, schema.TimeUnitMicros)
	case tuple.KindTimestampNanos:
		return parquet.Types.Int64, schema.NewTimestampLogicalType(true, schema.TimeUnitNanos)
	case tuple.KindDecimal:
		logical := schema.NewDecimalLogicalType(int32(t.Precision()), int32(t.Scale()))
		switch {
		case t.Precision() <= int32Digits:
			return parquet.Types.Int32, logical
		case t.Precision() <= int64Digits:
			return parquet.Types.Int64, logical
		}
		return parquet.Types.FixedLenByteArray, logical
	default:
		return parquet.Types.Int64, schema.NoLogicalType{}
	}
}

type writer struct {
	out        output
	codec      compress.Codec
	properties *parquet.WriterProperties
	footer     *metadata.FileMetaDataBuilder
	group      *metadata.RowGroupMetaDataBuilder // the one being written
}

func (w *writer) Close() error {
	footer, err := w.footer.Finish()
	if err != nil {
		return err
	}
	for _, group := range footer.RowGroups {
		group.Ordinal = nil // only encryption needs it, and it has 16 bits
	}
	size, err := footer.WriteTo(&w.out, nil)
	if err == nil {
		_, err = w.out.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(size)), magic...))
	}
	return err
}

func (w *writer) Write(rows *tuple.Batch) error {
	if rows.Len == 0 {
		return nil
	}
	w.group = w.footer.AppendRowGroup()
	entries := make([]entry, rows.Len)
	for _, column := range rows.Columns {
		for row := range entries {
			entries[row] = entry{row: row}
		}
		if err := w.shred(column, entries, 0); err != nil {
			return err
		}
	}
	w.group.SetNumRows(rows.Len)
	return w.group.Finish(0, 0)
}

// entry is a leaf's entry in the making: its levels so far, and its row in the vector that
// the way down has come to, or ended after a null or an empty list.
type entry struct {
	row               int
	defined, repeated int16
}

const ended = -1

// shred writes the leaves of a vector that has some lists around it. It changes entries.
func (w *writer) shred(v *tuple.Vector, entries []entry, lists int16) error {
	for i := range entries {
		if e := &entries[i]; e.row == ended || v.IsNull(e.row) {
			e.row = ended
		} else {
			e.defined++
		}
	}
	return w.shredRequired(v, entries, lists)
}

// shredRequired is shred for a vector that has no level for nulls.
func (w *writer) shredRequired(v *tuple.Vector, entries []entry, lists int16) error {
	switch {
	case v.Type.Kind() == tuple.KindStruct:
		own := make([]entry, len(entries))
		for _, field := range v.Children {
			copy(own, entries)
			if err := w.shred(field, own, lists); err != nil {
				return err
			}
		}
		return nil
	case v.Type.IsMap():
		pairs := elementsOf(v, entries, lists+1)
		if err := w.shredRequired(v.Keys(), slices.Clone(pairs), lists+1); err != nil {
			return err
		}
		return w.shred(v.Values(), pairs, lists+1)
	case v.Type.Kind() == tuple.KindList:
		return w.shred(v.Children[0], elementsOf(v, entries, lists+1), lists+1)
	default:
		return w.writeLeaf(v, entries)
	}
}

func elementsOf(list *tuple.Vector, entries []entry, level int16) (elements []entry) {
	for _, e := range entries {
		if e.row == ended || list.Offsets[e.row] == list.Offsets[e.row+1] {
			elements = append(elements, entry{ended, e.defined, e.repeated})
			continue
		}
		for row := list.Offsets[e.row]; row < list.Offsets[e.row+1]; row++ {
			elements, e.repeated = append(elements, entry{row, e.defined + 1, e.repeated}), level
		}
	}
	return elements
}

// pageSize is the bytes that the library aims for. It looks only between calls, or every 1,024 values.
const pageSize = 1 << 20

func (w *writer) writeLeaf(v *tuple.Vector, entries []entry) error {
	chunk := w.group.NextColumnChunk()
	column := file.NewColumnChunkWriter(chunk, newPageWriter(&w.out, w.codec, chunk), w.properties)
	for len(entries) > 0 {
		n := entriesInPage(v, entries)
		if err := writeEntries(column, v, entries[:n]); err != nil {
			return err
		}
		entries = entries[n:]
	}
	return column.Close()
}

func entriesInPage(v *tuple.Vector, entries []entry) int {
	for i, size := 0, 0; i < len(entries) && len(v.Data) > pageSize; i++ {
		if entries[i].row == ended {
			continue
		}
		if size += len(v.BytesAt(entries[i].row)); size >= pageSize {
			return i + 1
		}
	}
	return len(entries)
}

func writeEntries(column file.ColumnChunkWriter, v *tuple.Vector, entries []entry) error {
	integer := func(row int) int64 { return v.Ints[row] }
	if v.Type.Kind() == tuple.KindDecimal {
		integer = func(row int) int64 { return int64(v.Decimals[row].LowBits()) }
	}
	switch column := column.(type) {
	case *file.BooleanColumnChunkWriter:
		return writeValues(column.WriteBatch, entries, func(row int) bool { return v.Bools[row] })
	case *file.Int32ColumnChunkWriter:
		return writeValues(column.WriteBatch, entries, func(row int) int32 { return int32(integer(row)) })
	case *file.Int64ColumnChunkWriter:
		return writeValues(column.WriteBatch, entries, integer)
	case *file.Float64ColumnChunkWriter:
		return writeValues(column.WriteBatch, entries, func(row int) float64 { return v.Floats[row] })
	case *file.ByteArrayColumnChunkWriter:
		return writeValues(column.WriteBatch, entries, func(row int) parquet.ByteArray { return v.BytesAt(row) })
	default:
		return writeValues(column.(*file.FixedLenByteArrayColumnChunkWriter).WriteBatch, entries, func(row int) parquet.FixedLenByteArray {
			high := binary.BigEndian.AppendUint64(make([]byte, 0, 16), uint64(v.Decimals[row].HighBits()))
			return binary.BigEndian.AppendUint64(high, v.Decimals[row].LowBits())
		})
	}
}

func writeValues[T any](write func(values []T, defined, repeated []int16) (int64, error), entries []entry, value func(row int) T) error {
	values, defined, repeated := make([]T, 0, len(entries)), make([]int16, len(entries)), make([]int16, len(entries))
	for i, e := range entries {
		if defined[i], repeated[i] = e.defined, e.repeated; e.row != ended {
			values = append(values, value(e.row))
		}
	}
	_, err := write(values, defined, repeated)
	return err
}
