package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/weirstream/weir/format/internal/record"
	"github.com/weirstream/weir/format/internal/swar"
)

// indexRegular does what indexRecords does, for the usual block: every line is a
// row with the right number of fields and the same line end, and no quote hides
// a separator. It assumes so, and then checks; false means that it was wrong.
func (t *table) indexRegular(start, end int) bool {
	data, block := t.data, t.data[start:end]
	if data[end-1] != '\n' || len(block) > 8*blockSize {
		return false
	}
	t.bounds = appendSeparators(append(t.bounds[:0], int32(start)), block, start, t.Delimiter)
	lines := bytes.Count(block, []byte{'\n'})
	if len(t.bounds) != lines*t.width+1 {
		return false
	}
	trailingCR := 0
	if bytes.HasSuffix(block, []byte("\r\n")) {
		trailingCR = 1
	}
	t.stride, t.trailingCR = t.width, trailingCR
	t.rows, t.malformed = slices.Grow(t.rows[:0], lines)[:lines], t.malformed[:0]
	rows, bounds, width := t.rows, t.bounds, t.width
	for row := range rows {
		from, lineFeed := bounds[row*width], bounds[(row+1)*width]-1
		if data[lineFeed] != '\n' || lineFeed == from || (data[lineFeed-1] == '\r') != (trailingCR == 1) {
			return false
		}
		rows[row] = record.Span{Start: from, End: lineFeed - int32(trailingCR)}
		if first := data[from]; first <= ' ' || first == t.Delimiter || first == nullRowMark[0] {
			if line := rows[row].Of(data); t.isBlank(line) || t.isNullRow(line) {
				return false
			}
		}
	}
	quotes := bytes.Count(block, []byte{'"'})
	return quotes == 0 || quotes == 2*t.countQuotedFields()
}

// countQuotedFields counts the fields that have a quote at both ends.
func (t *table) countQuotedFields() (count int) {
	for field := range t.width {
		cells := t.cells(field)
		for row := range t.rows {
			if start, end := cells.at(row); end-start >= 2 && t.data[start] == '"' && t.data[end-1] == '"' {
				count++
			}
		}
	}
	return count
}

// appendSeparators appends, for each delimiter and line feed in block, base plus
// the index after it. It takes 64 bytes at a time, to have few branches to mispredict.
func appendSeparators(bounds []int32, block []byte, base int, delimiter byte) []int32 {
	const step = 64
	n := len(bounds)
	bounds = slices.Grow(bounds, len(block))[:n+len(block)]
	delimiters := swar.Ones * uint64(delimiter)
	var padded [step]byte
	for i := 0; i < len(block); i += step {
		text := &padded
		if i+step <= len(block) {
			text = (*[step]byte)(block[i:])
		} else {
			copy(padded[:], block[i:])
		}
		found := separatorBits(text[0:], delimiters) | separatorBits(text[8:], delimiters)<<8 |
			separatorBits(text[16:], delimiters)<<16 | separatorBits(text[24:], delimiters)<<24 |
			separatorBits(text[32:], delimiters)<<32 | separatorBits(text[40:], delimiters)<<40 |
			separatorBits(text[48:], delimiters)<<48 | separatorBits(text[56:], delimiters)<<56
		for after := int32(base + i + 1); found != 0; found &= found - 1 {
			bounds[n] = after + int32(bits.TrailingZeros64(found))
			n++
		}
	}
	return bounds[:n]
}

// separatorBits has a bit for each of the first eight bytes that is a separator.
func separatorBits(text []byte, delimiters uint64) uint64 {
	const lows, gather = swar.Ones * 0x7f, 0x0002040810204081
	word := binary.LittleEndian.Uint64(text)
	ascii := word & lows
	others := ((ascii^delimiters)+lows)&((ascii^swar.Ones*'\n')+lows) | word
	return (swar.Highs &^ others) * gather >> 56
}
