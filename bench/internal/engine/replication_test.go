//go:build linux

package engine

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/postgrestest"
)

const replicationPipeline = `
operators:
  shop: {type: postgres_changes, url: "${env:SHOP}", tables: [orders]}
  sums: {type: aggregate, from: shop, select: "count(at) as rows, sum(id + customer + length(status) + amount)::int as sum"}
  out: {type: write, from: sums, path: sums.csv}
`

// BenchmarkReplication times postgres_changes and pg_recvlogical over the same backlog. Weir's time ends when its result shows.
func BenchmarkReplication(b *testing.B) {
	const inserts = `DO $$BEGIN FOR i IN 0..1999 LOOP
		INSERT INTO orders SELECT n, n % 9999, 'open', n % 977, now() FROM generate_series(i * 1000, i * 1000 + 999) n; COMMIT; END LOOP; END$$`
	const updates = `DO $$BEGIN FOR i IN 0..299999 LOOP
		UPDATE orders SET status = 'shipped', amount = amount + 1 WHERE id IN (i::bigint * 7919 % 2000000, i::bigint * 104729 % 2000000);
		DELETE FROM orders WHERE id = i * 5; INSERT INTO orders VALUES (2000000 + i, 1, 'open', 1, now()); COMMIT; END LOOP; END$$`
	for b.Loop() {
		db, w := postgrestest.Start(b), newWorkspace(b, replicationPipeline)
		b.Setenv("SHOP", db.URL)
		catchUp := func() time.Duration {
			sums := db.Exec("SELECT 'insert,' || count(at) || ',' || sum(id + customer + length(status) + amount)::bigint FROM orders")[0]
			began, run := time.Now(), w.start()
			for shown := []byte{}; !bytes.HasSuffix(shown, []byte(sums+"\n")); time.Sleep(10 * time.Millisecond) {
				if shown, _ = os.ReadFile(filepath.Join(w.folder, "sums.csv")); time.Since(began) > 5*time.Minute {
					b.Fatalf("it has not come to %s:\n%s", sums, shown)
				}
			}
			took := time.Since(began)
			must(b, run.Process.Signal(os.Interrupt))
			w.wait(run)
			return took
		}
		db.Exec("CREATE TABLE orders (id bigint PRIMARY KEY, customer bigint, status text, amount numeric(12, 2), at timestamptz)")
		db.Exec("INSERT INTO orders VALUES (-1, 0, 'open', 0, now())")
		catchUp()
		db.Exec("SELECT pg_create_logical_replication_slot('peer', 'pgoutput')")
		for _, backlog := range [][2]string{{"inserts", inserts}, {"updates", updates}} {
			db.Exec(backlog[1])
			end, publication := db.Exec("SELECT pg_current_wal_lsn()")[0], db.Exec("SELECT pubname FROM pg_publication")[0]
			db.Exec("VACUUM ANALYZE")
			began := time.Now()
			db.RunClient("pg_recvlogical", "--slot=peer", "--start", "--endpos="+end, "--file=/dev/null", "--fsync-interval=0",
				"--option=proto_version=1", "--option=publication_names="+publication)
			peer := time.Since(began)
			b.ReportMetric(peer.Seconds()/catchUp().Seconds(), fmt.Sprintf("%s-rate÷pg_recvlogical", backlog[0]))
		}
	}
}
