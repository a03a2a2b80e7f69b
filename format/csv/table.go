package csv

import (
	"bytes"
	"fmt"

	"github.com/weirstream/weir/format"
	"github.com/weirstream/weir/format/internal/record"
)

// blockSize is about how much text is indexed at once: little enough that it is
// still in the nearest cache when its last column is parsed.
const blockSize = 16 << 10

// table locates the fields of one block of records.
type table struct {
	format.Quoting
	data  []byte // the whole chunk
	width int    // fields in a record

	rows      []record.Span
	malformed []malformed
	// Field f of row r starts at bounds[r*stride+f], and ends one byte before the
	// next bound, or 1+trailingCR bytes for the last field. It includes its quotes.
	bounds     []int32
	stride     int
	trailingCR int

	// What the block is known to be: all ASCII, and with no quote inside a field.
	ascii, simpleQuotes bool

	unquoted []byte
}

// malformed is a record that does not split into the header's fields.
type malformed struct {
	record.Span
	cause string
}

func (t *table) begin(header *format.Header, data []byte) {
	t.Quoting, t.width, t.data = header.Quoting, len(header.Names), data
	if header.Trailing {
		t.width++
	}
}

// index locates the block that starts at start, and returns where the next one does.
func (t *table) index(start int) int {
	_, end := record.Line(t.data, min(start+blockSize, len(t.data)))
	if t.indexRegular(start, end) {
		return end
	}
	return t.indexRecords(start, end)
}

// indexRecords handles any input, record by record. The last may run past end.
func (t *table) indexRecords(start, end int) int {
	t.rows, t.malformed, t.bounds = t.rows[:0], t.malformed[:0], t.bounds[:0]
	t.stride, t.trailingCR, t.ascii, t.simpleQuotes = t.width+1, 0, false, false
	for start < end {
		first := len(t.bounds)
		span, next, count, flaw := t.splitRecord(start)
		start = next
		switch {
		case t.isBlank(span.Of(t.data)):
		case flaw != "":
			t.malformed = append(t.malformed, malformed{span, flaw})
		case count != t.width:
			t.malformed = append(t.malformed, malformed{span, fmt.Sprintf("the header has %d fields and this row has %d", t.width, count)})
		default:
			if t.isNullRow(span.Of(t.data)) {
				t.bounds[first] += int32(len(nullRowMark))
			}
			t.rows = append(t.rows, span)
			continue
		}
		t.bounds = t.bounds[:first]
	}
	return start
}

const (
	flawUnclosed  = "a quote opened on this line is not properly closed"
	flawAfterText = `there is text after a closing quote; inside quotes, write a quote as ""`
)

// splitRecord counts the fields of the record at start, and appends the bounds of
// as many as width.
func (t *table) splitRecord(start int) (span record.Span, next, count int, flaw string) {
	data := t.data
	t.bounds = append(t.bounds, int32(start))
	line, next := record.Line(data, start)
	for i := start; ; i++ {
		end := int(line.End)
		for t.Padded && i < end && data[i] == ' ' {
			i++
		}
		if i < end && data[i] == '"' {
			if i = closingQuote(data, i+1) + 1; i == 0 {
				rest := bytes.TrimSuffix(bytes.TrimSuffix(data, []byte("\n")), []byte("\r"))
				return record.Span{Start: int32(start), End: int32(len(rest))}, len(data), count, flawUnclosed
			}
			if i > end {
				line, next = record.Line(data, i)
				end = int(line.End)
			}
			if i < end && data[i] != t.Delimiter {
				return record.Span{Start: int32(start), End: line.End}, next, count, flawAfterText
			}
		}
		for i < end && data[i] != t.Delimiter {
			i++
		}
		if count++; count <= t.width {
			t.bounds = append(t.bounds, int32(i+1))
		}
		if i == end {
			return record.Span{Start: int32(start), End: line.End}, next, count, ""
		}
	}
}

// closingQuote returns the index of the first quote from i that is not doubled, or -1.
func closingQuote(data []byte, i int) int {
	for {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			return -1
		}
		if i += n; i+1 == len(data) || data[i+1] != '"' {
			return i
		}
		i += 2
	}
}

// isBlank reports whether line has only separators and white space.
func (t *table) isBlank(line []byte) bool {
	for _, c := range line {
		if c != t.Delimiter && c != ' ' && c != '\t' {
			return false
		}
	}
	return true
}

func (t *table) isNullRow(line []byte) bool {
	rest, marked := bytes.CutPrefix(line, []byte(nullRowMark))
	return marked && len(rest) == t.width-1 && t.isBlank(rest)
}

// cells walks down one field of a table's rows.
type cells struct {
	bounds       []int32
	stride, trim int32 // with which the compiler keeps the struct in registers
}

func (t *table) cells(field int) cells {
	c := cells{bounds: t.bounds[min(field, len(t.bounds)):], stride: int32(t.stride), trim: 1}
	if field == t.width-1 {
		c.trim += int32(t.trailingCR)
	}
	return c
}

func (c cells) at(row int) (start, end int) {
	i := row * int(c.stride)
	return int(c.bounds[i]), int(c.bounds[i+1] - c.trim)
}

// from returns the cells of the rows from row on.
func (c cells) from(row int) cells {
	c.bounds = c.bounds[min(row*int(c.stride), len(c.bounds)):]
	return c
}

// content returns a field without its padding and quotes, valid until the next call.
func (t *table) content(field []byte) (content []byte, quoted bool) {
	for t.Padded && len(field) > 0 && field[0] == ' ' {
		field = field[1:]
	}
	if len(field) == 0 || field[0] != '"' {
		return field, false
	}
	rest := field[1 : len(field)-1]
	quote := bytes.IndexByte(rest, '"')
	if quote < 0 {
		return rest, true
	}
	t.unquoted = t.unquoted[:0]
	for ; quote >= 0; quote = bytes.IndexByte(rest, '"') {
		t.unquoted, rest = append(t.unquoted, rest[:quote+1]...), rest[quote+2:]
	}
	t.unquoted = append(t.unquoted, rest...)
	return t.unquoted, true
}
