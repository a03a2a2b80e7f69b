package source_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/expr"
	"github.com/weirstream/weir/internal/opstest"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/ops/source"
	"github.com/weirstream/weir/tuple"

	ot "github.com/weirstream/weir/operator/operatortest"
)

var (
	events     = source.Changes{Form: source.Debezium}
	eventsByID = source.Changes{Form: source.Debezium, Key: []string{"id"}}
	upserts    = source.Changes{Form: source.Upserts, Key: []string{"id"}}
	changeLog  = source.Changes{Form: source.ChangeLog}
	idAndValue = tuple.MustSchema("id: int, v: string")
)

func event(op, before, after string) string {
	return fmt.Sprintf(`{"before":%s,"after":%s,"source":{"table":"t"},"op":%q}`, before, after, op)
}

func create(row string) string { return event("c", "null", row) }

func deliver(lines ...string) ot.Step {
	return ot.Deliver(operator.Delivery{Records: []byte(strings.Join(lines, "\n") + "\n")})
}

// readLog returns the table that a file leaves, as sorted lines of CSV.
func readLog(t *testing.T, config weir.Config, read ops.Read, lines ...string) opstest.Result {
	t.Helper()
	read.Path = write(t, filepath.Join(t.TempDir(), "log"+read.Path), []byte(strings.Join(lines, "\n")+"\n"))
	result := opstest.Run(t, config, read, ops.Write{Path: "-", Format: "csv"})
	rows := strings.SplitAfter(strings.ReplaceAll(result.Stdout, "insert,", ""), "\n")
	slices.Sort(rows[1:])
	result.Stdout = strings.TrimPrefix(strings.Join(rows, ""), "_change,")
	return result
}

func TestEventsThatAreRepeatedComeOutRightWithAKey(t *testing.T) {
	const kept = `"__debezium_unavailable_value"`
	repeated := []string{
		event("u", "null", `{"id":1,"v":`+kept+`}`), event("d", `{"id":1}`, "null"),
		event("d", `{"id":2}`, "null"), create(`{"id":3,"v":` + kept + `}`), create(`{"id":4,"v":"d"}`),
	}
	opstest.EachLayout(t, func(t *testing.T, config weir.Config) {
		lines := slices.Concat([]string{create(`{"id":1,"v":"a"}`), create(`{"id":2,"v":"b"}`)}, repeated, repeated)
		readLog(t, config, ops.Read{Changes: eventsByID}, lines...).Expect(t, "id,v\n3,b\n4,d\n")
	})
}

func TestALogThatWouldGiveAWrongTableFailsTheRun(t *testing.T) {
	first := create(`{"id":1,"v":"a"}`)
	for name, c := range map[string]struct {
		source.Changes
		line string
		want []string
	}{
		"no before":       {events, event("u", "null", `{"id":1,"v":"b"}`), []string{"log:2", "changes: {debezium: [id]}", "REPLICA IDENTITY FULL"}},
		"only a key":      {events, event("d", `{"id":1,"v":null}`, "null"), []string{"log:2", "matches no row", "changes: {debezium: [id]}"}},
		"no key":          {eventsByID, event("d", "null", "null"), []string{"log:2", "its key (id) is null"}},
		"a bad value":     {eventsByID, create(`{"id":"x"}`), []string{"log:2", `column "id"`, "on_error: reject"}},
		"a plain row":     {eventsByID, `{"id":2}`, []string{"no Debezium event", "upsert"}},
		"an unknown op":   {eventsByID, event("x", "null", "{}"), []string{`its op is "x"`}},
		"cut short":       {eventsByID, first[:30], []string{"invalid JSON"}},
		"a second table":  {eventsByID, strings.Replace(first, `"t"`, `"u"`, 1), []string{`"t" and "u"`, "_table"}},
		"a value unknown": {eventsByID, create(`{"id":2,"v":"__debezium_unavailable_value"}`), []string{"log:2", "REPLICA IDENTITY FULL"}},
	} {
		t.Run(name, func(t *testing.T) {
			result := readLog(t, weir.Config{}, ops.Read{Schema: idAndValue, Changes: c.Changes}, first, c.line)
			if result.ExpectFailure(t, c.want...); strings.Contains(result.Stdout, "1,a") {
				t.Errorf("it wrote %q", result.Stdout)
			}
		})
	}
}

func TestADeleteIsMatchedOnColumnsThatNothingReads(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "log"), []byte(create(`{"id":1,"v":"a"}`)+"\n"+create(`{"id":2,"v":null}`)+"\n"+event("d", `{"id":1}`, "null")))
	opstest.Run(t, weir.Config{}, ops.Read{Path: path, Changes: events}, ops.Map{Select: expr.Select("v")}, ops.Discard{}).ExpectFailure(t, "matches no row")
}

func TestTablesOfOneNameCannotBeToldApart(t *testing.T) {
	in := func(schema string) string {
		return `{"after":{"id":1},"source":{"db":"shop","schema":"` + schema + `","table":"t"},"op":"c"}`
	}
	readLog(t, weir.Config{}, ops.Read{Types: tuple.MustSchema("_table: string"), Changes: eventsByID}, in("new"), in("old")).ExpectFailure(t, "shop.new.t", "shop.old.t")
}

func TestOnErrorLetsALogGoOn(t *testing.T) {
	p, out := weir.New("test"), new(strings.Builder)
	path := write(t, filepath.Join(t.TempDir(), "log"), []byte(create(`{"id":1}`)+"\nnonsense\n"+event("d", `{"id":2}`, "null")+"\n"+create(`{"id":3}`)))
	p.Add("write", ops.Write{Path: "-"}, p.Add("read", ops.Read{Path: path, Changes: events}, operator.Options{OnError: operator.ErrorPolicy{Decode: operator.DropRows, Error: operator.DropRows}}))
	if _, err := p.Run(t.Context(), weir.Config{Stdout: out}); err != nil || strings.Count(out.String(), "insert") != 2 {
		t.Errorf("got %q and %v", out, err)
	}
}

func TestAWrapperSaysHowToReadTimesAndDecimals(t *testing.T) {
	const decimal = `"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2","connect.decimal.precision":"10"}`
	line := `{"schema":{"fields":[{"field":"after","fields":[{"field":"day","name":"io.debezium.time.Date"},{"field":"ms","name":"io.debezium.time.Timestamp"},` +
		`{"field":"us","name":"io.debezium.time.MicroTimestamp"},{"field":"at","name":"io.debezium.time.MicroTime"},{"field":"price",` + decimal + `},` +
		`{"field":"debts","items":{` + decimal + `}},{"field":"any","name":"io.debezium.data.VariableScaleDecimal"}]}]},"payload":` +
		create(`{"day":20458,"ms":1767605400250,"us":-1,"at":5400000000,"price":"BOI=","debts":["+w=="],"any":{"scale":3,"value":"BOI="}}`) + `}`
	readLog(t, weir.Config{}, ops.Read{Changes: events}, line).
		Expect(t, "day,ms,us,at,price,debts,any\n2026-01-05,2026-01-05T09:30:00.25Z,1969-12-31T23:59:59.999999Z,1h30m,12.50,[-0.05],1.25\n")
	readLog(t, weir.Config{}, ops.Read{Schema: tuple.MustSchema("ms: int, price: string"), Changes: events}, line).Expect(t, "ms,price\n1767605400250,12.50\n")
	readLog(t, weir.Config{}, ops.Read{Schema: tuple.MustSchema("price: decimal(3,2)"), Changes: events}, line).ExpectFailure(t, `column "price"`)
}

func TestWithNoWrapperOnlyDaysAreSure(t *testing.T) {
	line := create(`{"day":20458,"text":"2026-01-06","at":1767605400250}`)
	readLog(t, weir.Config{}, ops.Read{Schema: tuple.MustSchema("day: date, text: date"), Changes: events}, line).Expect(t, "day,text\n2026-01-05,2026-01-06\n")
	readLog(t, weir.Config{}, ops.Read{Schema: tuple.MustSchema("at: timestamp"), Changes: events}, line).ExpectFailure(t, "epoch_ms(")
}

func TestEveryPlaceholderKeepsItsValue(t *testing.T) {
	numbers := strings.ReplaceAll(fmt.Sprintf("%d", []byte("__debezium_unavailable_value")), " ", ",")
	ot.Example{
		Operator: ops.Input{Schema: tuple.MustSchema("id: int, n: int, b: bytes, j: json, s: list<string>, i: list<int>, m: map<string, string>"), Changes: eventsByID},
		Script: []ot.Step{
			deliver(create(`{"id":1,"b":"AQ==","j":"[]","s":["a"],"i":[1],"m":{"k":"v"}}`)),
			deliver(event("u", "null", strings.ReplaceAll(`{"id":1,"n":2,"b":"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==","j":@,"s":[@],"i":`+numbers+`,"m":{@:@}}`,
				"@", `"__debezium_unavailable_value"`))),
			ot.Expect(`{"id":1,"n":2,"b":"AQ==","j":"[]","s":["a"],"i":[1],"m":{"k":"v"}}`),
		},
	}.Run(t)
}

func TestUpsertsAndLogs(t *testing.T) {
	opstest.EachLayout(t, func(t *testing.T, config weir.Config) {
		readLog(t, config, ops.Read{Path: ".csv", Changes: upserts}, "id,v", "1,a", "2,b", "1,c").Expect(t, "id,v\n1,c\n2,b\n")
		log := []string{"_change,id,v", "insert,1,a", "insert,1,a", "insert,2,", "delete,1,a", "DELETE,2,", "insert,3,c"}
		readLog(t, config, ops.Read{Path: ".csv", Changes: changeLog}, log...).Expect(t, "id,v\n1,a\n3,c\n")
		readLog(t, config, ops.Read{Path: ".csv", Schema: idAndValue, Changes: changeLog}, log...).Expect(t, "id,v\n1,a\n3,c\n")
		readLog(t, config, ops.Read{Path: ".csv", Changes: changeLog}, append(log, "delete,3,d")...).ExpectFailure(t, "log.csv:8", "does not have")
		readLog(t, config, ops.Read{Path: ".csv", Changes: changeLog}, append(log, "remove,3,c")...).ExpectFailure(t, "log.csv:8", `"remove"`)
		readLog(t, config, ops.Read{Path: ".csv", Changes: source.Changes{Form: source.ChangeLog, Key: []string{"id"}}}, append(log, "update,3,d")...).Expect(t, "id,v\n3,d\n")
	})
}

func TestMistakesInChanges(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "in.csv"), []byte("id,v\n1,a\n"))
	for want, read := range map[string]ops.Read{
		"put a filter after":  {Changes: upserts, Where: "id > 0"},
		"upserts need a key":  {Changes: source.Changes{Form: source.Upserts}},
		`did you mean "id"`:   {Changes: source.Changes{Form: source.Upserts, Key: []string{"idd"}}},
		"no column _change":   {Changes: changeLog},
		"the events are JSON": {Changes: events, Format: "csv"},
		"it needs event_time": {Changes: upserts, Time: source.Time{MaxDelay: new(time.Second)}},
	} {
		read.Path = path
		opstest.ExpectMistakes(t, weir.Config{}, []operator.Operator{read, ops.Discard{}}, want)
	}
}

func TestATableIsNotShownEmptyBeforeItsFirstTransaction(t *testing.T) {
	for log, want := range map[string]string{"": "0", `{"after":{"id":1},"op":"r"}` + "\n": "1"} {
		synctest.Test(t, func(t *testing.T) {
			read := ops.Read{Path: write(t, filepath.Join(t.TempDir(), "log"), []byte(log)), Follow: true, Schema: idAndValue, Changes: events}
			job := opstest.Start(t, weir.Config{}, read, ops.SQL{Query: "select count(*) as n from step0"}, ops.Write{Path: "-", Format: "csv"})
			time.Sleep(2 * time.Second)
			job.Stop(t).Expect(t, "_change,n\ninsert,"+want+"\n")
		})
	}
}

func TestExplainSaysWhereChangesFlow(t *testing.T) {
	p := weir.New("test")
	p.Add("out", ops.Discard{}, p.Add("ids", ops.Map{Select: expr.Select("v")}, p.Add("in", ops.Input{Schema: idAndValue, Changes: upserts})))
	plan, err := p.Check(weir.Config{})
	if err != nil {
		t.Fatal(err)
	}
	const want = "  in[1]: input, gives 1 of 2 columns: v\n  in[2]: input, fused with in[1], sends changes with the key (id)\n  ids: map, fused with in[2], sends changes\n"
	if got := plan.Explain().Text(); !strings.Contains(got, want) {
		t.Errorf("got\n%s", got)
	}
}

func TestASavedTableIsRefusedOnceItsMeaningChanges(t *testing.T) {
	path, config := write(t, filepath.Join(t.TempDir(), "log.jsonl"), []byte(create(`{"id":1,"v":"a"}`)+"\n")), opstest.Stateful(t)
	chain := func(changes source.Changes) []operator.Operator {
		return []operator.Operator{ops.Read{Path: path, Follow: true, Schema: idAndValue, Changes: changes}, ops.Discard{}}
	}
	job := opstest.Start(t, config, chain(eventsByID)...)
	job.Checkpoint(t, "")
	job.Stop(t).Expect(t, "")
	for _, other := range []source.Changes{{}, events, upserts, {Form: source.Debezium, Key: []string{"v"}}} {
		opstest.ExpectRefusal(t, config, chain(other), "it was reading", "with changes: {debezium: [id]}")
	}
}

// timesOf returns each change's weight, id and time in seconds, in order.
func timesOf(t *testing.T, config weir.Config, read ops.Read, lines ...string) string {
	read.Path, read.Changes = write(t, filepath.Join(t.TempDir(), "log"), []byte(strings.Join(lines, "\n"))), eventsByID
	var seen []string
	opstest.Run(t, config, read, spy{func(row tuple.Row) {
		seen = append(seen, fmt.Sprintf("%+d:%d@%d", row.Weight(), row.Batch.Columns[0].Ints[row.Index], row.EventTime().Unix()))
	}}).Expect(t, "")
	return strings.Join(seen, " ")
}

func TestNoChangeIsLostForItsTime(t *testing.T) {
	at := func(seconds int64, line string) string {
		return strings.Replace(line, `"table"`, fmt.Sprintf(`"ts_ms":%d,"table"`, seconds*1000), 1)
	}
	lines := []string{
		at(50, create(`{"id":1,"t":20}`)), at(10, create(`{"id":2,"t":30}`)), create(`{"id":3,"t":null}`),
		at(9e9, create(`{"id":4,"t":9000000000}`)), at(60, event("d", `{"id":1,"t":20}`, "null")), at(70, event("u", `{"id":2}`, `{"id":5,"t":25}`)),
	}
	opstest.EachLayout(t, func(t *testing.T, config weir.Config) {
		for eventTime, want := range map[expr.SQL]string{
			"":                "+1:1@50 +1:2@10 +1:3@50 +1:4@9000000000 -1:1@60 -1:2@70 +1:5@70",
			"to_timestamp(t)": "+1:1@20 +1:2@30 +1:3@30 +1:4@9000000000 -1:1@30 -1:2@25 +1:5@25",
		} {
			if got := timesOf(t, config, ops.Read{Time: source.Time{EventTime: eventTime, MaxDelay: new(time.Second)}}, lines...); got != want {
				t.Errorf("by %q got %s, want %s", eventTime, got, want)
			}
		}
	})
}
