package csv

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/format/internal/record"
	"github.com/weirstream/weir/internal/format/internal/scalar"
	"github.com/weirstream/weir/internal/format/internal/simd"
	"github.com/weirstream/weir/internal/swar"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// typedLoop appends the values of up to rows cells, and returns how many. It stops at the
// first that is not in a common spelling, or is too near the chunk's end to load whole words.
type typedLoop func(c *column, v *tuple.Vector, b *block, cells cells, rows int) int

// in returns the cells for the vector loops, which read what they can first.
func (c cells) in(data []byte) *simd.Column {
	return &simd.Column{Text: data, Bounds: c.bounds, Stride: int(c.stride), Trim: int(c.trim)}
}

// within returns a field's place without its quotes, if they are known to be all that it has.
func (b *block) within(start, end int) (int, int) {
	if b.quoted && b.data[start] == '"' {
		return start + 1, end - 1
	}
	return start, end
}

func (*column) parseInts(v *tuple.Vector, b *block, cells cells, rows int) int {
	data, values := b.data, record.Spare(&v.Ints, rows)
	row := cells.in(data).Ints(values)
	for ; row < len(values); row++ {
		start, end := b.within(cells.at(row))
		if start+16 > len(data) {
			break
		}
		window, size := (*[16]byte)(data[start:start+16]), end-start
		value, ok := swar.Digits(binary.LittleEndian.Uint64(window[:]), size)
		if !ok || uint(size-1) >= 8 || window[0] == '0' && size > 1 {
			var read int
			if value, read = scalar.LongInt(window); read != size || read == 0 {
				break
			}
		}
		values[row] = value
	}
	v.Ints = v.Ints[:len(v.Ints)+row]
	return row
}

func (*column) parseFloats(v *tuple.Vector, b *block, cells cells, rows int) int {
	data, values := b.data, record.Spare(&v.Floats, rows)
	row := cells.in(data).Floats(values)
	for ; row < len(values); row++ {
		start, end := b.within(cells.at(row))
		if start+8 > len(data) {
			break
		}
		value, size := scalar.ShortFloat(binary.LittleEndian.Uint64(data[start : start+8]))
		if size != end-start || size == 0 {
			break
		}
		values[row] = value
	}
	v.Floats = v.Floats[:len(v.Floats)+row]
	return row
}

func (c *column) parseTimestamps(v *tuple.Vector, b *block, cells cells, rows int) int {
	const window = len(scalar.Window{})
	data, values, row := b.data, record.Spare(&v.Ints, rows), 0
	start, end := cells.at(0)
	if pattern := c.reader.Clock.Pattern(end - start); pattern != nil {
		row = cells.in(data).Matches(values, pattern)
	}
	for ; row < len(values); row++ {
		start, end := b.within(cells.at(row))
		if start+window > len(data) {
			break
		}
		value, ok := c.reader.Clock.Recall((*scalar.Window)(data[start:start+window]), end-start)
		if !ok {
			break
		}
		values[row] = value
	}
	v.Ints = v.Ints[:len(v.Ints)+row]
	return row
}

func (c *column) parseNanos(v *tuple.Vector, b *block, cells cells, rows int) int {
	rows = c.parseTimestamps(v, b, cells, rows)
	values := v.Ints[len(v.Ints)-rows:]
	for row, micros := range values {
		start, end := b.within(cells.at(row))
		values[row] = c.reader.Clock.InNanos(micros, b.data[start:end])
	}
	return rows
}

func (*column) parseDates(v *tuple.Vector, b *block, cells cells, rows int) int {
	return parseEach(&v.Ints, b, cells, rows, text.ParseDate)
}

func (*column) parseBools(v *tuple.Vector, b *block, cells cells, rows int) int {
	return parseEach(&v.Bools, b, cells, rows, text.ParseBool)
}

func parseEach[T any](values *[]T, b *block, cells cells, rows int, parse func([]byte) (T, bool)) int {
	for row := range rows {
		start, end := b.within(cells.at(row))
		value, ok := parse(b.data[start:end])
		if !ok {
			return row
		}
		*values = append(*values, value)
	}
	return rows
}

func (*column) parseStrings(v *tuple.Vector, b *block, cells cells, rows int) int {
	data, ends := b.data, record.Spare(&v.Offsets, rows)
	text, row := appendShortStrings(v.Data, ends, data, cells)
	for ; row < len(ends); row++ {
		start, end := cells.at(row)
		if end <= start {
			break
		}
		if first := data[start]; first == '"' && b.simpleQuotes {
			start, end = start+1, end-1
		} else if first == '"' || first == ' ' {
			break
		}
		text = swar.Append(text, data, start, end)
		ends[row] = len(text)
	}
	v.Data, v.Offsets = text, v.Offsets[:len(v.Offsets)+row]
	return row
}

// appendShortStrings stops at the first cell that is not bare and of 1 to 16 bytes. With no
// call in it, the loop stays in registers.
func appendShortStrings(text []byte, ends []int, data []byte, cells cells) (_ []byte, rows int) {
	const most = swar.Block
	size := len(text)
	text = text[:cap(text)]
	for ; rows < len(ends); rows++ {
		start, end := cells.at(rows)
		if uint(end-start-1) >= most || start+most > len(data) || size+most > len(text) {
			break
		}
		cell := (*[most]byte)(data[start : start+most])
		if cell[0]|2 == '"' { // or a space
			break
		}
		*(*[most]byte)(text[size : size+most]) = *cell
		size += end - start
		ends[rows] = size
	}
	return text[:size], rows
}
