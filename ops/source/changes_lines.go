package source

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/tuple"
)

// NewDecoder returns a decoder that fills Rows from text in a format. It is for Weir's own sources.
func (s *Stamper) NewDecoder(f format.Format, options format.DecodeOptions) (format.Decoder, error) {
	if areEvents, err := s.ReadEvents(options); areEvents {
		return &eventLines{stamper: s}, err
	}
	options.Used = s.Needed
	return f.NewDecoder(options)
}

// eventLines is a [format.Decoder] of Debezium's events, one on each line.
type eventLines struct {
	stamper *Stamper
	chunk   lineChunk
	bad     []format.BadRecord
}

// lineChunk says where the rows of a chunk are in its text.
type lineChunk struct {
	data  []byte
	first int64
	rows  []lineSpan
}

type lineSpan struct{ line, start, end int32 }

func (d *eventLines) Decode(chunk format.Chunk, rows *tuple.Batch) ([]format.BadRecord, error) {
	d.stamper.Truncate(0)
	d.chunk, d.bad = lineChunk{chunk.Data, chunk.Line, d.chunk.rows[:0]}, d.bad[:0]
	if chunk.Oversize {
		cause := fmt.Sprintf("the line is longer than the limit of %d MiB", format.MaxRecordSize>>20)
		return append(d.bad, format.BadRecord{Line: chunk.Line, Cause: cause, Raw: chunk.Data}), nil
	}
	var at lineSpan
	for line := range bytes.Lines(chunk.Data) {
		record := bytes.TrimSuffix(bytes.TrimSuffix(line, []byte{'\n'}), []byte{'\r'})
		if err := d.stamper.AddEvent(record, Message{}); err != nil {
			d.bad = append(d.bad, format.BadRecord{Line: chunk.Line + int64(at.line), Cause: err.Error(), Raw: record})
		}
		for at.end = at.start + int32(len(record)); len(d.chunk.rows) < rows.Len; {
			d.chunk.rows = append(d.chunk.rows, at)
		}
		at.line, at.start = at.line+1, at.start+int32(len(line))
	}
	return d.bad, nil
}

func (d *eventLines) Locate(row int) (line int64, raw []byte) { return d.chunk.locate(row) }

func (d *eventLines) Keep(text bool) (locate func(row int) (line int64, raw []byte), size int) {
	kept := lineChunk{first: d.chunk.first, rows: slices.Clone(d.chunk.rows)}
	if text {
		kept.data = bytes.Clone(d.chunk.data)
	}
	return kept.locate, len(kept.data) + 12*len(kept.rows)
}

func (c lineChunk) locate(row int) (line int64, raw []byte) {
	at := c.rows[row]
	if c.data != nil {
		raw = c.data[at.start:at.end]
	}
	return c.first + int64(at.line), raw
}
