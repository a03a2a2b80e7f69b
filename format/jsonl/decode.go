package jsonl

import (
	"github.com/weirstream/weir/format"
	"github.com/weirstream/weir/format/internal/jsonvalue"
	"github.com/weirstream/weir/format/internal/record"
	"github.com/weirstream/weir/tuple"
)

// Bounds on the lines tried as one run. The longest stays in the nearest cache.
const (
	shortestRun = 8
	longestRun  = 128
	// longestPause bounds the lines taken singly between tries, where runs keep failing.
	longestPause = 256
)

type decoder struct {
	record.Log
	rows *jsonvalue.RowDecoder

	lines      []record.Span
	run, pause int // the lines to try together next, and to take singly if that fails
}

func (d *decoder) Decode(chunk format.Chunk, batch *tuple.Batch) ([]format.BadRecord, error) {
	batch.Reset()
	data := d.Begin(chunk)
	d.lines = d.lines[:0]
	roomy := 0 // lines that the margin follows
	for next := 0; next < len(data); {
		var line record.Span
		line, next = record.Line(data, next)
		if d.lines = append(d.lines, line); next+jsonvalue.Margin <= len(data) {
			roomy++
		}
	}
	for done := 0; done < roomy; {
		run := d.lines[done:min(done+max(d.run, shortestRun), roomy)]
		alike := d.rows.AppendAlike(batch, data, run)
		d.Rows, done = append(d.Rows, run[:alike]...), done+alike
		singly := min(d.adapt(alike, len(run)), roomy-done)
		d.decodeSingly(batch, data, d.lines[done:done+singly])
		done += singly
	}
	d.decodeSingly(batch, data, d.lines[roomy:])
	return d.Bad, nil
}

// adapt keeps the work lost to failed runs small. It returns the lines to take singly.
func (d *decoder) adapt(alike, tried int) int {
	if alike == tried {
		d.run, d.pause = min(2*max(d.run, shortestRun), longestRun), d.pause/2
		return 0
	}
	if d.run = alike / 2; alike < shortestRun {
		d.pause = min(2*d.pause+1, longestPause)
	}
	// The line that differs changes the expected keys, and the next one may change them back.
	return d.pause + 2
}

func (d *decoder) decodeSingly(batch *tuple.Batch, data []byte, lines []record.Span) {
	for _, line := range lines {
		if jsonvalue.IsBlank(line.Of(data)) {
			continue
		}
		if column, cause := d.rows.Append(batch, line.Of(data)); cause != "" {
			d.Reject(line, column, cause)
		} else {
			d.Rows = append(d.Rows, line)
		}
	}
}
