package console

import (
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// A sample is at most sampleRows rows, and one begins at most every samplePeriod.
const (
	sampleRows   = 100
	samplePeriod = 500 * time.Millisecond
	longestCell  = 1 << 10
)

// rows takes its tap off between samples, so that a quick stream pays almost nothing for
// being watched, and what is shown is never stale.
func (c console) rows(w http.ResponseWriter, r *http.Request) {
	for first := true; first || r.Context().Err() == nil && !c.ended(); first = false {
		next := time.Now().Add(samplePeriod)
		rows, err := c.job.Tap(r.Context(), weir.Stream(r.URL.Query().Get("stream")))
		if err != nil {
			if first {
				refuse(w, err)
			}
			return
		}
		w.Header().Set("Content-Type", "application/jsonl")
		if writeSample(w, rows) != nil {
			return // the caller has gone
		}
		c.waitUntil(r, next)
	}
}

// writeSample flushes at once, to say that the tap is in place, and then after each batch.
func writeSample(w http.ResponseWriter, rows iter.Seq[tuple.Row]) error {
	flush := http.NewResponseController(w).Flush
	if err := flush(); err != nil {
		return err
	}
	var line []byte
	left := sampleRows
	for row := range rows {
		line = appendCells(line[:0], row)
		_, err := w.Write(line)
		if left--; err == nil && (left == 0 || row.Index == row.Batch.Len-1) {
			err = flush()
		}
		if err != nil || left == 0 {
			return err
		}
	}
	return nil
}

// appendCells writes every value as a string, since a browser rounds the numbers of JSON.
func appendCells(line []byte, row tuple.Row) []byte {
	line = append(line, '[')
	for i, column := range row.Batch.Columns {
		if i > 0 {
			line = append(line, ',')
		}
		if column == nil || column.IsNull(row.Index) {
			line = append(line, "null"...)
		} else if cell := text.Append(nil, column, row.Index); len(cell) > longestCell {
			line = text.AppendJSONString(line, strings.ToValidUTF8(string(cell[:longestCell]), "")+"…")
		} else {
			line = text.AppendJSONString(line, cell)
		}
	}
	return append(line, "]\n"...)
}
