// Package csv reads and writes delimited text with a header line, quoted as in
// RFC 4180. TSV is the same with a tab as the delimiter.
//
// Decoding takes a chunk a block at a time. It first finds where all fields of
// the block lie, and then parses one column after another, each in a loop that
// knows its type.
package csv

import (
	"fmt"
	"slices"
	"unicode"

	"github.com/weirstream/weir/format"
)

// Options is a dialect. The zero value is plain CSV.
type Options struct {
	// Delimiter separates fields; zero means a comma.
	Delimiter byte
	// Nulls, unless nil, replaces NA, N/A and NULL as the words for null. Unlike
	// those they hold in text columns too, where they are not in quotes.
	Nulls []string
}

// Format is delimited text in one dialect. It implements [format.Format].
type Format struct {
	delimiter byte
	nulls     []string
}

// New fails if the delimiter could not be told from the fields.
func New(options Options) (Format, error) {
	d := options.Delimiter
	if d == 0 {
		d = ','
	}
	if r := rune(d); r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || slices.Contains([]byte("\"\\\r\n"), d) {
		return Format{}, fmt.Errorf("%q cannot be a delimiter; use one ASCII character that is no letter, digit, quote, backslash or line end", r)
	}
	return Format{delimiter: d, nulls: slices.Clone(options.Nulls)}, nil
}

// Quoting implements [format.Format].
func (f Format) Quoting() format.Quoting { return format.Quoting{Delimiter: f.delimiter} }

// nullRowMark is the first field of a row of text columns that are all null.
// Without it the row would be separators alone, which readers skip.
const nullRowMark = `\N`
