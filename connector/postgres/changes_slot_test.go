package postgres_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/cli"
	"github.com/weirstream/weir/connector/connectortest"
	"github.com/weirstream/weir/internal/postgrestest"
)

func TestSlots(t *testing.T) {
	onOneServer(t, map[string]func(trial){
		"tables that are refused": refusedTables, "grants": changeGrants, "a quiet table": quietTable, "only a checkpoint confirms": confirmedByCheckpoints,
		"starting over": startingOver, "lost or moved": lostSlots, "the command": dropSlotCommand, "left by a run without checkpoints": leftPublication,
		"a standby": standbyTakesOver, "a deposed run": deposedRun, "a cut link": cutLink,
	})
}

func TestSlotsOnAServerThatChanges(t *testing.T) {
	onOwnServers(t, map[string]func(trial, *postgrestest.Server){"restarts": serverRestarts, "a restore": serverRestored, "settings": serverSettings, "removed log": removedLog})
}

const ourSlots = " FROM pg_replication_slots WHERE database = current_database()"

// command runs weir on a pipeline's file.
func (t trial) command(p *connectortest.Pipeline, status int, args []string, want ...string) {
	t.Helper()
	var out strings.Builder
	got := cli.Run(registry, append(args, filepath.Join(p.Folder, "pipeline.yaml")), cli.Streams{In: strings.NewReader(""), Out: &out, Err: &out})
	for _, part := range want {
		if got != status || !strings.Contains(out.String(), part) {
			t.Fatalf("want the status %d and %q, got %d and:\n%s", status, part, got, &out)
		}
	}
}

var check = []string{"check", "--state", "none"}

func refusedTables(t trial) {
	const partitioned = "CREATE TABLE source (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE %s TABLE part PARTITION OF source DEFAULT; "
	for ddl, cause := range map[string]string{
		"CREATE TABLE source (id int)":                                                          "would start to fail",
		"CREATE TABLE source (id int PRIMARY KEY DEFERRABLE)":                                   "would start to fail",
		"CREATE TABLE source (id int PRIMARY KEY); ALTER TABLE source REPLICA IDENTITY NOTHING": "would start to fail",
		fmt.Sprintf(partitioned, "") + "ALTER TABLE part REPLICA IDENTITY NOTHING":              "public.part has no replica identity",
		"CREATE TABLE source (id int) PARTITION BY LIST (id)":                                   "needs a primary key",
		fmt.Sprintf(partitioned, "UNLOGGED"):                                                    "is unlogged",
		"CREATE TABLE source (id int PRIMARY KEY); CREATE TABLE part () INHERITS (source)":      "inherit",
		"CREATE TABLE part (id int PRIMARY KEY); CREATE VIEW source AS TABLE part":              "is no table",
	} {
		t.Exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public; " + ddl)
		t.refuses(t.pipeline(fromChanges, toTable), cause)
	}
	t.Exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public; " + fmt.Sprintf(partitioned, ""))
	t.command(t.pipeline("type: postgres_changes, URL, tables: [source, part]", toTable), 2, check, "name only one of them")
	t.equal(t.Exec(slotsAndPublications), "0|0")
}

func changeGrants(t trial) {
	t.Exec(sourceTable + "; CREATE TABLE other (id int PRIMARY KEY); ALTER TABLE source ENABLE ROW LEVEL SECURITY")
	role := t.asRole("follower", "CREATE ON SCHEMA public")
	p := role.pipeline(fromChanges, toTable)
	t.command(p, 2, check, "ALTER ROLE follower REPLICATION", "GRANT SELECT ON public.source TO follower", "GRANT CREATE ON DATABASE", "must own it")
	t.Exec("ALTER ROLE follower REPLICATION; GRANT SELECT ON source TO follower")
	t.refuses(p, "ALTER ROLE follower BYPASSRLS")
	t.Exec(`ALTER ROLE follower BYPASSRLS; CREATE PUBLICATION "The 'one" FOR TABLE other WITH (publish = 'insert')`)
	p = role.pipeline(fromChanges+`, publication: "The 'one"`, toTable)
	t.command(p, 2, check, "leaves some changes out")
	t.Exec(`ALTER PUBLICATION "The 'one" SET (publish = 'insert, update, delete, truncate'); ALTER PUBLICATION "The 'one" ADD TABLE source WHERE (id > 1)`)
	t.command(p, 2, check, "lacks rows of public.source")
	t.Exec(`ALTER PUBLICATION "The 'one" SET TABLE source, other`)
	t.command(p, 0, check, "guarantee")
	t.equal(t.Exec(slotsAndPublications), "0|1")

	job := p.Start()
	t.awaitCopy(job, "TABLE source")
	t.Exec("INSERT INTO other VALUES (1); UPDATE source SET v = 5")
	t.awaitCopy(job, "TABLE source")
	t.Exec(`ALTER PUBLICATION "The 'one" DROP TABLE source; DELETE FROM source WHERE id = 1`)
	t.awaitFailure(job, "lacks rows of public.source")
	t.Exec(`ALTER PUBLICATION "The 'one" ADD TABLE source`)
	t.awaitCopy(p.Start(), "TABLE source")
}

// writeElsewhere returns the position after some changes to a table that is not followed.
func (t trial) writeElsewhere() string {
	t.Exec("CREATE TABLE IF NOT EXISTS elsewhere (v int); INSERT INTO elsewhere SELECT generate_series(1, 20000)")
	return t.Exec("SELECT pg_current_wal_flush_lsn()")[0]
}

func quietTable(t trial) {
	t.Exec(sourceTable)
	_, job := t.mirrored()
	t.awaitRows("SELECT confirmed_flush_lsn >= '"+t.writeElsewhere()+"'"+ourSlots, "t")
	t.awaitFigure(job, "a", "snapshot_pages_left", 0)
	t.must(job.Suspend(t.Context(), "a"))
	t.writeElsewhere()
	t.awaitWhile(job, "the gauges rise", func() bool {
		return figure(job, "a", "held_log_bytes") > 1e6 && figure(job, "a", "lag_bytes") > 1e6 && figure(job, "a", "lag_ms") > 0
	})
	t.must(job.Resume(t.Context(), "a"))
	t.awaitFigure(job, "a", "lag_ms", 0)
}

func confirmedByCheckpoints(t trial) {
	t.Exec(sourceTable)
	p := t.pipeline(fromChanges, "type: discard")
	p.Config.CheckpointInterval = time.Hour
	job := p.Start()
	t.awaitWhile(job, "the snapshot", func() bool { return statusOf(job, "a").RowsOut == 2 })
	before := t.Exec("SELECT confirmed_flush_lsn" + ourSlots)[0]
	t.Exec("INSERT INTO source VALUES (3, 3)")
	t.awaitWhile(job, "the insert", func() bool { return statusOf(job, "a").RowsOut == 3 })
	restarted := t.Exec("SELECT now()")[0]
	t.must(job.Restart(t.Context(), "a", weir.RestartOptions{}))
	t.awaitRows("SELECT backend_start > '"+restarted+"' AND reply_time > backend_start + '400 ms' FROM pg_stat_replication WHERE pid IN (SELECT active_pid"+ourSlots+")", "t")
	t.equal(t.Exec("SELECT confirmed_flush_lsn"+ourSlots), before)
	t.must(job.Checkpoint(t.Context(), ""))
	t.awaitRows("SELECT confirmed_flush_lsn > '"+before+"'"+ourSlots, "t")
}

func startingOver(t trial) {
	t.Exec(sourceTable)
	p, job := t.mirrored()
	again := func() {
		t.Helper()
		before := t.Exec("SELECT slot_name" + ourSlots)[0]
		t.Exec("UPDATE source SET v = v + 1")
		job = p.Start()
		t.awaitCopy(job, "TABLE source")
		t.stop(job)
		t.equal(t.Exec("SELECT slot_name <> '"+before+"' AND slot_name = (SELECT pubname FROM pg_publication)"+ourSlots), "t")
	}
	t.stop(job)
	p.Config.Fresh = true
	again()
	p.Config.Fresh, p.Config.DropState = false, []string{"a", "b"}
	again()
	p = t.pipeline(fromChanges, "type: discard")
	t.refuses(p, "is from an earlier run of this pipeline", "--fresh")
	p = t.pipeline(fromChanges, toTable)
	p.Config.Fresh = true
	again()
}

func lostSlots(t trial) {
	t.Exec(sourceTable)
	for sql, cause := range map[string]string{
		"SELECT pg_drop_replication_slot(slot_name)" + ourSlots:                                 "has gone",
		"SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn())" + ourSlots:        "has moved",
		"DO $$BEGIN EXECUTE (SELECT 'DROP PUBLICATION ' || pubname FROM pg_publication); END$$": "no such publication",
	} {
		p := t.pipeline(fromChanges, toTable)
		p.Config.Fresh = true
		job := p.Start()
		t.Exec("UPDATE source SET v = v + 1")
		t.awaitCopy(job, "TABLE source")
		t.stop(job)
		t.awaitRows("SELECT active"+ourSlots, "f")
		t.Exec("UPDATE source SET v = v + 1")
		t.Exec(sql)
		p.Config.Fresh = false
		t.refuses(p, cause, "--fresh")
	}
}

const noSessions = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'weir%'"

func dropSlotCommand(t trial) {
	t.Exec(sourceTable)
	p, job := t.mirrored()
	drop := []string{"drop-slot"}
	t.command(p, 1, drop, "stop it first")
	t.stop(job)
	t.awaitRows(noSessions, "0")
	t.Exec("DROP TABLE source")
	t.command(p, 0, drop, "Dropped weir_pipeline_", "--fresh")
	t.equal(t.Exec(slotsAndPublications), "0|0")
	t.command(p, 0, drop, "has no slot")
	t.command(t.pipeline(fromInput, toTable), 2, drop, "has no source that keeps")
}

func leftPublication(t trial) {
	t.Exec(sourceTable + "; CREATE PUBLICATION weir_other FOR TABLE source")
	p := t.pipeline(fromChanges, toTable)
	p.Config.State = nil
	link := connectortest.NewLink(t, t.Address)
	cutOff := trial{t.T, t.Through(link.Address)}.pipeline(fromChanges, "type: discard")
	cutOff.Config.State = nil
	job := cutOff.Start()
	t.awaitWhile(job, "the snapshot", func() bool { return statusOf(job, "a").RowsOut == 2 })
	link.Cut()
	t.must(job.Shutdown(t.Context(), ""))
	<-job.Done()
	t.awaitRows(slotsAndPublications, "0|2")
	t.awaitRows(noSessions, "0")
	job = p.Start()
	t.awaitCopy(job, "TABLE source")
	t.stop(job)
	t.awaitRows(slotsAndPublications, "0|1")
}

func standbyTakesOver(t trial) {
	t.Exec(sourceTable)
	p := t.pipeline(fromChanges, toTable)
	kill := p.Spawn()
	t.awaitRows("SELECT to_regclass('t')", "t")
	holder := t.Exec("SELECT active_pid" + ourSlots)
	p.Config.Standby = true
	job := p.Start()
	t.Exec("UPDATE source SET v = 7")
	t.awaitCopy(job, "TABLE source")
	t.equal(t.Exec("SELECT active_pid"+ourSlots), holder...)
	kill()
	t.Exec("UPDATE source SET v = 8")
	t.awaitCopy(job, "TABLE source")
}

// deposedRun gives the newer run a copy of the state, so that the older never learns of it from there.
func deposedRun(t trial) {
	t.Exec(sourceTable)
	older := t.pipeline(fromChanges, "type: discard")
	older.Config.CheckpointInterval, older.Config.Lease = time.Hour, 200*time.Millisecond
	job := older.Start()
	t.awaitWhile(job, "the snapshot", func() bool { return statusOf(job, "a").RowsOut == 2 })
	t.must(job.Checkpoint(t.Context(), ""))
	newer := t.pipeline(fromChanges, "type: discard")
	connectortest.Await(t, "a whole copy", func() bool {
		copied := filepath.Join(newer.Folder, "state")
		t.must(os.RemoveAll(copied))
		return os.CopyFS(copied, os.DirFS(filepath.Join(older.Folder, "state"))) == nil
	})
	newer.Config.Standby = true
	successor := newer.Start()
	t.awaitFailure(job, "a newer run")
	t.Exec("INSERT INTO source VALUES (3, 3)")
	t.awaitWhile(successor, "the insert", func() bool { return statusOf(successor, "a").RowsOut == 3 })
}

func cutLink(t trial) {
	s := t.newShop(7)
	link := connectortest.NewLink(t, t.Address)
	p := trial{t.T, t.Through(link.Address)}.yaml(shopPipeline)
	p.Config.BatchSize = 16
	job := p.Start()
	rows := int64(300)
	for range 2 { // in the snapshot, and in a transaction
		t.awaitWhile(job, "some rows", func() bool { return statusOf(job, "shop").RowsOut > rows })
		link.Cut()
		s.transact(10)
		t.awaitFigure(job, "shop", "unreachable", 1)
		link.Mend()
		s.follow(job)
		rows = statusOf(job, "shop").RowsOut + 300
		s.apply("INSERT INTO notes SELECT max(id) + generate_series(1, 2000), 1 FROM notes")
	}
	s.follow(job)
}

// serverRestarts takes no checkpoints, so a server that waited for its log to be confirmed would never stop.
func serverRestarts(t trial, server *postgrestest.Server) {
	t.Exec(sourceTable)
	p := t.pipeline(fromChanges, toTable)
	p.Config.CheckpointInterval = time.Hour
	job := p.Start()
	for i, end := range []func(){server.Stop, server.Crash, func() {}} {
		t.Exec(fmt.Sprintf("INSERT INTO source VALUES (%d, 0)", 10+i))
		t.awaitWhile(job, "the insert", func() bool { return statusOf(job, "a").RowsOut == int64(3+i) })
		if end(); i < 2 {
			server.Resume()
		}
	}
	t.must(job.Checkpoint(t.Context(), ""))
	t.awaitCopy(job, "TABLE source")
}

func serverRestored(t trial, server *postgrestest.Server) {
	t.Exec(sourceTable)
	p := t.pipeline(fromChanges, "type: discard")
	job := p.Start()
	t.awaitWhile(job, "the snapshot", func() bool { return statusOf(job, "a").RowsOut == 2 })
	restore := server.ColdBackup()
	t.writeElsewhere()
	t.Exec("INSERT INTO source VALUES (3, 3)")
	t.awaitWhile(job, "the insert", func() bool { return statusOf(job, "a").RowsOut == 3 })
	restore()
	t.awaitFailure(job, "the server has gone back")
}

func serverSettings(t trial, _ *postgrestest.Server) {
	t.Exec(sourceTable)
	p := t.pipeline(fromChanges, toTable)
	t.Exec("SELECT pg_create_physical_replication_slot('taken' || n) FROM generate_series(1, current_setting('max_replication_slots')::int) n")
	t.refuses(p, "max_replication_slots")
	t.equal(t.Exec(slotsAndPublications), "0|0")
	t.Exec("ALTER SYSTEM SET synchronous_standby_names = '*'")
	t.Exec("SELECT pg_reload_conf()")
	t.awaitRows("SHOW synchronous_standby_names", "*")
	t.command(p, 2, check, "max_replication_slots", "synchronous_standby_names")
}

func removedLog(t trial, _ *postgrestest.Server) {
	t.Exec(sourceTable)
	p, job := t.mirrored()
	t.stop(job)
	t.Exec("ALTER SYSTEM SET max_slot_wal_keep_size = 0")
	t.Exec("SELECT pg_reload_conf()")
	connectortest.Await(t, "the log to be removed", func() bool {
		return t.Exec("UPDATE source SET v = v + 1; SELECT pg_switch_wal(); CHECKPOINT; SELECT wal_status" + ourSlots)[0] == "lost"
	})
	t.refuses(p, "max_slot_wal_keep_size")
}
