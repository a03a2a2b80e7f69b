package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
)

// A snapshot lists only the transactions that have written, but one can take its cursor
// value, from nextval or now(), long before it writes. Every transaction locks its own
// virtual id from its start, and any role can see that. Those with no user are the server's own.
const runningQuery = `
SELECT l.virtualxid, 'process ' || l.pid FROM pg_locks l JOIN pg_stat_activity a ON a.pid = l.pid
WHERE l.locktype = 'virtualxid' AND l.virtualxid = l.virtualtransaction
	AND a.datname = current_database() AND a.usesysid IS NOT NULL AND a.application_name <> '` + readerName + `'`

// The time that now() gives is that of the client's message, which can hold several transactions.
const messagesQuery = `
SELECT pid || ' ' || query_start, 'process ' || pid FROM pg_stat_activity
WHERE state = 'active' AND backend_type = 'client backend' AND datname = current_database() AND application_name <> '` + readerName + `'`

const preparedQuery = `
SELECT transaction, 'prepared as ' || quote_literal(gid) FROM pg_prepared_xacts WHERE database = current_database()`

const (
	longestRecheck = 500 * time.Millisecond
	warnOfWait     = 30 * time.Second
)

// awaitOpenTransactions returns when the transactions that are open now have ended. No
// row can then appear with a cursor below one that was visible before the call.
func awaitOpenTransactions(ctx context.Context, conn *connection, info operator.Info, timed bool) error {
	awaited := info.Gauge("awaited_transactions")
	defer awaited.Store(0)
	// A message may leave a transaction running, and that may end by becoming a prepared one.
	queries := []string{messagesQuery, runningQuery, preparedQuery}
	if !timed {
		queries = queries[1:]
	}
	for _, query := range queries {
		open, err := conn.query(ctx, query)
		warned := time.Now()
		for wait := time.Millisecond; err == nil && len(open) > 0; wait = min(2*wait, longestRecheck) {
			if awaited.Store(int64(len(open))); time.Since(warned) > warnOfWait {
				warned = time.Now()
				info.Logger().Warn("new rows wait for an older transaction, which could still add rows before them", "transaction", open[0][1])
			}
			if err := connector.Sleep(ctx, wait); err != nil {
				return err
			}
			var still [][]string
			still, err = conn.query(ctx, query)
			open = slices.DeleteFunc(open, func(old []string) bool {
				return !slices.ContainsFunc(still, func(current []string) bool { return current[0] == old[0] })
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
