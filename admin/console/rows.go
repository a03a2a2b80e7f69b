package console

import (
	"net/http"
	"strings"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin/internal/httpapi"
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
func (c console) rows(w http.ResponseWriter, r *http.Request) (any, error) {
	for first := true; first || r.Context().Err() == nil && c.job.Phase() != weir.Ended; first = false {
		next := time.Now().Add(samplePeriod)
		rows, err := c.job.Tap(r.Context(), weir.Stream(r.URL.Query().Get("stream")))
		if err != nil && first {
			return nil, err
		}
		if err != nil || httpapi.WriteRows(w, rows, sampleRows, appendCells) != nil {
			break // the answer has begun, and the job or the caller has gone
		}
		c.waitUntil(r, next)
	}
	return nil, nil
}

// appendCells writes every value as a string, since a browser rounds the numbers of JSON. The kind
// of a change follows the last.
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
	if change := httpapi.ChangeOf(row); change != "" {
		line = text.AppendJSONString(append(line, ","[:min(len(row.Batch.Columns), 1)]...), change)
	}
	return append(line, ']')
}
