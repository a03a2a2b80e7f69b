// Package jsonl reads and writes JSON Lines: one object on each line. It also
// reads objects that are indented or in one array, by putting each on a line.
package jsonl

import (
	"bytes"
	"regexp"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/internal/jsonvalue"
	"github.com/weirstream/weir/internal/format/internal/scalar"
	"github.com/weirstream/weir/tuple"
)

// Format is JSON Lines. It implements [format.Format].
type Format struct {
	// AnyLayout says not to take line ends for the ends of records, whatever the first
	// line looks like.
	AnyLayout bool
}

// Quoting is none: a line end always ends a record.
func (Format) Quoting() format.Quoting { return format.Quoting{} }

var arrayStart = regexp.MustCompile(`^\[\s*($|[{\]])`)

// StartsArray reports whether a first line opens an array of objects.
func StartsArray(line []byte) bool { return arrayStart.Match(line) }

// Inspect implements [format.Inspector]. The first line tells an array or indented
// objects from JSON Lines.
func (f Format) Inspect(start []byte, whole bool) (format.Layout, bool) {
	first, _, ended := bytes.Cut(bytes.TrimLeft(start, " \t\r\n"), []byte("\n"))
	first = bytes.TrimSpace(first)
	opens := (ended || whole) && bytes.HasPrefix(first, []byte("{")) && bytes.ContainsAny(first[len(first)-1:], "{[")
	// Objects with no line ends between them would soon pass the limit of a record.
	const longLine = 8 << 10
	runsOn := !ended && !whole && len(first) > longLine && jsonvalue.FirstOfSeveral(first) > 0
	if f.AnyLayout || opens || runsOn || StartsArray(first) {
		return format.Layout{Format: f, Rewrite: newElements}, ended || len(first) > 1
	}
	return format.Layout{Format: f}, ended
}

// ReadHeader finds none.
func (Format) ReadHeader([]byte) (*format.Header, int, error) { return &format.Header{}, 0, nil }

// NewDecoder implements [format.Format].
func (Format) NewDecoder(options format.DecodeOptions) (format.Decoder, error) {
	calendar, err := scalar.NewCalendar(options.Notation.Dates)
	if err != nil {
		return nil, err
	}
	return &decoder{rows: jsonvalue.NewRowDecoder(options, calendar)}, nil
}

// NewValueDecoder returns a decoder of single values, for packages outside the formats.
func NewValueDecoder(t tuple.Type, options format.DecodeOptions) *jsonvalue.ValueDecoder {
	return jsonvalue.NewValueDecoder(t, options)
}
