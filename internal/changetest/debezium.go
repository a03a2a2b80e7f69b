package changetest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/operator"
)

// Screen is a sink that may show only some tables, and those in order.
type Screen struct{ inner *screen }

// NewScreen takes tables of sorted lines, in which each value is JSON and then a space.
func NewScreen(tables []string) *Screen { return &Screen{&screen{answers: tables}} }

// Define implements [operator.Operator].
func (s *Screen) Define() operator.Definition { return s.inner.Define() }

// Typecheck implements [operator.Operator].
func (s *Screen) Typecheck(tc *operator.Typecheck) (operator.Plan, error) {
	return s.inner.Typecheck(tc)
}

// Shown returns the table that is shown now, and fails the test if any has been out of turn.
func (s *Screen) Shown(t *testing.T) string {
	t.Helper()
	s.inner.mu.Lock()
	defer s.inner.mu.Unlock()
	if s.inner.fault != "" {
		t.Fatalf("it showed\n%s\nwhich is no table from\n%s\non", s.inner.fault, s.inner.answers[s.inner.at])
	}
	return s.inner.shown
}

// Last is Shown for a sink that may show half of a transaction.
func (s *Screen) Last() string {
	s.inner.mu.Lock()
	defer s.inner.mu.Unlock()
	return s.inner.shown
}

// LogSchema has the columns of a [Log].
const LogSchema = "_table: string, id: int, n: int, body: string"

// Log is a seeded history of the tables a and b, as Debezium would write it for PostgreSQL.
type Log struct {
	Events []Event
	// Ends has the number of events up to the end of each transaction, and Tables what a [Screen] then shows.
	Ends   []int
	Tables []string
}

// Event is one message of a log.
type Event struct{ Key, Value []byte }

// LogStyle says what a log is like.
type LogStyle struct {
	// KeysOnly is the default replica identity: before has at most the key, and large values are left out.
	KeysOnly bool
	// KeepsKeys has no row change its key, and no table be truncated.
	KeepsKeys bool
}

type logRow struct {
	ID   int     `json:"id"`
	N    *int    `json:"n"`
	Body *string `json:"body"`
}

type logWriter struct {
	Log
	LogStyle
	r                              *rand.Rand
	rows                           map[string]map[int]logRow
	isWrapped, isSorted, hasMarker bool
	transaction, count             int
}

// NewLog returns a log whose layout of JSON is chosen at random too.
func NewLog(r *rand.Rand, transactions int, style LogStyle) Log {
	w := &logWriter{
		LogStyle: style, r: r, rows: map[string]map[int]logRow{"a": {}, "b": {}},
		isWrapped: r.IntN(3) == 0, isSorted: r.IntN(3) == 0, hasMarker: r.IntN(2) == 0,
	}
	w.Ends, w.Tables = []int{0}, []string{""}
	for w.transaction = 1; w.transaction <= transactions; w.transaction++ {
		w.mark("BEGIN")
		for range 1 + r.IntN(12) {
			w.change([]string{"a", "b"}[r.IntN(2)])
		}
		w.mark("END")
		w.Ends, w.Tables, w.count = append(w.Ends, len(w.Events)), append(w.Tables, w.table()), 0
	}
	return w.Log
}

func (w *logWriter) change(table string) {
	rows, id := w.rows[table], w.r.IntN(15)
	old, exists := rows[id]
	row := logRow{ID: id, N: new(w.r.IntN(3)), Body: new(fmt.Sprintf("\"é\n%d", w.r.IntN(3)))}
	if w.r.IntN(5) == 0 {
		row.N, row.Body = nil, nil
	}
	var before any = old
	written := row
	if exists && old.Body != nil && w.r.IntN(2) == 0 {
		if row.Body, written.Body = old.Body, old.Body; w.KeysOnly {
			written.Body = new("__debezium_unavailable_value")
		}
	}
	if w.KeysOnly {
		before = logRow{ID: id}
	}
	moved := w.r.IntN(15)
	_, isTaken := rows[moved]
	switch choice := w.r.IntN(40); {
	case choice == 0 && !w.KeepsKeys:
		clear(rows)
		w.event(table, "t", -1, nil, nil)
	case !exists:
		rows[id] = row
		w.event(table, []string{"c", "r"}[w.r.IntN(2)], id, nil, row)
	case choice < 12:
		delete(rows, id)
		w.event(table, "d", id, before, nil)
	case choice < 20 && !isTaken && !w.KeepsKeys:
		delete(rows, id)
		row.ID, written.ID = moved, moved
		if rows[moved] = row; choice < 16 {
			w.event(table, "u", moved, before, written)
			return
		}
		w.event(table, "d", id, before, nil)
		w.event(table, "c", moved, nil, written)
	default:
		if rows[id] = row; w.KeysOnly {
			before = nil
		}
		w.event(table, "u", id, before, written)
	}
}

func (w *logWriter) id() string { return fmt.Sprintf("%d:%d", w.transaction, 1000+len(w.Events)) }

func (w *logWriter) mark(status string) {
	if w.hasMarker {
		w.add(nil, fmt.Sprintf(`{"status":%q,"id":%q,"event_count":%d,"data_collections":null}`, status, w.id(), w.count))
	} else if status == "BEGIN" {
		w.add(nil, `{"ts_ms":946684800000}`)
	}
}

func (w *logWriter) event(table, op string, id int, before, after any) {
	was, _ := json.Marshal(before)
	is, _ := json.Marshal(after)
	block := "null"
	if w.count++; w.hasMarker {
		block = fmt.Sprintf(`{"id":%q,"total_order":%d}`, w.id(), w.count)
	}
	var key []byte
	if id >= 0 {
		key = fmt.Appendf(nil, `{"id":%d}`, id)
	}
	w.add(key, fmt.Sprintf(`{"before":%s,"after":%s,"source":{"connector":"postgresql","ts_ms":%d,"db":"shop","schema":"public","table":%q,"txId":%d,"lsn":%d},`+
		`"op":%q,"ts_ms":1,"transaction":%s}`, was, is, 946684800000+w.transaction, table, w.transaction, len(w.Events), op, block))
	if op == "d" {
		w.Events = append(w.Events, Event{Key: key})
	}
}

func (w *logWriter) add(key []byte, envelope string) {
	value := []byte(envelope)
	if w.isWrapped {
		value = fmt.Appendf(nil, `{"schema":{"type":"struct","fields":[{"field":"after","fields":[{"type":"int32","field":"id"}]}]},"payload":%s}`, value)
	}
	if w.isSorted {
		var parsed map[string]any
		_ = json.Unmarshal(value, &parsed) // it was just written
		value, _ = json.Marshal(parsed)
	}
	w.Events = append(w.Events, Event{key, value})
}

func (w *logWriter) table() string {
	var lines []string
	for table, rows := range w.rows {
		for row := range maps.Values(rows) {
			n, _ := json.Marshal(row.N)
			body, _ := json.Marshal(row.Body)
			lines = append(lines, fmt.Sprintf("%q %d %s %s ", table, row.ID, n, body))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// Lines returns some of the events as JSON Lines.
func (l Log) Lines(from, to int) (lines []byte) {
	for _, event := range l.Events[from:to] {
		if lines = append(lines, event.Value...); event.Value == nil {
			lines = append(lines, "null"...)
		}
		lines = append(lines, '\n')
	}
	return lines
}
