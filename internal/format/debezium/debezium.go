// Package debezium reads the change events that Debezium writes as JSON, with or without the
// schema and payload that Kafka Connect wraps them in.
//
// An event is an envelope around the row as it was and the row as it is. Most of its text is the
// same as in the event before, so a [Reader] compares it with a template and parses only the rest.
package debezium

import (
	"bytes"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/internal/names"
	"github.com/weirstream/weir/internal/format/jsonl"
	"github.com/weirstream/weir/tuple"
)

// TableColumn is the column that has the name of an event's table.
const TableColumn = "_table"

// Format is JSON whose columns are inferred from the rows in its events. A [Reader] decodes those.
type Format struct{ jsonl.Format }

// NewInferrer implements [format.Format]. A wrapper's schema settles the types of dates, times and decimals.
func (f Format) NewInferrer(options format.DecodeOptions) format.Inferrer {
	options.Optional = append(slices.Clip(options.Optional), TableColumn)
	return &inferrer{Inferrer: f.Format.NewInferrer(options), fixed: options.Fixed, types: map[string]tuple.Type{}}
}

type inferrer struct {
	format.Inferrer
	fixed []tuple.Field
	types map[string]tuple.Type // that wrappers have given

	reader Reader
	rows   []byte
}

func (in *inferrer) Add(chunk format.Chunk) {
	in.rows = in.rows[:0]
	var last *wrapper
	for line := range bytes.Lines(chunk.Data) {
		event, err := in.reader.Read(line, nil, nil)
		if err != nil || !event.Kind.hasRows() {
			continue
		}
		row := event.After()
		if row == nil {
			row = event.Before()
		}
		if row == nil {
			continue
		}
		if in.rows = append(append(in.rows, row...), '\n'); in.reader.wrapper != last {
			last = in.reader.wrapper
			last.addTypes(in.types)
		}
	}
	chunk.Data = in.rows
	in.Inferrer.Add(chunk)
}

func (in *inferrer) Schema() (*tuple.Schema, error) {
	schema, err := in.Inferrer.Schema()
	if err != nil {
		return nil, err
	}
	columns := slices.Clone(schema.Fields())
	for i, column := range columns {
		if t, isGiven := in.types[column.Name]; isGiven && !names.Has(names.Of(in.fixed), column.Name) {
			columns[i].Type = t
		}
	}
	return tuple.NewSchema(columns...)
}

func (in *inferrer) Vacant() []string {
	return slices.DeleteFunc(in.Inferrer.Vacant(), func(name string) bool {
		_, isGiven := in.types[name]
		return isGiven || strings.EqualFold(name, TableColumn)
	})
}
