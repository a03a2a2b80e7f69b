package parquet

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/weirstream/weir/format/columnar"
	"github.com/weirstream/weir/tuple"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheFileHasLogicalTypes(t *testing.T) {
	var data bytes.Buffer
	writer, err := Format{}.NewWriter(&data, tuple.MustSchema("s: string, ts: timestamp, d: decimal(4,2), day: date, j: json"), "")
	must(t, err)
	must(t, writer.Close())
	reader, err := file.NewParquetReader(bytes.NewReader(data.Bytes()))
	must(t, err)
	for i, want := range []schema.LogicalType{
		schema.StringLogicalType{}, schema.NewTimestampLogicalType(true, schema.TimeUnitMicros),
		schema.NewDecimalLogicalType(4, 2), schema.DateLogicalType{}, schema.JSONLogicalType{},
	} {
		if column := reader.MetaData().Schema.Column(i); !column.LogicalType().Equals(want) || column.MaxDefinitionLevel() != 1 {
			t.Errorf("%s is %s, want an optional %s", column.Name(), column.LogicalType(), want)
		}
	}
}

func TestOlderSpellingsOfListsAndMaps(t *testing.T) {
	repeated, optional := parquet.Repetitions.Repeated, parquet.Repetitions.Optional
	group := func(name string, repetition parquet.Repetition, converted schema.ConvertedType, fields ...schema.Node) schema.Node {
		return schema.MustGroup(schema.NewGroupNodeConverted(name, repetition, fields, converted, noFieldID))
	}
	number := func(name string, repetition parquet.Repetition) schema.Node {
		return schema.NewInt32Node(name, repetition, noFieldID)
	}
	kinds := schema.ConvertedTypes
	for _, c := range []struct {
		node schema.Node
		want string
	}{
		{number("v", repeated), "list<int>"},
		{group("v", optional, kinds.List, number("element", repeated)), "list<int>"},
		{group("v", optional, kinds.List, group("bag", repeated, kinds.None, number("x", optional))), "list<int>"},
		{group("v", optional, kinds.List, group("array", repeated, kinds.None, number("x", optional))), "list<struct<x: int>>"},
		{group("v", optional, kinds.List, group("array", repeated, kinds.List, number("array", repeated))), "list<list<int>>"},
		{group("v", optional, kinds.Map, group("map", repeated, kinds.MapKeyValue, number("key", optional), number("value", optional))), "list<struct<key: int, value: int>>"},
	} {
		columns, _, err := describeSchema(schema.NewSchema(group("schema", repeated, kinds.None, c.node).(*schema.GroupNode)))
		must(t, err)
		if got, err := columns[0].Type(); err != nil || got.String() != c.want {
			t.Errorf("got %s (error %v), want %s", got, err, c.want)
		}
	}
}

func TestAPageDoesNotExpandPastItsClaim(t *testing.T) {
	for _, kind := range []compress.Compression{compress.Codecs.Zstd, compress.Codecs.Gzip, compress.Codecs.Brotli, compress.Codecs.Lz4Raw} {
		codec, err := compress.GetCodec(kind)
		must(t, err)
		compressed := codec.Encode(make([]byte, codec.CompressBound(1<<20)), make([]byte, 1<<20))
		if page, err := compress.Decode(codec, make([]byte, 100), compressed); err == nil {
			t.Errorf("%s gave %d bytes", kind, len(page))
		}
	}
	codec, err := compress.GetCodec(compress.Codecs.Snappy)
	must(t, err)
	if _, err := compress.Decode(codec, make([]byte, 100), []byte("\xff\xff\xff\xff\x07")); !errors.Is(err, errExpands) {
		t.Errorf("Snappy gave the error %v", err)
	}
}

// firstRows writes a column of one value over and over, changes the file, and reads it in one go.
func firstRows(t *testing.T, value string, rows int, change func([]byte)) error {
	t.Helper()
	root, err := groupNode("schema", parquet.Repetitions.Required, tuple.MustSchema("v: bytes").Fields())
	must(t, err)
	var data bytes.Buffer
	out := file.NewParquetWriter(&data, root)
	group, err := out.AppendRowGroupChecked()
	must(t, err)
	values := tuple.NewVector(tuple.Bytes)
	values.AppendString(value)
	must(t, shred(group, values, make([]entry, rows), 0))
	must(t, out.Close())
	change(data.Bytes())
	opened, err := Format{}.Open(bytes.NewReader(data.Bytes()), int64(data.Len()))
	must(t, err)
	reader, err := opened.OpenGroup(0, []int{0})
	must(t, err)
	_, err = reader.Read([]*tuple.Vector{tuple.NewVector(tuple.Bytes)}, rows)
	return err
}

func TestExpansionPastTheLimitsIsRefused(t *testing.T) {
	if err := firstRows(t, strings.Repeat("x", 256<<10), 2100, func([]byte) {}); !errors.Is(err, columnar.ErrTooLarge) {
		t.Errorf("a dictionary gave the error %v", err)
	}
	// After the magic: a dictionary page of 1 GiB, compressed to one byte, with one plain value.
	const header = "\x15\x04\x15\x80\x80\x80\x80\x08\x15\x02\x4c\x15\x02\x15\x00\x00\x00"
	err := firstRows(t, strings.Repeat("x", 100), 1, func(data []byte) { copy(data[4:], header) })
	if err == nil || !strings.Contains(err.Error(), "exceeds configured limit 268435456") {
		t.Errorf("a page gave the error %v", err)
	}
}
