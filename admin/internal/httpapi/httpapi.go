// Package httpapi has what the control API, the console and their servers answer alike.
package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/weirstream/weir"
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

// policy lets a page load and call nothing but its own server, and make no markup from text.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Confined adds the headers that a page of ours is served with.
func Confined(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// Close ends a server. Answers that are under way get a second to leave, unless ctx is cancelled.
func Close(ctx context.Context, server *http.Server) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close()
	}
}
