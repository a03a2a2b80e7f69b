package debezium

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/internal/jsonvalue"
	"github.com/weirstream/weir/internal/format/internal/scalar"
	"github.com/weirstream/weir/internal/jsontext"
	"github.com/weirstream/weir/tuple"
)

// mostTemplates bounds those that a reader keeps. A log needs one for its changes, and a few for its markers.
const mostTemplates = 8

// Reader reads events, on one goroutine. The zero Reader decodes no rows.
type Reader struct {
	options  format.DecodeOptions
	calendar scalar.Calendar

	templates []*template // the one that fitted last comes first
	leaves    []leaf
	wrappers  wrappers
	wrapper   *wrapper // of the last event
	event     Event
}

// NewReader returns a reader whose rows have the options' schema.
func NewReader(options format.DecodeOptions) (*Reader, error) {
	calendar, err := scalar.NewCalendar(options.Notation.Dates)
	return &Reader{options: options, calendar: calendar}, err
}

// Read takes in one record. It adds the row as it was to one batch, and then the row as it is to
// another, as far as the event has them. The two may be the same batch, and either may be nil.
// After an error they are as they were. The event is valid until the next call, and while the record is.
func (r *Reader) Read(record []byte, was, is *tuple.Batch) (*Event, error) {
	record = bytes.TrimSpace(record)
	if r.event.Kind = Nothing; len(record) == 0 || string(record) == "null" {
		return &r.event, nil
	}
	into := destination{was: was, is: is, wasLen: lenOf(was), isLen: lenOf(is)}
	t, err := r.find(record, into)
	if err == nil {
		err = r.event.classify(t)
	}
	if err == nil && !t.isInOrder {
		err = r.appendRows(was, is)
	}
	if err != nil || !r.event.Kind.hasRows() {
		into.undo()
	}
	return &r.event, err
}

// destination is where the rows of an event go.
type destination struct {
	was, is       *tuple.Batch
	wasLen, isLen int
}

func lenOf(b *tuple.Batch) int {
	if b == nil {
		return 0
	}
	return b.Len
}

func (d destination) undo() {
	if lenOf(d.was) > d.wasLen {
		d.was.Truncate(d.wasLen)
	}
	if lenOf(d.is) > d.isLen {
		d.is.Truncate(d.isLen)
	}
}

// find matches a record with a template, which it makes if it must.
func (r *Reader) find(record []byte, into destination) (*template, error) {
	for i, t := range r.templates {
		if r.match(t, record, into) {
			r.templates[0], r.templates[i] = t, r.templates[0]
			return t, nil
		}
		into.undo()
	}
	if err := jsonvalue.Check(record); err != nil {
		return nil, err
	} else if record[0] != '{' {
		return nil, errors.New("the record is JSON, but not an object")
	}
	r.leaves, _ = appendLeaves(r.leaves[:0], record, 0, unread)
	at := slices.IndexFunc(r.templates, func(t *template) bool { return t.widen(record, r.leaves) })
	if at < 0 {
		at, r.templates = 0, slices.Insert(r.templates[:min(len(r.templates), mostTemplates-1)], 0, newTemplate(record, r.leaves))
	}
	t := r.templates[at]
	if r.match(t, record, destination{}); t.isInOrder {
		return t, r.appendRows(into.was, into.is)
	}
	return t, nil
}

// match reports whether a record fits a template, and its rows their batches.
func (r *Reader) match(t *template, record []byte, into destination) bool {
	e := &r.event
	e.record, e.places, e.gaps, r.wrapper = record, &t.places, append(e.gaps[:0], 0), &r.wrappers.none
	if !t.isInOrder {
		into = destination{}
	}
	i := 0
	for at := range t.slots {
		s := &t.slots[at]
		if !s.gap.starts(record[i:]) {
			return false
		}
		start := i + s.gap.size
		switch isObject := jsontext.Peek(record, start) == '{'; {
		case !isObject:
			i = jsontext.SkipValue(record, start, 0)
		case s.role == after && into.is != nil:
			i = r.decoder().AppendAt(into.is, record, start)
		case s.role == before && into.was != nil:
			i = r.decoder().AppendAt(into.was, record, start)
		case s.role == wrapperSchema:
			r.wrapper, i = r.wrappers.at(record, start)
		case s.role.isContainer():
			return false
		default:
			i = jsontext.SkipValue(record, start, 0)
		}
		if i < 0 {
			return false
		}
		e.gaps = append(e.gaps, i)
	}
	return len(record)-i == t.tail.size && t.tail.starts(record[i:])
}

func (r *Reader) decoder() *jsonvalue.RowDecoder {
	if r.wrapper.rows == nil {
		r.wrapper.rows = r.wrapper.newDecoder(r.options, r.calendar)
	}
	return r.wrapper.rows
}

func (r *Reader) appendRows(was, is *tuple.Batch) error {
	if row := r.event.Before(); row != nil && was != nil {
		if err := r.AppendRow(was, row); err != nil {
			return err
		}
	}
	if row := r.event.After(); row != nil && is != nil {
		return r.AppendRow(is, row)
	}
	return nil
}

// AppendRow adds a row of the last event to a batch, or says why it does not fit.
func (r *Reader) AppendRow(batch *tuple.Batch, row []byte) error {
	column, cause := r.decoder().Append(batch, row)
	if cause == "" {
		return nil
	}
	return errors.New(format.BadRecord{Column: column, Cause: cause}.Message() + r.advice(column))
}

// advice is for a column whose values only a wrapper could explain.
func (r *Reader) advice(name string) string {
	column, err := r.options.Schema.Find(name)
	if err != nil || r.wrapper != &r.wrappers.none {
		return ""
	}
	switch r.options.Schema.Field(column).Type.Kind() {
	case tuple.KindTimestamp, tuple.KindTimestampNanos:
		return fmt.Sprintf(". An event with no schema does not say the unit of a number, so read it as an int, and use epoch_ms(%s) or make_timestamp(%[1]s)",
			tuple.QuoteName(name))
	case tuple.KindDecimal, tuple.KindFloat:
		return ". An event with no schema does not say the scale of a decimal in base64, so set decimal.handling.mode=string in Debezium"
	default:
		return ""
	}
}

// Unwrap returns the payload of a message's key, or the key itself if that has no wrapper.
func Unwrap(key []byte) []byte {
	if !bytes.HasPrefix(key, []byte(`{"schema"`)) && !bytes.HasPrefix(key, []byte(`{"payload"`)) {
		return key
	}
	var inner []byte
	hasSchema := false
	for i, more := jsontext.Enter(key, 0, '}'); more; i, more = jsontext.Advance(key, i, '}') {
		name, start := jsontext.SkipKey(key, i)
		if start < 0 {
			return key
		}
		switch i = jsontext.SkipValue(key, start, 0); {
		case i < 0:
			return key
		case string(name) == "payload":
			inner = key[start:i]
		case string(name) == "schema":
			hasSchema = true
		default:
			return key
		}
	}
	if inner == nil || !hasSchema {
		return key
	}
	return inner
}
