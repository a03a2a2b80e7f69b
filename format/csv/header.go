package csv

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/weirstream/weir/format"
	"github.com/weirstream/weir/format/internal/record"
	"github.com/weirstream/weir/format/internal/scalar"
	"github.com/weirstream/weir/tuple"
)

// otherDelimiters are those that a header is searched for when it seems to have none.
const otherDelimiters = ";\t|,"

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
	if err := f.checkHeader(line.Of(data), fields, flaw); err != nil {
		return nil, 0, err
	}
	if count > tuple.MaxColumns {
		return nil, 0, fmt.Errorf("the header has %d columns, more than the limit of %d", count, tuple.MaxColumns)
	}
	header := &format.Header{Names: make([]string, len(fields)), Quoting: f.Quoting()}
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
	makeDistinct(header.Names)
	return header, next, nil
}

func (f Format) checkHeader(line []byte, fields [][]byte, flaw string) error {
	var bare []byte // what is outside quotes
	for i, part := range bytes.Split(line[:min(len(line), 1<<20)], []byte(`"`)) {
		if i%2 == 0 {
			bare = append(bare, part...)
		}
	}
	shown := scalar.Excerpt(line)
	other := bytes.IndexAny(bare, otherDelimiters)
	switch {
	case bytes.IndexByte(bare, '\r') >= 0:
		return record.ErrLoneCR
	case !utf8.Valid(line):
		return errors.New("the header is not valid UTF-8; convert the input to UTF-8")
	case len(line) == len("sep=,") && bytes.EqualFold(line[:len("sep=")], []byte("sep=")):
		return fmt.Errorf("the first line is %q, not the column names; remove it and set `delimiter`", line)
	case bytes.HasPrefix(line, []byte(`{"`)):
		return errors.New("the input is JSON, not delimited text; set `format: jsonl`")
	case other >= 0 && bytes.IndexByte(bare, f.delimiter) < 0:
		return fmt.Errorf("the header %q is separated by %q, not %q; set `delimiter: %q`, or quote it if it is one name",
			shown, bare[other], f.delimiter, string(bare[other]))
	case flaw != "":
		return fmt.Errorf("the header %q: %s", shown, flaw)
	case len(fields) > 2 && len(bytes.TrimRight(line, string(f.delimiter))) == len(fields[0]):
		return fmt.Errorf("the first line %q is a title, not the column names; remove it", shown)
	case looksLikeData(fields[0]):
		return fmt.Errorf("the first line %q is data, not the column names; add a header, or quote the first name", shown)
	default:
		return nil
	}
}

// looksLikeData reports whether a header's first field is a number or a time. A 0
// is allowed, because data frames number their unnamed columns from it.
func looksLikeData(name []byte) bool {
	return len(name) > 0 && name[0] <= '9' && string(name) != "0" && scalar.Classify(name) != scalar.Text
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
