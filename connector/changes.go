package connector

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/debezium"
	"github.com/weirstream/weir/internal/format/jsonl"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// keyReader finds the columns of a table's key in the keys of messages, for the rows that lack them.
type keyReader struct {
	columns []int
	decoder format.Decoder
	row     *tuple.Batch // has only those columns
	object  []byte
}

// newKeyReader returns nil if the key is all metadata.
func newKeyReader(key []int, options format.DecodeOptions) (r *keyReader, err error) {
	r = &keyReader{columns: slices.DeleteFunc(slices.Clone(key), func(column int) bool { return column >= options.Schema.Len() })}
	if len(r.columns) == 0 {
		return nil, nil
	}
	options.Used = make([]bool, options.Schema.Len())
	for _, column := range r.columns {
		options.Used[column] = true
	}
	r.row = tuple.NewPrunedBatch(options.Schema, options.Used)
	r.decoder, err = jsonl.Format{}.NewDecoder(options)
	return r, err
}

// isLackedBy reports whether rows is one row that has none of the key.
func (r *keyReader) isLackedBy(rows *tuple.Batch) bool {
	return r != nil && rows.Len == 1 && !slices.ContainsFunc(r.columns, func(column int) bool { return !rows.Columns[column].IsNull(0) })
}

// read fills row from a JSON object, or else from the text of a single column.
func (r *keyReader) read(key []byte) error {
	inner := debezium.Unwrap(key)
	if bytes.HasPrefix(inner, []byte{'{'}) && r.decode(bytes.ReplaceAll(inner, []byte{'\n'}, []byte{' '})) {
		return nil
	}
	if len(r.columns) == 1 && r.readSingle(inner, len(inner) < len(key)) {
		return nil
	}
	return fmt.Errorf("the key of its message, %.100q, does not give the columns of the table's key; "+
		"it must be a JSON object of them or the text of the only one, or else take the key from metadata", key)
}

func (r *keyReader) readSingle(value []byte, isJSON bool) bool {
	field := r.row.Schema.Field(r.columns[0])
	if kind := field.Type.Kind(); !isJSON && (kind == tuple.KindBytes || kind == tuple.KindString && utf8.Valid(value)) {
		r.row.Reset()
		r.row.Columns[r.columns[0]].AppendBytes(value)
		return true
	}
	r.object = append(text.AppendJSONString(append(r.object[:0], '{'), field.Name), ':')
	return r.decode(append(append(r.object, value...), '}')) || utf8.Valid(value) && r.decode(append(text.AppendJSONString(r.object, value), '}'))
}

func (r *keyReader) decode(object []byte) bool {
	bad, err := r.decoder.Decode(format.Chunk{Data: object, Line: 1}, r.row)
	return err == nil && len(bad) == 0 && r.row.Len == 1 && !r.isLackedBy(r.row)
}
