// Package httpapi has what the control API, the console and their servers answer alike.
package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// ErrMalformed marks the error of a request that could not be read.
var ErrMalformed = errors.New("malformed request")

// Refusal is the answer to a call that failed.
type Refusal struct {
	Error string `json:"error"`
}

// Endpoint is a handler that returns its answer, which is sent as JSON unless it is nil.
type Endpoint func(http.ResponseWriter, *http.Request) (answer any, err error)

func (e Endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch answer, err := e(w, r); {
	case errors.Is(err, ErrMalformed):
		Refuse(w, http.StatusBadRequest, err.Error())
	case errors.Is(err, weir.ErrEnded):
		Refuse(w, http.StatusGone, err.Error())
	case err != nil:
		Refuse(w, http.StatusConflict, err.Error())
	case answer != nil:
		writeJSON(w, http.StatusOK, answer)
	}
}

// Refuse answers with a [Refusal].
func Refuse(w http.ResponseWriter, code int, cause string) { writeJSON(w, code, Refusal{cause}) }

func writeJSON(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // the caller has gone
}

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

// Close ends a server. Answers that are under way get a second to leave, unless ctx is cancelled.
func Close(ctx context.Context, server *http.Server) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close()
	}
}
