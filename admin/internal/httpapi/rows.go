package httpapi

import (
	"bytes"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

const longestCell = 1 << 10

// mostCopies bounds the lines for one changing row, since they are only a sample.
const mostCopies = 256

// ChangeOf returns the kind of change that a row is, or "" if its stream has no deletes.
func ChangeOf(row tuple.Row) string {
	switch {
	case len(row.Batch.Weights) == 0:
		return ""
	case row.Weight() < 0:
		return operator.Delete
	default:
		return operator.Insert
	}
}

// WriteRows writes a line for each row, or for each time that it is inserted or deleted, up to limit
// unless that is 0. It flushes at once, to
// say that the tap is in place, and then after each batch. It fails only if the caller has gone.
func WriteRows(w http.ResponseWriter, rows iter.Seq[tuple.Row], limit int, appendRow func([]byte, tuple.Row) []byte) error {
	w.Header().Set("Content-Type", "application/jsonl")
	flush := http.NewResponseController(w).Flush
	if err := flush(); err != nil {
		return err
	}
	var line []byte
	written := 0
	for row := range rows {
		line = append(appendRow(line[:0], row), '\n')
		copies := int(min(max(row.Weight(), -row.Weight()), mostCopies))
		if limit > 0 {
			copies = min(copies, limit-written)
		}
		_, err := w.Write(bytes.Repeat(line, copies))
		if written += copies; err == nil && (written == limit || row.Index == row.Batch.Len-1) {
			err = flush()
		}
		if err != nil || written == limit {
			return err
		}
	}
	return nil
}

// AppendRow gives a changing row the first key that a write would.
func AppendRow(line []byte, row tuple.Row) []byte {
	change, start := ChangeOf(row), len(line)
	if line = text.AppendRowJSON(line, row); change == "" {
		return line
	}
	member := fmt.Appendf(nil, "%q:%q", operator.ChangeColumn, change)
	if line[start+1] != '}' {
		member = append(member, ',')
	}
	return slices.Insert(line, start+1, member...)
}

// AppendCells writes every value as a string, since a browser rounds the numbers of JSON. The kind
// of a change follows the last.
func AppendCells(line []byte, row tuple.Row) []byte {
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
	if change := ChangeOf(row); change != "" {
		line = text.AppendJSONString(append(line, ","[:min(len(row.Batch.Columns), 1)]...), change)
	}
	return append(line, ']')
}
