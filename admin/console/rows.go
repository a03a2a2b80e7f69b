package console

import (
	"context"
	"net/http"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin/internal/httpapi"
)

// A sample is at most sampleRows rows, and lasts at most sampleTime. No request lasts longer, since
// a browser shares six connections among all its windows.
const (
	sampleRows = 100
	sampleTime = time.Second
)

func (c console) rows(w http.ResponseWriter, r *http.Request) (any, error) {
	ctx, cancel := context.WithTimeout(r.Context(), sampleTime)
	defer cancel()
	rows, err := c.job.Tap(ctx, weir.Stream(r.URL.Query().Get("stream")))
	if err == nil {
		_ = httpapi.WriteRows(w, rows, sampleRows, httpapi.AppendCells) // the caller has gone
	}
	return nil, err
}
