package postgres_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weirstream/weir/connector/connectortest"
	"github.com/weirstream/weir/internal/postgrestest"
)

func TestRead(t *testing.T) {
	onOneServer(t, map[string]func(trial){
		"late commits": lateCommits, "interleaved transactions": interleavedTransactions, "ties": ties,
		"rows from the future": futureRows, "once": readOnce, "once, interrupted": readOnceInterrupted,
		"the table's types": tableTypes, "remembered schema": rememberedSchema, "mistakes": readMistakes,
	})
}

const following = "type: postgres_read, URL, table: t, cursor: c, every: 5ms, schema: 'v: int'"

func values(vs ...int) (lines []string) {
	for _, v := range vs {
		lines = append(lines, fmt.Sprintf(`{"v":%d}`, v))
	}
	return lines
}

// The reader's role can only select. By now(), the slow transaction has its value before
// it has written anything, and so is in no snapshot.
func lateCommits(t trial) {
	t.Exec("CREATE ROLE watcher LOGIN PASSWORD '" + postgrestest.Password + "'")
	watcher := trial{t.T, t.Database}
	watcher.URL = strings.Replace(t.URL, postgrestest.User, "watcher", 1)
	for _, c := range []struct{ cursor, before, after string }{
		{"bigserial", "BEGIN; SAVEPOINT s; INSERT INTO t (v) VALUES (5)", "COMMIT"},
		{"timestamptz DEFAULT now()", "BEGIN", "INSERT INTO t (v) VALUES (5); COMMIT"},
		{"bigserial", "BEGIN; INSERT INTO t (v) VALUES (5); PREPARE TRANSACTION 'p'", "COMMIT PREPARED 'p'"},
	} {
		t.Exec("DROP TABLE IF EXISTS t; CREATE TABLE t (c " + c.cursor + ", v int); GRANT SELECT ON t TO watcher; INSERT INTO t (v) VALUES (4)")
		p, slow := watcher.pipeline(following, toFile), t.Connect()
		job := p.Start()
		t.awaitLines(p, values(4)...)
		slow.Exec(c.before)
		t.Exec("INSERT INTO t (v) VALUES (6)")
		t.awaitFigure(job, "a", "awaited_transactions", 1)
		t.stop(job)
		job = p.Start()
		t.awaitFigure(job, "a", "awaited_transactions", 1)
		slow.Exec(c.after)
		t.awaitLines(p, values(4, 5, 6)...)
		t.stop(job)
	}
}

func interleavedTransactions(t trial) {
	t.Exec("CREATE TABLE t (c timestamptz DEFAULT now(), v serial); CREATE TABLE copy (v int)")
	job := t.pipeline(following, "type: postgres_write, URL, table: copy").Start()
	sessions := []postgrestest.Session{t.Connect(), t.Connect(), t.Connect(), t.Connect()}
	random := rand.New(rand.NewPCG(5, 6))
	const insert = "INSERT INTO t DEFAULT VALUES"
	for range 1500 {
		steps := []string{insert, insert, insert, "SELECT pg_sleep(0.002)", "COMMIT; BEGIN", "COMMIT; BEGIN", "ROLLBACK; BEGIN"}
		sessions[random.IntN(len(sessions))].Exec(steps[random.IntN(len(steps))])
	}
	for _, session := range sessions {
		session.Exec("COMMIT")
	}
	t.awaitRows("SELECT v FROM copy ORDER BY v", t.Exec("SELECT v FROM t ORDER BY v")...)
	t.stop(job)
}

func ties(t trial) {
	for _, key := range []string{"", ", id serial PRIMARY KEY"} {
		t.Exec("DROP TABLE IF EXISTS t; CREATE TABLE t (c numeric, v int" + key + "); INSERT INTO t VALUES (1, 7), (1.0, 7), (1.00, 7)")
		p := t.pipeline(following, toFile)
		p.Config.BatchSize = 2
		job := p.Start()
		t.awaitLines(p, values(7, 7, 7)...)
		t.Exec("INSERT INTO t VALUES (1, 7)")
		t.awaitLines(p, values(7, 7, 7, 7)...)
		t.stop(job)
		t.Exec("INSERT INTO t VALUES (1, 3), (2, 7)")
		job = p.Start()
		t.awaitLines(p, values(7, 7, 7, 7, 3, 7)...)
		t.stop(job)
	}
}

func futureRows(t trial) {
	t.Exec("CREATE TABLE t (c timestamptz DEFAULT now(), v int); INSERT INTO t VALUES ('2999-01-01', 9), (DEFAULT, 1), (NULL, 8)")
	p := t.pipeline(following, toFile)
	p.Start()
	t.awaitLines(p, values(1)...)
	t.Exec("INSERT INTO t (v) VALUES (2)")
	t.awaitLines(p, values(1, 2)...)
	if !strings.Contains(p.Log(), "null cursor") {
		t.Error("nothing warns of the row with no cursor")
	}
}

func readOnce(t trial) {
	t.Exec("CREATE TABLE t (c int, v int); INSERT INTO t VALUES (NULL, 3), (2, 2), (1, 1), (0, 0)")
	t.Connect().Exec("BEGIN; INSERT INTO t VALUES (1, 9)")
	p := t.pipeline("type: postgres_read, URL, table: t, cursor: c, once: true, schema: 'v: int', where: v > 0", toFile)
	p.Config.State = nil
	t.must(run(p))
	t.equal(p.Lines("out.jsonl"), values(1, 2, 3)...)
}

// The rows are too wide for the queues to hold them all, so the stop falls inside the query.
func readOnceInterrupted(t trial) {
	for _, key := range []string{"", ", PRIMARY KEY (c, v)"} {
		t.Exec(`DROP TABLE IF EXISTS t, copy; CREATE TABLE copy (v int); CREATE TABLE t (c int, v int, pad text` + key + `);
			INSERT INTO t SELECT n / 700, n, repeat('x', 5000) FROM generate_series(1, 2000) n`)
		p := t.pipeline("type: postgres_read, URL, table: t, once: true", "type: throttle, rate: 2000",
			"type: map, select: {v: v + 0 * length(pad)}", "type: postgres_write, URL, table: copy")
		p.Config.BatchSize = 50
		job := p.Start()
		connectortest.Await(t, "some rows", func() bool { return job.Status().Read > 0 })
		if t.stop(job); job.Status().Read < 2000 {
			t.must(run(p))
		}
		t.equal(t.Exec("SELECT count(*), count(DISTINCT v) FROM copy"), "2000|2000")
	}
}

func tableTypes(t trial) {
	t.Exec(`ALTER DATABASE ` + t.Exec("SELECT current_database()")[0] + ` SET DateStyle = German;
		CREATE DOMAIN price AS numeric(5,2);
		CREATE TABLE t (id smallint PRIMARY KEY, u uuid, n numeric, p price, r real, ts timestamp, i interval, j jsonb, a varchar[]);
		INSERT INTO t VALUES (1, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 1.5, 2.5, 0.25, '2026-01-05 09:30', '1 day -1 hour', '{"a": [1]}', '{"x y",NULL}');
		INSERT INTO t (id, n) VALUES (2, 1e-10), (3, 'NaN');
		INSERT INTO t (id, ts) VALUES (4, 'infinity');
		INSERT INTO t (id, i) VALUES (5, '1 month');
		INSERT INTO t (id, a) VALUES (6, '{{a},{b}}')`)
	p := t.pipeline("type: postgres_read, URL, table: t, once: true", toFile)
	t.must(run(p))
	t.equal(p.Lines("out.jsonl"), `{"id":1,"u":"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11","n":1.500000000,"p":2.50,"r":0.25,`+
		`"ts":"2026-01-05T09:30:00Z","i":"23h","j":{"a":[1]},"a":["x y",null]}`)
	t.rejected(p, `column "n"`, `"NaN"`, `column "ts"`, `column "i"`, "several dimensions")
}

func rememberedSchema(t trial) {
	t.Exec("CREATE TABLE t (v serial); INSERT INTO t DEFAULT VALUES")
	p := t.pipeline("type: postgres_read, URL, table: t, cursor: v", toFile)
	job := p.Start()
	t.awaitLines(p, values(1)...)
	t.stop(job)
	t.Exec("ALTER TABLE t ADD extra text; INSERT INTO t DEFAULT VALUES")
	p.Start()
	t.awaitLines(p, values(1, 2)...)
}

func readMistakes(t trial) {
	t.Exec("CREATE TABLE t (c bigint GENERATED ALWAYS AS IDENTITY (CACHE 20), v int)")
	for settings, want := range map[string][]string{
		"table: a.b.c, every: -1s":                      {"SCHEMA.TABLE", "once: true", "negative"},
		"table: T, once: true":                          {"no such table"},
		"table: t, cursor: C":                           {"letter case"},
		"table: t, once: true, schema: 'w: int'":        {`no column "w"`},
		"table: t, cursor: c":                           {"CACHE 1"},
		"once: true, table: " + strings.Repeat("x", 64): {"63 bytes"},
	} {
		t.fails(run(t.pipeline("type: postgres_read, URL, "+settings, toFile)), want...)
	}
}
