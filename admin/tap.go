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
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// A tap sends about tapQuota rows in each tapPeriod at most. Encoding all that a quick
// reader could take would cost the pipeline a core.
const (
	tapQuota  = 4096
	tapPeriod = 100 * time.Millisecond
)

func (a api) tap(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get(limitParam), "0"))
	if err != nil || limit < 0 {
		return fmt.Errorf("%w: the limit %q is no number of rows", errMalformed, query.Get(limitParam))
	}
	rows, err := a.job.Tap(r.Context(), weir.Stream(query.Get(streamParam)))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/jsonl")
	_ = writeRows(w, a.paced(r.Context(), rows), limit) // the caller has gone
	return nil
}

// writeRows flushes at once, to say that the tap is in place, and then after each batch.
func writeRows(w http.ResponseWriter, rows iter.Seq[tuple.Row], limit int) error {
	flush := http.NewResponseController(w).Flush
	if err := flush(); err != nil {
		return err
	}
	var line []byte
	written := 0
	for row := range rows {
		line = append(text.AppendRowJSON(line[:0], row), '\n')
		_, err := w.Write(line)
		if err == nil && row.Index == row.Batch.Len-1 {
			err = flush()
		}
		if written++; err != nil || written == limit {
			return err
		}
	}
	return nil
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
