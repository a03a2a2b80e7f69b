// Package parquet reads and writes Parquet files.
//
// It takes pages and their encodings from Arrow's library, and puts nested values together
// itself. That spares a copy, and keeps out the gRPC which the library's own way links.
package parquet

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/weirstream/weir/format/arrow"
	"github.com/weirstream/weir/format/columnar"
	"github.com/weirstream/weir/tuple"
)

// arrowSchemaKey names the metadata that has a file's schema in Arrow's terms. It is the
// only way to tell a duration from an int.
const arrowSchemaKey = "ARROW:schema"

// Format implements [columnar.Format].
type Format struct{}

// Open implements [columnar.Format].
func (Format) Open(source io.ReaderAt, size int64) (_ columnar.File, err error) {
	defer columnar.Guard(&err)
	properties := parquet.NewReaderProperties(new(boundedAllocator))
	properties.BufferedStreamEnabled = true
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = maxPageSize, maxPageSize
	reader, err := file.NewParquetReader(io.NewSectionReader(source, 0, size), file.WithReadProps(properties))
	if err != nil {
		return nil, whyUnreadable(source, err)
	}
	// The columns share the memory for reading ahead.
	properties.BufferSize = int64(min(max(32<<20/(1+reader.MetaData().Schema.NumColumns()), 64<<10), 1<<20))
	f := &openFile{reader: reader}
	if f.columns, f.shapes, err = describeSchema(reader.MetaData().Schema); err != nil {
		return nil, err
	}
	var rows int64
	for _, group := range reader.MetaData().RowGroups {
		rows += group.NumRows
	}
	if rows != reader.NumRows() {
		return nil, fmt.Errorf("the file is damaged: it claims %d rows, and its row groups %d", reader.NumRows(), rows)
	}
	if encoded := reader.MetaData().KeyValueMetadata().FindValue(arrowSchemaKey); encoded != nil {
		// The file can be read without this hint, so one that is damaged is passed over.
		message, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(*encoded, "="))
		hints, _ := arrow.Describe(message)
		markDurations(f.columns, hints)
	}
	return f, nil
}

func whyUnreadable(source io.ReaderAt, cause error) error {
	start := make([]byte, 4)
	switch _, err := source.ReadAt(start, 0); {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case bytes.Equal(start, []byte("PARE")):
		return errors.New("it is encrypted, and such files cannot be read")
	case bytes.Equal(start, []byte("PAR1")):
		return fmt.Errorf("the file is damaged or cut short: %w", cause)
	default:
		return errors.New("it is not a Parquet file")
	}
}

func markDurations(columns, hints []columnar.Stored) {
	if len(columns) != len(hints) {
		return
	}
	for i, hint := range hints {
		if column := &columns[i]; column.Meaning == columnar.Int && hint.Meaning == columnar.Duration {
			column.Meaning, column.Unit = columnar.Duration, hint.Unit
		} else {
			markDurations(column.Children, hint.Children)
		}
	}
}

type openFile struct {
	reader  *file.Reader
	columns []columnar.Stored
	shapes  []shape
}

func (f *openFile) Columns() []columnar.Stored { return f.columns }
func (f *openFile) Groups() int                { return f.reader.NumRowGroups() }

func (f *openFile) OpenGroup(index int, columns []int) (_ columnar.Group, err error) {
	defer columnar.Guard(&err)
	source := f.reader.RowGroup(index)
	g := &group{file: f, columns: columns, left: source.NumRows(), leaves: map[int]*leaf{}}
	if g.left < 0 {
		return nil, errors.New("the file is damaged: a row group has a negative length")
	}
	for _, column := range columns {
		if err := g.openLeaves(source, f.shapes[column]); err != nil {
			return nil, fmt.Errorf("column %q: %w", f.columns[column].Name, err)
		}
	}
	return g, nil
}

type group struct {
	file    *openFile
	columns []int
	left    int64         // rows
	leaves  map[int]*leaf // by their index in the file
	room    int           // the bytes that this Read may still take
}

func (g *group) openLeaves(source *file.RowGroupReader, s shape) (err error) {
	if len(s.children) == 0 && g.left > 0 {
		g.leaves[s.leaf], err = newLeaf(g.file.reader, source, s)
	}
	for i := 0; i < len(s.children) && err == nil; i++ {
		err = g.openLeaves(source, s.children[i])
	}
	return err
}

func (g *group) Read(raw []*tuple.Vector, limit int) (rows int, err error) {
	defer columnar.Guard(&err)
	if rows = int(min(int64(limit), g.left)); rows == 0 {
		return 0, nil
	}
	g.left, g.room = g.left-int64(rows), columnar.MaxReadSize
	for i, column := range g.columns {
		if _, err = g.assemble(raw[i], g.file.shapes[column], rows); err == nil && raw[i].Len() != rows {
			err = errLevels
		}
		if err != nil {
			return 0, fmt.Errorf("column %q: %w", g.file.columns[column].Name, err)
		}
	}
	return rows, nil
}

var errLevels = errors.New("the file is damaged: the values do not add up to its rows")

// assemble fills an empty vector with what the next rows have of a shape. It returns the
// levels of a leaf below it, any of which tells where the shape's values start and are null.
func (g *group) assemble(v *tuple.Vector, s shape, rows int) (found levels, err error) {
	if len(s.children) == 0 {
		return g.leaves[s.leaf].read(v, rows, &g.room)
	}
	for i, child := range s.children {
		if found, err = g.assemble(v.Children[i], child, rows); err != nil {
			return found, err
		}
	}
	isList, values, elements := v.Type.Kind() == tuple.KindList, 0, 0
	for i := range found.count {
		defined, repeated := found.at(i)
		if s.startsAt(defined, repeated) {
			if defined < s.defined {
				v.Nulls.Add(values)
			}
			if values++; isList {
				v.Offsets = append(v.Offsets, elements)
			}
		}
		if isList && s.children[0].startsAt(defined, repeated) {
			if values == 0 {
				return found, errLevels
			}
			elements++
			v.Offsets[values] = elements
		}
	}
	if !isList {
		elements = values
	}
	for _, child := range v.Children {
		if child.Len() != elements {
			return found, errLevels
		}
	}
	return found, nil
}
