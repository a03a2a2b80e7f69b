package debezium

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/format/internal/scalar"
	"github.com/weirstream/weir/internal/jsontext"
	"github.com/weirstream/weir/tuple"
	"github.com/weirstream/weir/tuple/text"
)

// Kind says what an event does.
type Kind uint8

// The kinds.
const (
	// Nothing is a tombstone, a heartbeat, the start of a transaction, a logical message or a change of schema.
	Nothing  Kind = iota
	End           // of a transaction
	Truncate      // of a table
	Snapshot      // a row that was there at the start
	Create
	Update
	Delete
)

func (k Kind) hasRows() bool { return k >= Snapshot }

// Event is one record of a log. One of the kind [Nothing] says no more.
type Event struct {
	Kind Kind

	record []byte
	places *[roles]place
	gaps   []int // where those of its template start

	unescaper jsontext.Unescaper
	tables    map[string]speltTable
	last      speltTable
	spelt     []byte
}

// value returns a member as it is written, or nil.
func (e *Event) value(r role) []byte {
	if at := &e.places[r]; at.start > 0 {
		return e.record[e.gaps[at.first]+at.start : e.gaps[at.last]+at.end]
	}
	return nil
}

var errNoEvent = errors.New("it has no op, so it is no Debezium event; for plain rows, write changes: {upsert: [KEY]}")

func (e *Event) classify(t *template) error {
	switch op := e.value(operation); string(op) {
	case `"r"`:
		e.Kind = Snapshot
	case `"c"`:
		e.Kind = Create
	case `"u"`:
		e.Kind = Update
	case `"d"`:
		e.Kind = Delete
	case `"t"`:
		e.Kind = Truncate
	case `"m"`:
	case "":
		return e.classifyOther(t)
	default:
		return fmt.Errorf("its op is %s, and not c, r, u, d or t", scalar.Excerpt(op))
	}
	if e.Kind.hasRows() && e.Kind != Delete && e.After() == nil {
		return errors.New("its after is not an object, so the new row is not known")
	}
	return nil
}

func (e *Event) classifyOther(t *template) error {
	switch marker, body := string(e.value(status)), e.value(payload); {
	case marker == `"END"` && e.value(markerID) != nil:
		e.Kind = End
	case marker == `"BEGIN"` && e.value(markerID) != nil, e.value(ddl) != nil:
	case !t.isHeartbeat || body != nil && !isAbsent(body):
		return errNoEvent
	}
	return nil
}

func isAbsent(value []byte) bool { return len(value) == 0 || value[0] == 'n' }

func (e *Event) object(r role) []byte {
	if value := e.value(r); len(value) > 0 && value[0] == '{' {
		return value
	}
	return nil
}

// Before returns the text of the row as it was, or nil.
func (e *Event) Before() []byte { return e.object(before) }

// After returns the text of the row as it is, or nil.
func (e *Event) After() []byte { return e.object(after) }

// text returns a string's content or another value's spelling, until the next call.
func (e *Event) text(r role) []byte {
	switch value := e.value(r); {
	case isAbsent(value):
		return nil
	case value[0] == '"':
		return e.unescaper.Unescape(value[1 : len(value)-1])
	default:
		return value
	}
}

// Table names one. Namespace is what comes before the name in full, such as "shop.public.".
type Table struct{ Namespace, Name string }

// Table returns that of the event, or nil. A reader gives the same pointer for all events that spell it alike.
func (e *Event) Table() *Table {
	e.spelt = append(append(append(append(append(e.spelt[:0], e.value(sourceDatabase)...), 0), e.value(sourceSchema)...), 0), e.value(sourceTable)...)
	if string(e.spelt) == e.last.spelt {
		return e.last.table
	}
	known, isKnown := e.tables[string(e.spelt)]
	if !isKnown {
		if known.spelt = string(e.spelt); e.tables == nil {
			e.tables = map[string]speltTable{}
		}
		known.table = e.newTable()
		e.tables[known.spelt] = known
	}
	e.last = known
	return known.table
}

type speltTable struct {
	spelt string
	table *Table
}

func (e *Event) newTable() *Table {
	name := func(r role) string { return strings.ToValidUTF8(string(e.text(r)), "\uFFFD") }
	table := &Table{Name: name(sourceTable)}
	if table.Name == "" {
		return nil
	}
	for _, part := range [...]string{name(sourceDatabase), name(sourceSchema)} {
		if part != "" {
			table.Namespace += part + "."
		}
	}
	return table
}

// Transaction returns the id of the event's transaction, or nil. It is valid until the next call of a method.
func (e *Event) Transaction() []byte {
	id := e.text(transactionID)
	if e.Kind == End {
		id = e.text(markerID)
	} else if id == nil {
		return e.text(sourceTransaction)
	}
	// For PostgreSQL the id is followed by a place in the log, which differs from event to event.
	if number, place, _ := bytes.Cut(id, []byte{':'}); isDigits(number) && isDigits(place) {
		return number
	}
	return id
}

func isDigits(b []byte) bool { return jsontext.SkipDigits(b, 0) == len(b) }

// Count returns how many events the transaction of an [End] has had, or 0 if it does not say.
func (e *Event) Count() int64 {
	count, _ := text.ParseInt(e.text(eventCount))
	return max(count, 0)
}

// Time returns when the database made the change or else when Debezium read it, if the event says.
func (e *Event) Time() (micros int64, ok bool) {
	for _, r := range [...]role{changedAt, processedAt} {
		if millis, ok := text.ParseInt(e.text(r)); ok && millis > 0 && millis <= tuple.MaxTimestamp/1000 {
			return millis * 1000, true
		}
	}
	return 0, false
}

// placeholder stands for a large value that an update has left as it was.
const (
	placeholder       = "__debezium_unavailable_value"
	placeholderBase64 = "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="
	placeholderUUID   = "b68a35a7-17ad-35b3-af2a-ae46edb4545a" // in arrays of them
	placeholderMap    = `{"` + placeholder + `":"` + placeholder + `"}`
)

// MayBeUnavailable reports whether [IsUnavailable] can hold for a column of this type.
func MayBeUnavailable(t tuple.Type) bool {
	return t.Layout() == tuple.LayoutBytes || t.Layout() == tuple.LayoutList
}

// IsUnavailable reports whether a value is Debezium's placeholder, in the form that it takes for the value's type.
func IsUnavailable(v *tuple.Vector, row int) bool {
	from, to := v.Offsets[row], v.Offsets[row+1]
	switch {
	case len(v.Children) == 0:
		return to-from >= len(placeholder) && isPlaceholder(v.Data[from:to], v.Type.Kind() == tuple.KindJSON)
	case v.Type.IsMap():
		return to-from == 1 && v.Keys().Type.Kind() == tuple.KindString && v.Keys().StringAt(from) == placeholder
	case v.Children[0].Type.Layout() == tuple.LayoutBytes:
		return to-from == 1 && (IsUnavailable(v.Children[0], from) || v.Children[0].StringAt(from) == placeholderUUID)
	case v.Children[0].Type.Layout() == tuple.LayoutInts && to-from == len(placeholder):
		for i, value := range v.Children[0].Ints[from:to] {
			if value != int64(placeholder[i]) {
				return false
			}
		}
		return true
	default:
		return false
	}
}

func isPlaceholder(value []byte, isJSON bool) bool {
	if isJSON {
		switch string(value) {
		case `"` + placeholder + `"`, `["` + placeholder + `"]`, placeholderMap:
			return true
		}
		return false
	}
	return string(value) == placeholder || string(value) == placeholderBase64 || string(value) == placeholderMap
}
