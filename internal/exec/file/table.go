package file

import (
	"bytes"
	"context"
	"io"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/weirstream/weir/internal/terminal"
	"github.com/weirstream/weir/ops/background"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

const (
	// tableLinger is how long rows gather, so that they are measured together.
	tableLinger = 100 * time.Millisecond
	// widestColumn keeps one long value from pushing every row apart. Such a value is
	// shown whole, and shifts only its own row.
	widestColumn = 60
	columnGap    = 2
)

// tableEncoder makes records of cells that are safe to show, with a tab between them.
// A [table] aligns them.
type tableEncoder struct{ schema *tuple.Schema }

func (e tableEncoder) AppendHeader(dst []byte) []byte {
	for i, name := range e.schema.Names() {
		if i > 0 {
			dst = append(dst, '\t')
		}
		dst = appendVisible(dst, []byte(name))
	}
	return append(dst, '\n')
}

func (tableEncoder) Encode(records *tuple.Vector, batch *tuple.Batch) {
	var cell []byte
	for row := range batch.Len {
		for i, column := range batch.Columns {
			if i > 0 {
				records.Data = append(records.Data, '\t')
			}
			if cell = text.Append(cell[:0], column, row); column.IsNull(row) {
				cell = append(cell, "NULL"...)
			}
			records.Data = appendVisible(records.Data, cell)
		}
		records.Data = append(records.Data, '\n')
		records.EndBytes()
	}
}

// appendVisible escapes what would steer a terminal or reorder the line.
func appendVisible(dst, cell []byte) []byte {
	for _, r := range string(cell) {
		if terminal.Unsafe(r) {
			quoted := strconv.QuoteRuneToASCII(r)
			dst = append(dst, quoted[1:len(quoted)-1]...)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

// table prints the records of a [tableEncoder] in columns, a block at a time. Columns
// only ever widen, and the header is shown again when they do.
type table struct {
	header  []byte
	numeric []bool
	widths  []int
	begun   bool
	text    []byte
}

func newTable(encoder tableEncoder) *table {
	t := &table{header: encoder.AppendHeader(nil), widths: make([]int, max(encoder.schema.Len(), 1))}
	t.numeric = make([]bool, len(t.widths))
	for i, field := range encoder.schema.Fields() {
		kind := field.Type.Kind()
		t.numeric[i] = kind == tuple.KindInt || kind == tuple.KindFloat || kind == tuple.KindDecimal
	}
	t.widen(t.header)
	return t
}

func tableConsumer(out io.Writer, encoder tableEncoder) background.Consumer[byte] {
	t := newTable(encoder)
	show := func(records []byte) error {
		_, err := out.Write(t.layOut(records))
		return writeError("stdout", err)
	}
	return background.Consumer[byte]{
		Limit:  streamBacklog,
		Linger: tableLinger,
		Take:   func(_ context.Context, records []byte) error { return show(records) },
		Close: func(finished bool) error {
			if finished && !t.begun {
				return show(nil)
			}
			return nil
		},
	}
}

// layOut returns the lines of some records, after the header if that is due. They are valid until the next call.
func (t *table) layOut(records []byte) []byte {
	t.text = t.text[:0]
	if t.widen(records) || !t.begun {
		t.appendHeader()
	}
	t.appendRows(records)
	return t.text
}

// widen makes room for the records, and reports whether a column grew.
func (t *table) widen(records []byte) (grew bool) {
	eachCell(records, func(column int, cell []byte) {
		if width := min(uniseg.StringWidth(string(cell)), widestColumn); width > t.widths[column] {
			t.widths[column], grew = width, true
		}
	})
	return grew
}

func (t *table) appendHeader() {
	if t.begun {
		t.text = append(t.text, '\n')
	}
	t.begun = true
	t.appendRows(t.header)
	for column, width := range t.widths {
		if column > 0 {
			t.repeat(' ', columnGap)
		}
		t.repeat('-', width)
	}
	t.text = append(t.text, '\n')
}

func (t *table) appendRows(records []byte) {
	eachCell(records, func(column int, cell []byte) {
		padding := max(t.widths[column]-uniseg.StringWidth(string(cell)), 0)
		if t.numeric[column] {
			t.repeat(' ', padding)
			padding = 0
		}
		t.text = append(t.text, cell...)
		if column == len(t.widths)-1 {
			t.text = append(t.text, '\n')
		} else {
			t.repeat(' ', padding+columnGap)
		}
	})
}

func (t *table) repeat(c byte, count int) {
	for range count {
		t.text = append(t.text, c)
	}
}

func eachCell(records []byte, visit func(column int, cell []byte)) {
	for record := range bytes.Lines(records) {
		column := 0
		for cell := range bytes.SplitSeq(record[:len(record)-1], []byte{'\t'}) {
			visit(column, cell)
			column++
		}
	}
}
