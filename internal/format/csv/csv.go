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

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/internal/names"
	"github.com/weirstream/weir/internal/format/internal/scalar"
)

// Options is a dialect. The zero value is plain CSV.
type Options struct {
	// Delimiter separates fields; zero means a comma.
	Delimiter byte
	// Nulls, unless nil, replaces the usual words for null, such as NA. Unlike
	// those they hold in text columns too, where they are not in quotes.
	Nulls []string
	// FindDelimiter lets each stream have another delimiter, if it evidently does.
	FindDelimiter bool
	// FindTitle passes over the rows that evidently stand above a stream's table.
	FindTitle bool
	// Quote says whether a field may be in quotes. If it is nil, Escape is empty or Comment is nil,
	// that is as in RFC 4180, unless FindDialect is set and a stream evidently differs.
	Quote  *bool
	Escape format.Escape
	// Comment, unless empty, starts the lines that are no rows.
	Comment     *string
	FindDialect bool
	// Header says whether the first row holds the names; nil leaves it to be found.
	Header *bool
	// Declared is the columns of a declared schema. They mark the header, and name the
	// fields of a stream that has none.
	Declared []string
	// Optional is those of them that a stream need not have.
	Optional []string
}

// Format is delimited text in one dialect. It implements [format.Format].
type Format struct {
	delimiter byte
	nulls     []string

	findDelimiter, findTitle             bool
	findQuotes, findEscape, findComments bool
	declared, required                   []string

	unquoted                        bool
	escape                          format.Escape
	comment                         string
	firstRow                        firstRow
	trailingInNames, trailingInRows bool   // they end with a delimiter
	ambiguity                       string // why the stream cannot be read without a setting
}

// New fails if the delimiter could not be told from the fields.
func New(options Options) (Format, error) {
	d := options.Delimiter
	if d == 0 {
		d = ','
	}
	if err := checkDelimiter(d); err != nil {
		return Format{}, err
	}
	f := Format{
		delimiter: d, nulls: slices.Clone(options.Nulls),
		findDelimiter: options.FindDelimiter, findTitle: options.FindTitle, declared: slices.Clone(options.Declared),
		required: slices.DeleteFunc(slices.Clone(options.Declared), func(name string) bool { return names.Has(options.Optional, name) }),
		unquoted: options.Quote != nil && !*options.Quote, escape: options.Escape,
	}
	if options.FindDialect {
		f.findQuotes, f.findEscape, f.findComments = options.Quote == nil, options.Escape == "", options.Comment == nil
	}
	if options.Comment != nil {
		f.comment = *options.Comment
	}
	if options.Header != nil {
		if f.firstRow = firstRowNames; !*options.Header {
			f.firstRow, f.findTitle = firstRowValues, false
		}
	}
	return f, nil
}

func checkDelimiter(d byte) error {
	if r := rune(d); d == 0 || r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || slices.Contains([]byte("\"\\\r\n"), d) {
		return fmt.Errorf("%q cannot be a delimiter; use one ASCII character that is no letter, digit, quote, backslash or line end", r)
	}
	return nil
}

// CheckDates reports what is wrong with a [format.Notation.Dates].
func CheckDates(dates string) error {
	_, err := scalar.NewCalendar(dates)
	return err
}

// Quoting implements [format.Format].
func (f Format) Quoting() format.Quoting {
	return format.Quoting{Delimiter: f.delimiter, Unquoted: f.unquoted, Escape: f.escape}
}

// nullMark is how databases write null. It is also the first field of a row of text columns that
// are all null, which would otherwise be separators alone, and be skipped.
const nullMark = `\N`
