package postgres_test

import (
	"bytes"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/connector/connectortest"
	"github.com/weirstream/weir/internal/postgrestest"
)

func TestLostConnections(t *testing.T) {
	onOneServer(t, map[string]func(trial){
		"during a commit": lostCommits, "a replaced writer": replacedWriter, "a row that no longer fits": rowNoLongerFits,
	})
}

// cutAtCommit relays connections to the database. Once armed, it hangs up on the client that
// next commits copied rows, and leaves the server's side open, as a broken network would.
func (t trial) cutAtCommit(deliver bool) (through trial, armed *atomic.Bool) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	t.must(err)
	t.Cleanup(func() { _ = listener.Close() })
	armed = new(atomic.Bool)
	relay := func(client, server net.Conn) {
		go func() { _, _ = io.Copy(client, server) }()
		buffer, copied := make([]byte, 1<<16), false
		for {
			n, err := client.Read(buffer)
			if err != nil {
				_ = server.Close()
				return
			}
			copied = copied || bytes.Contains(buffer[:n], []byte("COPY"))
			cut := copied && bytes.Contains(buffer[:n], []byte("COMMIT\x00")) && armed.Swap(false)
			if cut {
				_ = client.Close()
			}
			if !cut || deliver {
				_, _ = server.Write(buffer[:n])
			}
			if cut {
				return
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", t.Address); err == nil {
				go relay(client, server)
			}
		}
	}()
	return trial{t.T, t.Through(listener.Addr().String())}, armed
}

func lostCommits(t trial) {
	for _, delivered := range []bool{true, false} {
		for _, checkpoints := range []bool{true, false} {
			t.Exec("DROP TABLE IF EXISTS t; CREATE TABLE t (v int UNIQUE)")
			through, armed := t.cutAtCommit(delivered)
			p := through.pipeline(fromInput, toTable)
			if !checkpoints {
				p.Config.State = nil
			}
			job := p.Start()
			armed.Store(true)
			t.send(job, values(1, 2)...)
			t.awaitRows("TABLE t", "1", "2")
			t.send(job, values(3)...)
			t.awaitRows("TABLE t", "1", "2", "3")
			t.stop(job)
			if t.rejected(p); armed.Load() {
				t.Error("no commit was cut")
			}
		}
	}
}

func replacedWriter(t trial) {
	p := t.pipeline(fromInput, toTable)
	job := p.Start()
	t.must(job.Checkpoint(t.Context(), ""))
	t.awaitRows("SELECT to_regclass('t')", "t")
	t.Exec("UPDATE weir_commits SET epoch = epoch + 1")
	t.send(job, values(1)...)
	t.fails(job.Wait(), "a newer run")
	t.equal(t.Exec("TABLE t"))
}

func rowNoLongerFits(t trial) {
	t.Exec("CREATE TABLE t (v int UNIQUE)")
	p := t.pipeline(fromInput, toTable)
	p.Config.CheckpointInterval = time.Hour
	job := p.Start()
	t.send(job, values(1, 2)...)
	connectortest.Await(t, "the rows", func() bool { return job.Status().Written == 2 })
	t.Exec(cutWriter + "; INSERT INTO t VALUES (2)")
	connectortest.Await(t, "the run to fail", func() bool { return job.Checkpoint(t.Context(), "") != nil })
	t.fails(job.Wait(), "duplicate key", `{"v":2}`)
	t.Exec("DELETE FROM t")
	p.Start()
	t.awaitRows("TABLE t", "1", "2")
}

func TestCommandsAnswerWhileTheServerIsDown(test *testing.T) {
	test.Parallel()
	server := postgrestest.Start(test)
	t := trial{test, server.Database}
	t.Exec("CREATE TABLE names (v int, name text); INSERT INTO names VALUES (1, 'one'), (2, 'two'); CREATE TABLE t (v int, name text)")
	p := t.pipeline(fromInput, "type: postgres_lookup, URL, table: names, key: [v]", toTable)
	p.Config.CheckpointInterval = time.Hour
	job := p.Start()
	reading := t.pipeline("type: postgres_read, URL, table: names, cursor: v, every: 5ms", toFile).Start()
	t.send(job, values(1)...)
	connectortest.Await(t, "the first row", func() bool { return job.Status().Written == 1 })

	server.Crash()
	t.must(job.Checkpoint(t.Context(), ""))
	t.send(job, values(2)...)
	for name, job := range map[string]*weir.Job{"a": reading, "b": job, "c": job} {
		t.awaitFigure(job, name, "unreachable", 1)
		t.must(job.Suspend(t.Context(), name))
		t.must(job.Resume(t.Context(), name))
		t.must(job.Restart(t.Context(), name, weir.RestartOptions{}))
	}
	t.stop(reading)
	t.stop(job)
	job = p.Start()
	server.Resume()
	t.awaitRows("TABLE t", "1|one")
	t.stop(job)
	t.equal(t.Exec("TABLE t"), "1|one", "2|two")
}

func TestRowsThatWaitForTheServerAreCountedIfTheirStateWouldBeDropped(test *testing.T) {
	test.Parallel()
	server := postgrestest.Start(test)
	t := trial{test, server.Database}
	p := t.pipeline(fromInput, toTable)
	p.Config.CheckpointInterval = time.Hour
	job := p.Start()
	t.send(job, values(1, 2)...)
	connectortest.Await(t, "the rows", func() bool { return job.Status().Written == 2 })
	server.Crash()
	t.must(job.Checkpoint(t.Context(), ""))
	t.awaitFigure(job, "b", "unreachable", 1)
	t.send(job, values(3)...)
	t.stop(job)
	p.Edit("operators:\n  a: {" + fromInput + "}\n  other: {type: discard, from: a}\n")
	t.refuses(p, "2 rows that it had taken")
}
