package csv

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/weirstream/weir/format"
	"github.com/weirstream/weir/format/internal/names"
	"github.com/weirstream/weir/format/internal/record"
	"github.com/weirstream/weir/format/internal/scalar"
	"github.com/weirstream/weir/format/internal/swar"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/suggest"
)

// NewInferrer implements [format.Format].
func (f Format) NewInferrer(types []tuple.Field) format.Inferrer {
	return &inferrer{nulls: f.nulls, types: types}
}

type inferrer struct {
	nulls []string
	types []tuple.Field

	names   []string
	guesses []scalar.Guess

	header  *format.Header
	columns []int // for each field of header, its place in names
	table   table
}

func (in *inferrer) Add(chunk format.Chunk) {
	if chunk.Header != in.header && len(in.names) <= tuple.MaxColumns {
		in.bind(chunk.Header)
	}
	if chunk.Oversize || len(in.names) > tuple.MaxColumns {
		return
	}
	t := &in.table
	t.begin(chunk.Header, chunk.Data)
	start := 0
	if chunk.Sample {
		start = sampleStart(t)
	}
	for start < len(chunk.Data) {
		start = t.index(start)
		for field, column := range in.columns {
			in.guesses[column] = in.observe(in.guesses[column], t.cells(field))
		}
	}
}

func (in *inferrer) bind(header *format.Header) {
	in.header, in.columns = header, names.Match(header.Names, in.names)
	for field, column := range in.columns {
		if column < 0 {
			in.columns[field] = len(in.names)
			in.names, in.guesses = append(in.names, header.Names[field]), append(in.guesses, 0)
		}
	}
}

// sampleStart passes over what may be the rest of a quoted field: all up to the
// first quote that is not doubled, unless that one evidently opens a field.
func sampleStart(t *table) int {
	quote := closingQuote(t.data, 0)
	if quote < 0 {
		return 0
	}
	if after := t.data[quote+1:]; len(after) > 0 && bytes.IndexByte([]byte{t.Delimiter, '\r', '\n'}, after[0]) < 0 {
		return 0
	}
	_, next := record.Line(t.data, quote)
	return next
}

// observe adds one field of the table's rows to guess.
func (in *inferrer) observe(guess scalar.Guess, cells cells) scalar.Guess {
	t := &in.table
	for row := 0; row < len(t.rows) && guess&scalar.Text == 0; row++ {
		start, end := cells.at(row)
		// Most fields are short numbers like those before them.
		if word := swar.Load(t.data, start); guess&scalar.Float != 0 {
			if _, size := scalar.ShortFloat(word); size == end-start {
				continue
			}
		} else if _, size := scalar.ShortInt(word); size == end-start && guess&scalar.Int != 0 {
			continue
		}
		if content, _ := t.content(t.data[start:end]); !isNullWord(in.nulls, content) {
			guess |= scalar.Classify(content)
		}
	}
	return guess
}

func (in *inferrer) Schema() (*tuple.Schema, error) {
	if len(in.names) == 0 {
		return nil, errors.New("the input is empty, so there are no columns to infer; declare them with `schema`")
	}
	columns := make([]tuple.Field, len(in.names))
	for i, name := range in.names {
		columns[i] = tuple.Field{Name: name, Type: in.guesses[i].Type()}
	}
	if unknown := names.Fix(columns, in.types); len(unknown) > 0 {
		return nil, fmt.Errorf("in `types`: %w", suggest.Unknown("column", unknown[0].Name, in.names))
	}
	return tuple.NewSchema(columns...)
}
