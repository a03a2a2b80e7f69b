// Command gen writes the same made-up log of a shop's database on every run, as Debezium writes it for PostgreSQL with
// REPLICA IDENTITY FULL and no schema wrapper. The log is log.jsonl, and the tables at its end are orders.jsonl and customers.jsonl.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

const envelope = `{"before":%s,"after":%s,"source":{"version":"3.1.0.Final","connector":"postgresql","name":"shop","ts_ms":%d,"snapshot":"false",` +
	`"db":"shop","sequence":"[\"%d\",\"%d\"]","schema":"public","table":"%s","txId":%d,"lsn":%[5]d,"xmin":null},"transaction":null,"op":"%[8]s","ts_ms":%[3]d}` + "\n"

// shop has its rows as JSON, at the places of their ids. A deleted one is null.
type shop struct {
	*rand.Rand
	log               *bufio.Writer
	customers, orders []string
	events, xid       int
}

func main() {
	events := flag.Int("changes", 2_000_000, "number of events")
	dir := flag.String("dir", "data", "output directory")
	flag.Parse()
	if err := write(*dir, *events); err != nil {
		log.Fatal(err)
	}
}

func write(dir string, events int) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, "log.jsonl"))
	if err != nil {
		return err
	}
	s := &shop{Rand: rand.New(rand.NewPCG(2026, 20)), log: bufio.NewWriterSize(file, 1<<20)} // it keeps its first error for Flush
	for ; s.events < events; s.xid++ {
		for left := 1 + s.IntN(10); left > 0 && s.events < events; left-- {
			s.change()
		}
	}
	table := func(name string, rows []string) error {
		return os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(strings.Join(rows, "\n")+"\n", "null\n", "")), 0o644)
	}
	return errors.Join(s.log.Flush(), file.Close(), table("customers.jsonl", s.customers), table("orders.jsonl", s.orders))
}

func (s *shop) change() {
	customer := func(id int) string {
		return fmt.Sprintf(`{"id":%d,"name":"Customer %[1]d","country":"C%02d"}`, id, s.IntN(50))
	}
	order := func(id int) string {
		status := []string{"new", "paid", "shipped", "cancelled"}[s.IntN(4)]
		return fmt.Sprintf(`{"id":%d,"customer":%d,"cents":%d,"status":%q}`, id, s.IntN(len(s.customers)), 100+s.IntN(50_000), status)
	}
	switch percent := s.IntN(100); {
	case percent < 4 || len(s.customers) == 0:
		s.customers = append(s.customers, "null")
		s.set("customers", &s.customers[len(s.customers)-1], customer(len(s.customers)-1))
	case percent < 5:
		id := s.IntN(len(s.customers))
		s.set("customers", &s.customers[id], customer(id))
	case percent < 50 || len(s.orders) == 0:
		s.orders = append(s.orders, "null")
		s.set("orders", &s.orders[len(s.orders)-1], order(len(s.orders)-1))
	case percent < 90:
		id := s.IntN(len(s.orders))
		s.set("orders", &s.orders[id], order(id))
	default:
		s.set("orders", &s.orders[s.IntN(len(s.orders))], "null")
	}
}

func (s *shop) set(table string, row *string, after string) {
	op := "u"
	switch {
	case *row == after:
		return
	case *row == "null":
		op = "c"
	case after == "null":
		op = "d"
	}
	lsn := 24_000_000 + 180*s.events
	_, _ = fmt.Fprintf(s.log, envelope, *row, after, 1_767_225_600_000+s.xid, lsn-180, lsn, table, 1000+s.xid, op)
	*row, s.events = after, s.events+1
}
