package admin

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin/internal/httpapi"
	"github.com/weirstream/weir/tuple"
)

// A tap sends about tapQuota rows in each tapPeriod at most. Encoding all that a quick
// reader could take would cost the pipeline a core.
const (
	tapQuota  = 4096
	tapPeriod = 100 * time.Millisecond
)

func (a api) tap(w http.ResponseWriter, r *http.Request) (any, error) {
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get(limitParam), "0"))
	if err != nil || limit < 0 {
		return nil, fmt.Errorf("%w: the limit %q is no number of rows", httpapi.ErrMalformed, query.Get(limitParam))
	}
	rows, err := a.job.Tap(r.Context(), weir.Stream(query.Get(streamParam)))
	if err == nil {
		_ = httpapi.WriteRows(w, a.paced(r.Context(), rows), limit, httpapi.AppendRow) // the caller has gone
	}
	return nil, err
}

// paced waits between batches once the quota is used, while the job passes rows over.
func (a api) paced(ctx context.Context, rows iter.Seq[tuple.Row]) iter.Seq[tuple.Row] {
	return func(yield func(tuple.Row) bool) {
		period := time.NewTicker(tapPeriod)
		defer period.Stop()
		left := tapQuota
		for row := range rows {
			if left <= 0 && row.Index == 0 {
				select {
				case <-period.C:
				case <-a.job.Done():
				case <-ctx.Done():
				}
				left = tapQuota
			}
			if left--; !yield(row) {
				return
			}
		}
	}
}
