package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/internal/names"
	"github.com/weirstream/weir/internal/format/internal/record"
	"github.com/weirstream/weir/internal/format/internal/scalar"
	"github.com/weirstream/weir/tuple"
)

// otherDelimiters are those that can be found from a stream. The last is Hive's.
const otherDelimiters = ";\t|,\x01"

// ReadHeader takes the first line that is not blank for the column names. It
// refuses one that shows the file to be in another dialect.
func (f Format) ReadHeader(data []byte) (*format.Header, int, error) {
	t := table{Quoting: f.Quoting(), data: data, width: tuple.MaxColumns}
	start := 0
	for {
		if start == len(data) {
			return nil, 0, nil
		}
		line, next := record.Line(data, start)
		if !t.isBlank(line.Of(data)) {
			break
		}
		start = next
	}
	// The header ends where a chunker, which knows of no padding yet, ends it.
	_, next, _, _ := t.splitRecord(start)
	t.data, t.bounds, t.Padded = data[:next], nil, f.delimiter != ' '
	line, next, count, flaw := t.splitRecord(start)
	fields := make([][]byte, min(count, t.width))
	for i := range fields {
		fields[i] = data[t.bounds[i] : t.bounds[i+1]-1]
	}
	if err := f.checkHeader(line.Of(data), flaw); err != nil {
		return nil, 0, err
	}
	if count > tuple.MaxColumns {
		return nil, 0, fmt.Errorf("the header has %d columns, more than the limit of %d", count, tuple.MaxColumns)
	}
	if f.trailingInNames && len(fields) > 1 {
		fields = fields[:len(fields)-1]
	}
	header := &format.Header{
		Names: make([]string, len(fields)), Quoting: f.Quoting(), Trailing: f.trailingInRows, Comment: f.comment,
		QuotesUnknown: f.findQuotes && !f.unquoted && f.delimiter == '\t',
	}
	header.Quoting.Padded = len(fields) > 1
	for i, field := range fields {
		name, _ := t.content(field)
		if !bytes.HasSuffix(field, []byte(`"`)) {
			name = bytes.TrimRight(name, " ")
		}
		header.Names[i] = string(name)
		if i > 0 && !bytes.HasPrefix(field, []byte(" ")) {
			header.Quoting.Padded = false
		}
	}
	if header.Headless = f.firstRow == firstRowValues; header.Headless {
		f.nameByPlace(header.Names)
		return header, start, nil
	}
	if makeDistinct(header.Names); len(fields) > 1 { // one name alone may well be a value too
		header.Line = string(line.Of(data))
	}
	return header, next, nil
}

// nameByPlace gives the names column1, column2 and so on, or the declared ones if they
// are others and as many.
func (f Format) nameByPlace(columns []string) {
	clear(columns)
	makeDistinct(columns)
	for _, declared := range [...][]string{f.declared, f.required} {
		if len(declared) == len(columns) && slices.Contains(names.Match(declared, columns), -1) {
			copy(columns, declared)
			return
		}
	}
}

func (f Format) checkHeader(line []byte, flaw string) error {
	var bare []byte // what is outside quotes
	for i, part := range bytes.Split(line[:min(len(line), 1<<20)], []byte(`"`)) {
		if i%2 == 0 {
			bare = append(bare, part...)
		}
	}
	shown := scalar.Excerpt(line)
	other := bytes.IndexAny(bare, otherDelimiters)
	switch {
	case !utf8.Valid(line) && f.firstRow != firstRowValues:
		return errors.New("in the header, " + scalar.InvalidUTF8)
	case bytes.HasPrefix(line, []byte(`{"`)):
		return errors.New("the input is JSON, not delimited text; set `format: jsonl`")
	case f.firstRow != firstRowValues && other >= 0 && bytes.IndexByte(bare, f.delimiter) < 0:
		return fmt.Errorf("the header %q is separated by %q, not %q; set `delimiter: %q`, or quote it if it is one name",
			shown, bare[other], f.delimiter, string(bare[other]))
	case f.ambiguity != "":
		return errors.New(f.ambiguity)
	case flaw != "":
		return fmt.Errorf("the header %q: %s", shown, flaw)
	case f.firstRow == firstRowAmbiguous:
		return fmt.Errorf("the first line %q could be column names or a row; set `header: true` or `header: false`", shown)
	default:
		return nil
	}
}

// makeDistinct calls an empty third name column3, and a second price price_2.
func makeDistinct(names []string) {
	taken := make(map[string]bool, len(names))
	for _, name := range names {
		taken[name] = true
	}
	seen := make(map[string]bool, len(names))
	lastSuffix := map[string]int{}
	for i, name := range names {
		if name == "" {
			name = "column" + strconv.Itoa(i+1)
		} else if !seen[name] {
			seen[name] = true
			continue
		}
		names[i] = name
		for taken[names[i]] {
			lastSuffix[name] = max(2, lastSuffix[name]+1)
			names[i] = name + "_" + strconv.Itoa(lastSuffix[name])
		}
		taken[names[i]] = true
	}
}
