package postgres_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/connector/postgres"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
	"github.com/weirstream/weir/storage"
	"github.com/weirstream/weir/tuple"
)

func TestMirrors(t *testing.T) {
	tests := map[string]func(trial){
		"earlier rows": earlierRows, "a refused row": refusedChange, "a missing row": missingRow, "a key that is none": repeatedKey,
		"a lost commit": lostMirrorCommits, "tables that cannot be kept": unkeptTables, "no scans": deletesUseTheIndex,
		"a replaced history": supplantedHistory, "a dropped table": droppedMirror, "a locked table": lockedMirror, "a finite input": finiteChanges,
	}
	for name, m := range mirrorCases {
		tests[name] = m.hold
	}
	onOneServer(t, tests)
}

// mirrorCase is a query over the table source, whose answer is the same in PostgreSQL.
type mirrorCase struct {
	query, settings, table string
	stored                 string // the answer as the table stores it, if that differs
}

const oddRows = "SELECT a, s, f, j, l FROM source"

var mirrorCases = map[string]mirrorCase{
	"no key":         {query: oddRows},
	"only json":      {query: "SELECT j FROM source"},
	"its own key":    {query: "SELECT * FROM source"},
	"null keys":      {query: "SELECT a, id % 2 = 0 AS even, count(*) AS n FROM source GROUP BY 1, 2"},
	"long keys":      {query: "SELECT s, a, count(*) AS n FROM source GROUP BY 1, 2"},
	"float keys":     {query: "SELECT f + 0 AS f, s, count(*) AS n FROM source GROUP BY 1, 2"},
	"a given key":    {query: `SELECT a AS "The ""key", count(*) + 1 AS n FROM source GROUP BY 1`, settings: `, key: ['The "key']`},
	"a key of json":  {query: "SELECT ('[' || id || ']')::json AS k, a FROM source", settings: ", key: [k]"},
	"no index":       {query: oddRows, table: "CREATE TABLE t (a int, s text, f float8, j json, l bigint[])"},
	"a keyed scan":   {query: "SELECT a, count(*) AS n FROM source GROUP BY 1", table: "CREATE TABLE t (a int, n int)"},
	"a plain index":  {query: oddRows, table: "CREATE TABLE t (a int, s text, f float8, j json, l bigint[]); CREATE INDEX ON t (a, f)"},
	"a unique index": {query: "SELECT a, count(*) AS n FROM source GROUP BY 1", settings: ", key: [a]", table: "CREATE TABLE t (a int UNIQUE, n int)"},
	"partitions": {query: "SELECT a, f FROM source", table: `CREATE TABLE t (a int, f float8) PARTITION BY LIST (a); CREATE INDEX ON t (f);
		CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1); CREATE TABLE t2 PARTITION OF t DEFAULT`},
	"columns that round": {
		query: "SELECT id / 100.0 AS part, j FROM source", table: "CREATE TABLE t (part numeric(5, 1), j jsonb); CREATE INDEX ON t (part)",
		stored: "SELECT (id / 100.0)::numeric(5, 1), j::jsonb FROM source",
	},
}

func (m mirrorCase) hold(t trial) {
	t.Exec("CREATE TABLE source (id bigint PRIMARY KEY, a bigint, s text, f float8, j json, l bigint[]); " + m.table)
	if m.stored == "" {
		m.stored = m.query
	}
	r := rand.New(rand.NewPCG(uint64(len(m.query)), 2))
	pick := func(values ...string) string { return append(values, "NULL")[r.IntN(len(values)+1)] }
	p := t.yaml(fmt.Sprintf("operators:\n  source: {%s}\n  view: {type: sql, from: source, query: %q}\n  out: {%s, from: view%s}\n", fromChanges, m.query, toTable, m.settings))
	if r.IntN(2) == 0 {
		p.Config.State = nil
	}
	job := p.Start()
	for range 6 {
		var statements []string
		for range 12 {
			values := strings.Join([]string{
				pick("1", "2"), pick("''", `E'a"\\\t{,}'`, "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 200) n)"),
				pick("0", "'-0'", "'NaN'", "0.1"), pick(`'{"b":1,"a":2}'`, "'[]'"), pick("'{}'", "'{1,NULL}'"),
			}, ", ")
			from := r.IntN(60)
			statements = append(statements, fmt.Sprintf("DELETE FROM source WHERE id %% 20 = %d", r.IntN(20)),
				fmt.Sprintf("INSERT INTO source SELECT n, %s FROM generate_series(%d, %d) n ON CONFLICT (id) DO UPDATE SET a = excluded.a, f = excluded.f", values, from, from+4))
		}
		t.Exec(strings.Join(statements, "; "))
		t.awaitCopy(job, m.stored)
	}
	if scans := strings.Contains(p.Log(), "no index"); scans != (m.table != "" && !strings.Contains(m.table, "INDEX") && !strings.Contains(m.table, "UNIQUE")) {
		t.Errorf("the warning of scans is wrong: %v", scans)
	}
	t.Exec("DELETE FROM source")
	t.awaitCopy(job, m.stored)
}

func earlierRows(t trial) {
	t.Exec("CREATE TABLE source (id int PRIMARY KEY, v int); CREATE TABLE t (id int PRIMARY KEY, v int)")
	for _, checkpoints := range []bool{true, false} {
		t.Exec("INSERT INTO t VALUES (9, 9)")
		p := t.pipeline(fromChanges, toTable)
		if !checkpoints {
			p.Config.State = nil
		}
		t.refuses(p, "has rows already", "--fresh")
		t.equal(t.Exec("TABLE t"), "9|9")
		p.Config.Fresh = true
		job := p.Start()
		t.awaitCopy(job, "TABLE source")
		t.stop(job)
	}
}

func refusedChange(t trial) {
	t.Exec(sourceTable + "; CREATE TABLE t (id int PRIMARY KEY, v int CONSTRAINT small CHECK (v < 10), since date DEFAULT '2020-01-01')")
	const want = "SELECT *, '2020-01-01' FROM source"
	p := t.pipeline(fromChanges, toTable)
	job := p.Start()
	t.awaitCopy(job, want)
	t.Exec("DELETE FROM source WHERE id = 1; UPDATE source SET v = 20")
	t.awaitFailure(job, `violates check constraint "small"`, "(2, 20, 2020-01-01)")
	t.refuses(p, `"small"`)
	t.equal(t.Exec("SELECT id, v FROM t ORDER BY 1"), "1|1", "2|2")
	t.Exec("ALTER TABLE t DROP CONSTRAINT small; INSERT INTO source VALUES (3, 3)")
	t.awaitCopy(p.Start(), want)
}

func missingRow(t trial) {
	t.Exec(sourceTable)
	p, job := t.mirrored()
	for change, sql := range map[string]string{"update": "UPDATE source SET v = 5", "delete": "DELETE FROM source WHERE id = 2"} {
		t.Exec("INSERT INTO source VALUES (2, 2) ON CONFLICT (id) DO UPDATE SET v = 2")
		t.awaitCopy(job, "TABLE source")
		t.Exec("DELETE FROM t WHERE id = 2; " + sql)
		t.awaitFailure(job, "has no row to "+change+` with "id" = "2"`)
		t.Exec("INSERT INTO t VALUES (2, 2)")
		job = p.Start()
		t.awaitCopy(job, "TABLE source")
	}
}

func repeatedKey(t trial) {
	t.Exec(sourceTable)
	job := t.pipeline(fromChanges, toTable+", key: [v]").Start()
	t.awaitCopy(job, "TABLE source")
	t.Exec("INSERT INTO source VALUES (3, 1)")
	t.awaitFailure(job, "duplicate key", "(v)=(1)")
}

func lostMirrorCommits(t trial) {
	t.Exec("CREATE TABLE source (id int PRIMARY KEY, v int)")
	for _, delivered := range []bool{true, false} {
		for _, checkpoints := range []bool{true, false} {
			through, armed := t.cutAtCommit(delivered)
			p := t.pipeline(fromChanges, "type: map, select: v", through.withURL(toTable))
			if p.Config.Fresh = true; !checkpoints {
				p.Config.State = nil
			}
			job := p.Start()
			for step := range 3 {
				armed.Store(step == 1)
				t.Exec("INSERT INTO source SELECT count(*), 1 FROM source")
				if t.awaitCopy(job, "SELECT v FROM source"); armed.Load() {
					t.Error("no commit was cut")
				}
			}
			t.stop(job)
		}
	}
}

func unkeptTables(t trial) {
	t.Exec(sourceTable + "; CREATE TABLE t (id int, v int); CREATE VIEW shown AS TABLE t")
	t.command(t.pipeline(fromChanges, toTable+", key: [id]"), 2, check, "needs a primary key or unique index")
	t.command(t.pipeline(fromChanges, "type: postgres_write, URL, table: shown"), 2, check, "is no table")
	p := t.pipeline(fromChanges, t.asRole("keeper", "INSERT ON t").withURL(toTable))
	t.command(p, 2, check, `GRANT SELECT, DELETE ON "t" TO keeper`)
	t.Exec("GRANT SELECT, DELETE ON t TO keeper")
	t.command(p, 2, check, `GRANT UPDATE ON "t" TO keeper`)
	t.Exec("ALTER TABLE t ENABLE ROW LEVEL SECURITY")
	t.command(p, 2, check, "row-level security")
}

func deletesUseTheIndex(t trial) {
	t.Exec("CREATE TABLE source (id int PRIMARY KEY, s text, j json[]); INSERT INTO source SELECT n, n, ARRAY[to_json(n)] FROM generate_series(1, 5000) n")
	for _, columns := range []string{"id, s", "s, j", "j"} {
		t.Exec("DROP TABLE IF EXISTS t")
		p := t.pipeline(fromChanges, "type: map, select: '"+columns+"'", toTable)
		p.Config.Fresh = true
		job := p.Start()
		for range 3 {
			t.awaitCopy(job, "SELECT "+columns+" FROM source")
			t.Exec("DELETE FROM source WHERE id = (SELECT max(id) FROM source)")
		}
		t.awaitCopy(job, "SELECT "+columns+" FROM source")
		t.stop(job)
		t.awaitRows("SELECT n_tup_del, idx_scan, idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 't'", "3|3|3")
	}
}

func supplantedHistory(t trial) {
	t.Exec(sourceTable)
	older, job := t.mirrored()
	newer := t.yaml("operators:\n  a: {" + fromChanges + "}\n  some: {type: filter, from: a, where: id = 1}\n  b: {" + toTable + ", from: some}\n")
	newer.Config.Fresh = true
	successor := newer.Start()
	t.awaitCopy(successor, "SELECT * FROM source WHERE id = 1")
	t.Exec("INSERT INTO source VALUES (3, 3)")
	t.awaitFailure(job, "are missing")
	t.refuses(older, "are missing")
	t.equal(t.Exec("TABLE t"), "1|1")
}

func droppedMirror(t trial) {
	t.Exec(sourceTable)
	p, job := t.mirrored()
	t.Exec("UPDATE source SET v = 3")
	t.awaitCopy(job, "TABLE source")
	t.Exec("DROP TABLE t; CREATE TABLE t (id bigint, v bigint); INSERT INTO source VALUES (3, 3)")
	t.awaitFailure(job, "dropped and made again")
	t.refuses(p, "dropped and made again")
}

// lockedMirror has several epochs of one key wait, through a suspension and a stop, and then commit together.
func lockedMirror(t trial) {
	t.Exec(sourceTable)
	p, job := t.mirrored()
	holder := t.Connect()
	holder.Exec("BEGIN; LOCK t IN SHARE MODE")
	for _, sql := range []string{"INSERT INTO source VALUES (3, 3)", "DELETE FROM source WHERE id = 3", "INSERT INTO source VALUES (3, 4)", "UPDATE source SET v = 5 WHERE id = 3"} {
		taken := statusOf(job, "b").RowsIn
		t.Exec(sql)
		t.awaitWhile(job, "the change is taken", func() bool { return statusOf(job, "b").RowsIn > taken })
	}
	t.must(job.Suspend(t.Context(), "b"))
	t.must(job.Resume(t.Context(), "b"))
	t.stop(job)
	t.equal(t.Exec("TABLE t ORDER BY 1"), "1|1", "2|2")
	holder.Exec("COMMIT")
	t.awaitCopy(p.Start(), "TABLE source")
}

// fewChanges is a source of one batch of changes.
type fewChanges struct{}

func (fewChanges) Define() operator.Definition {
	return operator.Definition{Type: "few", Outputs: operator.Out()}
}

func (fewChanges) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	return operator.Plan{
		Outputs: []operator.Output{{Schema: tuple.MustSchema("v: int"), Mode: operator.Changing}},
		New: func(_ context.Context, c operator.Context) (operator.Instance, error) {
			return operator.Instance{Pull: func(context.Context) error {
				b := c.NewBatch(0)
				b.Columns[0].Ints, b.Weights, b.Len = []int64{1, 2, 1}, []int64{1, 2, -1}, 3
				return cmp.Or(c.Emit(0, b), io.EOF)
			}}, nil
		},
	}, nil
}

func finiteChanges(t trial) {
	for _, state := range []storage.Store{nil, storage.Folder(t.TempDir())} {
		t.Exec("DROP TABLE IF EXISTS t")
		p := weir.New("finite")
		p.Add("out", postgres.Write{Server: postgres.Server{URL: setting.SecretOf(t.URL)}, Table: "t"}, p.Add("few", fewChanges{}))
		_, err := p.Run(t.Context(), weir.Config{State: state, Rejects: filepath.Join(t.TempDir(), "rejects")})
		t.must(err)
		t.equal(t.Exec("TABLE t"), "2", "2")
	}
}
