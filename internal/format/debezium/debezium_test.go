package debezium_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weirstream/weir/internal/changetest"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/debezium"
	"github.com/weirstream/weir/internal/format/internal/jsonvalue"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

var schema = tuple.MustSchema("id: int, n: decimal(10,2), body: string, day: date, at: timestamp")

func newReader(t *testing.T) *debezium.Reader {
	reader, err := debezium.NewReader(format.DecodeOptions{Schema: schema})
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

// describe returns all that a reader makes of a record.
func describe(t *testing.T, reader *debezium.Reader, record []byte) string {
	rows := tuple.NewBatch(schema)
	event, err := reader.Read(record, rows, rows)
	for _, column := range rows.Columns {
		if column.Len() != rows.Len || err != nil && rows.Len > 0 {
			t.Fatalf("%s has left %d values in %d rows, with the error %v", record, column.Len(), rows.Len, err)
		}
	}
	if err != nil || event.Kind == debezium.Nothing {
		return fmt.Sprint(err)
	}
	micros, _ := event.Time()
	described := fmt.Appendf(nil, "%d %v %d %d %s", event.Kind, event.Table(), micros, event.Count(), event.Transaction())
	for row := range rows.Len {
		described = text.AppendRowJSON(described, rows.Row(row))
	}
	return string(described)
}

// FuzzReader holds a reader that has learnt from earlier records to one that has not.
func FuzzReader(f *testing.F) {
	for seed := range uint64(8) {
		log := changetest.NewLog(rand.New(rand.NewPCG(seed, 2)), 8, changetest.LogStyle{KeysOnly: seed%2 == 0})
		f.Add(log.Lines(0, len(log.Events)))
		f.Add(log.Lines(0, 3))
	}
	f.Add([]byte(`{"schema":{"fields":[{"field":"after","fields":[{"field":"n","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},` +
		`{"field":"at","name":"io.debezium.time.NanoTimestamp"}]}]},"payload":{"after":{"n":"BOI=","at":12,"day":3},"op":"c","op":"r"}}` + "\n" + `{"schema":null,"payload":null}`))
	f.Fuzz(func(t *testing.T, lines []byte) {
		practised := newReader(t)
		for record := range bytes.Lines(lines) {
			debezium.Unwrap(record)
			got, want := describe(t, practised, record), describe(t, newReader(t), record)
			// A pattern does not mind a number that has gained a leading zero.
			if got != want && (jsonvalue.Check(record) == nil || jsonvalue.Check(bytes.ReplaceAll(record, []byte("0"), []byte("1"))) != nil) {
				t.Fatalf("%s gives\n%s\nand not\n%s", record, got, want)
			}
		}
	})
}

func TestWhatIsNoChangeIsPassedOver(t *testing.T) {
	for _, record := range []string{
		"", "null", `{"schema":null,"payload":null}`, `{"ts_ms":1}`, `{"schema":{},"payload":{"ts_ms":1}}`, `{"status":"BEGIN","id":"5"}`,
		`{"source":{"db":"d"},"ddl":"drop table t","tableChanges":[]}`, `{"op":"m","message":{"prefix":"p"}}`,
	} {
		if got := describe(t, newReader(t), []byte(record)); got != "<nil>" {
			t.Errorf("%s gives %s", record, got)
		}
	}
	for _, record := range []string{"{}", "[]", `{"id":1,"status":"END "}`, `{"payload":"text"}`, `{"op":"c","after":"{}"}`} {
		if _, err := newReader(t).Read([]byte(record), nil, nil); err == nil {
			t.Errorf("%s is taken", record)
		}
	}
}

func TestTheEventsOfATransactionHaveOneID(t *testing.T) {
	for record, want := range map[string]string{
		`{"op":"t","source":{"txId":571}}`:                             "571",
		`{"op":"t","transaction":{"id":"571:53195832"}}`:               "571",
		`{"status":"END","id":"571:53195999"}`:                         "571",
		`{"op":"t","transaction":{"id":"00000025:00000108:0025"}}`:     "00000025:00000108:0025",
		`{"op":"t","transaction":{"id":"0e4d5dcd-a33b-11ea-80f1:10"}}`: "0e4d5dcd-a33b-11ea-80f1:10",
	} {
		if event, err := newReader(t).Read([]byte(record), nil, nil); err != nil || string(event.Transaction()) != want {
			t.Errorf("%s is of the transaction %s (%v)", record, event.Transaction(), err)
		}
	}
}
