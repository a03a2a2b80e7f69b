package connector_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/weirstream/weir/connector/connectortest"
	"github.com/weirstream/weir/internal/kafkatest"
	"github.com/weirstream/weir/internal/postgrestest"
	"github.com/weirstream/weir/ops/all"
)

func TestMain(m *testing.M) { connectortest.Main(m, all.Registry()) }

const windowedTotals = `
operators:
  orders:
    type: kafka_read
    brokers: [%q]
    topics: [orders]
    schema: {second: int, customer: int, amount: int}
    event_time: to_timestamp(second)
    max_delay: 3s
  windows:
    type: aggregate
    from: orders
    window: {tumble: 10s}
    by: [customer]
    select: {orders: count(*), total: sum(amount)}
  totals: {type: postgres_write, from: windows, url: %q, table: totals}
`

// The table has no key, so a window that is written twice shows as much as one that is lost.
func TestKafkaToWindowToPostgresIsExactThroughKills(t *testing.T) {
	const kills, partitions = 20, 3
	database, broker := postgrestest.Start(t), kafkatest.New(t, kafkatest.Config{Topics: map[string]int32{"orders": partitions}})
	database.Exec("create table totals (window_start timestamptz, window_end timestamptz, customer bigint, orders bigint, total bigint)")
	pipeline := connectortest.NewPipeline(t, fmt.Sprintf(windowedTotals, broker.Address, database.URL))

	type group struct{ start, customer int }
	type totals struct{ orders, total int }
	random, now, want := rand.New(rand.NewPCG(8, 20)), 10, map[group]totals{}
	send := func(seconds int) {
		for partition := range int32(partitions) {
			var orders []string
			for i := range seconds * 10 {
				second, customer, amount := now+i/10-random.IntN(3), random.IntN(40), random.IntN(1000)
				sum := want[group{second / 10 * 10, customer}]
				want[group{second / 10 * 10, customer}] = totals{sum.orders + 1, sum.total + amount}
				orders = append(orders, fmt.Sprintf(`{"second":%d,"customer":%d,"amount":%d}`, second, customer, amount))
			}
			broker.Put("orders", partition, orders...)
		}
		now += seconds
	}
	written := func() int {
		count, _ := strconv.Atoi(database.Exec("select count(*) from totals")[0])
		return count
	}

	for round := range kills {
		pipeline.Config.Parallelism = 1 + round%4
		before, kill := written(), pipeline.Spawn()
		if send(25); round%4 != 3 { // every fourth is killed while it starts
			connectortest.Await(t, "another window", func() bool { return written() > before })
		}
		for range 1 + random.IntN(8) {
			send(4)
			time.Sleep(time.Duration(random.IntN(25)) * time.Millisecond) // to kill at any point of a checkpoint
		}
		kill()
	}
	job := pipeline.Start()
	for partition := range int32(partitions) {
		broker.Put("orders", partition, fmt.Sprintf(`{"second":%d,"customer":0,"amount":0}`, now+100))
	}
	connectortest.Await(t, "the last window", func() bool { return written() >= len(want) })
	if err := job.Stop(t.Context()); err != nil {
		t.Fatal(err)
	}

	var rows []string
	for g, sum := range maps.All(want) {
		rows = append(rows, fmt.Sprintf("%d|%d|%d|%d", g.start, g.customer, sum.orders, sum.total))
	}
	got := database.Exec("select extract(epoch from window_start)::bigint, customer, orders, total from totals")
	if slices.Sort(rows); !slices.Equal(slices.Sorted(slices.Values(got)), rows) {
		t.Errorf("the table's %d rows are not the %d totals that were sent", len(got), len(rows))
	}
	if rejects := pipeline.Lines("rejects.jsonl"); len(rejects) > 0 {
		t.Errorf("rows were rejected: %q", rejects[0])
	}
}
