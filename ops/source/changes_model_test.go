package source_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/changetest"
	"github.com/weirstream/weir/internal/opstest"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/tuple"
)

// eachLog runs a test for seeded logs, with and without a key.
func eachLog(t *testing.T, seeds uint64, test func(*testing.T, *rand.Rand, changetest.Log, source.Changes)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r, changes := rand.New(rand.NewPCG(seed, 1)), source.Changes{Form: source.Debezium}
			if seed%3 > 0 {
				changes.Key = []string{"id"}
			}
			log := changetest.NewLog(r, 25, changetest.LogStyle{KeysOnly: seed%3 == 2})
			synctest.Test(t, func(t *testing.T) { test(t, r, log, changes) })
		})
	}
}

func vary(r *rand.Rand, config weir.Config) weir.Config {
	config.Parallelism, config.BatchSize, config.StateMemory = 1+r.IntN(3), []int{1, 7, 0}[r.IntN(3)], []int64{0, 1, 16 << 10}[r.IntN(3)]
	return config
}

func write(t testing.TB, path string, text []byte) string {
	t.Helper()
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Write(text); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAFiniteLogIsOneTransaction(t *testing.T) {
	eachLog(t, 30, func(t *testing.T, r *rand.Rand, log changetest.Log, changes source.Changes) {
		folder, half := t.TempDir(), r.IntN(len(log.Events))
		write(t, filepath.Join(folder, "1.jsonl"), log.Lines(0, half))
		write(t, filepath.Join(folder, "2.jsonl"), log.Lines(half, len(log.Events)))
		last := log.Tables[len(log.Tables)-1]
		screen, read := changetest.NewScreen([]string{last}), ops.Read{Path: folder, Schema: tuple.MustSchema(changetest.LogSchema), Changes: changes}
		if r.IntN(2) == 0 {
			read.MaxDelay = new(time.Duration(0))
		}
		opstest.Run(t, vary(r, opstest.Stateful(t)), read, screen).Expect(t, "")
		if shown := screen.Shown(t); shown != last {
			t.Errorf("it shows\n%s\nand not\n%s", shown, last)
		}
	})
}

func TestAFollowedLogShowsOnlyWholeTransactions(t *testing.T) {
	eachLog(t, 24, func(t *testing.T, r *rand.Rand, log changetest.Log, changes source.Changes) {
		path := write(t, filepath.Join(t.TempDir(), "log.jsonl"), nil)
		read := ops.Read{Path: path, Follow: true, Schema: tuple.MustSchema(changetest.LogSchema), Changes: changes}
		if r.IntN(2) == 0 {
			read.MaxDelay = new(time.Duration(0))
		}
		screen, config, written := changetest.NewScreen(log.Tables), opstest.Stateful(t), 0
		job := opstest.Start(t, vary(r, config), read, screen)
		grow := func(to int, pause time.Duration) {
			write(t, path, log.Lines(written, to))
			written = to
			time.Sleep(pause)
			synctest.Wait()
		}
		for i, end := range log.Ends {
			grow(written+r.IntN(end-written+1), 500*time.Millisecond)
			if r.IntN(4) == 0 {
				job.Stop(t).Expect(t, "")
				time.Sleep(time.Minute)
				job = opstest.Start(t, vary(r, config), read, screen)
			}
			if r.IntN(3) > 0 && i < len(log.Ends)-1 {
				grow(end, 0)
			} else if grow(end, 2*time.Second); screen.Shown(t) != log.Tables[i] {
				t.Fatalf("after transaction %d it shows\n%s\nand not\n%s", i, screen.Shown(t), log.Tables[i])
			}
		}
		job.Stop(t).Expect(t, "")
	})
}

func TestEachDeliveryIsATransaction(t *testing.T) {
	eachLog(t, 9, func(t *testing.T, r *rand.Rand, log changetest.Log, changes source.Changes) {
		screen := changetest.NewScreen(log.Tables)
		job := opstest.Start(t, vary(r, opstest.Stateful(t)), ops.Input{Schema: tuple.MustSchema(changetest.LogSchema), Changes: changes}, screen)
		for i := 1; i < len(log.Ends); i++ {
			job.Send(t, operator.Delivery{Records: log.Lines(log.Ends[i-1], log.Ends[i])}).Expect(t, "")
			time.Sleep(200 * time.Millisecond)
			if synctest.Wait(); screen.Shown(t) != log.Tables[i] {
				t.Fatalf("after transaction %d it shows\n%s\nand not\n%s", i, screen.Shown(t), log.Tables[i])
			}
		}
		job.Stop(t).Expect(t, "")
	})
}

// BenchmarkDebezium reads a log of inserts, updates and deletes, with whole rows and PostgreSQL's usual envelope.
func BenchmarkDebezium(b *testing.B) {
	const events = 300_000
	r, rows := rand.New(rand.NewPCG(1, 1)), map[int]string{}
	log := make([]byte, 0, 700*events)
	for i := range events {
		id := r.IntN(events / 4)
		before, exists := rows[id]
		op, after := "u", fmt.Sprintf(`{"id":%d,"customer":%d,"status":%q,"amount":%d.%02d,"day":%d,"note":"note number %d"}`,
			id, r.IntN(50_000), []string{"new", "paid", "shipped"}[r.IntN(3)], r.IntN(1000), r.IntN(100), 20_000+r.IntN(400), r.IntN(1e6))
		if rows[id] = after; !exists {
			op, before = "c", "null"
		} else if r.IntN(4) == 0 {
			op, after = "d", "null"
			delete(rows, id)
		}
		millis, lsn := 1767600000000+i, 24023128+120*i
		log = fmt.Appendf(log, `{"before":%s,"after":%s,"source":{"version":"2.7.0.Final","connector":"postgresql","name":"shop","ts_ms":%d,"snapshot":"false",`+
			`"db":"shop","sequence":"[\"%d\",\"%[4]d\"]","ts_us":%[3]d000,"ts_ns":%[3]d000000,"schema":"public","table":"orders","txId":%[5]d,"lsn":%[4]d,"xmin":null},`+
			`"transaction":null,"op":%[6]q,"ts_ms":%[3]d,"ts_us":%[3]d000,"ts_ns":%[3]d000000}`+"\n", before, after, millis, lsn, i/5, op)
	}
	path := write(b, filepath.Join(b.TempDir(), "log.jsonl"), log)
	for name, key := range map[string][]string{"key": {"id"}, "no key": nil} {
		b.Run(name, func(b *testing.B) {
			p := weir.New("bench")
			schema := tuple.MustSchema("id: int, customer: int, status: string, amount: decimal(12,2), day: date, note: string")
			read := p.Add("read", ops.Read{Path: path, Schema: schema, Changes: source.Changes{Form: source.Debezium, Key: key}})
			p.Add("discard", ops.Discard{}, p.Add("filter", ops.Filter{Where: "customer > 0 and status <> '' and amount > 0"}, read))
			for b.Loop() {
				if _, err := p.Run(b.Context(), weir.Config{Parallelism: 1}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*events), "ns/event")
		})
	}
}

// spy is a sink that sees changes as they come.
type spy struct{ see func(tuple.Row) }

func (spy) Define() operator.Definition {
	return operator.Definition{Type: "spy", Inputs: operator.In()}
}

func (s spy) Typecheck(*operator.Typecheck) (operator.Plan, error) {
	return operator.Plan{Inputs: []operator.Input{{Changes: operator.TakeChanges}}, New: func(context.Context, operator.Context) (operator.Instance, error) {
		return operator.Instance{Row: func(_ context.Context, _ int, row tuple.Row) error { s.see(row); return nil }}, nil
	}}, nil
}
